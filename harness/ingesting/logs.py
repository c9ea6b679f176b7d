"""Log files as calls. Each is read twice: once to learn what its columns hold, and once for its calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.core.call import Call
from harness.display import counted
from harness.errors import InputError, at, near_match
from harness.hashing import as_text
from harness.ingesting.calls import Layout, call_of, cell
from harness.ingesting.columns import ANSWERS, advice, by_column_names, by_map, paths_in
from harness.ingesting.formats import BATCH_INPUT, BATCH_OUTPUT, FORMATS, Row, Rows
from harness.ingesting.records import MISSHAPEN, NotUnderstood, records_of
from harness.ingesting.times import TimeColumn
from harness.text.leaves import at_path

TABLE = "columns"
_MOST_REASONS = 20


class Tally:
    """How often each thing happened, and where it first did."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.places: dict[str, str] = {}

    def add(self, what: str, place: str) -> None:
        what = what if what in self.counts or len(self.counts) < _MOST_REASONS else "for other reasons"
        self.counts[what] += 1
        self.places.setdefault(what, place)

    def to_list(self) -> list[dict[str, Any]]:
        return [{"reason": what, "count": count, "first": self.places[what]} for what, count in self.counts.items()]


class Log:
    """One file. `left_out` counts the records that gave no call, and `doubts` the calls that lack a part."""

    def __init__(self, path: Path, paths: Mapping[str, str], times: TimeColumn | None) -> None:
        self.path, self.paths, self.times = path, paths, times
        self.format = TABLE
        self.example: Row | None = None
        self.names: set[str] = set()
        self.layouts: dict[str, Layout] = defaultdict(Layout)  # by task
        self.requests: dict[str, Row] = {}  # of a batch, by id
        self.left_out, self.doubts = Tally(), Tally()
        self.count = 0
        self._survey()

    def _survey(self) -> None:
        for place, row in self._rows(Tally()):
            self.names.update(row)
            self.layouts[cell(row, "task")].add(row)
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

    def _rows(self, left_out: Tally) -> Iterator[tuple[str, Row]]:
        for place, record in _unwrapped(self.path):
            try:
                for number, (part, row) in enumerate(self._split(record), 1):
                    within = place if number == 1 else f"{place}, item {number}"
                    if isinstance(row, NotUnderstood):
                        left_out.add(str(row), within)
                        continue
                    self.example = self.example or part
                    kept = {name: value for name, value in row.items() if name not in self.paths}
                    cells = kept | by_map(part, self.paths)
                    # pandas writes NaN for no value, and only that differs from itself.
                    yield within, {name: value if value == value else None for name, value in cells.items()}
            except MISSHAPEN as error:
                left_out.add(self._why(error), place)

    def _split(self, record: Any) -> Rows:
        if not isinstance(record, dict):
            raise record if isinstance(record, NotUnderstood) else NotUnderstood("not a JSON object")
        if self.example is None:
            self.format = _format_of(record) or self.format
        if self.format != TABLE:
            return FORMATS[self.format].rows(record)
        return [(record, by_column_names(record, frozenset(self.paths.values())))]

    def _why(self, error: Exception) -> str:
        return str(error) if isinstance(error, NotUnderstood) else f"not of the shape expected ({self.format})"

    def calls(self, requests: Mapping[str, Row], answered: set[str]) -> Iterator[Call]:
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
                    call, doubts = call_of(row, self.layouts[cell(row, "task")], self.times)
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
        found = [("record", " left out", self.left_out), ("call", "", self.doubts)]
        return [
            f"{self.path.name}: {counted(count, unit)}{fate}: {what} (first at {tally.places[what]})."
            for unit, fate, tally in found
            for what, count in tally.counts.items()
        ]


def _format_of(record: Row) -> str | None:
    for name, known in FORMATS.items():
        try:
            for path in known.paths:
                at_path(record, path)
        except LookupError:
            continue
        return name
    return None


def _unwrapped(path: Path) -> Iterator[tuple[str, Any]]:
    """An export may put its one list of rows inside an object."""
    records = records_of(path)
    opening = list(islice(records, 2))
    if len(opening) == 1 and isinstance(lone := opening[0][1], dict) and not _format_of(lone):
        lists = [(key, rows) for key, rows in lone.items() if isinstance(rows, list) and rows]
        tables = [(key, rows) for key, rows in lists if isinstance(rows[0], dict) and "role" not in rows[0]]
        if len(tables) == 1 and by_column_names(lone, frozenset()).keys().isdisjoint(ANSWERS):
            key, rows = tables[0]
            return ((f"item {number} of {as_text(key):.40}", row) for number, row in enumerate(rows, 1))
    return chain(opening, records)


def calls_of(logs: Sequence[Log]) -> Iterator[Call]:
    """A batch's requests come last, since those that have a result are part of that."""
    requests: dict[str, Row] = {}
    for log in logs:
        if any(requests.setdefault(name, row) != row for name, row in log.requests.items()):
            raise InputError(f"{log.path.name} reuses another batch's custom_id. Ingest each batch by itself.")
    if requests and not any(log.format == BATCH_OUTPUT for log in logs):
        raise InputError("A batch's input holds no answers. Give its output file too.")
    answered: set[str] = set()
    for log in sorted(logs, key=lambda log: log.format == BATCH_INPUT):
        calls = log.calls(requests, answered)
        held = next(calls, None)
        for call in calls:
            yield held or call
            held = call
        if held and held.imported:  # a file's last call says how many of its records were left out
            held.imported["left_out"] = log.left_out.counts.total()
            yield held
