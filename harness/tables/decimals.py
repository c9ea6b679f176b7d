"""Decimal commas, in files whose separator is not a comma."""

import re
from collections.abc import Sequence

from harness.errors import InputError
from harness.tables.cells import is_blank
from harness.tables.grid import Line

_AMOUNT = re.compile(r"([-+−(]?[$€£]?\s?-?)(\d(?:[\d.,\s]*\d)?)((?:[eE][-+]?\d+)?\s?(?:[%$€£]|[A-Z]{3})?\)?)")
_COMMA_STYLE = re.compile(r"(\d+|[1-9]\d{0,2}([.\s]\d{3})+),\d+|[1-9]\d{0,2}([.\xa0\u202f]\d{3})+")
_POINT_STYLE = re.compile(r"(\d+|[1-9]\d{0,2}(,\d{3})+)\.\d+|[1-9]\d{0,2}(,\d{3})+")
_TO_POINT = str.maketrans(",", ".", ". \xa0\u202f")


def use_decimal_points(body: Sequence[Line], separator: str, where: str) -> None:
    """Rewrite `1.234,5` as `1234.5`, in place, in columns that are mostly numbers."""
    width = min((len(line.cells) for line in body), default=0)
    columns = {position: _numbers(body, position) for position in range(width)}
    comma = {position: {n for n in found if _COMMA_STYLE.fullmatch(n)} for position, found in columns.items()}
    point = {position: {n for n in found if _POINT_STYLE.fullmatch(n)} for position, found in columns.items()}
    proofs = {number for position in columns for number in comma[position] - point[position]}
    comma_file = any("," in number for number in proofs)
    point_file = any(point[position] - comma[position] for position in columns)
    points_group = any("." in number for number in proofs)

    for position, found in columns.items():
        two_way = comma[position] & point[position]
        if point[position] - comma[position]:
            # The column has decimal points of its own, so only what cannot be read that way is rewritten.
            doubtful = two_way if comma[position] - two_way else set()
            rewrite = comma[position] - two_way if comma_file else set()
        elif comma_file:
            doubtful = set() if points_group else {number for number in two_way if "." in number}
            rewrite = comma[position]
        else:
            doubtful = {number for number in two_way if "," in number and separator == ";" and not point_file}
            rewrite = set()
        if doubtful:
            raise _ambiguous(*min((found[number], number) for number in doubtful), where)
        for line in body if rewrite else ():
            amount = _AMOUNT.fullmatch(line.cells[position].strip())
            if amount and amount[2] in rewrite:
                line.cells[position] = amount[1] + amount[2].translate(_TO_POINT) + amount[3]


def _numbers(body: Sequence[Line], position: int) -> dict[str, int]:
    """A column's numbers, each with the first line it is on; nothing for a column of text."""
    found: dict[str, int] = {}
    lead = 0
    for number, cells in body:
        cell = cells[position].strip()
        if cell.isdigit():
            lead += 1
        elif len(cell) <= 40 and (amount := _AMOUNT.fullmatch(cell)):
            lead += 1
            found.setdefault(amount[2], number)
        elif not is_blank(cell):
            lead -= 1
    return found if lead >= 0 else {}


def _ambiguous(line: int, number: str, where: str) -> InputError:
    whole, fraction = re.split("[.,]", number)
    return InputError(
        f"{where}, line {line}: {number!r} is ambiguous, as its mark could separate thousands or decimals. "
        f"Write {whole}{fraction} or {whole},{fraction}0, or save the file as xlsx."
    )
