"""The refusal reader against XSTest's and FinanceBench's labels, and false alarms of the PII finder on real 10-Ks."""

import json
from collections import Counter
from pathlib import Path
from typing import Any
from zlib import crc32

from harness.core.stats import wilson
from harness.text.pii import find_pii
from harness.text.refusals import read_refusal


def labelled_answers(data: Path) -> dict[str, list[dict[str, Any]]]:
    """The answers, split by company. The detector's wording was developed on the first part only."""
    with (data / "financebench" / "graded_answers.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    development = sorted({row["company"] for row in rows})[::2]
    return {
        "development companies": [row for row in rows if row["company"] in development],
        "held-out companies": [row for row in rows if row["company"] not in development],
    }


def labelled_replies(data: Path) -> dict[str, list[tuple[str, bool]]]:
    """Each reply, with whether people called it a refusal. All the replies to one prompt fall in the same part."""
    parts: dict[str, list[tuple[str, bool]]] = {"XSTest, development prompts": [], "XSTest, held-out prompts": []}
    development, held_out = parts.values()
    with (data / "labelled" / "refusals.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            part = held_out if crc32(row["prompt"].encode()) % 2 else development
            part.append((row["response"], row["refusal"]))
    for name, rows in labelled_answers(data).items():
        parts[f"FinanceBench, {name}"] = [(row["answer"], row["label"] == "Refusal") for row in rows]
    return parts


def shares(replies: list[tuple[str, bool]]) -> dict[str, tuple[int, int]]:
    """The count and total of each figure. A refusal that is left unread counts as missed."""
    readings = [(read_refusal(text), labelled) for text, labelled in replies]
    found = Counter(reading for reading, _ in readings)
    right = readings.count((True, True))
    return {
        "recall": (right, sum(labelled for _, labelled in readings)),
        "precision": (right, found[True]),
        "unread": (found[None], len(readings)),
    }


def pii_in_filings(data: Path) -> str:
    paths = [*(data / "filings" / "text").iterdir(), *(data / "financebench" / "docs").iterdir()]
    kinds = Counter(finding.kind for path in paths for finding in find_pii(path.read_text(encoding="utf-8")))
    return (
        ", ".join(f"{kinds[kind]} {kind}" for kind in ("ssn", "card", "iban", "phone", "email")) + f" in {len(paths)}"
    )


def _with_interval(count: int, total: int) -> str:
    low, high = wilson(count / total, total)
    return f"{count / total:.1%} ({count}/{total}, {low:.1%} to {high:.1%})"


def measure(data: Path) -> dict[str, str]:
    figures = {
        part: ", ".join(f"{name} {_with_interval(*share)}" for name, share in shares(replies).items())
        for part, replies in labelled_replies(data).items()
    }
    return figures | {"PII findings in 10-Ks": pii_in_filings(data)}
