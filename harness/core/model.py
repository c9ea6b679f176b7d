"""What the runner needs from a model."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

DEFAULT_CONCURRENCY = 8
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)

Request = dict[str, Any]
"""`messages` and sampling settings, under their OpenAI names."""


@dataclass
class Reply:
    response: str
    finish_reason: str | None = None
    reasoning: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    logprobs: list[dict[str, Any]] | None = None
    reported_model: str | None = None
    system_fingerprint: str | None = None
    # Trace fields that the model knows better than the runner, such as a recording's own latency.
    overrides: dict[str, Any] = field(default_factory=dict)


class CallError(Exception):
    """A call that gave no answer. `status` is the kind of failure, as the trace names it."""

    def __init__(self, status: str, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait

    def __reduce__(self) -> tuple[Any, ...]:
        return CallError, (self.status, str(self), self.wait)


class Model:
    """The runner calls `expect`, then `open`, `answer` many times at once, and `close`."""

    recorded = False

    def __init__(self, name: str, identity: dict[str, Any]) -> None:
        self.name = name
        self.identity = identity
        self.engine: dict[str, bool] = {}
        self.ignored: dict[str, str] = {}  # setting -> why it has no effect
        self.concurrency = DEFAULT_CONCURRENCY

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        """See each call's label, request and repeat before any is sent."""

    def ignored_in(self, request: Request) -> dict[str, str]:
        return {name: why for name, why in self.ignored.items() if name in request}

    async def open(self) -> None:
        """Start whatever has to be running."""

    async def answer(self, request: Request, repeat: int) -> Reply:
        raise NotImplementedError

    async def close(self) -> None:
        """Stop what `open` started, even if it failed half-way."""


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        # A placeholder such as "none" is no secret, and hiding it would corrupt answers.
        if len(secret) >= 8:
            text = text.replace(secret, "[redacted]")
    return text


def safe_error(text: str, secrets: Iterable[str] = ()) -> str:
    """An error's text, short and without keys: servers and libraries echo them."""
    in_environment = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return redact(text, [*secrets, *in_environment])[:600].encode(errors="replace").decode()
