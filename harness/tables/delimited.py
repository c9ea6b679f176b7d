"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from harness.errors import InputError
from harness.tables.columns import WantedColumns
from harness.tables.decimals import decimal_commas, use_decimal_points
from harness.tables.files import MAX_BYTES, check_shape
from harness.tables.grid import HEADER_SEARCH, GridLine, find_header, to_rows

_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE = 200_000


def read_delimited(text: Iterable[str], wanted: WantedColumns, where: str) -> Iterator[dict[str, str]]:
    """`text` is the file's lines, and is looped over several times."""
    csv.field_size_limit(MAX_BYTES)
    sample = list(_sample(text))
    declared = _DECLARED.match(sample[0]) if sample else None
    separator = declared[1] if declared else max(",;\t|", key=lambda mark: _fit(sample, mark, wanted, where))
    top = _top(sample, separator, where)
    if not top:
        raise InputError(f"{where} is empty. Save it again with a header and rows.")
    start = find_header(top, wanted)
    # Only a header typed as "a, b, c" shows that the spaces after separators are not part of the values.
    later_names = top[start].filled[1:]
    spaced = bool(later_names) and all(name.startswith(" ") for name in later_names)

    def lines_from(position: int) -> Iterator[GridLine]:
        return islice(_lines(text, separator, where, spaced=spaced, strict=True), position, None)

    header = next(lines_from(start), top[start])
    if "\0" in "".join(header.cells):
        raise InputError(f"{where} is not a text table, or is UTF-16 with no byte-order mark. Save it as CSV UTF-8.")
    wanted.check([key for key in wanted.keys(header.cells) if key], where)

    def as_written() -> Iterator[GridLine]:
        return _refusing_ragged(header, lines_from(start + 1), separator, where)

    commas = {} if separator == "," else decimal_commas(as_written(), separator, where)
    return to_rows(header, lambda: use_decimal_points(as_written(), commas), wanted, where, "line")


def _sample(text: Iterable[str]) -> Iterator[str]:
    room = _SAMPLE
    for line in text:
        yield line[:room]
        room -= len(line)
        if room <= 0:
            return


def _lines(
    text: Iterable[str], separator: str, where: str, spaced: bool = False, strict: bool = False
) -> Iterator[GridLine]:
    source = iter(text)
    first = next(source, "")
    source = chain(["\n" if _DECLARED.match(first) else first], source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=strict)
    number = rows = size = 0
    try:
        for cells in reader:
            rows, size = rows + 1, size + len(cells)
            check_shape(rows, size, where)
            if any(map(str.strip, cells)):
                yield GridLine(number + 1, cells)
            number = reader.line_num
    except csv.Error:
        start = next(islice(text, number, None)).strip()[:60]
        raise InputError(
            f"{where}, line {number + 1} ({start!r}) has a quote that is never closed, or text after a closing quote. "
            'Put the whole cell in quotes and double each quote inside it ("").'
        ) from None


def _top(sample: list[str], separator: str, where: str) -> list[GridLine]:
    return list(islice(_lines(sample, separator, where), HEADER_SEARCH))


def _fit(sample: list[str], separator: str, wanted: WantedColumns, where: str) -> tuple[float, ...]:
    """How much like the wanted table the text looks when split at this separator."""
    top = _top(sample, separator, where)
    if not top:
        return (float("inf"),)  # Nothing but this separator.
    start = find_header(top, wanted)
    header, *body = top[start:]
    even = sum(len(line.cells) == len(header.cells) for line in body) / (len(body) or 1)
    columns = len(header.filled)
    # A wrong separator can make a later line, such as one inside a quoted cell, look like a header under a title.
    has_quotes = any('"' in "".join(line.cells) for line in top[: start + 1])
    plausible = columns > 1 and (start == 0 or (even >= 0.5 and not has_quotes))
    return wanted.found(header.cells), plausible, even, -start, columns


def _refusing_ragged(header: GridLine, body: Iterable[GridLine], separator: str, where: str) -> Iterator[GridLine]:
    named, width = header.reach, len(header.cells)
    for line in body:
        count = len(line.cells)
        if count < named:
            fix = f"Add the missing {separator!r}, quote a cell that holds a line break, or delete the line."
        elif count > width and line.reach > named:
            fix = f"Put quotes round any cell that holds {separator!r}."
        else:
            yield line
            continue
        shown = separator.join(line.cells)[:60]
        raise InputError(f"{where}, line {line.number} ({shown!r}) has {count} cells; the header has {named}. {fix}")
