"""Write a trace so that no finished call is lost: append, resume, seal."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import orjson
from filelock import FileLock, Timeout

from harness.core.call import OK, REFERRED, Attempt, Call, RepeatsKey
from harness.core.evidence import BYTE_ORDER_MARK
from harness.core.reading import Reading
from harness.core.stats import commonest
from harness.core.trace import MOST_LINE_BYTES, Record, check_seal, link, read_lines
from harness.errors import InputError
from harness.hashing import by_name, digest, to_json
from harness.paths import cache, replacing

_ABSENT = -1
_SEAL_BYTES = 200  # more than sealing adds to a line


class Journal:
    """An open trace file. A later line for a call replaces an earlier one when the trace is sealed."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.file = file
        # Each case's offsets by repeat, which takes eight bytes a call.
        self.offsets: dict[RepeatsKey, array[int]] = {}
        self.saved = 0
        self.failed: dict[tuple[RepeatsKey, int], list[Attempt]] = {}  # in an earlier run, and so to be asked again
        self.end = 0

    def load(self, check: Callable[[Call], None]) -> None:
        """Take up the lines of an earlier run, each of which must pass `check`."""
        first = next(read_lines(self.path), None)
        if first and first.call.seal:
            seal = check_seal(takewhile(lambda line: line.call.seal, read_lines(self.path)))
            if not seal.passed:  # sealing again would hide the edit
                raise InputError(f"{self.path.name} cannot be resumed. {seal.reason}")
        offset = None
        for offset, _, call in read_lines(self.path):
            check(call)
            self._place(call, offset)
            self.failed.pop((call.case_key, call.repeat), None)
            if call.status not in (OK, REFERRED):
                attempt = Attempt(call.status, call.error, call.started_at, response=call.response)
                self.failed[call.case_key, call.repeat] = [*call.attempts, attempt]
        self._end_after(offset)

    def _end_after(self, offset: int | None) -> None:
        """Drop whatever a kill left after the last whole line."""
        line = b""
        if offset is not None:
            with self.path.open("rb") as reader:
                reader.seek(offset)
                line = reader.readline()
            self.end = offset + len(line)
        self.file.truncate(self.end)
        if line and not line.endswith(b"\n"):
            self._write(b"\n")

    def is_answered(self, case: RepeatsKey, repeat: int) -> bool:
        offsets = self.offsets.get(case, ())
        return repeat < len(offsets) and offsets[repeat] != _ABSENT and (case, repeat) not in self.failed

    def _place(self, call: Call, offset: int) -> None:
        offsets = self.offsets.setdefault(call.case_key, array("q"))
        offsets.extend([_ABSENT] * (call.repeat + 1 - len(offsets)))
        if offsets[call.repeat] == _ABSENT:
            self.saved += 1
        offsets[call.repeat] = offset

    def append(self, call: Call) -> None:
        call.seal = None
        try:
            record = msgspec.to_builtins(call, enc_hook=by_name)
            if call.reading:  # its sets are sorted, so that the same log always gives the same seal
                record["reading"] = msgspec.to_builtins(call.reading, order="deterministic")
        except (TypeError, ValueError) as error:
            raise InputError(f"A value cannot be saved as JSON: {error}.") from None
        line = to_json(record, orjson.OPT_APPEND_NEWLINE)
        if len(line) + _SEAL_BYTES > MOST_LINE_BYTES:
            raise InputError(f"A call is over the limit of {MOST_LINE_BYTES // 10**6} MB for a line of a trace.")
        offset = self.end
        self._write(line)
        self._place(call, offset)

    def _write(self, data: bytes) -> None:
        try:
            written = 0
            while written < len(data):
                written += self.file.write(data[written:])
        except OSError:
            self.file.truncate(self.end)  # half a line would spoil the next one
            raise
        self.end += len(data)

    def calls(self, cases: Iterable[RepeatsKey]) -> Iterator[Call]:
        """The latest call of each repeat."""
        with self.path.open("rb") as source:
            for case in cases:
                for line in self._lines(source, case):
                    yield msgspec.convert(orjson.loads(line), Call)

    def _lines(self, source: BinaryIO, case: RepeatsKey) -> Iterator[bytes]:
        for offset in self.offsets.get(case, ()):
            if offset != _ABSENT:
                source.seek(offset)
                yield source.readline().removeprefix(BYTE_ORDER_MARK)

    def seal(self, cases: Iterable[RepeatsKey]) -> None:
        """Rewrite the trace in the order of `cases`, as a chain of hashes. A case may be too large to hold."""
        self.file.close()
        previous = ""
        with replacing(self.path) as scratch, scratch.open("wb") as target, self.path.open("rb") as source:
            for case in cases:
                has_repeats = len(self.offsets.get(case, ())) > 1
                usual = _usual(self._lines(source, case)) if has_repeats else None
                for record in map(orjson.loads, self._lines(source, case)):
                    if record["status"] == OK:
                        _mark_departures(record, usual)
                    previous = link(previous, record, self.saved)
                    record["seal"] = {"calls": self.saved, "hash": previous}
                    target.write(to_json(record, orjson.OPT_APPEND_NEWLINE))


class _Said(msgspec.Struct):
    """As much of a line as it takes to find a case's usual answer. The rest is not decoded."""

    status: str
    decision: str | None
    reading: msgspec.Raw = msgspec.Raw()


class _Usual(NamedTuple):
    stated: Any
    decision: str | None


def _usual(lines: Iterable[bytes]) -> _Usual:
    facts, decisions = Counter[Any](), Counter[str]()
    for line in lines:
        said = msgspec.json.decode(line, type=_Said)
        if said.status == OK:
            facts[_stated(bytes(said.reading))] += 1
        if said.status == OK and said.decision:
            decisions[said.decision] += 1
    return _Usual(commonest(facts.elements()), commonest(decisions.elements()))


def _mark_departures(record: Record, usual: _Usual | None) -> None:
    """An only answer has no usual one to depart from."""
    flipped, drifted = record["decision"] is None, False
    if usual is not None:
        flipped |= record["decision"] != usual.decision
        drifted = _stated(to_json(record["reading"])) != usual.stated
    record["compliance_metrics"]["decision_flip"] = bool(record["decision_field"]) and flipped
    record["compliance_metrics"]["factual_drift"] = drifted


@lru_cache(maxsize=256)
def _stated(reading: bytes) -> Any:
    return msgspec.json.decode(reading, type=Reading).stated


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    lock = FileLock(cache("locks") / digest(path.resolve().as_uri()))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {path}.") from None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab", buffering=0) as file:
            yield Journal(path, file)
    finally:
        lock.release()
        if path.is_file() and not path.stat().st_size:
            path.unlink()
