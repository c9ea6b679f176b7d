"""Log files as calls. Each is read twice: once to learn what its columns hold, and once for its calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.core.call import Call
from harness.display import counted
from harness.errors import InputError, at, near_match
from harness.ingesting.calls import TaskColumns, call_of, cell
from harness.ingesting.columns import ANSWERS, advice, by_column_names, by_map, paths_in
from harness.ingesting.formats import BATCH_INPUT, BATCH_OUTPUT, FORMATS, LogRow, LogRows
from harness.ingesting.records import MISSHAPEN, NotUnderstood, records_of
from harness.ingesting.times import TimeColumn
from harness.tables.records import wrapping_key
from harness.text.leaves import at_path

TABLE = "columns"
_MOST_REASONS = 20


class Reasons:
    """How often each thing happened, and where it first did."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.places: dict[str, str] = {}

    def add(self, what: str, place: str) -> None:
        what = what if what in self.counts or len(self.counts) < _MOST_REASONS else "for other reasons"
        self.counts[what] += 1
        self.places.setdefault(what, place)

    def notes(self, unit: str, fate: str = "") -> Iterator[str]:
        for what, count in self.counts.items():
            yield f"{counted(count, unit)}{fate}: {what} (first at {self.places[what]})."

    def to_list(self) -> list[dict[str, Any]]:
        return [{"reason": what, "count": count, "first": self.places[what]} for what, count in self.counts.items()]


class LogFile:
    """One file. `left_out` counts the records that gave no call, and `doubts` the calls that lack a part."""

    def __init__(self, path: Path, paths: Mapping[str, str], times: TimeColumn | None) -> None:
        self.path, self.paths, self.times = path, paths, times
        self.format = TABLE
        self.example: LogRow | None = None
        self.names: set[str] = set()
        self.columns: dict[str, TaskColumns] = defaultdict(TaskColumns)  # by task
        self.requests: dict[str, LogRow] = {}  # of a batch, by id
        self.left_out, self.doubts = Reasons(), Reasons()
        self.count = 0
        self._survey()

    def _survey(self) -> None:
        for place, row in self._rows(Reasons()):
            self.names.update(row)
            self.columns[cell(row, "task")].add(row)
            if self.times:
                self.times.survey(row.get("time"), place)
            if self.format == BATCH_INPUT:
                self.requests[cell(row, "request_id")] = row
        if self.times:
            self.times.check(self.path.name)
        if self.example is None or self.format == BATCH_INPUT:
            return
        for name, path in self.paths.items():
            if name not in self.names:
                hint = near_match(path, paths_in(self.example))
                raise InputError(f"No record of {self.path.name} has {path!r}.{hint} {advice(self.example)}")
        if self.format == TABLE and self.names.isdisjoint(ANSWERS):
            raise InputError(f"{self.path.name} needs a column named response or decision. {advice(self.example)}")

    def _rows(self, left_out: Reasons) -> Iterator[tuple[str, LogRow]]:
        for place, record in _unwrapped(self.path):
            try:
                for number, (part, row) in enumerate(self._split(record), 1):
                    within = place if number == 1 else f"{place}, item {number}"
                    if isinstance(row, Exception):
                        left_out.add(self._why(row), within)
                        continue
                    self.example = self.example or part
                    yield within, self._mapped(part, row)
            except MISSHAPEN as error:
                left_out.add(self._why(error), place)

    def _mapped(self, part: LogRow, row: LogRow) -> LogRow:
        if self.paths:
            row = {name: value for name, value in row.items() if name not in self.paths} | by_map(part, self.paths)
        # pandas writes NaN for no value, and only that differs from itself.
        return {name: value if value == value else None for name, value in row.items()}

    def _split(self, record: Any) -> LogRows:
        if not isinstance(record, dict):
            raise record if isinstance(record, NotUnderstood) else NotUnderstood("not a JSON object")
        if self.example is None:
            self.format = _format_of(record) or self.format
        if self.format != TABLE:
            return FORMATS[self.format].rows(record)
        return [(record, by_column_names(record, frozenset(self.paths.values())))]

    def _why(self, error: Exception) -> str:
        return str(error) if isinstance(error, NotUnderstood) else f"not of the shape expected ({self.format})"

    def calls(self, requests: Mapping[str, LogRow], answered: set[str]) -> Iterator[Call]:
        for place, row in self._rows(self.left_out):
            request_id = cell(row, "request_id")
            if self.format == BATCH_INPUT:
                if request_id in answered:
                    continue
                row["error"] = "The batch's output has no result for this request."
            elif self.format == BATCH_OUTPUT:
                answered.add(request_id)
                row = requests.get(request_id, {"case_id": request_id}) | row
            elif self.format == TABLE and row.keys().isdisjoint((*ANSWERS, "error", "status", "prompt", "case_id")):
                self.left_out.add("it has neither a question nor an answer", place)
                continue
            if "response" in self.names:  # or an earlier reply in its messages would pass for the answer
                row.setdefault("response", None)
            try:
                with at(f"{self.path.name}, {place}"):
                    call, doubts = call_of(row, self.columns[cell(row, "task")], self.times)
            except InputError:
                raise
            except MISSHAPEN as error:
                self.left_out.add(self._why(error), place)
                continue
            for doubt in doubts:
                self.doubts.add(doubt, place)
            call.case_id = call.case_id or f"{self.path.name}, {place}"
            call.imported = {"file": self.path.name, "format": self.format, "place": place}
            self.count += 1
            yield call
        if not self.count and self.format != BATCH_INPUT:
            raise InputError(" ".join([f"{self.path.name} holds no calls.", *self.notes()]))

    def notes(self) -> list[str]:
        notes = [*self.left_out.notes("record", " left out"), *self.doubts.notes("call")]
        return [f"{self.path.name}: {note}" for note in notes]


def _format_of(record: LogRow) -> str | None:
    for name, known in FORMATS.items():
        try:
            for path in known.paths:
                at_path(record, path)
        except LookupError:
            continue
        return name
    return None


def _unwrapped(path: Path) -> Iterator[tuple[str, Any]]:
    records = records_of(path)
    opening = list(islice(records, 2))
    lone = opening[0][1] if len(opening) == 1 else {}
    key = wrapping_key(lone)
    if key is None or _format_of(lone):
        return chain(opening, records)
    is_one_call = "role" in lone[key][0] or not by_column_names(lone, frozenset()).keys().isdisjoint(ANSWERS)
    if is_one_call:
        return iter(opening)
    return ((f"item {number} of {key:.40}", row) for number, row in enumerate(lone[key], 1))


def calls_of(logs: Sequence[LogFile]) -> Iterator[Call]:
    """A batch's requests come last, since those that have a result are part of that."""
    requests: dict[str, LogRow] = {}
    for log in logs:
        if any(requests.setdefault(name, row) != row for name, row in log.requests.items()):
            raise InputError(f"{log.path.name} reuses another batch's custom_id. Ingest each batch by itself.")
    if requests and not any(log.format == BATCH_OUTPUT for log in logs):
        raise InputError("A batch's input holds no answers. Give its output file too.")
    answered: set[str] = set()
    for log in sorted(logs, key=lambda log: log.format == BATCH_INPUT):
        last = None
        for call in log.calls(requests, answered):
            if last:
                yield last
            last = call
        if last and last.imported:  # a file's last call says how many of its records were left out
            last.imported["left_out"] = log.left_out.counts.total()
            yield last
