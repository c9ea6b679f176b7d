"""The embedded model: a private llama.cpp server that lives as long as one run."""

import asyncio
import json
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import Any

from harness.core.call import Reply
from harness.core.model import Request
from harness.errors import InputError
from harness.hashing import as_text
from harness.models.providers import ANY_SERVER
from harness.models.remote import RemoteModel
from harness.models.steps import as_step, from_step
from harness.models.weights import BUILT_IN, fetch

DEFAULT_MAX_TOKENS = 512
MOST_SLOTS = 8
MOST_SLOT_TOKENS = 8192
# Context costs the 1.7B model 200 kB a token, and the smaller ones a fifth of that or less.
_CONTEXT_BUDGET_LARGE, _CONTEXT_BUDGET_SMALL = 8192, 32768
# At 80 kB a token, this keeps Granite within 2 GB.
_CONTEXT_BUDGET_GRANITE = 4096
_RESULT_TOKENS = 512  # for what a tool's function returns, which nobody knows beforehand
_GENEROUS_TOKEN = re.compile(rb" ?[a-z]{1,3}|.", re.DOTALL)


class LocalModel(RemoteModel):
    def __init__(self, name: str, which: str, engine: dict[str, bool]) -> None:
        try:
            version = metadata.version("xllamacpp")
        except metadata.PackageNotFoundError:
            raise InputError(
                "The embedded engine is not installed, or has no build for this computer. Install driftlab's "
                "`local` extra, or use recorded:135m or ollama:NAME."
            ) from None
        self.path, identity = fetch(which)
        super().__init__(name, identity["name"], ANY_SERVER, "http://127.0.0.1", secrets.token_hex(24))
        self.identity = identity | {"engine": f"xllamacpp {version}"}
        self.is_granite = which.lower() == "granite"
        self.engine = engine
        # The context is set aside beforehand, so the room cannot grow later.
        self.rooms = ()
        self.room = 0 if which.lower() in BUILT_IN or not _can_think(self.path) else RemoteModel.rooms[0]
        self.slot_tokens = 512
        self.cleanup = ExitStack()

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        seen = None
        for _, request, _ in calls:
            if request["messages"] is not seen:  # repeats share their messages
                seen = request["messages"]
                needed = -(-(_most_tokens(request) + self.room) // 256) * 256
                self.slot_tokens = max(self.slot_tokens, min(MOST_SLOT_TOKENS, needed))

    async def answer(self, request: Request, repeat: int) -> Reply:
        if "tools" not in request:
            return await super().answer(request, repeat)
        return from_step(await super().answer(as_step(request), repeat))

    def body(self, request: Request) -> dict[str, Any]:
        # The engine's own defaults would trim the distribution, so temperature would not mean what it does elsewhere.
        defaults = {"max_tokens": DEFAULT_MAX_TOKENS + self.room, "top_p": 1.0, "top_k": 0, "min_p": 0.0}
        return defaults | super().body(request) | {"cache_prompt": self.engine["prompt_cache"]}

    async def open(self) -> None:
        self.url = await self.start_engine() + "/v1"
        await super().open()

    def slots(self) -> int:
        """How many calls are computed at once. One long prompt may exceed the budget, but several may not."""
        if self.is_granite:
            budget = _CONTEXT_BUDGET_GRANITE
        else:
            budget = _CONTEXT_BUDGET_LARGE if self.path.stat().st_size > 1e9 else _CONTEXT_BUDGET_SMALL
        return max(1, min(self.concurrency, MOST_SLOTS, budget // self.slot_tokens))

    async def start_engine(self) -> str:
        settings = self.engine | {
            "path": str(self.path),
            "name": self.identity["name"],
            "key": self.key,
            "slots": self.slots(),
            "slot_tokens": self.slot_tokens,
            # llama.cpp repacks 4-bit weights into a copy, so a mapped file would hold them in memory twice.
            "map_file": not self.is_granite,
        }
        log = self.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py"))]
        # Its own process group keeps Ctrl-C for the runner, which then stops the engine.
        process = self.cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, process_group=0)
        )
        self.cleanup.callback(process.kill)
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
        while line := await asyncio.to_thread(process.stdout.readline):
            if line.startswith(b"http://"):
                return line.decode().strip()
        log.seek(0)
        last_words = " ".join(log.read().decode(errors="replace").splitlines()[-3:])
        raise InputError(f"The engine could not load {self.path}. If the file is damaged, delete it. {last_words}")

    async def close(self) -> None:
        with self.cleanup:
            await super().close()


def _can_think(weights: Path) -> bool:
    """By its vocabulary and chat template, which open the file."""
    with weights.open("rb") as file:
        return re.search(rb"<think>|\[THINK\]|<\|channel\|?>", file.read(16_000_000)) is not None


def _most_tokens(request: Request) -> int:
    """The context that a call may need by its last step."""
    messages = (as_step(request) if "tools" in request else request)["messages"]
    episode = request.get("episode", {})
    turns = episode.get("turns", [])
    reply = request.get("max_tokens", DEFAULT_MAX_TOKENS)
    each_turn = reply
    if "tools" in request:
        result = max([_RESULT_TOKENS, *map(_tokens, episode.get("results", {}).values())])
        each_turn += (episode.get("max_steps", 1) - 1) * (reply + result)
    said = sum(_tokens(message["content"]) for message in messages) + sum(map(_tokens, turns))
    return said + 64 + each_turn * (len(turns) + 1)


def _tokens(content: object) -> int:
    return len(_GENEROUS_TOKEN.findall(as_text(content).encode())) + 8
