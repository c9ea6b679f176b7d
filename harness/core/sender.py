"""Send calls to a model: many at once, within a rate, retrying what is worth retrying."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Struct

from harness.core.call import Attempt, Reply, Step
from harness.core.episode import Episode, check_tool_calls
from harness.core.loop import run_blocking
from harness.core.model import CallError, Model, Request

_TRANSIENT = {"rate_limited", "server_error", "unreachable", "timeout", "bad_reply", "token_expired"}
_MENDED = {"setting_rejected", "thinking"}  # the model has changed its request, and can be asked again at once
_FATAL = {"unauthorized", "not_found", "quota_exhausted"}
LONGEST_WAIT = 300
MOST_FAILURES_IN_A_ROW = 32
FIRST_BACKOFF = 0.5


class Sendable(Struct, kw_only=True):
    request: Request
    repeat: int  # with votes, each vote of each repeat has a number of its own
    functions: Mapping[str, Callable[..., Any]] = {}  # of its tools, by name


JobT = TypeVar("JobT", bound=Sendable)


@dataclass(frozen=True)
class Pacing:
    rate: float | None = None  # calls a minute
    retries: int = 4
    timeout: float = 600
    max_calls: int | None = None  # requests that may be sent, retries included


@dataclass
class Sent:
    result: Reply | CallError
    started_at: float
    latency_s: float
    delivered: tuple[Request, dict[str, str]]  # see Model.delivered
    attempts: list[Attempt] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    worker: str | None = None


class Sender:
    whole_cases = False  # whether a case with any call missing has to be sent again in full

    def __init__(self, model: Model, pacing: Pacing) -> None:
        self.model = model
        self.pacing = pacing
        self.next_turn = 0.0
        self.paused_until = 0.0
        self.sent = 0
        self.replies = 0
        self.failures_in_a_row = 0
        self.stopped_by: CallError | None = None

    def send_all(self, jobs: Iterator[JobT], save: Callable[[JobT, Sent], Awaitable[None]]) -> None:
        """Returns early, with `stopped_by` set, after a failure that every further call would meet too."""

        async def work() -> None:
            for job in jobs:
                if self.stopped_by or not self._within_budget():
                    return
                await save(job, await self._make(job))
                await asyncio.sleep(0)  # a model that never waits must not block an interrupt

        async def main() -> None:
            workers: list[asyncio.Task[None]] = []
            try:
                await self.model.open()
                workers += [asyncio.create_task(work()) for _ in range(self.model.concurrency)]
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)
                await self.model.close()

        run_blocking(main())

    async def one_more(self, job: Sendable) -> Sent | None:
        """A further call for a job that is under way. None if the run has stopped."""
        return None if self.stopped_by or not self._within_budget() else await self._make(job)

    async def _make(self, job: Sendable) -> Sent:
        if "episode" not in job.request or self.model.plays_episodes:
            return await self._send(job.request, job.repeat)
        episode = Episode(job.request, job.functions, self.pacing.timeout)
        sent: list[Sent] = []

        async def ask(request: Request) -> Reply:
            if sent and not self._within_budget():
                raise CallError("budget_spent", "--max-calls ran out before its last step.")
            outcome = await self._send(request, job.repeat)
            sent.append(outcome)
            for attempt in outcome.attempts:
                attempt.step = len(sent)
            if isinstance(outcome.result, CallError):
                raise outcome.result
            return outcome.result

        result: Reply | CallError
        try:
            result = await episode.play(ask)
        except CallError as error:
            result = error
        attempts = [attempt for outcome in sent for attempt in outcome.attempts]
        latency = round(sum(outcome.latency_s for outcome in sent), 4)
        return Sent(result, sent[0].started_at, latency, self.model.delivered(job.request), attempts, episode.steps)

    async def _send(self, request: Request, repeat: int) -> Sent:
        attempts: list[Attempt] = []
        setbacks, replies_seen = 0, self.replies
        while True:
            await self._wait_turn()
            outcome = await self._attempt(request, repeat)
            outcome.attempts = attempts
            error = outcome.result
            if isinstance(error, Reply):
                self.replies += 1
                self.failures_in_a_row = 0
                return outcome
            # Being told to slow down, or to change a setting, uses up only part of a retry.
            setbacks += 1 if error.status in ("rate_limited", *_MENDED) else 3
            wait = self._wait_before_retry(error, setbacks, len(attempts))
            if wait is None or not self._within_budget():
                self._note_failure(error)
                return outcome
            attempts.append(Attempt(error.status, str(error), outcome.started_at, waited_s=round(wait, 3)))
            if error.status == "rate_limited":
                self.paused_until = max(self.paused_until, time.monotonic() + wait)
                if self.replies > replies_seen:
                    setbacks -= 1  # others have got through since its last try, so this call's turn will come
            replies_seen = self.replies
            await asyncio.sleep(wait)

    def _within_budget(self) -> bool:
        """Claim one request of the budget, or stop the run."""
        if self.sent == self.pacing.max_calls:
            self.stopped_by = self.stopped_by or CallError("budget_spent", "It has made all that --max-calls allows.")
            return False
        self.sent += 1
        return True

    async def _attempt(self, request: Request, repeat: int) -> Sent:
        started_at, clock = time.time(), time.perf_counter()
        result: Reply | CallError
        try:
            async with asyncio.timeout(self.pacing.timeout):
                result = await self.model.answer(request, repeat)
            if result.tool_calls:
                check_tool_calls(result.tool_calls)
        except TimeoutError:
            result = CallError("timeout", f"No answer within {self.pacing.timeout:g} seconds.")
        except CallError as error:
            result = error
        latency = time.perf_counter() - clock
        return Sent(result, round(started_at, 3), round(latency, 4), self.model.delivered(request))

    async def _wait_turn(self) -> None:
        while (delay := max(self.paused_until, self.next_turn) - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        if self.pacing.rate:
            self.next_turn = time.monotonic() + 60 / self.pacing.rate

    def _wait_before_retry(self, error: CallError, setbacks: int, retries_made: int) -> float | None:
        if error.status in _MENDED:
            return 0 if retries_made < 3 * self.pacing.retries + 10 else None
        if error.status not in _TRANSIENT or setbacks > 3 * self.pacing.retries or self.stopped_by:
            return None
        if error.wait is None:
            return min(30, FIRST_BACKOFF * 2 ** min(retries_made, 10)) * random.uniform(0.75, 1.25)
        return max(0, error.wait) if error.wait <= LONGEST_WAIT else None

    def _note_failure(self, error: CallError) -> None:
        if error.status in _TRANSIENT:
            self.failures_in_a_row += 1
        never_reached = error.status == "unreachable" and not self.replies
        told_to_stay_away = (error.wait or 0) > LONGEST_WAIT
        worn_out = self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW
        if error.status in _FATAL or never_reached or told_to_stay_away or worn_out:
            self.stopped_by = self.stopped_by or error
