"""Every interval and test: rates, paired differences, exact and permutation tests, and agreement of raters."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb, erfc, log, sqrt
from random import Random
from statistics import NormalDist, fmean
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
ValueT = TypeVar("ValueT")
_Z = 1.959964
_MOST_K = 100
ALPHA = 0.05
_FLIPS = 20_000
_ENOUGH_AS_LARGE, _MOST_SHUFFLES_AT_ONCE = 5, 4000
_MOST_ROWS, _MOST_ROWS_A_TABLE = 2000, 128  # they bound the time that shuffling takes
Columns = tuple[Sequence[Hashable], Sequence[Hashable]]


@dataclass(frozen=True)
class Rate:
    """A `value` from 0 to 1 and its 95% interval from `low` to `high`, resting on `count` of `total` answers."""

    value: float
    low: float
    high: float
    count: float
    total: int

    @property
    def misses(self) -> int:
        return round(self.total - self.count)

    def __str__(self) -> str:
        return f"{percent(self.value)} ({percent(self.low)[:-1]}-{percent(self.high)})"


def commonest(values: Iterable[T]) -> T | None:
    """A tie goes to the value that came first."""
    return next((value for value, _ in Counter(values).most_common(1)), None)


def grouped(items: Iterable[ValueT], key: Callable[[ValueT], T]) -> dict[T, list[ValueT]]:
    """The items that share each key, in the order in which they came."""
    groups: dict[T, list[ValueT]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def percent(share: float) -> str:
    """One decimal, never rounding a miss up to 100%."""
    return "99.9%" if 0.999 < share < 1 else f"{share * 100:.1f}%"


def wilson(share: float, total: float) -> tuple[float, float]:
    """The Wilson score interval, which stays honest at 0% and 100%."""
    centre = share + _Z**2 / (2 * total)
    spread = _Z * sqrt(max(0, share * (1 - share)) / total + _Z**2 / (4 * total**2))
    scale = 1 + _Z**2 / total
    low = 0 if share == 0 else (centre - spread) / scale
    high = 1 if share == 1 else (centre + spread) / scale
    return low, high


@lru_cache(maxsize=4096, typed=True)  # most cases have the same few, so they share them
def rate(count: float, total: int) -> Rate | None:
    return Rate(count / total, *wilson(count / total, total), count, total) if total else None


def mean_rate(by_task: Sequence[Sequence[Rate]]) -> Rate | None:
    """The mean over cases within each task, then over tasks.

    Repeats of a case say nothing about other cases, so the interval counts each case as one trial. No share
    between 0 and 1 can vary more than a trial does, so it errs on the wide side.
    """
    tasks = [[case.value for case in cases] for cases in by_task if cases]
    if not tasks:
        return None
    value = fmean(map(fmean, tasks))
    effective_cases = len(tasks) ** 2 / sum(1 / len(values) for values in tasks)
    low, high = wilson(value, effective_cases)
    cases = [case for cases in by_task for case in cases]
    return Rate(value, low, high, sum(case.count for case in cases), sum(case.total for case in cases))


@dataclass(frozen=True)
class Difference:
    """The mean over cases of a difference between two shares, with its interval from `low` to `high`."""

    value: float
    mean_square: float
    cases: int
    alpha: float
    watching_for: float | None  # if it is looked at again and again: the size of gap to be quickest at showing

    def would_exclude(self, truth: float, cases: int) -> bool:
        """A score test, as Wilson's is: the variance is what it would be if unseen cases, wholly lost or wholly
        gained, made up the gap between `truth` and what was seen. So a few cases that all agree prove little."""
        extreme = 1 if truth > self.value else -1
        unseen = (truth - self.value) / (extreme - self.value) if truth != self.value else 0
        variance = ((1 - unseen) * self.mean_square + unseen - truth**2) / cases
        if variance <= 0:
            return truth != self.value
        return (truth - self.value) ** 2 > variance * _threshold(variance, self.alpha, self.watching_for)

    def _end(self, beyond: float) -> float:
        within = self.value
        for _ in range(24):
            middle = (within + beyond) / 2
            if self.would_exclude(middle, self.cases):
                beyond = middle
            else:
                within = middle
        return round(beyond, 6)

    @cached_property
    def low(self) -> float:
        return self._end(-1.0)

    @cached_property
    def high(self) -> float:
        return self._end(1.0)

    def __str__(self) -> str:
        return f"{self.value * 100:+.1f} points ({self.low * 100:+.1f} to {self.high * 100:+.1f})"


def paired_difference(
    differences: Sequence[float], alpha: float = ALPHA, watching_for: float | None = None
) -> Difference:
    """Each difference is one case's, from -1 to 1. With `watching_for`, the interval holds at every look."""
    mean_square = fmean(difference**2 for difference in differences)
    return Difference(fmean(differences), mean_square, len(differences), alpha, watching_for)


