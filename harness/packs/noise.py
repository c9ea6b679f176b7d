"""Exact tests of a new round against the baseline's own rounds. Nothing is drawn at random, so verdicts recompute."""

from collections.abc import Sequence
from math import comb

_STEPS = 24


def chance_of_standing_out(scores: Sequence[Sequence[float]]) -> float:
    """Each row scores one unit in every round, the new round last.

    If nothing changed, the new round could as well be any other in each row. This is the chance of a total at least
    as high as the new round's. Scores are put on a grid so that the totals can be counted.
    """
    import numpy as np

    widest = max((max(row) - min(row) for row in scores), default=0)
    if widest < 1e-9:
        return 1.0
    chances, observed = np.ones(1), 0
    for row in scores:
        steps = [round(_STEPS * round((score - min(row)) / widest, 9)) for score in row]
        if any(steps):
            chances = np.convolve(chances, np.bincount(steps) / len(steps))
            observed += steps[-1]
    return min(1.0, float(f"{chances[observed:].sum():.9g}"))


def chance_of_departures(before: int, of_before: int, now: int, of_now: int) -> float:
    """Fisher's test, one-sided: the chance that so many of one unit's departures would fall in the new calls."""
    total = before + now
    ways = sum(comb(of_now, count) * comb(of_before, total - count) for count in range(now, total + 1))
    return ways / comb(of_before + of_now, total)
