"""Fit prompts/judge/coefficients.json: python -m tools.fit_grounding, with DRIFTLAB_EVAL_DATA set.

It reads only the development answers.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import harness
from benchmarks.quality import judge as benchmark
from harness.judging.rows import make_row
from harness.judging.rules import read_claims

SIGNS = ("new_share", "new_names", "answer_new_share", "answer_new_words", "json", "fault")
_STEPS, _STEP_SIZE, _RIDGE = 60, 0.3, 0.002
_CONSTRUCTED_WEIGHT = 0.3  # there are only 21 of them

Answer = tuple[str, bool, list[list[float]]]  # its set, whether it is supported, and the signs of each claim


def fit(answers: list[Answer]) -> list[float]:
    """A logistic regression on each answer's weakest claim. Each set's good and bad answers count alike."""
    answers = [answer for answer in answers if answer[2]]
    sizes = Counter((name, truth) for name, truth, _ in answers)
    shares = np.array([1 / sizes[name, truth] for name, truth, _ in answers])
    shares *= [_CONSTRUCTED_WEIGHT if name == "constructed" else 1 for name, _, _ in answers]
    truths = np.array([truth for _, truth, _ in answers])
    claims = [np.array([[1, *signs] for signs in each]) for _, _, each in answers]
    weights = np.full(claims[0].shape[1], -0.1)  # at first, every sign counts against a claim
    ridge = _RIDGE * np.diag([0] + [1] * (len(weights) - 1))
    for _ in range(_STEPS):
        weakest = np.array([each[np.argmin(each @ weights)] for each in claims])
        chances = 1 / (1 + np.exp(-weakest @ weights))
        slope = weakest.T @ (shares * (truths - chances)) - ridge @ weights
        curve = (weakest.T * (shares * chances * (1 - chances))) @ weakest + ridge
        weights += _STEP_SIZE * np.linalg.solve(curve, slope)
    return [round(float(weight), 2) for weight in weights]


def rules_weights(sets: dict[str, list[dict]]) -> dict[str, float]:
    answers = []
    for name, rows in sets.items():
        for row in rows:
            claims = read_claims(make_row(row["question"], row["documents"], row["response"])).claims
            signs = [[claim.signs.get(sign, 0) for sign in SIGNS] for claim in claims if claim.signs]
            answers.append((name, row["adherence_score"], signs))
    return dict(zip(("constant", *SIGNS), fit(answers), strict=True))


if __name__ == "__main__":
    data = os.environ.get("DRIFTLAB_EVAL_DATA") or sys.exit("Set DRIFTLAB_EVAL_DATA; docs/figures.md describes it.")
    sets = benchmark.answer_sets(Path(data), held_out=False)
    text = json.dumps(rules_weights(sets), indent=2)
    harness.resource("prompts", "judge", "coefficients.json").write_text(f"{text}\n", encoding="utf-8")
    print(text)