def _threshold(variance: float, alpha: float, watching_for: float | None) -> float:
    """For the squared score: the normal one, or Robbins's normal-mixture boundary."""
    if watching_for is None:
        return NormalDist().inv_cdf(alpha / 2) ** 2
    ratio = variance / watching_for**2
    return (1 + ratio) * (2 * log(1 / alpha) + log(1 + 1 / ratio))


def pass_k(cases: Sequence[tuple[int, int]]) -> list[float]:
    """From each case's passes and repeats: for k from 1, the chance that k of a case's repeats all pass."""
    counts = Counter(cases)
    most = min(_MOST_K, *(repeats for _, repeats in counts))
    return [
        sum(count * comb(passed, k) / comb(repeats, k) for (passed, repeats), count in counts.items()) / len(cases)
        for k in range(1, most + 1)
    ]


def paired_p_value(differences: Sequence[float], either_way: bool = True) -> float:
    """A sign-flip test: the chance of a total this large if each case's difference could as well go the other way."""
    import numpy as np

    counts = Counter(round(abs(difference), 3) for difference in differences)
    total = sum(round(difference, 3) for difference in differences)
    generator = np.random.Generator(np.random.PCG64(0))
    flipped = np.zeros(_FLIPS)
    for size, count in sorted(counts.items()):
        flipped += size * (2 * generator.binomial(count, 0.5, _FLIPS) - count)
    as_large = np.abs(flipped) >= abs(total) - 1e-9 if either_way else flipped >= total - 1e-9
    return (int(as_large.sum()) + 1) / (_FLIPS + 1)


def fisher_p_value(hits: int, tries: int, other_hits: int, other_tries: int) -> float:
    """Fisher's one-sided test: the chance that so many of all the hits would fall in the first group.

    It works in whole numbers, so every platform gives the same result. Each count is weighed against the likeliest,
    outwards until the weights are too small for a float to show, so large counts stay quick.
    """
    both = hits + other_hits
    spare = other_tries - both
    likeliest = (tries + 1) * (both + 1) // (tries + other_tries + 2)
    weights = {likeliest: 1 << 1200}
    up = down = likeliest
    while weights[up]:
        weights[up + 1] = weights[up] * (tries - up) * (both - up) // ((up + 1) * (spare + up + 1))
        up += 1
    while weights[down]:
        weights[down - 1] = weights[down] * down * (spare + down) // ((tries - down + 1) * (both - down + 1))
        down -= 1
    return sum(weight for count, weight in weights.items() if count >= hits) / sum(weights.values())


def stratified_p_value(strata: Iterable[tuple[Sequence[int], Sequence[int]]]) -> float:
    """An exact permutation test. Each stratum has old and new scores, which are whole numbers from 0.

    It is the chance of a total as high as the new scores', if in each stratum any of its scores could as well have
    been the new ones. With scores of 0 and 1 it is the exact Mantel-Haenszel test, and with one stratum Fisher's.
    """
    varied = [(old, new) for old, new in strata if len({*old, *new}) > 1]
    observed = sum(sum(new) for _, new in varied)
    if not observed:
        return 1.0
    import numpy as np  # slow to load, and a steady system never needs it

    chances = np.ones(1)
    for old, new in varied:
        chances = np.convolve(chances, _chances_of_totals(tuple(sorted((*old, *new))), len(new)))
    return min(1.0, float(f"{chances[observed:].sum():.9g}"))  # rounded, so that platforms agree


@lru_cache(maxsize=4096)
def _chances_of_totals(scores: tuple[int, ...], draws: int) -> list[float]:
    """Of each total from 0, when so many of the scores are drawn."""
    ways = Counter({(0, 0): 1})  # by the number drawn and their total
    for score, count in Counter(filter(None, scores)).items():
        earlier, ways = ways, Counter()
        for (drawn, total), number in earlier.items():
            for more in range(min(count, draws - drawn) + 1):
                ways[drawn + more, total + more * score] += number * comb(count, more)
    totals, zeros = [0] * (1 + max(total for _, total in ways)), scores.count(0)
    for (drawn, total), number in ways.items():
        totals[total] += number * comb(zeros, draws - drawn)
    return [number / comb(len(scores), draws) for number in totals]


def chance_of_at_least(needed: int, draws: int, hits: int, pool: int, put_back: bool) -> float:
    """That so many of the draws from a pool are hits: the binomial tail, or else the hypergeometric."""
    counts, misses = range(needed, draws + 1), pool - hits
    if put_back:
        return sum(comb(draws, k) * hits**k * misses ** (draws - k) for k in counts) / pool**draws
    return sum(comb(hits, k) * comb(misses, draws - k) for k in counts) / comb(pool, draws)


