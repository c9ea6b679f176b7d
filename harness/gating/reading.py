"""All that the gate and the report need of a trace, from one pass over it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.checks import PASSED, Check
from harness.core.provenance import Provenance
from harness.core.trace import Record, Trace, is_trace
from harness.errors import InputError
from harness.measuring.cases import Answer, CaseDrift, CaseKey
from harness.measuring.drift import measure_cases
from harness.measuring.logs import observe
from harness.measuring.scan import scan_trace

_SPOILT = ("empty", "cut_off", "refused", "content_filter")
_SET_UP = (
    *("prompt", "request", "model_identity", "engine", "concurrency", "ignored", "task_version", "task_hash"),
    *("expected", "expected_decision", "compliance_requirements", "retrieval"),
)


class Call(NamedTuple):
    answer: Answer | None
    failure: tuple[str, str] | None  # its kind and message
    findings: tuple[Check, ...]  # the checks of this answer that did not simply pass
    checked: tuple[tuple[str, str], ...]  # the name and rule of every check made
    spoilt: tuple[str, ...] = ()  # how the model spoilt earlier answers to this call, which --resume then asked again


@dataclass(frozen=True)
class CaseRecord:
    drift: CaseDrift
    calls: Counter[Call]
    set_up: Record  # of its first call


@dataclass(frozen=True)
class Reading:
    path: Path
    seal: Check
    cases: list[CaseRecord]
    provenance: Provenance


def shown_path(path: Path) -> str:
    """From the working folder, or else the name alone: a verdict gets passed around, and should not map the disk."""
    absolute = path.absolute()
    return absolute.relative_to(Path.cwd()).as_posix() if absolute.is_relative_to(Path.cwd()) else path.name


def read_trace(path: Path, materiality: float = 0.05) -> Reading:
    """A damaged trace is a finding, not an error: it gives a failed seal and the calls before the damage."""
    trace = Trace(path)
    if not is_trace(path):
        raise InputError(f"{path.name} is not a driftlab trace. To measure a log made elsewhere, use driftlab drift.")
    set_ups: dict[CaseKey, Record] = {}

    def read(record: Record) -> tuple[CaseKey, Call]:
        key, call = read_call(record)
        if key not in set_ups:
            set_ups[key] = {name: record[name] for name in _SET_UP}
        return key, call

    scan = scan_trace(trace, read)
    observations = ((key, call.answer) for key, calls in scan.calls.items() for call in calls.values())
    cases = [
        CaseRecord(drift, Counter(scan.calls[drift.key].values()), set_ups[drift.key])
        for drift in measure_cases(observations, materiality)
    ]
    return Reading(path, scan.seal, cases, scan.provenance)


def read_call(record: Record) -> tuple[CaseKey, Call]:
    key, answer = observe(record)
    if not answer:
        return key, Call(None, (record["status"], str(record["error"] or "")), (), ())
    checked = tuple([(str(check["name"]), str(check["rule"])) for check in record["checks"]])
    findings = tuple(
        Check(name, check["status"], str(check["reason"]), tuple(map(str, check["evidence"])), rule)
        for (name, rule), check in zip(checked, record["checks"], strict=True)
        if check["status"] != PASSED
    )
    spoilt = tuple(attempt["status"] for attempt in record["attempts"] if attempt["status"] in _SPOILT)
    return key, Call(answer, None, findings, checked, spoilt)
