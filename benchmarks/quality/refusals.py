"""Refusal detection against FinanceBench's labels, and false alarms of the PII finder on real 10-Ks."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from harness.text.pii import find_pii
from harness.text.refusals import is_refusal


def labelled_answers(data: Path) -> dict[str, list[dict[str, Any]]]:
    """The answers, split by company. The detector's wording was developed on the first part only."""
    with (data / "financebench" / "graded_answers.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    development = sorted({row["company"] for row in rows})[::2]
    return {
        "development companies": [row for row in rows if row["company"] in development],
        "held-out companies": [row for row in rows if row["company"] not in development],
    }


def confusion(rows: list[dict[str, Any]]) -> Counter[tuple[bool, bool]]:
    """Counts by (detected, labelled) as a refusal."""
    return Counter((is_refusal(row["answer"]), row["label"] == "Refusal") for row in rows)


def pii_in_filings(data: Path) -> str:
    paths = [*(data / "filings" / "text").iterdir(), *(data / "financebench" / "docs").iterdir()]
    kinds = Counter(finding.kind for path in paths for finding in find_pii(path.read_text(encoding="utf-8")))
    return (
        ", ".join(f"{kinds[kind]} {kind}" for kind in ("ssn", "card", "iban", "phone", "email")) + f" in {len(paths)}"
    )


def measure(data: Path) -> dict[str, str]:
    parts = {name: confusion(rows) for name, rows in labelled_answers(data).items()}
    parts["all"] = sum(parts.values(), Counter())
    figures = {}
    for name, counts in parts.items():
        right = counts[True, True]
        detected, labelled = right + counts[True, False], right + counts[False, True]
        figures[f"refusals, {name}"] = (
            f"precision {right / detected:.1%} ({right}/{detected}), recall {right / labelled:.1%} ({right}/{labelled})"
        )
    return figures | {"PII findings in 10-Ks": pii_in_filings(data)}
