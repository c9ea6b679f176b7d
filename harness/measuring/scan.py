"""One pass over a trace or a log: its seal, its provenance, and what the measures need of each case."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.checks import FAILED, WARNING, Check
from harness.core.call import OK, Call
from harness.core.provenance import Provenance
from harness.core.trace import Line, is_trace, open_trace
from harness.errors import InputError
from harness.measuring.answers import Answer, Outcome, ToolResults, outcomes, tool_results_of
from harness.measuring.cases import CaseDrift, CaseKey, key_of, measure_case
from harness.options import check_ranges

_USAGE = ("latency_s", "prompt_tokens", "completion_tokens", "cost")
_PROMPT_ENDS = 1000  # characters
_LOGS_SEAL = Check("seal", WARNING, "A log made elsewhere has none.")
SeeSetUp = Callable[[Path, Call], None]


@dataclass(slots=True)
class CaseCalls:
    """What is kept of one case's calls in one file."""

    prompt: str
    expected: str | None
    # By repeat, since an unfinished trace may hold a failed call and, later, its second try.
    by_repeat: dict[int, tuple[Outcome, ...]] = field(default_factory=dict)
    tool_results: ToolResults = field(default_factory=dict)
    temperature_applied: bool = True

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for repeat in self.by_repeat.values() for outcome in repeat]


class Scan:
    """A damaged trace is a finding, not an error: it gives a failed seal, and the calls before the damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.seal = _LOGS_SEAL
        self.notes: list[str] = []  # on the source of its answers
        self.damage: InputError | None = None
        self.provenance = Provenance()
        self.cases: dict[CaseKey, CaseCalls] = {}
        self.usage: dict[tuple[str, float | None], dict[str, array[float]]] = defaultdict(dict)
        self._shared: dict[tuple[Outcome, ...], tuple[Outcome, ...]] = {}

    def add(self, key: CaseKey, repeat: int, call: Call) -> None:
        self.provenance.add(call)
        if key not in self.cases:
            self.cases[key] = CaseCalls(_ends_of(call.prompt), call.expected_decision)
        case = self.cases[key]
        found = outcomes(call)
        case.by_repeat[repeat] = self._shared.setdefault(found, found)  # most repeats are equal, so one copy serves
        case.temperature_applied &= call.was_applied("temperature")
        last = found[-1]
        if isinstance(last, Answer) and last.steps and last.steps not in case.tool_results:
            case.tool_results[last.steps] = tool_results_of(call)

    def add_usage(self, call: Call) -> None:
        for name in _USAGE:
            amount = getattr(call, name)
            if amount is not None and call.status == OK:
                self.usage[call.model, call.temperature].setdefault(name, array("d")).append(amount)


def _ends_of(prompt: str) -> str:
    line = " ".join(prompt.split())
    if len(line) <= 2 * _PROMPT_ENDS:
        return line
    return f"{line[:_PROMPT_ENDS]} {line[-_PROMPT_ENDS:]}"


def scan_trace(path: Path, see_set_up: SeeSetUp | None = None) -> Scan:
    """`see_set_up` is shown the first call of each case."""
    trace, scan = open_trace(path), Scan(path)

    def see(line: Line) -> None:
        key = key_of(line.call)
        if see_set_up and key not in scan.cases:
            see_set_up(path, line.call)
        scan.add(key, line.call.repeat, line.call)
        scan.add_usage(line.call)

    try:
        scan.seal = trace.scan(see)
    except InputError as damage:
        scan.damage = damage
        scan.seal = Check("seal", FAILED, f"{damage} Nothing after it was read.")
    return scan


def scan_file(path: Path) -> Scan:
    """A trace, which must not be damaged, or a log."""
    if not is_trace(path):
        return _scan_log(path)
    scan = scan_trace(path)
    if scan.damage:
        raise scan.damage
    provenance = scan.provenance
    notes = [f"{model}: replayed from a recording of {name}." for model, name in provenance.recorded.items()]
    notes.append(provenance.importing)
    notes += [f"{setting}: {why}." for setting, why in provenance.ignored.items()]
    notes += [provenance.voting, provenance.judging]
    if not scan.seal.passed:
        notes.append(f"Warning: {path.name}: {scan.seal.reason}")
    scan.notes = [note for note in notes if note]
    return scan


def _scan_log(path: Path) -> Scan:
    """A log made elsewhere, as `ingest` reads it, with a note on whatever that leaves out."""
    from harness.ingesting.logs import LogFile, calls_of

    scan, log = Scan(path), LogFile(path, {}, times=None)
    for number, call in enumerate(calls_of([log])):
        scan.add(key_of(call), number, call)
    scan.notes = [f"Warning: {note}" for note in log.notes()]
    return scan


def measure_cases(scans: Iterable[Scan], materiality: float = 0.05) -> list[CaseDrift]:
    """A case that is in several of them is pooled."""
    check_ranges(materiality=materiality)
    pooled: dict[CaseKey, list[CaseCalls]] = defaultdict(list)
    copies: dict[tuple[object, ...], int] = defaultdict(int)
    for scan in scans:
        for key, calls in scan.cases.items():
            pooled[key].append(calls)
        for repeated, count in scan.provenance.copies().items():
            copies[repeated] += count
    return [
        replace(
            measure_case(key, [outcome for calls in files for outcome in calls.outcomes], materiality),
            prompt=files[0].prompt,
            expected=files[0].expected,
            tool_results=files[0].tool_results,
            copies=copies.get((key.model, key.temperature or 0.0, key.task, key.case_id), 0),
            temperature_applied=all(calls.temperature_applied for calls in files),
        )
        for key, files in pooled.items()
    ]
