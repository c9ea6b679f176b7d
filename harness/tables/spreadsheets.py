"""What a spreadsheet does to a cell by itself, which is no edit of the user's."""

import re
import unicodedata

from harness.tables.cells import ERROR_CELL, is_blank
from harness.text.dates import MONTH_NAME, MONTHS
from harness.text.figures import read_figures

_DATE_LIKE = re.compile(
    rf"(?:\d+|{MONTH_NAME})(?:(?:[-/:T ]|, |(?<=[a-z])(?=\d))(?:\d+|{MONTH_NAME}|[ap]m))+|\d+\.\d+\.\d+", re.I
)
_NUMBER_LIKE = re.compile(r"[-+($€£ ]*\d[\d.,]*(?:e[-+]?\d+)?[%)€ ]*", re.I)


def same_cell(exported: str, seen: str) -> bool:
    """Allows for 007 to 7, 1.9% to 1.90%, a date to its own style."""
    if _words(exported) == _words(seen):
        return True
    if not seen or ERROR_CELL.fullmatch(seen):
        return is_blank(exported)
    if _DATE_LIKE.fullmatch(exported):
        return bool(_DATE_LIKE.fullmatch(seen)) and _numbers(exported) <= _numbers(seen) | _months(seen)
    if _NUMBER_LIKE.fullmatch(exported) and _NUMBER_LIKE.fullmatch(seen):
        before, after = (read_figures(re.sub(r"(?:^|(?<=e\+))0+(?=\d)", "", cell.lower())) for cell in (exported, seen))
        if len(before) == len(after) == 1:
            # A spreadsheet keeps 15 digits.
            return before[0].matches(after[0], tolerance=1e-14)
    return False


def _words(cell: str) -> list[str]:
    return unicodedata.normalize("NFC", cell).casefold().split()


def _numbers(date: str) -> set[int]:
    return {int(number[-2:]) for number in re.findall(r"\d+", date)}


def _months(date: str) -> set[int]:
    return {MONTHS.index(name[:3].lower()) + 1 for name in re.findall(MONTH_NAME, date, re.I)}
