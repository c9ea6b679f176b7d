"""The `number` rule against FinanceBench's human labels, and FinanceReasoning's verdicts on worked answers."""

import json
from pathlib import Path
from typing import Any

from harness.checks import NOT_ASSESSED
from harness.graders.number import number_rule

TOLERANCE = 0.01
WORKED_TOLERANCE = 0.002

Row = dict[str, Any]


def verdicts(data: Path) -> list[Row]:
    """Each numeric answer with `right` (its label), `passed` and `unread` (our verdict) and `developed_on`."""
    rows = [row for row in _rows(data / "financebench" / "graded_answers.jsonl") if row["numeric"]]
    labelled = [row | {"right": row["label"] == "Correct Answer"} for row in rows]
    return _graded(labelled, "answer", TOLERANCE, split_by="company")


def worked_verdicts(data: Path) -> list[Row]:
    """The same for the worked answers."""
    rows = _rows(data / "labelled" / "worked_numbers.jsonl")
    return _graded(rows, "response", WORKED_TOLERANCE, split_by="question")


def _rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def _graded(rows: list[Row], answer: str, tolerance: float, split_by: str) -> list[Row]:
    developed_on = set(sorted({row[split_by] for row in rows})[::2])
    graded = []
    for row in rows:
        check = number_rule(row["reference"], tolerance)(row[answer])
        verdict = {"passed": check.passed, "unread": check.status == NOT_ASSESSED}
        graded.append(row | verdict | {"developed_on": row[split_by] in developed_on})
    return graded


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count} of {total})"


def measure(data: Path) -> dict[str, str]:
    rows, worked = verdicts(data), worked_verdicts(data)
    parts = {
        "all": rows,
        "development companies": [row for row in rows if row["developed_on"]],
        "other companies": [row for row in rows if not row["developed_on"]],
        "worked answers": worked,
        "worked answers to development questions": [row for row in worked if row["developed_on"]],
        "worked answers to other questions": [row for row in worked if not row["developed_on"]],
    }
    figures = {}
    for name, part in parts.items():
        wrong = [row for row in part if not row["right"]]
        figures[f"agreement, {name}"] = _share(sum(row["passed"] == row["right"] for row in part), len(part))
        let_through = sum(row["passed"] for row in wrong)
        figures[f"labelled wrong but passed, {name}"] = (
            f"{_share(let_through, len(part))} of answers, {_share(let_through, len(wrong))} of those labelled wrong"
        )
        figures[f"unread, {name}"] = _share(sum(row["unread"] for row in part), len(part))
    return figures
