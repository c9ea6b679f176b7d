"""Tidy a page into lines in which every table row, however it was written, is its label and cells joined by tabs."""

import re

from harness.text.dates import MONTH_NAME

_VALUE = re.compile(
    r"[$€£(+−–-]{0,3}(?:\d[\d,]*\d|\d)?\.?\d+[)%]{0,2}|[$€£]?[—–-]{1,2}%?|[$€£(]{1,2}|[)%]{1,2}|N/?[AM]"
)
_VALUE_END = frozenset("0123456789$€£()%—–-AM")
_MAX_VALUE_LENGTH = 24
_RULE = re.compile(r"[-=_*|:+ \t]{3,}")
_LEADER = re.compile(r"\.{4,}|(?:\. ){4,}")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ud800-\udfff]")
_BACK_LINK = re.compile(r"\s*table\sof\scontents\s*", re.IGNORECASE)
_MONTH = re.compile(rf"{MONTH_NAME}\.?", re.IGNORECASE)
_LOOSE_SIGN = re.compile(r"(?<=[$€£(])[ \t]+(?=[\d(—–.$-])|(?<=[\d)—])[ \t]+(?=[)%]+(?:\t|$))")


def tidy_lines(page: str) -> list[str]:
    raw = [line for line in _LEADER.sub(" ", _INVISIBLE.sub("", page)).split("\n") if line and not line.isspace()]
    raw = [line for line in raw if not _BACK_LINK.fullmatch(line)]
    rows: list[list[str]] = []
    takes_values = False
    for number, line in enumerate(raw, 1):
        if _RULE.fullmatch(line) and len(line.strip()) > 2:
            continue
        if cells := _written_cells(line):
            rows.append(cells)
            takes_values = False
            continue
        words = line.split()
        label = _label_length(words)
        is_page_number = number in (1, len(raw)) and line.strip().isdigit() and len(line.strip()) < 4
        if not label and takes_values and not is_page_number:
            rows[-1] += words  # text taken from a PDF often has one cell a line
        elif len(words) - label > 1:
            rows.append([" ".join(words[:label]), *words[label:]] if label else words)
        else:
            rows.append([" ".join(words)])
        takes_values = not is_page_number and not (len(words) > 8 and words[-1].endswith("."))
    lines = (_LOOSE_SIGN.sub("", "\t".join(cells)) if len(cells) > 1 else cells[0] for cells in rows)
    return [line.rstrip() for line in lines if line.strip()]


def has_figures(line: str) -> bool:
    """Whether a line is a table row of amounts, as opposed to prose or a row of column headings."""
    return "\t" in line and any(
        _is_value(cell) and not (len(cell) == 4 and cell.startswith(("19", "20")) and cell.isdigit())
        for cell in line.split("\t")[1:]
    )


def _label_length(words: list[str]) -> int:
    """How many words come before the values that end a line."""
    length = len(words)
    while length and _is_value(words[length - 1]):
        length -= 1
    if 0 < length < len(words):
        first = words[length]
        is_day = first.isdigit() and len(first) < 3 and _MONTH.fullmatch(words[length - 1])
        length += bool(is_day or (first.endswith(")") and "(" not in first))
    return length


def _is_value(word: str) -> bool:
    return word[-1:] in _VALUE_END and len(word) <= _MAX_VALUE_LENGTH and bool(_VALUE.fullmatch(word))


def _written_cells(line: str) -> list[str]:
    """The cells of a row whose writer marked them, with pipes or tabs."""
    if " | " in line or line.lstrip().startswith("|"):
        cells = line.strip().removeprefix("|").removesuffix("|").replace("**", "").split("|")
    elif "\t" in line.strip():
        cells = line.split("\t")
    else:
        return []
    return [" ".join(cell.split()) for cell in cells]
