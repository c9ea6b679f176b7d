"""What each remedy would give and cost, from the repeats that are already there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from harness.core.stats import chance_of_at_least
from harness.core.voting import camps, majority_of
from harness.explaining.observed import Cell, Setting, grouped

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


def remedies_for(setting: Setting, runs: dict[Setting, list[Cell]], label: str, causes: set[str]) -> Iterator[Remedy]:
    cases = runs[setting]
    now = _as_it_is(cases, label)
    yield now
    agree_on = "decision" if any(cell[0].has_decision for cell in cases) else "meaning"
    tallies = [_Tally.of(cell) for cell in cases]
    unvoted = fmean(tally.vote(1)[0] for tally in tallies)
    if agree_on == "decision" and unvoted > (now.agreement or 0) + 1e-9:
        how = "gate --min-identity 0 --min-facts 0"
        yield replace(now, remedy="decision alone", how=how, agree_on=agree_on, agreement=unvoted)
    for votes in VOTES:
        agreement, accuracy, referred, calls = map(_mean, zip(*(tally.vote(votes) for tally in tallies), strict=True))
        assert referred is not None and calls is not None
        figures = agreement, accuracy, referred, calls, calls * (now.seconds or 0)
        is_rough = any(tally.answers < votes for tally in tallies)
        yield Remedy(f"vote of {votes}", label, f"run --votes {votes}", votes, agree_on, *figures, is_rough)

    siblings = [other for other in runs if (other.task, other.model) == (setting.task, setting.model)]
    if "sampling" in causes and setting.temperature:
        cold = (runs[other] for other in siblings if not other.temperature)
        yield _other_settings("temperature 0", label, "run --temperature 0", cases, cold)
    if "arithmetic" in causes and not setting.is_steady:
        steady = (runs[other] for other in siblings if other.is_steady and not other.temperature)
        how = "run --concurrency 1 --no-prompt-cache" if setting.is_embedded else "run --concurrency 1"
        yield _other_settings("steady engine", label, how, cases, steady)


def _as_it_is(cases: Sequence[Cell], label: str) -> Remedy:
    def identity(cell: Cell) -> float:
        answered = grouped((call for call in cell if call.reading), lambda call: call.said["wording"])
        return max(map(len, answered.values()), default=0) / len(cell)

    accuracy = _mean(_Tally.of(cell).vote(1)[1] for cell in cases)
    seconds = fmean(call.seconds for cell in cases for call in cell)
    return Remedy("as it is", label, agreement=fmean(map(identity, cases)), accuracy=accuracy, seconds=seconds)


def _other_settings(name: str, label: str, how: str, cases: list[Cell], runs: Iterable[list[Cell]]) -> Remedy:
    """Repeats say nothing of settings that were not tried, so it takes a run that has them, on the same cases."""
    for run in runs:
        by_case = {cell[0].case: cell for cell in run}
        if all(cell[0].case in by_case for cell in cases):
            return replace(_as_it_is([by_case[cell[0].case] for cell in cases], label), remedy=name, how=how)
    return Remedy(name, label, how)


@dataclass(frozen=True)
class _Tally:
    """One case's repeats, as votes."""

    answers: int
    camps: list[tuple[int, float]]  # the size of each, and its share of right answers
    is_graded: bool

    @classmethod
    def of(cls, cell: Cell) -> "_Tally":
        on_decision = cell[0].has_decision
        calls = cell if on_decision else cell[:_MOST_COMPARED]
        found = camps([call.reading for call in calls], on_decision)
        sized = [(len(camp), fmean(bool(calls[position].correct) for position in camp)) for camp in found]
        return cls(len(calls), sized, any(call.correct is not None for call in calls))

    def vote(self, votes: int) -> tuple[float, float | None, float, float]:
        """Agreement, accuracy, the share referred, and calls an answer."""
        needed = majority_of(votes)

        def wins(draws: int, put_back: bool = self.answers < votes) -> list[float]:
            return [chance_of_at_least(needed, draws, size, self.answers, put_back) for size, _ in self.camps]

        # Two votes drawn from one small pool would share most of their draws, and so agree too well.
        decided, smoothed = min(1, sum(wins(votes))), wins(votes, put_back=True)
        agreement = decided * max(smoothed) / sum(smoothed) if decided else 0
        accuracy = sum(chance * right for chance, (_, right) in zip(wins(votes), self.camps, strict=True))
        spared = sum(sum(wins(draws)) for draws in range(needed, votes))
        return agreement, accuracy if self.is_graded else None, 1 - decided, votes - spared


def _mean(values: Iterable[float | None]) -> float | None:
    given = [value for value in values if value is not None]
    return fmean(given) if given else None
