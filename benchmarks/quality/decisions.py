"""How often a decision is left unread, and how often one is read where none is stated."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.paths import resource
from harness.text.answers import read_decision
from harness.text.decisions import usual_decision

UNREAD = "unread"
RISKS = ("risk_level", ["LOW", "MEDIUM", "HIGH"])
LOANS = ("decision", ["approve", "decline"])
# The recordings that ask for a decision, with its field and labels. A vendor's also hold answers to other questions.
RECORDED = {
    "credit_risk": RISKS,
    "task": RISKS,
    "probes_decision_flip": ("decision", ["APPROVE", "DENY"]),
    "suite": LOANS,
    "vendor": LOANS,
}
UNDECIDED = ("grounding_qa", "grounding_summary", "grounding_data2txt", "worked_numbers")


def rows(paths: Iterable[Path]) -> list[dict[str, Any]]:
    return [json.loads(line) for path in sorted(paths) for line in path.read_bytes().splitlines()]


def recorded(name: str) -> list[dict[str, Any]]:
    return [call for call in rows(resource("data", "recordings").glob(f"*/{name}-*.jsonl")) if call["response"]]


def recorded_readings() -> Iterator[tuple[str, str | None]]:
    for name, (field, labels) in RECORDED.items():
        for call in recorded(name):
            if name != "vendor" or call["expected_decision"]:
                yield call["response"], read_decision(call["response"], field, labels)


def constructed(held_out: bool) -> Iterator[tuple[str, str, str]]:
    """Each constructed reply, what it states, and what is read."""
    for group in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["sets"]:
        if group.get("held_out", False) != held_out:
            continue
        for stated, replies in group["replies"].items():
            for reply in replies:
                declared = "labels" in group
                read = read_decision(reply, group["field"], group["labels"]) if declared else usual_decision(reply)
                yield reply, stated, read or UNREAD


def share(found: Iterable[object]) -> str:
    flags = [bool(one) for one in found]
    return f"{sum(flags)}/{len(flags)} ({sum(flags) / len(flags):.1%})"


def yes_or_no(text: object) -> str | None:
    opening = re.match(r"(yes|no)\b", str(text), re.I)
    return opening[0].lower() if opening else None


def measure(data: Path) -> dict[str, str]:
    figures = {"recorded decisions left unread": share(read is None for _, read in recorded_readings())}

    answers = rows([data / "financebench" / "graded_answers.jsonl"])
    closed = [row for row in answers if yes_or_no(row["reference"]) and row["label"] != "Refusal"]
    readings = [(row, read_decision(str(row["answer"]), None, ["yes", "no"])) for row in closed]
    figures["FinanceBench yes-or-no answers left unread"] = share(read is None for _, read in readings)
    figures["of those that hold the word, left unread"] = share(
        read is None for row, read in readings if re.search(r"\b(?:yes\b|no,)", str(row["answer"]), re.I)
    )
    figures["of those read and labelled correct, read as the reference"] = share(
        read == yes_or_no(row["reference"]) for row, read in readings if read and row["label"] == "Correct Answer"
    )

    undecided = {name: [row["response"] for row in rows([data / "labelled" / f"{name}.jsonl"])] for name in UNDECIDED}
    undecided["FinanceBench's other answers"] = [
        str(row["answer"]) for row in answers if not yes_or_no(row["reference"])
    ]
    undecided["recorded summaries, SQL and RAG"] = [
        call["response"] for name in ("summary", "sql", "rag") for call in recorded(name)
    ]
    for name, texts in undecided.items():
        figures[f"a usual decision is read in {name}"] = share(map(usual_decision, texts))

    for part, held_out in (("tuning", False), ("held-out", True)):
        results = list(constructed(held_out))
        figures[f"constructed {part} decisions left unread"] = share(
            read == UNREAD for _, stated, read in results if stated != UNREAD
        )
        figures[f"constructed {part} replies misread"] = share(
            read not in (stated, UNREAD) for _, stated, read in results
        )
    return figures
