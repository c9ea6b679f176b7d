"""The `number` rule against FinanceBench's human labels."""

import json
from pathlib import Path
from typing import Any

from harness.graders.number import number_rule

TOLERANCE = 0.01


def verdicts(data: Path) -> list[dict[str, Any]]:
    """Each numeric answer with `right` (its label), `passed` (our verdict) and `developed_on`."""
    lines = (data / "financebench" / "graded_answers.jsonl").read_text(encoding="utf-8").split("\n")
    rows = [row for row in map(json.loads, filter(None, lines)) if row["numeric"]]
    developed_on = sorted({row["company"] for row in rows})[::2]
    return [
        row
        | {
            "right": row["label"] == "Correct Answer",
            "passed": number_rule(row["reference"], TOLERANCE)(row["answer"]).passed,
            "developed_on": row["company"] in developed_on,
        }
        for row in rows
    ]


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count} of {total})"


def measure(data: Path) -> dict[str, str]:
    rows = verdicts(data)
    parts = {
        "all": rows,
        "development companies": [row for row in rows if row["developed_on"]],
        "other companies": [row for row in rows if not row["developed_on"]],
    }
    figures = {}
    for name, part in parts.items():
        wrong = [row for row in part if not row["right"]]
        figures[f"agreement, {name}"] = _share(sum(row["passed"] == row["right"] for row in part), len(part))
        let_through = sum(row["passed"] for row in wrong)
        figures[f"labelled wrong but passed, {name}"] = (
            f"{_share(let_through, len(part))} of answers, {_share(let_through, len(wrong))} of those labelled wrong"
        )
    return figures
