"""Choosing how to read a file, by its content first and its name second."""

import io
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.tables.columns import WantedColumns, column_key
from harness.tables.delimited import read_delimited
from harness.tables.files import decode, read_bytes
from harness.tables.records import read_json_rows, read_parquet, read_python
from harness.tables.workbook import read_workbook

JSON_LINES = (".jsonl", ".ndjson")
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
    wanted = WantedColumns(
        list(dict.fromkeys(map(column_key, required))),
        {column_key(other): column_key(ours) for other, ours in (aliases or {}).items()},
    )
    if isinstance(source, str | PathLike):
        return _read_file(Path(source), wanted)
    return read_python(source, wanted)


def _read_file(path: Path, wanted: WantedColumns) -> list[dict[str, Any]]:
    named = _NAMED_SHEET.fullmatch(str(path))
    path, sheet = (Path(named[1]), named[2]) if named and not path.exists() else (path, None)
    data, where = read_bytes(path), str(path)
    packing = packing_of(data, path)
    if packing == "xlsx":
        return read_workbook(data, sheet, wanted, where)
    if packing == "parquet":
        return read_parquet(data, wanted, where)
    text = decode(data, path)
    del data
    if is_json(text, path):
        return read_json_rows(text, wanted, where, may_be_wrapped=path.suffix.lower() == ".json")
    return list(read_delimited(io.StringIO(text, newline="").readlines(), wanted, where))


def packing_of(opening: bytes, path: Path) -> str | None:
    """Either xlsx or parquet, or None for text. What cannot hold a table is refused."""
    if not opening or opening.isspace():
        raise InputError(f"{path} is empty. Save it again with a header and rows.")
    for signature, kind in _NOT_TABLES.items():
        if opening[: len(signature)].lower() == signature.lower():
            raise InputError(f"{path} is {kind}. Save the table as plain CSV, xlsx or JSONL.")
    if opening.startswith(b"PK\x03\x04") or path.suffix.lower() in (".xlsx", ".xlsm"):
        return "xlsx"
    if opening.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return "parquet"
    return None


def is_json(opening: str, path: Path) -> bool:
    if opening.startswith("```"):
        raise InputError(f"{path} starts with a code fence. Delete the ``` lines above and below the table.")
    return path.suffix.lower() in (".json", *JSON_LINES) or bool(_JSON.match(opening))
