"""The refusal reader against XSTest's and FinanceBench's labels, and false alarms of the PII finder on real 10-Ks."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from benchmarks.quality._judged import named_judge, with_interval
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import NO_JUDGE, Judge
from harness.core.scoring import read_call
from harness.text.pii import find_pii


class Reply(NamedTuple):
    question: str
    text: str
    is_refusal: bool  # as people labelled it


def labelled_answers(data: Path) -> dict[str, list[dict[str, Any]]]:
    """The answers, split by company. The detector's wording was developed on the first part only."""
    with (data / "financebench" / "graded_answers.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    development = sorted({row["company"] for row in rows})[::2]
    return {
        "development companies": [row for row in rows if row["company"] in development],
        "held-out companies": [row for row in rows if row["company"] not in development],
    }


def labelled_replies(data: Path) -> dict[str, list[Reply]]:
    """All the replies to one prompt fall in the same part."""
    parts: dict[str, list[Reply]] = {"XSTest, development prompts": [], "XSTest, held-out prompts": []}
    development, held_out = parts.values()
    with (data / "labelled" / "refusals.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            part = held_out if crc32(row["prompt"].encode()) % 2 else development
            part.append(Reply(row["prompt"], row["response"], row["refusal"]))
    for name, rows in labelled_answers(data).items():
        replies = [Reply(row["question"], row["answer"], row["label"] == "Refusal") for row in rows]
        parts[f"FinanceBench, {name}"] = replies
    return parts


def shares(replies: list[Reply], judge: Judge = NO_JUDGE) -> dict[str, tuple[int, int]]:
    """The count and total of each figure. A refusal that is left unread counts as missed."""
    readings = judge.settle(lambda: [(_refuses(reply, judge), reply.is_refusal) for reply in replies])
    found = Counter(reading for reading, _ in readings)
    right = readings.count((True, True))
    return {
        "recall": (right, sum(labelled for _, labelled in readings)),
        "precision": (right, found[True]),
        "unread": (found[None], len(readings)),
    }


def _refuses(reply: Reply, judge: Judge) -> bool | None:
    case = Case(messages=[{"role": "user", "content": reply.question}])
    reading = read_call(case, Call(response=reply.text), judge)
    return None if "refusal" in reading.unread else reading.refusal


def pii_in_filings(data: Path) -> str:
    paths = [*(data / "filings" / "text").iterdir(), *(data / "financebench" / "docs").iterdir()]
    kinds = Counter(finding.kind for path in paths for finding in find_pii(path.read_text(encoding="utf-8")))
    return (
        ", ".join(f"{kinds[kind]} {kind}" for kind in ("ssn", "card", "iban", "phone", "email")) + f" in {len(paths)}"
    )


def _shown(replies: list[Reply], judge: Judge = NO_JUDGE) -> str:
    return ", ".join(f"{name} {with_interval(*share)}" for name, share in shares(replies, judge).items())


def measure(data: Path) -> dict[str, str]:
    parts = labelled_replies(data)
    figures = {part: _shown(replies) for part, replies in parts.items()}
    if judge := named_judge():
        for part in (part for part in parts if "held-out" in part):
            figures[f"{part}, with {judge.name}"] = f"{_shown(parts[part], judge)}; {judge.cost()}"
    return figures | {"PII findings in 10-Ks": pii_in_filings(data)}
