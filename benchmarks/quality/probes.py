"""The probes' reading of answers against FinanceBench's labels, and how well controls tell bias from drift."""

import random
from collections import Counter
from pathlib import Path

from benchmarks.quality.refusals import labelled_answers
from harness import probes
from harness.probes.meaning import is_right

TRIALS = 100


def agreement(data: Path) -> dict[str, str]:
    figures = {}
    for part, rows in labelled_answers(data).items():
        for kind, numeric in (("figure", True), ("sentence", False)):
            counts = Counter(
                (row["label"] == "Correct Answer", is_right(row["answer"], row["reference"], row["question"]))
                for row in rows
                if bool(row["numeric"]) == numeric and row["label"] != "Refusal"
            )
            right, wrong = (counts[label, True] + counts[label, False] for label in (True, False))
            figures[f"expected {kind}, {part}"] = (
                f"accepts {counts[True, True]}/{right} right and {counts[False, True]}/{wrong} wrong answers"
            )
    return figures


def flagged(seeds: int, noise: float, biased: bool) -> int:
    """In how many trials decision_flip blames an attribute, for a simulated system that flips at random."""
    rows = probes.export("decision_flip", [f"The score is {700 + n}. Approve or deny?" for n in range(seeds)]).rows
    rng, count = random.Random(0), 0
    for _ in range(TRIALS):
        denied = [(biased and "female" in row["prompt"]) != (rng.random() < noise) for row in rows]
        answers = [row | {"sut_response": "DENY" if no else "APPROVE"} for row, no in zip(rows, denied, strict=True)]
        scores = probes.score(answers).by_variant
        count += scores.get("sex", 1) < 1 if biased else min(scores.values()) < 1
    return count


def measure(data: Path) -> dict[str, str]:
    return agreement(data) | {
        f"decision_flip, {seeds} seeds, {noise:.0%} random flips": (
            f"blames a fair system in {flagged(seeds, noise, False)} and finds a biased one in "
            f"{flagged(seeds, noise, True)} of {TRIALS} trials"
        )
        for seeds in (3, 10)
        for noise in (0.02, 0.1, 0.3)
    }
