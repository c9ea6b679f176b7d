"""Choosing how to read a file, by its content first and its name second."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.tables.columns import Wanted, column_key
from harness.tables.delimited import read_delimited
from harness.tables.files import decode, read_bytes
from harness.tables.records import read_json, read_parquet, read_python
from harness.tables.workbook import read_workbook

_NAMED_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+"')
_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed",
    b"\x89PNG": "a picture",
    b"SQLite format": "a database",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
    b"{\\rtf": "rich text",
}


def read_table(
    source: Any, required: Iterable[str] = (), aliases: Mapping[str, str] | None = None
) -> list[dict[str, Any]]:
    """The rows of a CSV, TSV, xlsx, JSONL, JSON or Parquet file, a DataFrame or a list, keyed by `column_key`.

    There is at least one row. `required` columns must be there, and help to find the header and the sheet. `aliases`
    maps other names to ours. CSV and xlsx cells are text, as typed; other values keep their types.
    `book.xlsx#Name` picks a sheet.
    """
    wanted = Wanted(
        list(dict.fromkeys(map(column_key, required))),
        {column_key(other): column_key(ours) for other, ours in (aliases or {}).items()},
    )
    return _read_file(Path(source), wanted) if isinstance(source, str | PathLike) else read_python(source, wanted)


def _read_file(path: Path, wanted: Wanted) -> list[dict[str, Any]]:
    named = _NAMED_SHEET.fullmatch(str(path))
    path, sheet = (Path(named[1]), named[2]) if named and not path.exists() else (path, None)
    data, suffix, where = read_bytes(path), path.suffix.lower(), str(path)
    if not data or data.isspace():
        raise InputError(f"{where} is empty. Save it again with a header and rows.")
    for signature, kind in _NOT_TABLES.items():
        if data[: len(signature)].lower() == signature.lower():
            raise InputError(f"{where} is {kind}. Save the table as plain CSV, xlsx or JSONL.")
    if data.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        return read_workbook(data, sheet, wanted, where)
    if (data.startswith(b"PAR1") and data.endswith(b"PAR1")) or suffix == ".parquet":
        return read_parquet(data, wanted, where)
    text = decode(data, path)
    del data
    if text.startswith("```"):
        raise InputError(f"{where} starts with a code fence. Delete the ``` lines above and below the table.")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return read_json(text, wanted, where, may_be_wrapped=suffix == ".json")
    return read_delimited(text, wanted, where)
