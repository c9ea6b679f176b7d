"""Gather votes: for a user's own application, and for `run --votes`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import structs

from harness.core.call import OK, SPOILT, Call
from harness.core.majority import Count
from harness.core.model import CallError
from harness.core.reading import Reading, read_answer
from harness.errors import InputError
from harness.options import check_ranges
from harness.text.thinking import visible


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
    count = Count(votes, on_decision=bool(labels or decision_field))
    while not count.is_settled:
        answer = _answer_of(ask)
        is_text = isinstance(answer, str) and bool(visible(answer))
        given.append(answer)
        readings.append(read_answer(str(answer), "", decision_field, tuple(labels)) if is_text else None)
        count.add(readings[-1])
    errors = [one for one in given if isinstance(one, Exception)]
    if len(errors) == len(given):
        raise errors[-1]
    winner = count.winner
    if winner is None:
        return Vote(None, None, given)
    reading = readings[winner]
    return Vote(str(given[winner]), reading.decision if reading else None, given)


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
