"""`ingest`: turn other tools' logs into a trace."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core.call import Call
from harness.core.evidence import kind_of, source_paths
from harness.core.journal import Journal, open_journal
from harness.core.provenance import Provenance
from harness.core.trace import Trace
from harness.display import Block, counted
from harness.errors import InputError, unknown
from harness.ingesting.columns import checked_map
from harness.ingesting.logs import LogFile, calls_of
from harness.ingesting.times import DAY_FIRST, MONTH_FIRST, TimeColumn
from harness.paths import Source, output_path, replacing

_MOST_SKIPPED_REPEATS = 100


class Ingested(Trace):
    """A trace that has just been imported. Its `logs` say what each file gave, and what was left out."""

    def __init__(self, path: Path, logs: Sequence[LogFile], provenance: Provenance) -> None:
        super().__init__(path)
        self.logs = logs
        self._provenance = provenance  # so that showing it does not read it all again

    def to_dict(self) -> dict[str, Any]:
        files = [
            {"file": log.path.name, "format": log.format, "calls": log.count}
            | {"left_out": log.left_out.to_list(), "doubts": log.doubts.to_list()}
            for log in self.logs
        ]
        return super().to_dict() | {"files": files}

    def blocks(self) -> list[Block]:
        read = [f"{log.path.name}: {counted(log.count, 'call')}, read as {log.format}." for log in self.logs]
        notes = [note for log in self.logs for note in log.notes()]
        return ["\n".join(read + notes), *super().blocks(), f"Trace: {self.path}"]


def ingest(
    *files: Source | Iterable[Source],
    output: Source,
    map: Mapping[str, str] | Iterable[str] | None = None,
    dates: str | None = None,
    overwrite: bool = False,
) -> Ingested:
    """Turn logs that other tools wrote into one sealed trace, marked as imported.

    `map` names the column or dotted path that holds each part, as in `{"case_id": "task_id"}`.
    `dates` is "day-first" or "month-first", for a log whose own dates do not show which.
    """
    target, paths, columns = Path(output), source_paths(files), checked_map(map)
    if dates not in (None, DAY_FIRST, MONTH_FIRST):
        raise unknown("order of dates", dates, (DAY_FIRST, MONTH_FIRST))
    if not paths:
        raise InputError("Name a log to ingest.")
    for path in paths:
        if path.resolve() == target.resolve():
            raise InputError(f"{output} is the log to ingest. Choose another --output, so that it is kept.")
        if path.is_file() and path.stat().st_size and kind_of(path):
            raise InputError(f"{path.name} is driftlab's own, and needs no ingesting. Give it to drift or report.")
    output_path(target, overwrite)

    logs = [LogFile(path, columns, TimeColumn(dates)) for path in paths]
    provenance = Provenance()
    with replacing(target, overwrite) as scratch, open_journal(scratch) as journal:
        for call in calls_of(logs):
            call.repeat = _free_repeat(call, journal)
            provenance.add(call)
            journal.append(call)
        journal.seal(journal.offsets)
    return Ingested(target, logs, provenance)


def _free_repeat(call: Call, journal: Journal) -> int:
    """The log's own number, unless that is taken or is no count of repeats. No call replaces another."""
    following = len(journal.offsets.get(call.case_key, ()))
    is_free = call.repeat <= following + _MOST_SKIPPED_REPEATS and not journal.is_answered(call.case_key, call.repeat)
    return call.repeat if is_free else following
