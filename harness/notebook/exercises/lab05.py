"""Self-checks for lab 05, credit risk."""

from collections.abc import Callable
from typing import Any

from harness.notebook.selfcheck import NotYet, expect
from harness.tasks.preparing import prepare_task
from harness.tasks.rows import select_rows
from harness.tasks.taskfile import load_task


def policy(function: Callable[..., str]) -> None:
    for case in load_task("credit_risk")["prompts"]:
        facts = tuple(case["profile"][field] for field in ("credit_score", "debt_to_income", "employment_years"))
        expect(function, facts, case["expected_risk"], "Test for HIGH first, and check which side each limit is on.")


def repair(task: Any) -> None:
    if not isinstance(task, dict):
        raise NotYet("Give the task as a dictionary, like `draft`.")
    spec = load_task(task)
    case = prepare_task(spec, select_rows(spec, None, None, None), {}).cases[0]
    if "640" not in case.messages[-1]["content"]:
        raise NotYet("The task loads, but the applicant's credit score of 640 no longer reaches the model.")
    if case.expected_decision != "MEDIUM":
        raise NotYet("The task loads, but `expected_risk` is not the level that the policy gives a score of 640.")


def missed_high(function: Callable[..., float]) -> None:
    for expected, given, wanted, hint in [
        (["HIGH", "HIGH"], ["HIGH", "LOW"], 0.5, ""),
        (["HIGH", "LOW", "LOW", "MEDIUM"], ["MEDIUM", "LOW", "LOW", "MEDIUM"], 1.0, "Divide by the HIGH cases only."),
        (["HIGH", "LOW", "MEDIUM"], ["HIGH", "HIGH", "LOW"], 0.0, "Mistakes on other applicants do not count here."),
        (["HIGH"] * 4, ["HIGH", None, "HIGH", "HIGH"], 0.25, "An answer with no decision has not caught the risk."),
    ]:
        expect(function, (expected, given), wanted, hint)


EXERCISES = {"policy": policy, "missed_high": missed_high, "repair": repair}
