"""Writing tables that open in a spreadsheet, hold no formula and read back as written."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.paths import replacing
from harness.tables.cells import cell_text, guard, unguard

_XLSX_CELL = 32_767
_XLSX_ROWS = 1_048_575
_WIDEST = 60
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_table(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV, xlsx or JSONL, as the name says. The file is replaced whole or not at all."""
    path = Path(path)
    write = {".csv": _write_csv, ".xlsx": _write_xlsx, ".jsonl": _write_jsonl}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write a table as {path.name}. End the name in .csv, .xlsx or .jsonl.")
    try:
        with replacing(path) as scratch:
            write(scratch, list(rows))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Close it if a spreadsheet has it open.") from None


def _columns(rows: list[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _write_jsonl(path: Path, rows: list[Mapping[str, Any]]) -> None:
    # Half an emoji, as in an answer that was cut off, has no UTF-8; its backslash form is valid JSON.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(json.dumps(dict(row), ensure_ascii=False, default=cell_text) + "\n" for row in rows)


def _write_csv(path: Path, rows: list[Mapping[str, Any]]) -> None:
    columns = _columns(rows)
    plain = all(name.isidentifier() for name in columns)
    # Excel needs the byte-order mark to see UTF-8. Quotes keep a cell whole where ";" is a separator too.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL).writerow(map(guard, columns))
        body = csv.writer(file, quoting=csv.QUOTE_ALL)
        body.writerows([guard(cell_text(row.get(name))) for name in columns] for row in rows)


def _write_xlsx(path: Path, rows: list[Mapping[str, Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    if len(rows) > _XLSX_ROWS:
        raise InputError(f"A sheet holds at most {_XLSX_ROWS:,} rows. Write .csv or .jsonl instead.")
    columns = _columns(rows)
    table = [[_xlsx_value(name, name, 1) for name in columns]]
    table += [[_xlsx_value(row.get(name), name, number) for name in columns] for number, row in enumerate(rows, 2)]

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for position in range(len(columns)):
        lengths = [len(str(values[position])) for values in table[:200]]
        to_fill_in = not any(lengths[1:])
        width = _WIDEST if to_fill_in else min(max(lengths) + 3, _WIDEST)
        sheet.column_dimensions[get_column_letter(position + 1)].width = width
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(name="Calibri", size=11, bold=True)

    def cell(value: str | float, heading: bool) -> Any:
        made = WriteOnlyCell(sheet, value)
        made.alignment = wrapped
        if isinstance(value, str):
            # The Text format also keeps what is typed or pasted into the cell later from being converted.
            made.data_type, made.number_format = "s", "@"
        if heading:
            made.font = bold
        return made

    for number, values in enumerate(table):
        sheet.append([cell(value, heading=number == 0) for value in values])
    book.save(path)


def _xlsx_value(value: Any, column: str, row: int) -> str | float:
    if type(value) in (int, float) and abs(value) < 1e15 and float(f"{value:.15g}") == value:
        return value
    text = cell_text(value)
    # The cell's type rules out a formula. Only text that the reader would take for guarded needs a guard.
    if unguard(text) != text:
        text = guard(text)
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(text) > _XLSX_CELL:
        raise InputError(
            f"Row {row}, column {column!r} is longer than the {_XLSX_CELL:,} characters that an xlsx cell holds. "
            "Write .csv or .jsonl instead."
        )
    return text
