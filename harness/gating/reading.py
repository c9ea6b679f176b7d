"""All that the gate and the report need of a trace, from one pass over it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.checks import FAILED, PASSED, Check
from harness.core.agreement import Answer, CaseDrift, CaseKey
from harness.core.drift import measure_cases
from harness.core.logs import observe
from harness.core.trace import Record, Trace, check_seal, is_trace
from harness.errors import InputError

_SET_UP = (
    *("prompt", "request", "model_identity", "engine", "concurrency", "ignored", "task_version", "task_hash"),
    *("expected", "expected_decision", "compliance_requirements", "retrieval"),
)


class Call(NamedTuple):
    answer: Answer | None
    failure: tuple[str, str] | None  # its kind and message
    findings: tuple[Check, ...]  # the checks of this answer that did not simply pass
    checked: tuple[tuple[str, str], ...]  # the name and rule of every check made


@dataclass(frozen=True)
class CaseRecord:
    drift: CaseDrift
    calls: Counter[Call]
    set_up: Record  # of its first call


@dataclass
class Provenance:
    """Where the answers came from, and what they cost."""

    recorded: dict[str, str] = field(default_factory=dict)  # model -> the model that was recorded
    served: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    seeds: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    totals: Counter[str] = field(default_factory=Counter)
    began: float = float("inf")
    ended: float = 0.0

    def add(self, record: Record) -> None:
        model = record["model"]
        if record["recorded"]:
            self.recorded[model] = str(record["model_identity"]["name"])
        if record["reported_model"] or record["system_fingerprint"]:
            self.served[model][f"{record['reported_model'] or '-'}, build {record['system_fingerprint'] or '-'}"] = None
        if isinstance(record["seed"], int):
            self.seeds[model].add(record["seed"])
        for name in ("prompt_tokens", "completion_tokens", "cost"):
            if record[name]:
                self.totals[name] += record[name]
        self.totals["retries"] += len(record["attempts"])
        self.began = min(self.began, record["started_at"])
        self.ended = max(self.ended, record["started_at"] + record["latency_s"])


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
    # An unfinished trace may hold a failed call and, later, its second try.
    by_repeat: dict[CaseKey, dict[int, Call]] = defaultdict(dict)
    set_ups: dict[CaseKey, Record] = {}
    shared: dict[Call, Call] = {}  # most repeats are equal, so one copy serves
    provenance = Provenance()

    def records() -> Iterator[Record]:
        for number, record in enumerate(trace, 1):
            try:
                key, call = read_call(record)
                provenance.add(record)
                if key not in set_ups:
                    set_ups[key] = {name: record[name] for name in _SET_UP}
                by_repeat[key][record["repeat"]] = shared.setdefault(call, call)
            except (KeyError, TypeError, InputError):
                raise InputError(f"Line {number} of {path.name} is not a call of a driftlab trace.") from None
            yield record

    try:
        stream = records()
        seal = check_seal(stream)
        for _ in stream:
            pass
    except InputError as damage:
        seal = Check("seal", FAILED, f"{damage} Nothing after it was read.")
    observations = ((key, call.answer) for key, calls in by_repeat.items() for call in calls.values())
    cases = [
        CaseRecord(drift, Counter(by_repeat[drift.key].values()), set_ups[drift.key])
        for drift in measure_cases(observations, materiality)
    ]
    return Reading(path, seal, cases, provenance)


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
    return key, Call(answer, None, findings, checked)
