"""One pass over a trace: its seal, its provenance, and each case measured."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from harness.checks import FAILED, Check
from harness.core.call import Call
from harness.core.provenance import Provenance
from harness.core.rereading import upgraded
from harness.core.trace import Line, Trace, check_seal, read_lines
from harness.errors import InputError
from harness.measuring.answers import Answer, Failure, outcomes
from harness.measuring.cases import CaseDrift, CaseKey, measure_case

Outcomes = tuple[Answer | Failure, ...]


def key_of(call: Call) -> CaseKey:
    """A log's own ids say what a case is, however its prompts vary. It may not give a temperature."""
    if call.imported:
        return CaseKey(call.model, call.request.get("temperature"), call.task, call.case_id, None)
    return CaseKey(*call.case_key, call.prompt_hash)


@dataclass
class Scan:
    """A damaged trace is a finding, not an error: it gives a failed seal, and the calls before the damage."""

    path: Path
    seal: Check = field(init=False)
    damage: InputError | None = None
    provenance: Provenance = field(default_factory=Provenance)
    # By repeat, since an unfinished trace may hold a failed call and, later, its second try.
    calls: dict[CaseKey, dict[int, Outcomes]] = field(default_factory=lambda: defaultdict(dict))
    set_ups: dict[CaseKey, Call] = field(default_factory=dict)  # each case's first call, if asked for
    untempered: set[CaseKey] = field(default_factory=set)  # cases whose temperature was not applied

    def outcomes(self, key: CaseKey) -> Iterable[Answer | Failure]:
        return chain.from_iterable(self.calls[key].values())


def scan_trace(path: Path, keep_set_ups: bool = False) -> Scan:
    scan = Scan(path)
    trace = Trace(path)
    shared: dict[Outcomes, Outcomes] = {}  # most repeats are equal, so one copy serves

    def lines() -> Iterator[Line]:
        for line in read_lines(trace.path):
            call = upgraded(line.call)
            key, found = key_of(call), tuple(outcomes(call))
            scan.provenance.add(call)
            scan.calls[key][call.repeat] = shared.setdefault(found, found)
            if not call.was_applied("temperature"):
                scan.untempered.add(key)
            if keep_set_ups and key not in scan.set_ups:
                call.logprobs = None
                scan.set_ups[key] = call
            yield line

    stream = lines()
    try:
        scan.seal = check_seal(stream)
        for _ in stream:  # the lines after a break in the seal
            pass
    except InputError as damage:
        scan.damage = damage
        scan.seal = Check("seal", FAILED, f"{damage} Nothing after it was read.")
    return scan


def scan_log(path: Path) -> tuple[Scan, list[str]]:
    """A log made elsewhere, as `ingest` reads it, with a note on whatever that leaves out."""
    from harness.ingesting.logs import LogFile, calls_of

    scan, log = Scan(path), LogFile(path, {}, times=None)
    for number, call in enumerate(calls_of([log])):
        scan.provenance.add(call)
        scan.calls[key_of(call)][number] = tuple(outcomes(call))
    return scan, log.notes()


def measure_cases(scans: list[Scan], materiality: float = 0.05) -> list[CaseDrift]:
    """A case that is in several of them is pooled."""
    if not 0 <= materiality < 1:
        raise InputError(f"Materiality is a share, such as 0.05 for 5%, not {materiality}.")
    copies: Counter[Any] = sum((scan.provenance.copies() for scan in scans), Counter())
    cases = []
    for key in dict.fromkeys(key for scan in scans for key in scan.calls):
        holding = [scan for scan in scans if key in scan.calls]
        case = measure_case(key, chain.from_iterable(scan.outcomes(key) for scan in holding), materiality)
        copied = copies[key.model, key.temperature or 0.0, key.task, key.case_id]
        applied = not any(key in scan.untempered for scan in holding)
        cases.append(case if applied and not copied else replace(case, copies=copied, temperature_applied=applied))
    return cases
