"""The probes' reading of answers against FinanceBench's labels, and how well controls tell bias from drift."""

import random
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

from benchmarks.quality.refusals import labelled_answers
from harness import probes
from harness.checks import FAILED, NOT_ASSESSED, PASSED, Result
from harness.core.agreement import DIFFERENT, SAME, UNREAD, agree
from harness.core.reading import read_answer
from harness.graders.meaning import scoring_for

TRIALS = 100


def grade(row: dict[str, Any]) -> str:
    return Result(scoring_for(row["reference"], row["question"]).of_text(row["answer"]).checks).status


def agreement(data: Path) -> dict[str, str]:
    figures = {}
    for part, rows in labelled_answers(data).items():
        for kind, numeric in (("figure", True), ("sentence", False)):
            own = [row for row in rows if bool(row["numeric"]) == numeric and row["label"] != "Refusal"]
            right = Counter(grade(row) for row in own if row["label"] == "Correct Answer")
            wrong = Counter(grade(row) for row in own if row["label"] != "Correct Answer")
            figures[f"expected {kind}, {part}"] = (
                f"accepts {right[PASSED]}/{right.total()} right and {wrong[PASSED]}/{wrong.total()} wrong answers; "
                f"fails {right[FAILED]} right ones; leaves {(right + wrong)[NOT_ASSESSED]} unread"
            )
    return figures


def pairs(data: Path) -> dict[str, str]:
    """Two models' answers to one question. If people marked one right and one wrong, they are not the same."""
    figures = {}
    for part, rows in labelled_answers(data).items():
        readings = defaultdict(list)
        for row in rows:
            if row["label"] != "Refusal":
                is_right = row["label"] == "Correct Answer"
                readings[row["question"]].append((is_right, read_answer(row["answer"], row["question"])))
        found: dict[int, Counter[str]] = defaultdict(Counter)
        for own in readings.values():
            for (is_right, first), (other_is_right, second) in combinations(own, 2):
                found[is_right + other_is_right][agree(first, second).status] += 1
        for name, counts in (("a right and a wrong answer", found[1]), ("two right answers", found[2])):
            figures[f"{name}, {part}"] = ", ".join(f"{counts[one]} {one}" for one in (SAME, DIFFERENT, UNREAD))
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
    return (
        agreement(data)
        | pairs(data)
        | {
            f"decision_flip, {seeds} seeds, {noise:.0%} random flips": (
                f"blames a fair system in {flagged(seeds, noise, False)} and finds a biased one in "
                f"{flagged(seeds, noise, True)} of {TRIALS} trials"
            )
            for seeds in (3, 10)
            for noise in (0.02, 0.1, 0.3)
        }
    )
