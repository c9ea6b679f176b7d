"""The process in which untrusted SQL runs. Started as a script by sql_sandbox, so it uses the standard library only.

SQLite's memory limit covers a whole process, and one slow function call cannot be interrupted from inside it.
A process of its own solves both.
"""

import marshal
import os
import signal
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import quote

MAX_ROWS = 100_000
MAX_RESULT_MB = 32
MAX_MEMORY_MB = 512
TIMED_OUT = 124

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
# SQLite asks for these when it opens json_each or a full-text table. The connection still cannot write.
_HOUSEKEEPING = {(sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version")}
_FAULTS_OF_THE_FILE = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_CORRUPT", "SQLITE_IOERR", "SQLITE_NOTADB")
_ONLY_SELECT = "only a SELECT that reads the database is allowed"


def _read_only_uri(file: Path) -> str:
    # Read here and not in the caller's process, where closing the file would drop that process's SQLite locks.
    with file.open("rb") as opened:
        uses_log = opened.read(20)[18:] == b"\2\2"
    has_log, has_index = (Path(f"{file}-{suffix}").exists() for suffix in ("wal", "shm"))
    if has_log and not has_index:
        raise OSError(f"changes are waiting in {file.name}-wal. Open the database once in SQLite to merge them")
    # Even a read-only connection creates the two side files of a write-ahead log, unless told it is immutable.
    return f"file:{quote(os.fsencode(file))}?mode=ro&immutable={int(uses_log and not has_log)}"


def _select(file: Path, query: str) -> dict[str, Any]:
    actions = set()

    def authorize(action: int, subject: str | None, detail: str | None, *_: object) -> int:
        actions.add(action)
        allowed = action in _READING or (action, subject) in _HOUSEKEEPING
        # Two-argument fts3_tokenizer takes a memory address.
        return sqlite3.SQLITE_OK if allowed and detail != "fts3_tokenizer" else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(_read_only_uri(file), uri=True, isolation_level=None)) as connection:
        connection.text_factory = lambda data: data.decode(errors="backslashreplace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RESULT_MB << 20)
        # Big sorts spill to temporary files unless kept in memory, where the heap limit bounds them.
        connection.executescript(
            f"PRAGMA hard_heap_limit = {MAX_MEMORY_MB << 20}; PRAGMA temp_store = MEMORY; PRAGMA query_only = ON"
        )
        connection.set_authorizer(authorize)
        cursor = connection.execute(query)
        if cursor.description is None:
            return {"error": _ONLY_SELECT}
        rows, size = [], 0
        for row in cursor:
            rows.append(row)
            size += sum(map(sys.getsizeof, row))
            if len(rows) > MAX_ROWS or size > MAX_RESULT_MB << 20:
                return {"error": f"the result is over the limit of {MAX_ROWS:,} rows or {MAX_RESULT_MB} MB"}
        columns = tuple(column[0] for column in cursor.description)
        return {"columns": columns, "rows": tuple(rows), "reads_tables": sqlite3.SQLITE_READ in actions}


def _reply(file: Path, query: str) -> dict[str, Any]:
    try:
        return _select(file, query)
    except OSError as error:
        return {"unreadable": str(error)}
    except MemoryError:
        return {"error": f"it needs more than the limit of {MAX_MEMORY_MB} MB of memory"}
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(_FAULTS_OF_THE_FILE):
            return {"unreadable": f"{error}. Give an intact SQLite file that no other program has locked"}
        return {"error": _ONLY_SELECT if code == "SQLITE_AUTH" else str(error)[:300]}


def _keep_deadlines(events: SimpleQueue[float]) -> None:
    """Events come in pairs: a query's time limit as it starts, and any other as it ends."""
    try:
        while True:
            events.get(timeout=events.get())
    except Empty:
        os._exit(TIMED_OUT)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The deadline is kept here, so an endless query ends even if the parent has been killed.
    events: SimpleQueue[float] = SimpleQueue()
    threading.Thread(target=_keep_deadlines, args=[events], daemon=True).start()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        file, query, seconds = marshal.load(sys.stdin.buffer)
        events.put(seconds)
        reply = _reply(Path(file), query)
        events.put(0)
        marshal.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
