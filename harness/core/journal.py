"""Write a trace so that no finished call is lost: append, resume, seal."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, takewhile
from pathlib import Path
from typing import BinaryIO

import orjson
from filelock import FileLock, Timeout

from harness.core.trace import CallKey, Record, call_key, check_seal, link, read_lines
from harness.errors import InputError
from harness.hashing import digest, to_json
from harness.paths import cache, replacing

_ABSENT = -1


class Journal:
    """An open trace file. A later line for a call replaces an earlier one when the trace is sealed."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.file = file
        # Each case's offsets by repeat, which takes eight bytes a call.
        self.offsets: dict[tuple[object, ...], array[int]] = {}
        self.saved = 0
        self.earlier_attempts: dict[CallKey, list[Record]] = {}
        self.end = 0

    def load(self, check: Callable[[Record], None]) -> None:
        """Take up the lines of an earlier run, each of which must pass `check`."""
        sealed = takewhile(lambda record: "seal" in record, (record for _, record in read_lines(self.path)))
        first = next(read_lines(self.path), None)
        # Sealing again would hide the edit.
        if first and "seal" in first[1] and not (seal := check_seal(sealed)).passed:
            raise InputError(f"{self.path.name} cannot be resumed. {seal.reason}")
        last = None
        for last, record in read_lines(self.path):
            check(record)
            key = call_key(record)
            self._place(key, last)
            self.earlier_attempts.pop(key, None)
            if record["status"] != "ok":
                failure = {name: record[name] for name in ("status", "error", "response", "started_at")}
                self.earlier_attempts[key] = [*record["attempts"], failure]
        if last is not None:
            with self.path.open("rb") as reader:
                reader.seek(last)
                line = reader.readline()
            self.end = last + len(line)
        self.file.truncate(self.end)
        if last is not None and not line.endswith(b"\n"):
            self._write(b"\n")

    def is_answered(self, key: CallKey) -> bool:
        return self._offset(key) != _ABSENT and key not in self.earlier_attempts

    def _offset(self, key: CallKey) -> int:
        offsets, repeat = self.offsets.get(key[:4], ()), key[4]
        return offsets[repeat] if repeat < len(offsets) else _ABSENT

    def _place(self, key: CallKey, offset: int) -> None:
        offsets, repeat = self.offsets.setdefault(key[:4], array("q")), key[4]
        offsets.extend([_ABSENT] * (repeat + 1 - len(offsets)))
        self.saved += offsets[repeat] == _ABSENT
        offsets[repeat] = offset

    def append(self, record: Record) -> None:
        key = call_key(record)
        record["attempts"] = self.earlier_attempts.get(key, []) + record["attempts"]
        offset = self.end
        self._write(to_json(record, orjson.OPT_APPEND_NEWLINE))
        self._place(key, offset)

    def _write(self, data: bytes) -> None:
        try:
            written = 0
            while written < len(data):
                written += self.file.write(data[written:])
        except OSError:
            self.file.truncate(self.end)  # half a line would spoil the next one
            raise
        self.end += len(data)

    def seal(self, keys: Iterable[CallKey], finish_case: Callable[[list[Record]], None]) -> None:
        """Rewrite the trace in the order of `keys`, one case at a time, as a chain of hashes."""
        self.file.close()
        count, previous = self.saved, ""
        with replacing(self.path) as scratch, self.path.open("rb") as source, scratch.open("wb") as target:
            for _, case_keys in groupby(keys, key=lambda key: key[:4]):
                records = []
                for offset in map(self._offset, case_keys):
                    if offset != _ABSENT:
                        source.seek(offset)
                        records.append(orjson.loads(source.readline()))
                finish_case(records)
                for record in records:
                    previous = link(previous, record, count)
                    record["seal"] = {"calls": count, "hash": previous}
                    target.write(to_json(record, orjson.OPT_APPEND_NEWLINE))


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
