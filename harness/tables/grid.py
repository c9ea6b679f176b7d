"""From the cells of a CSV file or a sheet to rows: which line is the header, and which lines are data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.errors import InputError
from harness.tables.cells import unguard
from harness.tables.columns import Wanted, check_distinct
from harness.tables.files import check_shape

HEADER_SEARCH = 50
_NUMBER = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s]*+[%)€]?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_UNIT = re.compile(r"[-$€£%]|USD|EUR|GBP|(day|month|year)s|\(\D{1,12}\)|\[\D{1,12}\]")


class Line(NamedTuple):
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


def find_header(lines: Sequence[Line], wanted: Wanted) -> int:
    """The position of the header: the first line with the most required names, or else the one below any title."""
    top = lines[:HEADER_SEARCH]
    by_shape = next((position for position in range(1, len(top)) if _follows_title(top, position)), 0)
    found = [wanted.found(line.cells) for line in top]
    return by_shape if found[by_shape] == max(found) else found.index(max(found))


def _follows_title(lines: Sequence[Line], position: int) -> bool:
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
    if not set_apart and (lacks_index_name or (len(above[-1].cells) == 1 and _is_split_prose(names))):
        return False
    fits = sum(title_width < line.reach <= len(header.cells) or len(line.cells) == len(header.cells) for line in below)
    narrow = labelled or title_width * 2 <= len(names) or (set_apart and title_width == 2)
    return narrow and fits * 2 >= len(below)


def _is_split_prose(cells: Sequence[str]) -> bool:
    """Whether these are one sentence cut at its commas, as in a list of questions typed without quotes."""
    return all(cell[0] == " " or cell[:3].isdigit() for cell in cells[1:]) or cells[-1].endswith((".", "?", "!"))


def _could_be_name(cell: str) -> bool:
    return len(cell) <= 100 and not _NUMBER.fullmatch(cell.strip()) or bool(re.fullmatch(r"(19|20)\d\d", cell))


def to_rows(header: Line, body: Sequence[Line], wanted: Wanted, where: str, unit: str) -> list[dict[str, str]]:
    """Rows by column key. A column without a name is dropped when empty, and is otherwise `column_N`."""
    if all(_NUMBER.fullmatch(name.strip()) for name in header.filled):
        raise InputError(f"{where}, {unit} {header.number} holds numbers, not column names. Add a header above it.")
    width = max(len(line.cells) for line in (header, *body))
    check_shape(len(body), len(body) * width, where)
    for line in (header, *body):
        line.cells.extend([""] * (width - len(line.cells)))
    names = {
        position: unguard(name) if name.strip() else f"column_{position + 1}"
        for position, name in enumerate(header.cells)
        if name.strip() or any(line.cells[position].strip() for line in body)
    }
    keys = wanted.keys(names.values())
    check_distinct(list(names.values()), keys, f"{where}, {unit} {header.number}")
    wanted.check(keys, where)
    if not body:
        raise InputError(f"{where} has a header but no rows. Add some below it.")
    _refuse_strays(header, body, f"{where}, {unit}")
    columns = list(zip(keys, names, strict=True))
    return [
        {key: unguard(cell) if (cell := cells[position]).startswith("'") else cell for key, position in columns}
        for _, cells in body
    ]


def _refuse_strays(header: Line, body: Sequence[Line], where: str) -> None:
    """Lines that would pass for data without being any."""
    label, *sums = (cell.strip() for cell in body[-1].filled)
    if len(body) > 1 and sums and _TOTAL.fullmatch(label) and all(map(_NUMBER.fullmatch, sums)):
        raise InputError(f"{where} {body[-1].number} looks like a row of totals ({label!r}). Delete or rename it.")
    if len(body) > 1 and len(body[0].filled) < len(body[1].filled):
        pairs = [(top.strip(), below.strip()) for top, below in zip(body[0].cells, body[1].cells, strict=True)]
        over_numbers = all(not re.search(r"\d", top) and _NUMBER.fullmatch(below) for top, below in pairs if top)
        if over_numbers and any(_UNIT.fullmatch(top) for top, _ in pairs):
            raise InputError(f"{where} {body[0].number} looks like a row of units ({body[0].filled[0]!r}). Delete it.")
    if len(header.filled) > 1:
        for line in body:
            if line.cells == header.cells:
                raise InputError(f"{where} {line.number} repeats the header, as when files are joined. Delete it.")
