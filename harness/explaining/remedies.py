"""What each remedy would give and cost, from the repeats that are already there."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from harness.core.majority import camps, majority_of
from harness.core.stats import chance_of_at_least
from harness.explaining.observed import Cell, Setting

VOTES = (3, 5, 7)
_MOST_COMPARED = 64  # without a decision, answers are compared pair by pair


@dataclass(frozen=True)
class Remedy:
    """Means over cases. A figure is None where the traces cannot give it."""

    remedy: str
    run: str
    how: str = ""
    votes: int = 1
    agree_on: str = "wording"
    agreement: float | None = None
    accuracy: float | None = None
    referred: float = 0.0
    calls: float = 1.0  # an answer
    seconds: float | None = None
    rough: bool = False  # some case has fewer repeats than the vote has votes


class _RemedyFigures(NamedTuple):
    agreement: float
    accuracy: float | None
    referred: float
    calls: float


class _Camps(NamedTuple):
    """One case's repeats, as votes."""

    answers: int
    camps: tuple[tuple[int, float], ...]  # the size of each, and its share of right answers
    is_graded: bool


def remedies_for(setting: Setting, runs: dict[Setting, list[Cell]], label: str, causes: set[str]) -> Iterator[Remedy]:
    """`runs` are those of the same task and model."""
    cases = runs[setting]
    rows = _as_it_is(cases, label)
    yield from rows
    now = rows[0]
    agree_on = "decision" if any(cell[0].has_decision for cell in cases) else "meaning"
    repeats = [_camps_of(cell) for cell in cases]
    unvoted = _mean_vote(repeats, 1).agreement
    if agree_on == "decision" and unvoted > (now.agreement or 0) + 1e-9:
        how = "gate --min-identity 0 --min-facts 0"
        yield replace(now, remedy="decision alone", how=how, agree_on=agree_on, agreement=unvoted)
    for votes in VOTES:
        estimate = _mean_vote(repeats, votes)
        seconds = estimate.calls * (now.seconds or 0)
        is_rough = any(case.answers < votes for case in repeats)
        yield Remedy(f"vote of {votes}", label, f"run --votes {votes}", votes, agree_on, *estimate, seconds, is_rough)

    cold = [other for other in runs if not other.temperature]
    if "sampling" in causes and setting.temperature:
        cold_runs = (runs[other] for other in cold)
        yield from _other_settings("temperature 0", label, "run --temperature 0", cases, cold_runs)
    if "arithmetic" in causes and not setting.is_steady:
        how = "run --concurrency 1 --no-prompt-cache" if setting.is_embedded else "run --concurrency 1"
        steady_runs = (runs[other] for other in cold if other.is_steady)
        yield from _other_settings("steady engine", label, how, cases, steady_runs)


def _as_it_is(cases: Sequence[Cell], label: str) -> list[Remedy]:
    """The agreement in wording and, for an agent, in its tool calls."""

    def agreement(cell: Cell, level: str) -> float:
        said = Counter(call.said[level] for call in cell if call.reading)
        return max(said.values(), default=0) / len(cell)

    uses_tools = any(call.said.get("tool_calls") for cell in cases for call in cell)
    levels = ["wording", "tool_calls"] if uses_tools else ["wording"]
    accuracy = _mean_vote([_camps_of(cell) for cell in cases], 1).accuracy
    seconds = fmean(call.seconds for cell in cases for call in cell)
    now = Remedy("as it is", label, accuracy=accuracy, seconds=seconds)
    return [replace(now, agree_on=level, agreement=fmean(agreement(cell, level) for cell in cases)) for level in levels]


def _other_settings(name: str, label: str, how: str, cases: list[Cell], runs: Iterable[list[Cell]]) -> list[Remedy]:
    """Repeats say nothing of settings that were not tried, so it takes a run that has them, on the same cases."""
    for run in runs:
        by_case = {cell[0].case: cell for cell in run}
        if all(cell[0].case in by_case for cell in cases):
            rows = _as_it_is([by_case[cell[0].case] for cell in cases], label)
            return [replace(row, remedy=name, how=how) for row in rows]
    return [Remedy(name, label, how)]


def _camps_of(cell: Cell) -> _Camps:
    on_decision = cell[0].has_decision
    calls = cell if on_decision else cell[:_MOST_COMPARED]
    found = camps([call.reading for call in calls], on_decision)
    sized = tuple((len(camp), fmean(bool(calls[position].correct) for position in camp)) for camp in found)
    return _Camps(len(calls), sized, any(call.correct is not None for call in calls))


def _mean_vote(cases: Sequence[_Camps], votes: int) -> _RemedyFigures:
    agreements, accuracies, referred, calls = zip(*(_vote(case, votes) for case in cases), strict=True)
    graded = [accuracy for accuracy in accuracies if accuracy is not None]
    return _RemedyFigures(fmean(agreements), fmean(graded) if graded else None, fmean(referred), fmean(calls))


@lru_cache(maxsize=4096)
def _vote(case: _Camps, votes: int) -> _RemedyFigures:
    needed = majority_of(votes)

    def wins(draws: int, put_back: bool = case.answers < votes) -> list[float]:
        """For each camp, the chance that it has a majority within so many draws."""
        return [chance_of_at_least(needed, draws, size, case.answers, put_back) for size, _ in case.camps]

    decided = min(1, sum(wins(votes)))
    # Two votes drawn from one small pool would share most of their draws, and so agree too well.
    smoothed = wins(votes, put_back=True)
    agreement = decided * max(smoothed) / sum(smoothed) if decided else 0
    accuracy = sum(chance * right for chance, (_, right) in zip(wins(votes), case.camps, strict=True))
    spared = sum(sum(wins(draws)) for draws in range(needed, votes))
    return _RemedyFigures(agreement, accuracy if case.is_graded else None, 1 - decided, votes - spared)
