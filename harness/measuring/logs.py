"""A log made elsewhere. Its answers are read and scored as those of a run are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import orjson
from msgspec import structs

from harness.core.call import OK, Call, Reply, ToolCall, status_of
from harness.core.scoring import with_decision, with_verdicts
from harness.errors import InputError
from harness.graders.meaning import is_label, scoring_for
from harness.hashing import as_text
from harness.measuring.answers import outcomes
from harness.measuring.cases import CaseKey
from harness.measuring.scan import Scan
from harness.models.replies import read_reply
from harness.tables import cell_list, read_table
from harness.text.answers import read_decision

Row = dict[str, Any]

_FAILED = re.compile(r"error|fail|time.?out|timed.out|cut.off|truncat|^empty|rate.limit|filter|^[45]\d\d$", re.I)
_GRADES = {"pass": True, "passed": True, "fail": False, "failed": False}
_NO_ERROR = ("", "false", "0", "none", "null", "n/a", "no", "-")
_ALIASES = {"case": "case_id", "caseid": "case_id", "tools": "tool_names", "model_name": "model"}
_ALIASES |= {"custom_id": "case_id"}


@dataclass(frozen=True)
class _Layout:
    """What the rows of one task hold. A measure applies only if some row has the value."""

    has_decisions: bool
    has_tools: bool
    status_is_a_grade: bool  # then "failed" means a wrong answer, and not a failed call
    labels: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "_Layout":
        has_decisions = any(_cell(row, "decision") for row in rows)
        right = dict.fromkeys(filter(None, map(_expected, rows)))
        are_labels = has_decisions or any(_cell(row, "expected_decision") for row in rows)
        return cls(
            has_decisions=has_decisions,
            has_tools=any(row.get("tool_names") not in (None, "") for row in rows),
            status_is_a_grade=any(_GRADES.get(_cell(row, "status").lower()) for row in rows),
            labels=tuple(dict.fromkeys(one.casefold() for one in right if are_labels or is_label(one))),
        )


def scan_log(path: Path) -> Scan:
    rows = read_table(path, required=["case_id"], aliases=_ALIASES)
    columns = {name for row in rows for name in row}
    if not columns & {"response", "decision"}:
        found = ", ".join(sorted(columns))
        raise InputError(f"{path.name} needs a column named response or decision. It has: {found}.")
    by_task = defaultdict(list)
    for row in rows:
        by_task[_cell(row, "task")].append(row)
    layouts = {task: _Layout.of(its_rows) for task, its_rows in by_task.items()}

    scan = Scan(path)
    for number, row in enumerate(rows, 1):
        task, case_id = _cell(row, "task"), _cell(row, "case_id")
        if not case_id:
            raise InputError(f"Row {number} of {path.name} has no case_id.")
        key = CaseKey(_cell(row, "model") or "unnamed", _temperature(row, number), task or "log", case_id, None)
        scan.calls[key][number] = tuple(outcomes(_call(row, layouts[task])))
    return scan


def _call(row: Row, layout: _Layout) -> Call:
    call = Call(**_reply(row).reply_fields())
    decision = _cell(row, "decision")
    call.status, _ = status_of(Reply(response=call.text or decision, finish_reason=call.finish_reason))
    if _has_failed(row, layout):
        call.status = "error"
    if layout.has_tools:
        call.tool_calls = [ToolCall(str(name)) for name in cell_list(row.get("tool_names") or [])]

    expected = _expected(row)
    scoring = scoring_for(expected, "", layout.labels if not expected or expected.casefold() in layout.labels else ())
    call = scoring(call)
    if call.status != OK or call.reading is None:
        return call
    if layout.has_tools and call.reading.path is None:
        call.reading = structs.replace(call.reading, path=())
    if layout.has_decisions:
        call.decision_field = "decision"
        call.reading = with_decision(call.reading, _decision(decision, scoring.case.labels))
        call = with_verdicts(call, call.reading, scoring.checks(call))
    call.passed = _GRADES.get(_cell(row, "status").lower()) if layout.status_is_a_grade else None
    return call


def _decision(cell: str, labels: tuple[str, ...]) -> str | None:
    """A column of decisions may hold one that no case expects."""
    read = read_decision(cell, "decision", labels) if labels else None
    return (read or cell.strip("*`.! ")).casefold() or None


def _reply(row: Row) -> Reply:
    """A chat completion, alone or in a batch's envelope, stands for the message inside it."""
    text = _cell(row, "response")
    if text.startswith("{") and ('"choices"' in text or '"status_code"' in text):
        with suppress(orjson.JSONDecodeError):
            content = orjson.loads(text)
            is_envelope = "status_code" in content and "body" in content
            try:
                return read_reply(as_text(content["body"]) if is_envelope else text)
            except ValueError:
                if is_envelope or str(content.get("object")).startswith("chat.completion"):
                    return Reply(finish_reason="error")
    return Reply(response=text, finish_reason=_cell(row, "finish_reason"))


def _has_failed(row: Row, layout: _Layout) -> bool:
    status = _cell(row, "status").lower()
    if layout.status_is_a_grade and status in _GRADES:
        return False  # beside a grade, `error` says why the answer is wrong
    return _cell(row, "error").lower() not in _NO_ERROR or bool(_FAILED.search(status))


def _expected(row: Row) -> str:
    return _cell(row, "expected_decision") or _cell(row, "expected")


def _cell(row: Row, name: str) -> str:
    return as_text(row.get(name)).strip()


def _temperature(row: Row, number: int) -> float | None:
    text = _cell(row, "temperature")
    if not text:
        return None
    with suppress(ValueError):
        if isfinite(float(text)):
            return float(text)
    raise InputError(f"Row {number} has the temperature {row['temperature']!r}, which is not a number.")
