"""A stand-in for a model: a loopback server, in its own process, that counts what it is asked."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx2
from aiohttp import web

from benchmarks.speed.samples import drifting_answer
from benchmarks.speed.usage import ROOT, module

JUDGE = "judge"  # the model that answers as one


@dataclass
class Tally:
    calls: int = 0
    refused: list[str] = field(default_factory=list)  # requests for anything but an answer
    first_call: float = 0
    last_answer: float = 0


@dataclass(frozen=True)
class Server:
    address: str

    @property
    def url(self) -> str:
        return f"{self.address}/v1"

    def take_tally(self) -> Tally:
        """What has arrived since this was last called."""
        return Tally(**httpx2.get(f"{self.address}/tally", trust_env=False).json())


@contextmanager
def serving(delay: float = 0, padding: int = 0) -> Iterator[Server]:
    """Each answer takes `delay` seconds, and has `padding` more characters."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(module("server", delay, padding), cwd=ROOT, **pipes) as process:
        assert process.stdout
        yield Server(process.stdout.readline().strip())


async def _serve(delay: float, padding: int) -> None:
    tally = Tally()

    async def handle(request: web.BaseRequest) -> web.Response:
        nonlocal tally
        if request.path == "/tally":
            taken, tally = tally, Tally()
            return web.json_response(vars(taken))
        if request.path != "/v1/chat/completions":
            tally.refused.append(f"{request.method} {request.host}")
            return web.Response(status=403)
        tally.calls += 1
        tally.first_call = tally.first_call or time.perf_counter()
        number = tally.calls
        body = json.loads(await request.read())
        if delay:
            await asyncio.sleep(delay)
        tally.last_answer = time.perf_counter()
        prompt = str(body["messages"][-1]["content"])
        text = _judgement(body) if body.get("model") == JUDGE else drifting_answer(prompt, number)
        return web.json_response(_completion(text + "." * padding))

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # closes however the benchmark ends
    os._exit(0)


def _judgement(body: dict[str, Any]) -> str:
    """Every claim is supported."""
    if "response_format" not in body:
        return "yes"
    sentences = body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["required"]
    label = {"uses": ["d1"], "supported": True}
    return json.dumps({"relevant": ["d1"], "answer": dict.fromkeys(sentences, label)})


def _completion(text: str) -> dict[str, Any]:
    return {
        "id": "chatcmpl-benchmark",
        "object": "chat.completion",
        "created": 0,
        "model": "stand-in",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 50, "total_tokens": 80},
    }


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1]), int(sys.argv[2])))
