"""The user's own system, as a Python function from a prompt to an answer."""

import inspect
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import Any

import msgspec

from harness.core.call import Reply
from harness.core.loop import call_in_thread
from harness.core.model import CallError, Model, Request
from harness.errors import InputError
from harness.hashing import as_text, digest, to_json
from harness.text.keys import safe_error

_SETTINGS = ("temperature", "seed", "top_p", "max_tokens", "response_format", "logprobs", "tools")
OFFERED = ("messages", "system_prompt", "repeat", *_SETTINGS)


class OwnSystem(Model):
    """A user's system. Besides the prompt, it gets only what it asks for, and the trace says what it did not."""

    def __init__(self, name: str, identity: dict[str, Any], wanted: set[str], kind: str) -> None:
        super().__init__(name, identity)
        self.wanted, self.kind = wanted, kind
        self.ignored = {setting: f"not a parameter of the {kind}" for setting in _SETTINGS if setting not in wanted}
        self.ignored["extra_body"] = f"not sent to a {kind}"

    def offered(self, request: Request, repeat: int) -> dict[str, Any]:
        messages = request["messages"]
        system_prompt = messages[0]["content"] if messages[0]["role"] == "system" else ""
        prompt = next(message["content"] for message in reversed(messages) if message["role"] == "user")
        return request | {"prompt": prompt, "system_prompt": system_prompt, "repeat": repeat}

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        if "messages" in self.wanted:
            return
        for label, request, _ in calls:
            if request.get("episode", {}).get("turns") or ("tools" in request and "tools" in self.wanted):
                raise InputError(f"{label} has several steps, so {self.name} needs a `messages` parameter to see them.")

    def delivered(self, request: Request) -> tuple[Request, dict[str, str]]:
        _, ignored = super().delivered(request)
        if "messages" in self.wanted:
            return request, ignored
        *earlier, question = request["messages"]
        system = [message for message in earlier if message["role"] == "system"]
        if len(system) < len(earlier):
            ignored["examples and earlier turns"] = f"not delivered, as the {self.kind} has no `messages` parameter"
        if system and "system_prompt" not in self.wanted:
            ignored["system_prompt"] = f"not delivered, as the {self.kind} has no such parameter"
            system = []
        return request | {"messages": [*system, question]}, ignored


class FunctionModel(OwnSystem):
    def __init__(self, function: Callable[..., Any]) -> None:
        label = getattr(function, "__name__", type(function).__name__).strip("<>")
        _, *wanted = inspect.signature(function).parameters or [""]
        identity = {"name": label, "source_sha256": _source_hash(function)}
        super().__init__(f"python:{label}", identity, set(wanted), "function")
        self.function = function

    async def open(self) -> None:
        self.threads = ThreadPoolExecutor(self.concurrency)

    async def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)

    async def answer(self, request: Request, repeat: int) -> Reply:
        offered = self.offered(request, repeat)
        settings = {name: value for name, value in offered.items() if name in self.wanted}
        call = partial(self.function, offered["prompt"], **deepcopy(settings))
        try:
            answer = await call_in_thread(call, self.threads)
        except Exception as error:
            raise CallError("error", safe_error(f"{type(error).__name__}: {error}")) from None
        if isinstance(answer, dict) and _is_envelope(answer):
            return as_reply(answer)
        if isinstance(answer, dict):
            answer = as_text(answer)
        if not isinstance(answer, str | None):
            raise CallError("error", f"The function must return text or a dictionary, not {type(answer).__name__}.")
        return Reply(response=(answer or "").encode(errors="replace").decode())


def _is_envelope(answer: dict[str, Any]) -> bool:
    """Any other dictionary is the answer itself, as JSON."""
    return answer.keys() <= {"response", "tool_calls", "sources"} and (
        "tool_calls" in answer or answer.keys() == {"response", "sources"}
    )


def as_reply(answer: dict[str, Any]) -> Reply:
    given = {key: value for key, value in answer.items() if value is not None}
    given["response"] = as_text(answer.get("response")).encode(errors="replace").decode()
    try:
        return msgspec.json.decode(to_json(given), type=Reply)
    except (msgspec.ValidationError, InputError) as error:
        raise CallError("error", f"The system's tool_calls or sources are not as documented: {error}.") from None


def _source_hash(function: Callable[..., Any]) -> str | None:
    try:
        return digest(inspect.getsource(function))
    except (OSError, TypeError):
        return None