def deviance(hits: float, total: float, expected: float) -> float:
    """The likelihood-ratio statistic of a count, with Yates's correction: rare events would raise false alarms."""
    hits -= max(-0.5, min(0.5, hits - expected))
    cells = ((hits, expected), (total - hits, total - expected))
    return 2 * sum(seen * log(seen / max(due, 1e-9)) for seen, due in cells if seen > 1e-9)


def allowing_for(dispersion: float, freedom: float, score: float) -> float:
    """Counts that vary more than chance gives turn a chi-square into a t-test, here in Wallace's approximation."""
    if dispersion <= 1 + sqrt(2 / freedom):
        return score
    return (freedom - 0.5) * log(1 + score / dispersion / freedom)


def chi_square_p_value(score: float) -> float:
    """With one degree of freedom."""
    return erfc(sqrt(max(0, score) / 2))


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's. None if both gave one and the same verdict throughout, as chance then explains all agreement."""
    total = len(pairs)
    first, second = sum(one for one, _ in pairs), sum(other for _, other in pairs)
    by_chance = first * second + (total - first) * (total - second)
    agreed = total * sum(one == other for one, other in pairs)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def area_under_curve(good: Sequence[float], bad: Sequence[float]) -> float:
    """The chance that a score of the good ones is above a score of the bad ones, a tie counting half."""
    ranked = sorted(bad)
    wins = sum(bisect_left(ranked, score) + bisect_right(ranked, score) for score in good) / 2
    return wins / (len(good) * len(bad))


def _equal_pairs(values: Iterable[Hashable]) -> int:
    return sum(comb(count, 2) for count in Counter(values).values())


def pair_agreement(values: Sequence[Hashable]) -> float:
    """The chance that two of the values are equal."""
    return _equal_pairs(values) / comb(len(values), 2) if len(values) > 1 else 1


class Association:
    """Do two columns go together? Mantel's permutation test, in which rows are shuffled only within their table.

    The statistic is the number of pairs of rows that are equal in both columns, each over its table's size.
    """

    def __init__(self, tables: Iterable[Columns]) -> None:
        self.tables: list[tuple[tuple[int, ...], tuple[int, ...]]] = []
        room, generator = _MOST_ROWS, Random(0)
        for first, second in tables:
            rows = generator.sample(range(len(first)), min(len(first), _MOST_ROWS_A_TABLE))
            self.tables.append((_numbered(first[row] for row in rows), _numbered(second[row] for row in rows)))
            room -= len(rows)
            if room <= 0:
                break

    @cached_property
    def _pairs(self) -> list[tuple[int, int, int, int]]:
        """Of each table: its rows, and the pairs that are equal in the first column, in the second, and in both."""
        return [
            (len(first), _equal_pairs(first), _equal_pairs(second), _equal_pairs(zip(first, second, strict=True)))
            for first, second in self.tables
        ]

    @property
    def agreement(self) -> tuple[float, float]:
        """The share of pairs that are equal in the second column: of those equal in the first, and of the rest."""
        _, first, second, both = map(sum, zip(*self._pairs, strict=True))
        others = sum(comb(rows, 2) for rows, *_ in self._pairs) - first
        return both / max(1, first), (second - both) / max(1, others)

    @property
    def excess(self) -> float:
        """The statistic, less what chance would give."""
        return sum((both - first * second / comb(rows, 2)) / rows for rows, first, second, both in self._pairs)

    def p_value(self, level: float) -> float:
        """It shuffles often enough to fall below `level`, but gives up once it cannot (Besag and Clifford)."""
        as_large = shuffles = 0
        while as_large < _ENOUGH_AS_LARGE and shuffles * level < _ENOUGH_AS_LARGE:
            more = min(100 + 3 * shuffles, _MOST_SHUFFLES_AT_ONCE)
            as_large += self._as_large(more, seed=shuffles)
            shuffles += more
        return (as_large + 1) / (shuffles + 1)

    def _as_large(self, shuffles: int, seed: int) -> int:
        import numpy as np

        generator = np.random.Generator(np.random.PCG64(seed))
        gains = np.zeros(shuffles)
        for columns, (rows, *_, both) in zip(self.tables, self._pairs, strict=True):
            first, second = (np.array(column, np.int16) for column in columns)
            joint = np.sort(generator.permuted(np.tile(first, (shuffles, 1)), axis=1) * rows + second)
            places = np.arange(rows, dtype=np.int16)
            # Once sorted, a row is equal to those between it and the start of its run.
            starts = np.maximum.accumulate(np.where(np.diff(joint, prepend=-1) != 0, places, 0), axis=1)
            gains += ((places - starts).sum(axis=1) - both) / rows
        return int((gains >= -1e-9).sum())


def _numbered(values: Iterable[Hashable]) -> tuple[int, ...]:
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(value, len(numbers)) for value in values)
