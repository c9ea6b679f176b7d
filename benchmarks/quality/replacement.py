"""`--against`: how often its verdict is wrong, and how many calls stopping early saves."""

import random
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import harness
from harness.checks import FAILED, PASSED, Check
from harness.core.reading import Reading
from harness.gating.change import Change, Graded
from harness.measuring.answers import Answer

MARGIN, LABELS = 0.05, ("approve", "decline", "refer")
_ANSWERS = {
    right: Answer("", Reading("", ""), (Check("decision", status, accuracy=True),), "a", right, None, right)
    for right, status in ((True, PASSED), (False, FAILED))
}


@dataclass(frozen=True)
class Pair:
    """Two constructed systems. The old is right 85% of the time, and the new `loss` less."""

    name: str
    noisy: float  # the share of cases whose answers are a coin's toss in both
    swapped: float  # the share that only the old gets right, and as many again only the new

    def chances(self, loss: float, generator: random.Random) -> tuple[float, float]:
        kinds = [(0.5, 0.5), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0), (1.0, 1.0)]
        weights = [self.noisy, self.swapped + loss, self.swapped, 0.15 - self.noisy / 2 - self.swapped]
        return generator.choices(kinds, [*weights, 1 - sum(weights)])[0]


PAIRS = (Pair("same errors", 0, 0), Pair("related models", 0.1, 0.04), Pair("unrelated errors", 0, 0.1275))


def simulated(pair: Pair, loss: float, cases: int, seed: int, repeats: int = 4) -> list[dict]:
    generator, sides = random.Random(seed), [{}, {}]
    for number in range(cases):
        for side, chance in zip(sides, pair.chances(loss, generator), strict=True):
            answers = [_ANSWERS[generator.random() < chance] for _ in range(repeats)]
            side["", f"{number:05}"] = Graded(LABELS[number % 3], answers)
    return sides


def verdicts(pair: Pair, loss: float, cases: int, trials: int) -> Counter[str]:
    return Counter(Change(*simulated(pair, loss, cases, seed), MARGIN).verdict for seed in range(trials))


def watched(pair: Pair, loss: float, seed: int, cases: int = 1000, repeats: int = 4) -> tuple[str, int]:
    """The verdict and the calls of a run that looks as often as `run --stop-early` does."""
    old, new = simulated(pair, loss, cases, seed, repeats)
    calls = 0
    while calls < cases * repeats:
        calls = min(cases if calls < cases else cases * repeats, calls + max(10, calls // 25))
        passes, extra = divmod(calls, cases)
        so_far = {
            key: Graded(one.expected, one.answers[: passes + (n < extra)])
            for n, (key, one) in enumerate(new.items())
            if passes or n < extra
        }
        verdict = Change(old, so_far, MARGIN, (cases, repeats)).verdict
        if verdict != "undecided":
            break
    return verdict, calls


def recorded(old: str, new: str, margin: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        before = harness.run("credit_risk", f"recorded:{old}", 3, output=Path(folder, "old.jsonl"))
        figures = []
        for early in (False, True):
            stopping = {"stop_early": True, "against": before, "margin": margin} if early else {}
            after = harness.run("credit_risk", f"recorded:{new}", 3, output=Path(folder, f"{early}.jsonl"), **stopping)
            change = harness.gate(after, against=before, margin=margin, allow_recorded=True).against
            figures.append(f"{change.verdict} in {len(after)} calls")
    return "running everything, {}; stopping early, {}".format(*figures)


def measure(data: Path) -> dict[str, str]:
    figures = {}
    for pair in PAIRS:
        for cases, trials in ((24, 2000), (100, 2000), (1000, 400)):
            found = verdicts(pair, MARGIN, cases, trials)
            figures[f"{pair.name}, loss at the margin, {cases} cases"] = (
                f"no worse {found['no worse'] / trials:.1%}, worse {found['worse'] / trials:.1%} of {trials}"
            )
        for loss, trials in ((0.15, 100), (0, 100), (MARGIN, 200)):
            runs = [watched(pair, loss, seed) for seed in range(trials)]
            calls = sorted(count for _, count in runs)
            figures[f"{pair.name}, stopping early, loss {loss:.0%}"] = (
                f"{dict(Counter(verdict for verdict, _ in runs))}; calls of 4,000: median {median(calls):.0f}, "
                f"mean {fmean(calls):.0f}, 90th percentile {calls[int(0.9 * trials) - 1]}"
            )
    for old, new in (("1.7b", "360m"), ("360m", "1.7b")):
        figures[f"credit_risk, SmolLM2 {old} replaced by {new}"] = recorded(old, new, MARGIN)
    return figures
