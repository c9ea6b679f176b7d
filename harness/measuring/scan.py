"""One pass over a trace: its seal, its provenance, and what a caller wants of each call."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.checks import FAILED, Check
from harness.core.provenance import Provenance
from harness.core.trace import Record, Trace, check_seal
from harness.errors import InputError
from harness.measuring.cases import CaseKey

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True)
class Scan(Generic[T]):
    calls: dict[CaseKey, dict[int, T]]  # by repeat
    provenance: Provenance
    seal: Check
    damage: InputError | None  # the line that could not be read, if any; `calls` holds those before it


def scan_trace(trace: Trace, read: Callable[[Record], tuple[CaseKey, T]]) -> Scan[T]:
    calls: dict[CaseKey, dict[int, T]] = defaultdict(dict)
    shared: dict[T, T] = {}  # most repeats are equal, so one copy serves
    provenance = Provenance()

    def records() -> Iterator[Record]:
        for number, record in enumerate(trace, 1):
            try:
                key, call = read(record)
                provenance.add(record)
                # An unfinished trace may hold a failed call and, later, its second try.
                calls[key][record["repeat"]] = shared.setdefault(call, call)
            except (KeyError, TypeError, InputError):
                raise InputError(f"Line {number} of {trace.path.name} is not a call of a driftlab trace.") from None
            yield record

    try:
        seal = check_seal(stream := records())
        for _ in stream:  # the lines after a break in the seal
            pass
    except InputError as damage:
        return Scan(calls, provenance, Check("seal", FAILED, f"{damage} Nothing after it was read."), damage)
    return Scan(calls, provenance, seal, None)
