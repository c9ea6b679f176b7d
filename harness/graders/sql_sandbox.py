"""Run untrusted SQL on a SQLite file: read-only, and under time, row and memory limits."""

import atexit
import marshal
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.display import Block, Shown, Table
from harness.errors import InputError
from harness.graders import sql_worker

MAX_SECONDS = 10.0
_ROWS_SHOWN = 20

ResultRow = tuple[Any, ...]


class QueryError(InputError):
    """The query is at fault: it is not valid, does more than read, or is over a limit."""


@dataclass(frozen=True, repr=False)
class QueryResult(Shown):
    columns: tuple[str, ...]
    rows: tuple[ResultRow, ...]
    reads_tables: bool

    def blocks(self) -> list[Block]:
        shown = [["NULL" if cell is None else cell for cell in row] for row in self.rows[:_ROWS_SHOWN]]
        more = len(self.rows) - len(shown)
        return [Table(self.columns, shown), *([f"... and {more:,} more"] if more else [])]


@dataclass(frozen=True)
class Database:
    """A SQLite file as it is now. A change to the file makes an unequal value, so no cache goes stale."""

    path: Path
    state: tuple[object, ...]

    @classmethod
    def at(cls, path: str | Path) -> "Database":
        file = Path(path).expanduser().resolve()
        if not file.is_file():
            raise InputError(f"There is no database at {path}. Give the path of a SQLite file.")
        parts = [part.stat() for part in (file, Path(f"{file}-wal")) if part.exists()]
        return cls(file, tuple((part.st_ino, part.st_size, part.st_mtime_ns) for part in parts))


def run_query(query: str, database: str | Path) -> QueryResult:
    """The rows of one SELECT. Raises QueryError for anything else, and InputError for an unreadable database."""
    return select(query, Database.at(database))


def select(query: str, database: Database) -> QueryResult:
    with _LOCK:
        reply = _ask(query, database, MAX_SECONDS)
    if "error" in reply:
        raise QueryError(f"The query did not run: {reply['error'].rstrip('.')}.")
    return QueryResult(**reply)


_LOCK = threading.Lock()
# By process id, so that a forked child never shares its parent's pipes.
_workers: dict[int, subprocess.Popen[bytes]] = {}


@lru_cache(maxsize=8)
def _ask(query: str, database: Database, seconds: float) -> dict[str, Any]:
    worker = _worker()
    assert worker.stdin and worker.stdout
    try:
        marshal.dump((str(database.path), query, seconds), worker.stdin)
        worker.stdin.flush()
        reply = marshal.load(worker.stdout)
    except (EOFError, OSError):
        timed_out = worker.wait() == sql_worker.TIMED_OUT
        return {"error": f"it took longer than the limit of {seconds:g} seconds" if timed_out else "SQLite crashed"}
    except BaseException:
        # After an interrupt, this query's reply would be taken for the next one's.
        _stop_worker()
        raise
    if "unreadable" in reply:
        raise InputError(f"Cannot read {database.path}: {reply['unreadable']}.")
    return reply


def _worker() -> subprocess.Popen[bytes]:
    if os.getpid() not in _workers or _workers[os.getpid()].poll() is not None:
        _stop_worker()
        command = [sys.executable, "-I", "-S", sql_worker.__file__]
        _workers[os.getpid()] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    return _workers[os.getpid()]


@atexit.register
def _stop_worker() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:
            worker.kill()
