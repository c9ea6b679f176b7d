"""Tables whose values have types: JSON, JSON Lines, Parquet, and rows held in Python."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from harness.errors import InputError
from harness.tables.cells import cell_text, unguard
from harness.tables.columns import WantedColumns, check_distinct
from harness.tables.files import check_shape, check_size
from harness.text.strict_json import MAX_NESTING, is_too_deep, without_repeats

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


def read_json_rows(text: str, wanted: WantedColumns, where: str, may_be_wrapped: bool) -> list[dict[str, Any]]:
    """Rows from an array, from one object a line, or from an object round a single array of rows."""
    records = json_records(text, where)
    key = wrapping_key(records[0]) if may_be_wrapped and len(records) == 1 else None
    if key is not None and wanted.found(records[0][key][0]) >= wanted.found(records[0]):
        records = records[0][key]
    return _keyed(records, wanted, where)


def wrapping_key(record: Any) -> str | None:
    """An export may put its one list of rows inside an object."""
    members = record.items() if isinstance(record, dict) else ()
    keys = [key for key, rows in members if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    return keys[0] if len(keys) == 1 else None


def json_records(text: str, where: str) -> list[Any]:
    """The items of an array, or else the values that follow one another."""
    values: list[Any] = []
    end = 0
    while start := _NEXT_VALUE.search(text, end):
        try:
            value, end = json_value(text, start.start())
        except (ValueError, RecursionError) as error:
            raise _broken(text, start.start(), error, where) from None
        values.append(value)
        check_shape(len(values), 0, where)
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def json_value(text: str, start: int) -> tuple[Any, int]:
    """The value that starts there, and where it ends. Raises ValueError, or RecursionError past the nesting limit."""
    value, end = _DECODER.raw_decode(text, start)
    brackets = text.count("[", start, end) + text.count("{", start, end)
    if brackets > MAX_NESTING and is_too_deep(value):
        raise RecursionError
    return value, end


def _broken(text: str, start: int, error: Exception, where: str) -> InputError:
    if isinstance(error, RecursionError):
        cause = f"it is nested more than {MAX_NESTING} deep, which is the limit"
    elif isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    else:
        cause = str(error)
    line, shown = text.count("\n", 0, start) + 1, text[start : start + 60].splitlines()[0]
    return InputError(f"{where}, line {line} ({shown!r}) cannot be read as JSON: {cause}. Mend or remove that record.")


def read_parquet(data: bytes, wanted: WantedColumns, where: str) -> list[dict[str, Any]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"Reading {where} needs pyarrow. Run `pip install pyarrow`, or save it as JSONL.") from None

    rows: list[dict[str, Any]] = []
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        about, names = file.metadata, file.schema_arrow.names
        groups = [about.row_group(position) for position in range(about.num_row_groups)]
        check_distinct(names, wanted.keys(names), where)
        columns = [group.column(position) for group in groups for position in range(group.num_columns)]
        check_shape(about.num_rows, sum(column.num_values for column in columns), where)
        check_size(sum(group.total_byte_size for group in groups), f"{where}, unpacked,")
        size = 0
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            size += batch.nbytes  # A repeated value is stored once, so the declared size is only a floor.
            check_size(size, f"{where}, unpacked,")
            rows += batch.to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{where} is damaged or is not Parquet ({error}). Export it again.") from None
    return _keyed(rows, wanted, where)


def read_python(source: Any, wanted: WantedColumns) -> list[dict[str, Any]]:
    """Rows from a DataFrame, a list of mappings, or one mapping."""
    where = "The table"
    if hasattr(source, "columns") and hasattr(source, "notna"):
        check_distinct(list(source.columns), wanted.keys(source.columns), where)
        records = source.astype(object).where(source.notna(), None).to_dict("records")
        source = [{name: _from_pandas(cell) for name, cell in record.items()} for record in records]
    if not isinstance(source, Iterable):
        raise InputError(f"Give a file, a DataFrame or a list of rows, not {source!r:.80}.")
    return _keyed([source] if isinstance(source, Mapping) else list(source), wanted, where)


def _from_pandas(cell: Any) -> Any:
    # pandas leaves in the apostrophe that keeps a CSV cell from being a formula.
    return unguard(cell) if isinstance(cell, str) else _plain(cell)


def _plain(value: Any) -> Any:
    """Without NumPy's and pandas' own types, at any depth."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(member) for member in value]
    return cell_text(value) if isinstance(value, date) else value


def _keyed(records: list[Any], wanted: WantedColumns, where: str) -> list[dict[str, Any]]:
    """Rows by column key. A required column that only some records have is None in the others."""
    check_shape(len(records), 0, where)
    keys_by_names: dict[tuple[str, ...], list[str]] = {}
    rows = []
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | Mapping):
            raise InputError(
                f"{where}, record {number} ({str(record)[:60]!r}) is not an object. "
                'Write each row as {"column": "value"}.'
            )
        names = tuple(record)
        if names not in keys_by_names:
            keys_by_names[names] = wanted.keys(names)
            check_distinct(names, keys_by_names[names], f"{where}, record {number}")
        if record:
            rows.append(dict(zip(keys_by_names[names], record.values(), strict=True)))
    if not rows:
        raise InputError(f"{where} has no rows. Add some.")
    wanted.check(dict.fromkeys(key for keys in keys_by_names.values() for key in keys), where)
    for name in wanted.required:
        for row in rows:
            row.setdefault(name, None)
    return rows
