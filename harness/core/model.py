"""What the runner needs from a model."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from harness.core.call import Reply

DEFAULT_CONCURRENCY = 8

Request = dict[str, Any]
"""`messages` and sampling settings, under their OpenAI names."""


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
    plays_episodes = False  # it answers with every step at once, as a recording does

    def __init__(self, name: str, identity: dict[str, Any]) -> None:
        self.name = name
        self.identity = identity
        self.access: Any = None  # its headers and certificate, if it can send any
        self.engine: dict[str, bool] = {}
        self.ignored: dict[str, str] = {}  # setting -> why it has no effect
        self.concurrency = DEFAULT_CONCURRENCY

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        """See each call's label, request and repeat before any is sent."""

    def delivered(self, request: Request) -> tuple[Request, dict[str, str]]:
        """The request as the trace should show it, and what had no effect, with the reason."""
        return request, {name: why for name, why in self.ignored.items() if name in request}

    async def open(self) -> None:
        """Start whatever has to be running."""

    async def answer(self, request: Request, repeat: int) -> Reply:
        raise NotImplementedError

    async def close(self) -> None:
        """Stop what `open` started, even if it failed half-way."""


@dataclass(frozen=True)
class Client:
    """What `harness.client` gives: a user's own `openai` client, and the model to ask with it."""

    sdk: Any
    model: str

    def __str__(self) -> str:
        return f"client:{self.model}"


ModelChoice = str | Callable[..., Any] | Model | Client
JudgeChoice = ModelChoice | Literal[False] | None  # None leaves it to DRIFTLAB_JUDGE


def default_model(otherwise: str = "local") -> str:
    return os.environ.get("DRIFTLAB_MODEL") or otherwise
