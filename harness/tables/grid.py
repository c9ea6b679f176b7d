"""From the cells of a CSV file or a sheet to rows: which line is the header, and which lines are data."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from harness.errors import InputError
from harness.tables.cells import unguard
from harness.tables.columns import WantedColumns, check_distinct
from harness.tables.files import check_shape

HEADER_SEARCH = 50
_NUMBER = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s]*+[%)€]?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_UNIT = re.compile(r"[-$€£%]|USD|EUR|GBP|(day|month|year)s|\(\D{1,12}\)|\[\D{1,12}\]")


class GridLine(NamedTuple):
    """A row that is not blank, with its line or row number in the file."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def reach(self) -> int:
        """How many columns it takes to hold the filled cells."""
        return next(count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip())


# The lines below the header. They are read afresh at each call, so that a large file is never held whole.
Body = Callable[[], Iterator[GridLine]]


def find_header(lines: Sequence[GridLine], wanted: WantedColumns) -> int:
    """The position of the header: the first line with the most required names, or else the one below any title."""
    top = lines[:HEADER_SEARCH]
    by_shape = next((position for position in range(1, len(top)) if _follows_title(top, position)), 0)
    found = [wanted.found(line.cells) for line in top]
    return by_shape if found[by_shape] == max(found) else found.index(max(found))


def _follows_title(lines: Sequence[GridLine], position: int) -> bool:
    above, header, below = lines[:position], lines[position], lines[position + 1 :]
    names = header.filled
    title_width = max(len(line.filled) for line in above)
    if len(names) < max(title_width, 2) or not all(map(_could_be_name, names)):
        return False
    set_apart = header.number > above[-1].number + 1 and not any("\n" in cell for cell in above[-1].cells)
    labelled = all(len(line.filled) == 1 or line.filled[0].rstrip().endswith(":") for line in above)
    if len(names) == title_width:
        return labelled and set_apart
    lacks_index_name = not above[-1].cells[0] and len(above[-1].filled) + 1 == above[-1].reach == len(names)
    is_one_column = len(above[-1].cells) == 1 and _is_split_prose(names)
    if not set_apart and (lacks_index_name or is_one_column):
        return False
    width = len(header.cells)
    fits = sum(title_width < line.reach <= width or len(line.cells) == width for line in below)
    narrow = labelled or title_width * 2 <= len(names) or (set_apart and title_width == 2)
    return narrow and fits * 2 >= len(below)


def _is_split_prose(cells: Sequence[str]) -> bool:
    """Whether these are one sentence cut at its commas, as in a list of questions typed without quotes."""
    return all(cell[0] == " " or cell[:3].isdigit() for cell in cells[1:]) or cells[-1].endswith((".", "?", "!"))


def _could_be_name(cell: str) -> bool:
    is_year = bool(re.fullmatch(r"(19|20)\d\d", cell))
    return is_year or (len(cell) <= 100 and not _NUMBER.fullmatch(cell.strip()))


def to_rows(header: GridLine, body: Body, wanted: WantedColumns, where: str, unit: str) -> Iterator[dict[str, str]]:
    """Rows by column key. Whatever is refused is refused before the first row."""
    if all(_NUMBER.fullmatch(name.strip()) for name in header.filled):
        raise InputError(f"{where}, {unit} {header.number} holds numbers, not column names. Add a header above it.")
    names, count, last = _survey(header, body, f"{where}, {unit}")
    width = max(names) + 1
    check_shape(count, count * width, where)
    keys = wanted.keys(names.values())
    check_distinct(list(names.values()), keys, f"{where}, {unit} {header.number}")
    wanted.check(keys, where)
    if not count:
        raise InputError(f"{where} has a header but no rows. Add some below it.")
    if count > 1:
        first, second = islice(body(), 2)
        _refuse_totals(last, f"{where}, {unit}")
        _refuse_units(first, second, f"{where}, {unit}")
    columns = list(zip(keys, names, strict=True))
    for _, cells in body():
        cells += [""] * (width - len(cells))
        yield {key: unguard(cells[position]) for key, position in columns}


def _survey(header: GridLine, body: Body, where: str) -> tuple[dict[int, str], int, GridLine]:
    """The columns' names by position, the number of rows, and the last of them.

    A column without a name is dropped when empty, and is otherwise `column_N`.
    """
    names = {position: unguard(name) for position, name in enumerate(header.cells) if name.strip()}
    first_unnamed = min(set(range(len(header.cells) + 1)) - names.keys())
    count, line = 0, header
    for line in body():
        count += 1
        if line.cells[0] == header.cells[0] and line.filled == header.filled and len(header.filled) > 1:
            raise InputError(f"{where} {line.number} repeats the header, as when files are joined. Delete it.")
        for position in range(first_unnamed, len(line.cells)):
            if position not in names and line.cells[position].strip():
                names[position] = f"column_{position + 1}"
    return dict(sorted(names.items())), count, line


def _refuse_totals(last: GridLine, where: str) -> None:
    label, *sums = (cell.strip() for cell in last.filled)
    if sums and _TOTAL.fullmatch(label) and all(map(_NUMBER.fullmatch, sums)):
        raise InputError(f"{where} {last.number} looks like a row of totals ({label!r}). Delete or rename it.")


def _refuse_units(first: GridLine, second: GridLine, where: str) -> None:
    pairs = zip_longest(first.cells, second.cells, fillvalue="")
    filled = [(top.strip(), below.strip()) for top, below in pairs if top.strip()]
    is_sparse = len(filled) < len(second.filled)
    over_numbers = all(not re.search(r"\d", top) and _NUMBER.fullmatch(below) for top, below in filled)
    if is_sparse and over_numbers and any(_UNIT.fullmatch(top) for top, _ in filled):
        raise InputError(f"{where} {first.number} looks like a row of units ({first.filled[0]!r}). Delete it.")
