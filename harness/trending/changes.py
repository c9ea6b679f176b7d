"""Where a share changed by more than chance: a likelihood-ratio test at the start of each period."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from harness.core.stats import ALPHA, allowing_for, chi_square_p_value, deviance, grouped
from harness.trending.counting import Series

_FEWEST_DAYS_BY_WEEKDAY = 21
_FEWEST_JUMPS = 5
_MOST_SHOWN_WORDS = 5


class Day(NamedTuple):
    date: date
    hits: int
    total: int
    expected: float  # hits, if the share depended on nothing but the day of the week


class Shift(Struct):
    start: date
    measure: str
    value: str  # the label, tool or model whose share moved most
    before: float
    after: float
    p_value: float
    questions_changed: bool | None = None  # None if the calls hold no prompts
    question_words: list[str] = []


def find_changes(series: Sequence[Series], questions: Sequence[Series], starts: Sequence[date]) -> list[Shift]:
    """All measures share one allowance for false alarms, equally, and a measure's values share theirs."""
    varied = [one for one in series if len({hits / total for hits, total in one.counts.values()}) > 1]
    values = Counter(one.measure for one in varied)
    found: list[Shift] = []
    for one in varied:
        found += _changes_in(one, starts, ALPHA / len(values) / values[one.measure])
    changes: list[Shift] = []
    for change in sorted(found, key=lambda change: (change.p_value, change.before - change.after)):
        if not any(one.measure == change.measure and _coincide(one, change, starts) for one in changes):
            changes.append(change)  # as one label rises another falls, and that is one change
    if questions:
        for change in changes:
            change.question_words = _changed_words(questions, change.start, _around(change, changes, starts))
            change.questions_changed = bool(change.question_words)
    # Length mostly moves because something else did, so it comes last on its date.
    return sorted(changes, key=lambda change: (change.start, change.measure == "length", change.p_value))


def _coincide(one: Shift, other: Shift, starts: Sequence[date]) -> bool:
    """Dates are good only to within a period."""
    return abs(bisect_right(starts, one.start) - bisect_right(starts, other.start)) <= 1


def _changes_in(series: Series, starts: Sequence[date], alpha: float) -> Iterator[Shift]:
    splits = _splits(series, starts, alpha, date.min, date.max)
    stretches = pairwise([date.min, *splits, date.max])
    shares = [series.share(series.days(since, until)) for since, until in stretches]
    for (start, p_value), (before, after) in zip(splits.items(), pairwise(shares), strict=True):
        yield Shift(start, series.measure, series.value, before, after, float(f"{p_value:.3g}"))


def _splits(series: Series, starts: Sequence[date], alpha: float, since: date, until: date) -> dict[date, float]:
    """The likeliest change, if it is beyond chance, and those on either side of it: in order, each with its p-value."""
    tested = _scores(_days(series, since, until), starts)
    if not tested:
        return {}
    start = max(tested, key=tested.__getitem__)
    p_value = chi_square_p_value(tested[start]) * len(tested)
    if p_value > alpha:
        return {}
    earlier = _splits(series, starts, alpha, since, start)
    later = _splits(series, starts, alpha, start, until)
    if not earlier and not later:
        return {start: p_value}
    # Two steps make the likeliest single split fall between them, where nothing changed. So look there again.
    between = _splits(series, starts, alpha, max(earlier, default=since), min(later, default=until))
    return earlier | between | later


def _days(series: Series, since: date, until: date) -> list[Day]:
    days = series.days(since, until)
    usual: dict[date, float] = {}
    for alike in grouped(days, lambda day: _kind_of_day(day, len(days))).values():
        usual |= dict.fromkeys(alike, series.share(alike))
    return [Day(day, *series.counts[day], series.counts[day][1] * usual[day]) for day in days]


def _kind_of_day(day: date, days: int) -> int:
    """Its day of the week, or with few days to go by, whether it is at the weekend."""
    return day.weekday() if days >= _FEWEST_DAYS_BY_WEEKDAY else day.weekday() >= 5


def _scores(days: Sequence[Day], starts: Sequence[date]) -> dict[date, float]:
    """For each period's start that has days on both sides, how far the two sides lie from what was expected."""
    all_hits, all_calls = sum(day.hits for day in days), sum(day.total for day in days)
    all_expected, dispersion = sum(day.expected for day in days), _dispersion(days)
    scores = {}
    hits = calls = expected = 0.0
    for day, following in pairwise(days):
        hits, calls, expected = hits + day.hits, calls + day.total, expected + day.expected
        start = starts[bisect_right(starts, following.date) - 1]
        if start > day.date:
            before = deviance(hits, calls, expected)
            after = deviance(all_hits - hits, all_calls - calls, all_expected - expected)
            scores[start] = allowing_for(dispersion, len(days) / 2, before + after)
    return scores


def _dispersion(days: Sequence[Day]) -> float:
    """How much more one day differs from the next than chance gives. A change is one jump, and hardly raises it."""
    jumps, weights = [], []
    for one, other in pairwise(days):
        variance = sum(day.expected * (day.total - day.expected) / day.total**3 for day in (one, other))
        jump = (one.hits - one.expected) / one.total - (other.hits - other.expected) / other.total
        if variance > 0:
            jumps.append(jump**2 / variance)
            weights.append(min(one.total, other.total))
    if len(jumps) < _FEWEST_JUMPS:
        return 1.0
    fitted = len({_kind_of_day(day.date, len(days)) for day in days})
    return fmean(jumps, weights) * len(days) / (len(days) - fitted)


def _around(change: Shift, changes: Sequence[Shift], starts: Sequence[date]) -> tuple[date, date]:
    """From the change before to the change after, in any measure."""
    others = [one.start for one in changes if not _coincide(one, change, starts)]
    since = max((start for start in others if start < change.start), default=date.min)
    until = min((start for start in others if start > change.start), default=date.max)
    return since, until


def _changed_words(questions: Sequence[Series], start: date, stretch: tuple[date, date]) -> list[str]:
    """The prompts' words whose share moved at the same date. Only that date is tested, so it is a keener test."""
    scores = {}
    for word in questions:
        scores[word.value] = _scores(_days(word, *stretch), [date.min, start]).get(start, 0)
    moved = [word for word, score in scores.items() if chi_square_p_value(score) * len(scores) <= ALPHA]
    return sorted(moved, key=lambda word: -scores[word])[:_MOST_SHOWN_WORDS]
