"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from harness.errors import InputError
from harness.tables.columns import Wanted
from harness.tables.decimals import use_decimal_points
from harness.tables.files import MAX_BYTES, check_shape
from harness.tables.grid import HEADER_SEARCH, Line, find_header, to_rows

_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE = 200_000


def read_delimited(text: str, wanted: Wanted, where: str) -> list[dict[str, str]]:
    csv.field_size_limit(MAX_BYTES)
    declared = _DECLARED.match(text)
    text = text[declared.end() :] if declared else text
    sample = text[:_SAMPLE]
    separator = declared[1] if declared else max(",;\t|", key=lambda mark: _fit(sample, mark, wanted, where))
    top = _top(sample, separator, where)
    if not top:
        raise InputError(f"{where} is empty. Save it again with a header and rows.")
    start = find_header(top, wanted)
    # Only a header typed as "a, b, c" shows that the spaces after separators are not part of the values.
    later_names = top[start].filled[1:]
    spaced = bool(later_names) and all(name.startswith(" ") for name in later_names)
    header, *body = islice(_lines(text, separator, where, spaced=spaced, strict=True), start, None)
    if "\0" in "".join(header.cells):
        raise InputError(f"{where} is not a text table, or is UTF-16 with no byte-order mark. Save it as CSV UTF-8.")
    wanted.check([key for key in wanted.keys(header.cells) if key], where)
    _refuse_ragged(header, body, separator, where)
    if separator != ",":
        use_decimal_points(body, separator, where)
    return to_rows(header, body, wanted, where, "line")


def _lines(text: str, separator: str, where: str, spaced: bool = False, strict: bool = False) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=strict)
    number = rows = size = 0
    try:
        for cells in reader:
            rows, size = rows + 1, size + len(cells)
            check_shape(rows, size, where)
            if any(map(str.strip, cells)):
                yield Line(number + 1, cells)
            number = reader.line_num
    except csv.Error:
        start = next(islice(io.StringIO(text, newline=""), number, None)).strip()[:60]
        raise InputError(
            f"{where}, line {number + 1} ({start!r}) has a quote that is never closed, or text after a closing quote. "
            'Put the whole cell in quotes and double each quote inside it ("").'
        ) from None


def _top(sample: str, separator: str, where: str) -> list[Line]:
    return list(islice(_lines(sample, separator, where), HEADER_SEARCH))


def _fit(sample: str, separator: str, wanted: Wanted, where: str) -> tuple[float, ...]:
    """How much like the wanted table the text looks when split at this separator."""
    top = _top(sample, separator, where)
    if not top:
        return (float("inf"),)  # Nothing but this separator.
    start = find_header(top, wanted)
    header, *body = top[start:]
    even = sum(len(line.cells) == len(header.cells) for line in body) / (len(body) or 1)
    columns = len(header.filled)
    # A wrong separator can make a later line, such as one inside a quoted cell, look like a header under a title.
    plausible = columns > 1 and (
        start == 0 or (even >= 0.5 and not any('"' in "".join(line.cells) for line in top[: start + 1]))
    )
    return wanted.found(header.cells), plausible, even, -start, columns


def _refuse_ragged(header: Line, body: list[Line], separator: str, where: str) -> None:
    named, width = header.reach, len(header.cells)
    for line in body:
        count = len(line.cells)
        if count < named or (count > width and line.reach > named):
            fix = (
                f"Put quotes round any cell that holds {separator!r}."
                if count > named
                else f"Add the missing {separator!r}, quote a cell that holds a line break, or delete the line."
            )
            shown = separator.join(line.cells)[:60]
            raise InputError(
                f"{where}, line {line.number} ({shown!r}) has {count} cells; the header has {named}. {fix}"
            )
