"""Whether a stated figure comes from a source's: as written, under a table's scale, rounded, or worked out."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import permutations

from harness.text.direction import worded_signs
from harness.text.figures import MULTIPLE, PERCENT, SCALES, Figure, read_figures

# "$1 billion" is $1,348 million rounded, but no reader would call it the same figure.
MAX_ROUNDING = Decimal("0.05")

_TABLE_SCALE = re.compile(r"(?:\bin (?:[A-Z]{3} )?|[$€£(] ?)(thousand|million|billion)s\b", re.IGNORECASE)
_SCALE_HAS_EXCEPTIONS = re.compile(r"\bexcept\b|\bunless\b|\bper (?:\w+ )?share\b", re.IGNORECASE)
_ARITHMETIC = re.compile(
    r"[=+]|\b(?:by|up|down|more|less|higher|lower|total|sum|combined|together|differ|change"
    r"|increase|decrease|decline|growth|rose|fell|grew|average|share|ratio|percentage)",
    re.I,
)
_MOST_OPERANDS = 12


def figure_meanings(text: str) -> Iterator[tuple[Figure, list[Figure]]]:
    """Each figure, with what it can stand for once the words and table headings around it are counted."""
    headings = list(_TABLE_SCALE.finditer(text))
    starts = [heading.start() for heading in headings]
    has_exceptions = _SCALE_HAS_EXCEPTIONS.search(text)
    figures = read_figures(text)
    signed = worded_signs(text, figures)
    for figure in figures:
        before = text[max(0, figure.start - 40) : figure.start]
        is_cell = before.rstrip(" $").endswith(("\t", "|"))
        meanings = [figure]
        if figure.unit not in (PERCENT, MULTIPLE) and not figure.text.rstrip(")")[-1].isalpha():
            if above := bisect(starts, figure.start):
                power = SCALES[headings[above - 1][1].lower()]
                scaled = figure.scaled(power)
                meanings = [scaled] if is_cell and figure.is_money and not has_exceptions else [figure, scaled]
            if is_cell and not figure.unit:
                # A column of ratios prints its percent sign on the first row only.
                meanings.append(replace(figure, unit=PERCENT))
        if figure.start in signed:
            meanings += [replace(meaning, value=-meaning.value) for meaning in meanings]
        yield figure, meanings


def rounds_to(exact: Figure, rounded: Figure, most: Decimal) -> bool:
    return abs(exact.value - rounded.value) <= most * abs(exact.value) and exact.matches(rounded)


def is_derived(figure: Figure, sentence: str, operands: Sequence[Figure]) -> bool:
    """Whether the sentence speaks of arithmetic, and one step on two operands gives the figure."""
    if not _ARITHMETIC.search(sentence):
        return False
    claim = replace(figure, value=abs(figure.value))
    results = (result for pair in permutations(operands[:_MOST_OPERANDS], 2) for result in _arithmetic(*pair))
    return any(rounds_to(result, claim, MAX_ROUNDING) for result in results)


def _arithmetic(one: Figure, other: Figure) -> Iterator[Figure]:
    total, gap = abs(one.value + other.value), abs(one.value - other.value)
    if other.unit == PERCENT != one.unit:
        yield replace(one, value=abs(one.value * other.value / 100))
    elif PERCENT not in (one.unit, other.unit) or one.unit == other.unit:
        yield from (replace(one, value=value) for value in (total, gap, total / 2))
        for ratio in (abs(part / other.value) for part in (gap, one.value) if other.value):
            yield from (replace(one, value=ratio, unit=""), replace(one, value=ratio * 100, unit=PERCENT))
