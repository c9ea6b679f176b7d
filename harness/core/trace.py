"""The trace: one JSON line per call, saved as it finishes and sealed when the run is over."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import orjson

from harness.checks import FAILED, PASSED, Check, Result
from harness.core.call import FORMAT, OK, Call
from harness.core.evidence import BYTE_ORDER_MARK, Evidence, kind_of, read_differently
from harness.core.provenance import Provenance
from harness.core.rereading import differences, follows, upgraded
from harness.display import Block
from harness.errors import InputError, refuse_newer
from harness.hashing import to_json
from harness.paths import Source

if TYPE_CHECKING:
    import pandas as pd

MOST_LINE_BYTES = 64_000_000
Record = dict[str, Any]
_ALWAYS_WRITTEN = {
    *("task", "case_id", "repeat", "model", "temperature", "prompt_hash"),
    *("status", "response", "decision", "decision_field", "checks", "compliance_metrics"),
}


class Line(NamedTuple):
    offset: int
    record: Record  # exactly as written, which is what the seal covers
    call: Call


def is_trace(path: Path) -> bool:
    return kind_of(path) == "trace"


def read_lines(path: Path) -> Iterator[Line]:
    """A last line that a kill or a full disk cut short is left out."""
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MOST_LINE_BYTES), b""), 1):
            if line.strip():
                try:
                    record = orjson.loads(line.removeprefix(BYTE_ORDER_MARK))
                except orjson.JSONDecodeError:
                    if _was_cut_short(line):
                        return
                    record = None
                yield Line(offset, record, _as_call(record, number, path))
            offset += len(line)


def _was_cut_short(line: bytes) -> bool:
    has_no_end = len(line) < MOST_LINE_BYTES and b"\n" not in line and b"\r" not in line
    return has_no_end and b'{"format":'.startswith(line[:10])


def _as_call(record: Any, number: int, path: Path) -> Call:
    version = record.get("format") if isinstance(record, dict) else None
    refuse_newer(version, FORMAT, path.name)
    if version in range(1, FORMAT + 1) and record.keys() >= _ALWAYS_WRITTEN:
        with suppress(msgspec.ValidationError):
            call = msgspec.convert(record, Call)
            lacks_reading = call.format == FORMAT and call.status == OK and not call.reading
            if "name" in call.model_identity and not lacks_reading:
                return call
    raise InputError(f"Line {number} of {path.name} is not a call of a driftlab trace.")


def link(previous: str, record: Record, count: int) -> str:
    """A line's place in the seal: a hash of the line, of all before it, and of how many there are."""
    unsealed = record.copy()
    unsealed.pop("seal", None)
    content = to_json(unsealed, orjson.OPT_SORT_KEYS)
    return hashlib.sha256(f"{previous}{count}".encode() + content).hexdigest()


def check_seal(lines: Iterable[Line]) -> Check:
    previous, count, number = "", 0, 0
    for number, (_, record, call) in enumerate(lines, 1):
        if call.seal is None:
            return Check("seal", FAILED, f"Line {number} is not sealed: the run is unfinished. Use --resume.")
        count = call.seal.get("calls", 0)
        previous = link(previous, record, count)
        if call.seal.get("hash") != previous:
            return Check("seal", FAILED, f"The seal breaks at line {number}: a line was edited, lost, added or moved.")
    if not number:
        return Check("seal", FAILED, "The trace has no calls.")
    if number != count:
        return Check("seal", FAILED, f"The trace was cut: it has {number} of its {count} calls.")
    return Check("seal", PASSED, f"All {count} calls are as they were sealed.", (previous,))


def _shown_to(see: Callable[[Line], None], lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        upgraded(line.call)
        see(line)
        yield line


class Trace(Evidence):
    """A trace file. Iterate over it for its records, which are read from disk each time."""

    title = "Trace"

    def __init__(self, path: Source) -> None:
        self.path = Path(path).absolute()
        if not self.path.is_file():
            raise InputError(f"There is no trace file {path}.")

    def __fspath__(self) -> str:
        return str(self.path)

    def __iter__(self) -> Iterator[Record]:
        return (line.record for line in read_lines(self.path))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def calls(self) -> Iterator[Call]:
        """Every call, typed, with its reading and its checks."""
        return (upgraded(line.call) for line in read_lines(self.path))

    @cached_property
    def records(self) -> list[Record]:
        """Every call, as a dictionary of its line's fields."""
        return list(iter(self))

    def answers(self, case_id: str | None = None) -> list[str]:
        """The text of each answered call, of one case or of all."""
        return [call["response"] for call in self if call["status"] == OK and case_id in (None, call["case_id"])]

    def to_frame(self) -> "pd.DataFrame":
        """One row per call, with `compliance_metrics` also spread into columns."""
        import pandas as pd

        return pd.DataFrame([record | record["compliance_metrics"] for record in self])

    def scan(self, see: Callable[[Line], None] | None = None) -> Check:
        """Check the seal, and in the same pass show each line to `see`. A damaged line raises InputError."""
        lines = read_lines(self.path)
        if see is None:
            return check_seal(lines)
        shown = _shown_to(see, lines)
        seal = check_seal(shown)
        for _ in shown:  # those after a break in the seal
            pass
        return seal

    def require_seal(self, to: str, see: Callable[[Line], None] | None = None) -> str:
        """As `scan`, but it refuses a trace that is unfinished or edited. Gives the seal's hash."""
        seal = self.scan(see)
        if not seal.passed:
            raise InputError(f"{self.path.name} cannot {to}. {seal.reason}")
        return seal.evidence[0]

    def verify(self) -> Check:
        """Whether the trace is finished, and as it was sealed."""
        return self._seal()

    def _seal(self, see: Callable[[Line], None] | None = None) -> Check:
        try:
            return self.scan(see)
        except InputError as damage:
            return Check("seal", FAILED, str(damage))

    @property
    def result(self) -> Result:
        """Its seal. Whether the answers are good enough is for the gate to say."""
        return Result((self.verify(),))

    @property
    def verification(self) -> Result:
        founded: list[bool] = []
        changed: list[str] = []

        def reread(line: Line) -> None:
            founded.append(follows(line.call))
            changed.extend(differences(line.call))

        seal = self._seal(reread)
        if not seal.passed:
            return Result((seal,))
        if not all(founded):
            number = founded.index(False) + 1
            reason = f"The verdict of line {number} does not follow from its reading and its checks."
            return Result((seal, Check("verdicts", FAILED, reason)))
        return Result((seal, *read_differently(changed)))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts, tokens, cost and time. Token and cost totals are None where nothing reported them."""
        return self._provenance.to_dict()

    @cached_property
    def _provenance(self) -> Provenance:
        provenance = Provenance()
        for line in read_lines(self.path):
            provenance.add(line.call)
        return provenance

    def to_dict(self) -> dict[str, Any]:
        return {"trace": str(self.path)} | self.summary

    def blocks(self) -> list[Block]:
        return [str(self._provenance)]


def open_trace(source: Source) -> Trace:
    """For a file that the user names, which may be something else."""
    trace = Trace(source)
    if not is_trace(trace.path):
        raise InputError(f"{trace.path.name} is not a driftlab trace. Turn a log into one with driftlab ingest.")
    return trace
