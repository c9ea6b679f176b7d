from itertools import product
from typing import Any

from harness.notebook.selfcheck import Compared, NotYet, lists
from harness.tasks.preparing import prepare_task
from harness.tasks.rows import select_rows
from harness.tasks.taskfile import load_task


def _level(score: int, debt: float, years: float) -> str:
    if score < 600 or debt > 0.5:
        return "HIGH"
    return "LOW" if score >= 670 and debt <= 0.35 and years >= 2 else "MEDIUM"


policy = Compared(
    _level,
    product([500, 599, 600, 669, 670, 800], [0.1, 0.35, 0.351, 0.5, 0.501, 0.9], [0, 1, 1.5, 2, 9]),
    ("A score of exactly 600 is fair, and one of 670 is good.", lambda s, d, y: _level(s - 1, d, y)),
    ("A ratio of exactly 0.35 is light, and one of 0.50 is moderate.", lambda s, d, y: _level(s, d + 1e-9, y)),
    ("Exactly 2 years is stable.", lambda s, d, y: _level(s, d, y - 1e-9)),
    ("LOW also needs stable employment.", lambda s, d, y: _level(s, d, 9)),
)


def _missed(expected: list[str], given: list[str]) -> int:
    return sum(right == "HIGH" != answer for right, answer in zip(expected, given, strict=True))


_LEVELS = lists(["HIGH", "MEDIUM", "LOW"], 1, 3)
missed_high = Compared(
    lambda expected, given: _missed(expected, given) / expected.count("HIGH"),
    [(right, given) for right, given in product(_LEVELS, _LEVELS) if "HIGH" in right and len(right) == len(given)],
    ("Divide by the HIGH cases only.", lambda e, g: _missed(e, g) / len(e)),
    ("That is the share that was caught.", lambda e, g: 1 - _missed(e, g) / e.count("HIGH")),
)


def repair(task: Any) -> None:
    if not isinstance(task, dict):
        raise NotYet("Give the task as a dictionary, like `draft`.")
    spec = load_task(task)
    case = prepare_task(spec, select_rows(spec, None, None, None), {}).cases[0]
    if "640" not in case.messages[-1]["content"]:
        raise NotYet("The task loads, but the applicant's credit score of 640 no longer reaches the model.")
    if case.expected_decision != "MEDIUM":
        raise NotYet("The task loads, but `expected_risk` is not the level that the policy gives a score of 640.")
