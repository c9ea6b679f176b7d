"""An answer as the majority of several: the same count for `run --votes` and for a user's own application."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import structs

from harness.checks import FAILED, Check
from harness.core.agreement import SAME, agree
from harness.core.call import OK, REFERRED, SPOILT, Call, Reply
from harness.core.model import CallError
from harness.core.reading import Reading, read_answer
from harness.errors import InputError
from harness.hashing import text_sha256
from harness.options import check_ranges
from harness.text.answers import visible


def majority_of(votes: int) -> int:
    return votes // 2 + 1


def camps(readings: Sequence[Reading | None], on_decision: bool) -> list[list[int]]:
    """The positions of the votes that agree, largest camp first. A failed or unread vote is in none."""
    found: dict[Reading, list[int]] = {}

    def alike(one: Reading, other: Reading) -> bool:
        return one.decision == other.decision if on_decision else agree(one, other).status == SAME

    for position, reading in enumerate(readings):
        if reading is not None and not (on_decision and reading.decision is None):
            leader = next((other for other in found if alike(other, reading)), reading)
            found.setdefault(leader, []).append(position)
    return sorted(found.values(), key=len, reverse=True)


@dataclass(frozen=True)
class Count:
    """How a vote of up to `most` stands."""

    readings: Sequence[Reading | None]
    on_decision: bool
    most: int

    @classmethod
    def of(cls, votes: Sequence[Call], most: int) -> "Count":
        return cls([one.reading for one in votes], any(one.decision_field for one in votes), most)

    @property
    def leading(self) -> list[int]:
        return next(iter(camps(self.readings, self.on_decision)), [])

    @property
    def winner(self) -> int | None:
        """The position of the majority's first vote."""
        leading = self.leading
        return leading[0] if len(leading) >= majority_of(self.most) else None

    @property
    def is_settled(self) -> bool:
        """Whether there is a majority, or the votes that are left could not make one."""
        agreeing, left = len(self.leading), self.most - len(self.readings)
        return not agreeing < majority_of(self.most) <= agreeing + left


@dataclass(frozen=True)
class Vote:
    """The majority's first `answer` and its `decision`, or None for both. It is true only with a majority."""

    answer: str | None
    decision: str | None
    votes: list[str | Exception]  # what each call returned or raised

    @property
    def referred(self) -> bool:
        return self.answer is None

    def __bool__(self) -> bool:
        return not self.referred


def vote(
    ask: Callable[[], str], votes: int = 5, *, labels: Sequence[str] = (), decision_field: str | None = None
) -> Vote:
    """Call `ask` up to `votes` times, until over half of `votes` agree or no longer can.

    With `labels` or a `decision_field` they must agree on the decision, and otherwise in all that they say. A call
    that raises or cannot be read counts for nothing. If every call raises, the last error is raised.
    """
    check_ranges(votes=votes)
    if isinstance(labels, str):
        raise InputError(f'labels must be a list, such as ["APPROVE", "DENY"], not {labels!r}.')
    given: list[str | Exception] = []
    readings: list[Reading | None] = []
    count = Count(readings, bool(labels or decision_field), votes)
    while not count.is_settled:
        answer = _answer_of(ask)
        is_text = isinstance(answer, str) and bool(visible(answer))
        given.append(answer)
        readings.append(read_answer(str(answer), "", decision_field, tuple(labels)) if is_text else None)
    errors = [one for one in given if isinstance(one, Exception)]
    if len(errors) == len(given):
        raise errors[-1]
    if count.winner is None:
        return Vote(None, None, given)
    reading = readings[count.winner]
    return Vote(str(given[count.winner]), reading.decision if reading else None, given)


def _answer_of(ask: Callable[[], str]) -> str | Exception:
    try:
        answer = ask()
    except Exception as error:
        return error
    if not isinstance(answer, str | None):
        raise InputError(f"`ask` must return the answer's text, not {type(answer).__name__}.")
    return answer or ""


def came_back(votes: Sequence[Call]) -> list[Call]:
    """Those that the model replied to, and so need not be paid for again."""
    return [one for one in votes if one.status in (OK, *SPOILT)]


def gathered(votes: list[Call], most: int, stopped_by: CallError | None) -> Call:
    """One line of a trace for the votes. It fails if none was answered, or if the run stopped in mid-vote."""
    votes = sorted(votes, key=lambda one: one.repeat)
    first, last = votes[0], votes[-1]
    call = structs.replace(first, repeat=first.repeat // most, votes=votes, most_votes=most, status=OK)
    call.attempts = [attempt for one in votes for attempt in one.attempts]
    call.latency_s = round(sum(one.latency_s for one in votes), 4)
    call.cost = None if first.cost is None else sum(one.cost or 0 for one in votes)
    if stopped_by and not Count.of(came_back(votes), most).is_settled:
        call.status, call.error = stopped_by.status, str(stopped_by)
    elif all(one.status != OK for one in votes):
        call.status, call.error = last.status, last.error
    return call


def decided(call: Call) -> Call:
    """The call with the reply, reading and checks of its scored votes' majority, or else as a referral."""
    votes, count = call.votes, Count.of(call.votes, call.most_votes)
    winner = count.winner
    chosen = Reply() if winner is None else votes[winner]
    totals = {name: _total(votes, name) for name in ("prompt_tokens", "completion_tokens")}
    reply = chosen.reply_fields() | totals | {"cached": any(one.cached for one in votes)}
    call = structs.replace(call, **reply, response_hash=text_sha256(chosen.response), reading=None, checks=())
    if winner is not None:
        return structs.replace(call, status=OK, error=None, reading=votes[winner].reading, checks=votes[winner].checks)
    if call.status not in (OK, REFERRED):
        return call
    reason = f"No {majority_of(call.most_votes)} of {call.most_votes} votes agree, so it is referred to a person."
    names = dict.fromkeys(check.name for one in votes for check in one.checks if check.accuracy)
    checks = tuple(Check(name, FAILED, reason, accuracy=True) for name in names)
    return structs.replace(call, status=REFERRED, error=reason, checks=checks)


def _total(votes: Sequence[Call], name: str) -> int | None:
    reported = [getattr(one, name) for one in votes if getattr(one, name) is not None]
    return sum(reported) if reported else None
