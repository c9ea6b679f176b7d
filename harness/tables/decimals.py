"""Decimal commas, in files whose separator is not a comma."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from harness.errors import InputError
from harness.tables.cells import is_blank
from harness.tables.grid import GridLine

_AMOUNT = re.compile(r"([-+−(]?[$€£]?\s?-?)(\d(?:[\d.,\s]*\d)?)((?:[eE][-+]?\d+)?\s?(?:[%$€£]|[A-Z]{3})?\)?)")
_COMMA_STYLE = re.compile(r"(\d+|[1-9]\d{0,2}([.\s]\d{3})+),\d+|[1-9]\d{0,2}([.\xa0\u202f]\d{3})+")
_POINT_STYLE = re.compile(r"(\d+|[1-9]\d{0,2}(,\d{3})+)\.\d+|[1-9]\d{0,2}(,\d{3})+")
_LONGEST_AMOUNT = 40
_TO_POINT = str.maketrans(",", ".", ". \xa0\u202f")
_TO_ONES = str.maketrans("023456789", "111111111")

# Numbers of one shape, such as 1.111,11, are read alike. For each shape, the first such number after its line.
_Examples = dict[str, tuple[int, str]]


def decimal_commas(body: Iterable[GridLine], separator: str, where: str) -> dict[int, set[str]]:
    """For each column that is mostly numbers, the shapes of those that are written with a decimal comma."""
    columns = _columns_of_numbers(body)
    comma = {position: set(filter(_COMMA_STYLE.fullmatch, shapes)) for position, shapes in columns.items()}
    point = {position: set(filter(_POINT_STYLE.fullmatch, shapes)) for position, shapes in columns.items()}
    proofs = {shape for position in columns for shape in comma[position] - point[position]}
    comma_file = any("," in shape for shape in proofs)
    point_file = any(point[position] - comma[position] for position in columns)
    points_group = any("." in shape for shape in proofs)

    rewrites = {}
    for position, examples in sorted(columns.items()):
        two_way = comma[position] & point[position]
        if point[position] - comma[position]:
            # The column has decimal points of its own, so only what cannot be read that way is rewritten.
            doubtful = two_way if comma[position] - two_way else set()
            rewrites[position] = comma[position] - two_way
        elif comma_file:
            doubtful = set() if points_group else {shape for shape in two_way if "." in shape}
            rewrites[position] = comma[position]
        else:
            doubtful = {shape for shape in two_way if "," in shape and separator == ";" and not point_file}
        if doubtful:
            raise _ambiguous(*min(examples[shape] for shape in doubtful), where)
    return {position: shapes for position, shapes in rewrites.items() if shapes and comma_file}


def use_decimal_points(body: Iterable[GridLine], commas: dict[int, set[str]]) -> Iterator[GridLine]:
    """Rewrite `1.234,5` as `1234.5`."""
    for line in body:
        for position, shapes in commas.items():
            amount = position < len(line.cells) and _AMOUNT.fullmatch(line.cells[position].strip())
            if amount and _shape(amount[2]) in shapes:
                line.cells[position] = amount[1] + amount[2].translate(_TO_POINT) + amount[3]
        yield line


def _columns_of_numbers(body: Iterable[GridLine]) -> dict[int, _Examples]:
    columns: dict[int, _Examples] = defaultdict(dict)
    lead: Counter[int] = Counter()  # of numbers over text
    for number, cells in body:
        for position, cell in enumerate(map(str.strip, cells)):
            if cell.isdigit():
                lead[position] += 1
            elif len(cell) > _LONGEST_AMOUNT:
                lead[position] -= 1
            elif amount := _AMOUNT.fullmatch(cell):
                lead[position] += 1
                columns[position].setdefault(_shape(amount[2]), (number, amount[2]))
            elif not is_blank(cell):
                lead[position] -= 1
    return {position: examples for position, examples in columns.items() if lead[position] >= 0}


def _shape(number: str) -> str:
    """A leading zero stays, since 0,123 cannot be thousands."""
    return ("0" if number[0] == "0" else "1") + number[1:].translate(_TO_ONES)


def _ambiguous(line: int, number: str, where: str) -> InputError:
    whole, fraction = re.split("[.,]", number)
    return InputError(
        f"{where}, line {line}: {number!r} is ambiguous, as its mark could separate thousands or decimals. "
        f"Write {whole}{fraction} or {whole},{fraction}0, or save the file as xlsx."
    )
