"""Where a share changed by more than chance: a likelihood-ratio test at the start of each period."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from math import erfc, log, sqrt
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from harness.core.stats import ALPHA
from harness.trending.counting import Series

_FEWEST_DAYS_BY_WEEKDAY = 21
_FEWEST_JUMPS = 5
_MOST_SHOWN_WORDS = 5


class Day(NamedTuple):
    date: date
    hits: int
    total: int
    expected: float  # hits, if the share depended on nothing but the day of the week


class Change(Struct):
    start: date
    measure: str
    value: str  # the label, tool or model whose share moved most
    before: float
    after: float
    p_value: float
    questions_changed: bool | None = None  # None if the calls hold no prompts
    question_words: list[str] = []


def find_changes(series: Sequence[Series], questions: Sequence[Series], starts: Sequence[date]) -> list[Change]:
    """All measures share one allowance for false alarms, equally, and a measure's values share theirs."""
    varied = [one for one in series if len({hits / total for hits, total in one.counts.values()}) > 1]
    values = Counter(one.measure for one in varied)
    found: list[Change] = []
    for one in varied:
        found += _changes_in(one, starts, ALPHA / len(values) / values[one.measure])
    changes: list[Change] = []
    for change in sorted(found, key=lambda change: (change.p_value, change.before - change.after)):
        place = starts.index(change.start)
        if not any(one.measure == change.measure and abs(starts.index(one.start) - place) <= 1 for one in changes):
            changes.append(change)  # as one label rises another falls, and that is one change
    for change in changes if questions else ():
        change.question_words = _changed_words(questions, change.start, _around(change, changes, starts))
        change.questions_changed = bool(change.question_words)
    return sorted(changes, key=lambda change: (change.start, change.p_value))


def _changes_in(series: Series, starts: Sequence[date], alpha: float) -> Iterator[Change]:
    splits = _splits(series, starts, alpha, date.min, date.max)
    shares = [_share(series, *stretch) for stretch in pairwise([date.min, *splits, date.max])]
    for (start, p_value), (before, after) in zip(splits.items(), pairwise(shares), strict=True):
        yield Change(start, series.measure, series.value, before, after, float(f"{p_value:.3g}"))


def _splits(series: Series, starts: Sequence[date], alpha: float, since: date, until: date) -> dict[date, float]:
    """The likeliest change, if it is beyond chance, and those on either side of it: in order, each with its p-value."""
    days = _days(series, since, until)
    tested = _scores(days, starts) if days else {}
    if not tested:
        return {}
    start = max(tested, key=tested.__getitem__)
    p_value = _chance(tested[start]) * len(tested)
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
    counts = {day: count for day, count in series.counts.items() if since <= day < until}
    kinds = {day: _kind_of_day(day, len(counts)) for day in counts}
    sums: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    for day, (hits, total) in counts.items():
        sums[kinds[day]][0] += hits
        sums[kinds[day]][1] += total
    shares = {kind: hits / total for kind, (hits, total) in sums.items()}
    return [Day(day, hits, total, total * shares[kinds[day]]) for day, (hits, total) in counts.items()]


def _kind_of_day(day: date, days: int) -> int:
    """Its day of the week, or with few days to go by, whether it is at the weekend."""
    return day.weekday() if days >= _FEWEST_DAYS_BY_WEEKDAY else day.weekday() >= 5


def _scores(days: Sequence[Day], starts: Sequence[date]) -> dict[date, float]:
    """For each period's start that has days on both sides, how far the two sides lie from what was expected."""
    whole = [sum(column) for column in zip(*(day[1:] for day in days), strict=True)]
    spread, scores, before = _dispersion(days), {}, [0.0, 0.0, 0.0]
    for day, following in pairwise(days):
        before = [so_far + count for so_far, count in zip(before, day[1:], strict=True)]
        start = starts[bisect_right(starts, following.date) - 1]
        if start > day.date:
            after = [total - so_far for total, so_far in zip(whole, before, strict=True)]
            scores[start] = _allowing_for(_deviance(*before) + _deviance(*after), spread, len(days))
    return scores


def _deviance(hits: float, total: float, expected: float) -> float:
    hits -= max(-0.5, min(0.5, hits - expected))  # Yates's correction: rare events would raise false alarms
    cells = ((hits, expected), (total - hits, total - expected))
    return 2 * sum(seen * log(seen / max(due, 1e-9)) for seen, due in cells if seen > 1e-9)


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


def _allowing_for(deviance: float, dispersion: float, days: int) -> float:
    """Days that are more restless than chance make it a t-test, here in Wallace's normal approximation."""
    freedom = days / 2
    if dispersion <= 1 + sqrt(2 / freedom):
        return deviance
    return (freedom - 0.5) * log(1 + deviance / dispersion / freedom)


def _chance(score: float) -> float:
    return erfc(sqrt(max(0, score) / 2))


def _share(series: Series, since: date, until: date) -> float:
    counts = [count for day, count in series.counts.items() if since <= day < until]
    return sum(hits for hits, _ in counts) / sum(total for _, total in counts)


def _around(change: Change, changes: Sequence[Change], starts: Sequence[date]) -> tuple[date, date]:
    """From the change before to the change after, in any measure. One period's difference is the same change."""
    place = starts.index(change.start)
    others = [one.start for one in changes if abs(starts.index(one.start) - place) > 1]
    since = max((start for start in others if start < change.start), default=date.min)
    return since, min((start for start in others if start > change.start), default=date.max)


def _changed_words(questions: Sequence[Series], start: date, stretch: tuple[date, date]) -> list[str]:
    """The prompts' words whose share moved at the same date. Only that date is tested, so it is a keener test."""
    scores = {}
    for word in questions:
        days = _days(word, *stretch)
        scores[word.value] = _scores(days, [date.min, start]).get(start, 0) if days else 0
    moved = [word for word, score in scores.items() if _chance(score) * len(scores) <= ALPHA]
    return sorted(moved, key=lambda word: -scores[word])[:_MOST_SHOWN_WORDS]
