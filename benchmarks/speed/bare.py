"""The least that a client can do: send the calls, and keep nothing. Arguments: client, URL, repeats, concurrency."""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Bodies = Iterator[dict[str, Any]]


async def with_aiohttp(url: str, bodies: Bodies, concurrency: int) -> None:
    import aiohttp

    async def work() -> None:
        for body in bodies:
            async with session.post(f"{url}/chat/completions", json=body) as response:
                await response.json()

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(work() for _ in range(concurrency)))


async def with_openai(url: str, bodies: Bodies, concurrency: int) -> None:
    import openai

    async def work() -> None:
        for body in bodies:
            await client.chat.completions.create(**body)

    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
        await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    kind, address, repeats, at_once = sys.argv[1:]
    requests = (
        {"model": "stand-in", "temperature": 0, "messages": [{"role": "user", "content": question}]}
        for question in json.loads(Path("questions.json").read_bytes())
        for _ in range(int(repeats))
    )
    asyncio.run({"aiohttp": with_aiohttp, "openai": with_openai}[kind](address, requests, int(at_once)))
