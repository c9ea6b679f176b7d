"""Read calls for measuring, from a trace or from a log made elsewhere."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import Any

from harness.core.trace import Record
from harness.errors import InputError
from harness.hashing import to_json
from harness.measuring.cases import Answer, CaseKey
from harness.tables import cell_list, read_table
from harness.text.answers import visible

Observation = tuple[CaseKey, Answer | None]
"""A call, with no Answer if it failed."""

_FAILED = re.compile(r"error|fail|time.?out|timed.out|cut.off|truncat|^empty|rate.limit|filter|^[45]\d\d$", re.I)
_ALIASES = {"case": "case_id", "caseid": "case_id", "tools": "tool_names", "model_name": "model"}


def observe(record: Record) -> Observation:
    key = CaseKey(record["model"], record["temperature"], record["task"], record["case_id"], record["prompt_hash"])
    return key, Answer.of(record) if record["status"] == "ok" else None


def read_log(path: Path) -> Iterator[Observation]:
    rows = read_table(path, required=["case_id"], aliases=_ALIASES)
    columns = {name for row in rows for name in row}
    if not columns & {"response", "decision"}:
        raise InputError(
            f"{path.name} needs a column named response or decision. It has: {', '.join(sorted(columns))}."
        )
    right_column = next((name for name in ("expected_decision", "expected") if name in columns), "")
    # A measure applies to a task only if some row of it has the value.
    present = {(_cell(row, "task"), name) for row in rows for name in ("response", "decision") if _cell(row, name)}
    with_tools = {_cell(row, "task") for row in rows if row.get("tool_names") not in (None, "")}
    for number, row in enumerate(rows, 1):
        task, case_id = _cell(row, "task"), _cell(row, "case_id")
        if not case_id:
            raise InputError(f"Row {number} of {path.name} has no case_id.")
        key = CaseKey(_cell(row, "model") or "unnamed", _temperature(row, number), task or "log", case_id, None)
        text = visible(_cell(row, "response")) if (task, "response") in present else None
        decision = _cell(row, "decision").casefold() if (task, "decision") in present else None
        if not (text or decision) or _has_failed(row):
            yield key, None
            continue
        tools = tuple(cell_list(row.get("tool_names") or [])) if task in with_tools else None
        right = _cell(row, right_column).casefold()
        correct = right == ((text or "").casefold() if decision is None else decision) if right else None
        yield key, Answer(text or None, decision, tools, correct)


def _has_failed(row: dict[str, Any]) -> bool:
    has_error = _cell(row, "error").lower() not in ("", "false", "0", "none", "null", "n/a", "no", "-")
    return has_error or bool(_FAILED.search(_cell(row, "status"))) or _cell(row, "finish_reason") == "length"


def _cell(row: dict[str, Any], name: str) -> str:
    value = row.get(name)
    return "" if value is None else value.strip() if isinstance(value, str) else to_json(value).decode()


def _temperature(row: dict[str, Any], number: int) -> float | None:
    if not (text := _cell(row, "temperature")):
        return None
    with suppress(ValueError):
        if isfinite(temperature := float(text)):
            return temperature
    raise InputError(f"Row {number} has the temperature {row['temperature']!r}, which is not a number.")
