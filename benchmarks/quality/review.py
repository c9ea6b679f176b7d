"""How often the corrected pass rate's 95% interval holds the true rate, in seeded simulations."""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean

from harness.checks import NOT_ASSESSED
from harness.core.stats import Rate
from harness.reviewing.answers import FAIL, PASS
from harness.reviewing.sampling import corrected_rate, draw

TRIALS = 400
LABELS = (10, 20, 50, 150)
RATES = (0.01, 0.1, 0.5, 0.9, 0.99)
# The chance of passing a good answer, of passing a bad one, and of leaving one unassessed.
JUDGES = {
    "perfect": (1, 0, 0),
    "good": (0.95, 0.1, 0.05),
    "coin": (0.5, 0.5, 0),
    "passes all": (1, 1, 0),
    "inverted": (0.1, 0.9, 0.2),
}
SOURCES = ("no repeats", "good answers repeat", "a few answers dominate", "half the sheet is blank")


def simulate(
    labels: int, rate: float, judge: str, source: str, trials: int = TRIALS, answers: int = 300
) -> Iterator[tuple[float, Rate]]:
    """The true rate and the estimate, each time for a new source and a new sample."""
    chance = random.Random(f"{labels} {rate} {judge} {source}")
    if_good, if_bad, unassessed = JUDGES[judge]
    for seed in range(trials):
        truth = {str(number): chance.random() < rate for number in range(answers)}
        verdicts, repeats = {}, {}
        for key, good in truth.items():
            verdict = PASS if chance.random() < (if_good if good else if_bad) else FAIL
            verdicts[key] = NOT_ASSESSED if chance.random() < unassessed else verdict
            repeats[key] = _repeats(source, good, chance)
        chances = draw(repeats, labels * 2 if source == "half the sheet is blank" else labels, seed)
        given = {key: truth[key] for key in list(chances)[:labels]}
        calls = sum(repeats.values())
        true_rate = sum(repeats[key] for key, good in truth.items() if good) / calls
        yield true_rate, corrected_rate(repeats, verdicts, chances, given, calls)


def _repeats(source: str, good: bool, chance: random.Random) -> int:
    if source == "no repeats":
        return 1
    if source == "good answers repeat":
        return chance.randint(1, 16) if good else 1
    return min(1000, int(chance.paretovariate(1)))


def measure(data: Path) -> dict[str, str]:
    figures = {}
    for source, labels in product(SOURCES, LABELS):
        settings = [list(simulate(labels, rate, judge, source)) for rate, judge in product(RATES, JUDGES)]
        covered = [fmean(found.low <= true <= found.high for true, found in trials) for trials in settings]
        width = fmean(found.high - found.low for trials in settings for _, found in trials)
        bias = max(abs(fmean(found.value - true for true, found in trials)) for trials in settings)
        figures[f"{source}, {labels} labels"] = (
            f"covers {fmean(covered):.1%}, and {min(covered):.1%} in the worst of {len(settings)} settings; "
            f"mean width {width:.2f}; largest bias {bias:.3f}"
        )
    return figures
