"""Reading xlsx workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Set
from contextlib import closing
from decimal import Decimal
from typing import Any

from harness.errors import InputError, unknown
from harness.tables.cells import cell_text
from harness.tables.columns import WantedColumns
from harness.tables.files import check_shape, check_size
from harness.tables.grid import HEADER_SEARCH, GridLine, find_header, to_rows

# How xlsx spells characters that XML cannot hold, such as a carriage return.
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LITERAL = re.compile(r'"[^"]*"|\\.')


def read_workbook(data: bytes, sheet: str | None, wanted: WantedColumns, where: str) -> list[dict[str, str]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), f"{where}, unpacked,")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About features that it would drop on saving.
            name, lines = _read_sheet(data, sheet, wanted, where)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise InputError(f"{where} is damaged or is not an xlsx workbook. Save it again as xlsx or CSV.") from error
    header, *body = lines[find_header(lines, wanted) :]
    return list(to_rows(header, lambda: iter(body), wanted, f"{where}, sheet {name!r}", "row"))


def _read_sheet(data: bytes, name: str | None, wanted: WantedColumns, where: str) -> tuple[str, list[GridLine]]:
    from openpyxl import load_workbook

    with closing(load_workbook(io.BytesIO(data), read_only=True, keep_links=False)) as book:
        if name is None:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        else:
            sheets = [sheet for sheet in book.worksheets if sheet.title.casefold() == name.casefold()]
            if not sheets:
                raise unknown("sheet", name, book.sheetnames)
        sheet = _choose(sheets, wanted, where)
        lines, formulas = _lines(sheet, where)
    if formulas:
        # openpyxl gives formulas or their stored results, never both, and a missing result looks like a blank.
        with closing(load_workbook(io.BytesIO(data), read_only=True, keep_links=False, data_only=True)) as book:
            lines, _ = _lines(book[sheet.title], where, results_due=formulas)
    if not lines:
        raise InputError(f"{where} is empty. Save it again with a header and rows.")
    return sheet.title, lines


def _choose(sheets: list[Any], wanted: WantedColumns, where: str) -> Any:
    """The sheet with the required columns. Empty sheets and one-column notes give way to a table."""
    if len(sheets) == 1:
        return sheets[0]
    ranks = []
    for sheet in sheets:
        lines, _ = _lines(sheet, where, limit=HEADER_SEARCH)
        start = find_header(lines, wanted) if lines else 0
        names = lines[start].filled if lines else []
        ranks.append((wanted.found(names), len(lines) > start + 1, min(len(names), 2)))
    best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    found, has_rows, _ = max(ranks)
    if len(best) > 1 and has_rows and found == len(wanted.required):
        raise InputError(
            f"{where} has several sheets that could be the table: {', '.join(repr(sheet.title) for sheet in best)}. "
            f'Name one, as in "{where}#{best[0].title}", or save it as a file of its own.'
        )
    return best[0]


def _lines(
    sheet: Any, where: str, limit: int | None = None, results_due: Set[tuple[int, int]] = frozenset()
) -> tuple[list[GridLine], set[tuple[int, int]]]:
    """A sheet's rows that are not blank, and the row and column of each formula."""
    sheet.reset_dimensions()  # The size that a sheet declares is often wrong.
    lines: list[GridLine] = []
    formulas: set[tuple[int, int]] = set()
    size = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        size += len(row)
        check_shape(number, size, where)
        for column, cell in enumerate(row, 1):
            if cell.data_type == "f":
                formulas.add((number, column))
            elif cell.value is None and cell.data_type != "str" and (number, column) in results_due:
                raise InputError(
                    f"{where}, sheet {sheet.title!r}, cell {cell.coordinate} is a formula with no stored value. "
                    "Open the workbook in a spreadsheet and save it. If the cell is meant as text, format it as Text."
                )
        cells = [_text(cell) for cell in row]
        if any(map(str.strip, cells)):
            lines.append(GridLine(number, cells))
        if len(lines) == limit:
            break
    return lines, formulas


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x" in value else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return cell_text(value)
    shown_as = cell.number_format
    if shown_as == "General" and isinstance(value, int):
        return str(value)
    number = Decimal(f"{value:.15g}")  # Spreadsheets keep 15 digits; the rest is binary noise.
    if "%" in _LITERAL.sub("", shown_as):
        return f"{(number * 100).normalize():f}%"
    keeps_leading_zeros = not shown_as.strip("0")
    return f"{number:f}".zfill(len(shown_as)) if keeps_leading_zeros else f"{number:f}"
