"""Any other log: which column or dotted path holds what."""

import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from harness.display import listed, shortened
from harness.errors import InputError, unknown
from harness.ingesting.chats import first
from harness.ingesting.formats import LogRow
from harness.ingesting.records import opened
from harness.tables import column_key
from harness.text.leaves import at_path, leaves

# What a log can give, with the other column names that plainly mean it.
NAMES = {
    "case_id": ("case", "caseid", "custom_id"),
    "repeat": ("replay",),
    "task": (),
    "model": ("model_name",),
    "temperature": (),
    "time": ("timestamp", "started_at", "start_time", "created_at", "created", "datetime", "date", "ts"),
    "system": ("system_prompt",),
    "prompt": ("question", "input", "query", "user_input"),
    "messages": (),
    "response": ("output", "actual_output", "completion"),
    "sources": ("retrieval_context", "retrieved_contexts", "contexts", "documents"),
    "decision": (),
    "tool_names": ("tool_calls", "tools"),
    "expected": ("expected_output",),
    "expected_decision": (),
    "passed": (),
    "status": ("status_code",),
    "error": (),
    "finish_reason": (),
    "latency_ms": (),
}
ANSWERS = ("response", "decision", "messages")
# Names that may mean it. These are only suggested.
_HINTS = {
    "case_id": r"(task|case|test|sample|question|example|item)_?id",
    "repeat": r"trial|epoch|attempt|run|replica(te)?|rep",
    "model": r".*model.*|engine|deployment",
    "prompt": r"(?!.*system).*(prompt|question|query|input|request|user_?(text|message)).*",
    "response": r".*(response|answer|reply|output|completion|generat|prediction|assistant|bot).*|text|content|result",
    "decision": r".*(decision|verdict|outcome).*",
    "passed": r"reward|pass|(is_)?correct|success",
    "time": r".*(timestamp|date|_at|_time)|time|when|ts",
}
_NOT_TEXT = re.compile(r"(id|tokens|hash|ms|time|cost|count)$")


def checked_map(given: Mapping[str, str] | Iterable[str] | str | None) -> dict[str, str]:
    if isinstance(given, Mapping):
        given = [f"{name}={path}" for name, path in given.items()]
    if isinstance(given, str):
        given = [given]
    paths: dict[str, str] = {}
    for pair in given or ():
        name, _, path = (part.strip() for part in pair.partition("="))
        if not path:
            raise InputError(f"--map takes NAME=COLUMN, such as response=answer.text, not {pair!r}.")
        if name not in NAMES:
            raise unknown("name in --map", name, NAMES)
        if paths.setdefault(name, path) != path:
            raise InputError(f"--map gives {name} twice.")
    return paths


def by_column_names(record: LogRow, mapped: frozenset[str]) -> LogRow:
    """A column that the map names has no other meaning."""
    row = {name: record[column] for name, column in _columns(tuple(record), mapped).items()}
    keys = _keys(tuple(record))
    if "date" in keys and "time" in keys and re.match(r"\d\d?:\d\d", str(row.get("time"))):
        row["time"] = f"{str(record[keys['date']]).removesuffix('T00:00:00')} {row['time']}"
    return row


@lru_cache(maxsize=256)
def _keys(columns: tuple[str, ...]) -> dict[str, str]:
    return {column_key(column): column for column in columns}


@lru_cache(maxsize=256)
def _columns(columns: tuple[str, ...], mapped: frozenset[str]) -> dict[str, str]:
    keys = {key: column for key, column in _keys(columns).items() if key not in map(column_key, mapped)}
    found = {name: next((keys[key] for key in (name, *others) if key in keys), None) for name, others in NAMES.items()}
    return {name: column for name, column in found.items() if column is not None}


def by_map(record: LogRow, paths: Mapping[str, str]) -> LogRow:
    """What the record has of the map. A path may lead into a cell that holds JSON."""
    row, keys = {}, _keys(tuple(record))
    for name, path in paths.items():
        column, _, rest = path.replace("[", ".[").partition(".")
        with suppress(LookupError):
            if whole := keys.get(column_key(path)):
                row[name] = record[whole]
            else:
                row[name] = at_path(opened(record[keys[column_key(column)]]), rest)
    return row


def paths_in(record: LogRow) -> list[str]:
    """Its columns and dotted paths, the shallowest first."""
    content = {column: opened(cell) for column, cell in record.items()}
    return sorted(dict.fromkeys([*record, *(key for key, _ in leaves(content))]), key=lambda key: key.count("."))


def advice(record: LogRow) -> str:
    """What the record has, and a map to try on it."""
    paths, known = paths_in(record), by_column_names(record, frozenset())
    chats = [path.removesuffix(".role") for path in paths if path.endswith(".role")]
    guesses = {"messages": chats[0]} if chats else {}
    plain = [path for path in paths if isinstance(first(record, path), str | int | float)]
    for name, hint in _HINTS.items():
        is_text = name in ("prompt", "response")
        for path in plain:
            key = column_key(path).rpartition(".")[2]
            fits = re.fullmatch(hint, key) and not (is_text and _NOT_TEXT.search(key))
            if fits and name not in known and path not in guesses.values():
                guesses.setdefault(name, path)
    if guesses.keys().isdisjoint(ANSWERS):
        texts = [path for path in plain if path not in guesses.values() and record.get(path) not in known.values()]
        guesses["response"] = max(texts, key=lambda path: len(str(first(record, path))), default="COLUMN")
    pairs = " ".join(shlex.quote(f"{name}={guesses[name]}") for name in NAMES if name in guesses)
    return f"It has: {listed((shortened(path, 40) for path in paths), 20)}. Try: driftlab ingest FILE --map {pairs}"
