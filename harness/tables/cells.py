"""Single cells: values as text, lists, and the apostrophe that keeps text from becoming a formula."""

import ast
import json
import re
import warnings
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

ERROR_CELL = re.compile(r"#(?:NAME\?|N/A|VALUE!|REF!|DIV/0!|NUM!|NULL!|SPILL!|CALC!|ERROR!)|Err:\d+|#{3,}")
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)'*+(?:[\t\r]|\s*+[=+\-@＝＋－＠])")
# A comma between a digit and three more belongs to a figure, as in "$1,577 million".
_LIST_COMMA = re.compile(r"(?<!\d),|,(?!\d{3}(?!\d))")
_LONGEST_LITERAL = 5_000_000
_FILLER = re.compile(r"[\s./#()\-\u2010-\u2015]")
_NO_VALUE = {"", "na", "nan", "nil", "none", "null", "notapplicable", "notavailable"}


def cell_text(value: Any) -> str:
    """A value as a spreadsheet cell would hold it. Lists and objects become JSON."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float | datetime) and value != value):
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()  # Spreadsheets and pandas hold a date as its midnight.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return str(value)


def is_blank(cell: str) -> bool:
    """Whether it is empty, or says so: "N/A", "n.a.", "(none)", a dash."""
    return _FILLER.sub("", cell.casefold()) in _NO_VALUE


def cell_list(value: Any) -> list[str]:
    """The items of a real list, of a list written in JSON or Python, or of `a; b`, `a|b`, `a, b` or one a line."""
    items = value if isinstance(value, list | tuple) else _split(cell_text(value).strip())
    return [text for text in map(cell_text, items) if text.strip()]


def _split(text: str) -> list[Any]:
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_float=str, strict=False)
        if len(text) <= _LONGEST_LITERAL and (items := _python_list(text)) is not None:
            return items
        if not re.search(r"[\[\]]", text[1:-1]):
            text = text[1:-1]
    separator = next((mark for mark in ";|\n" if mark in text), None)
    return [item.strip() for item in (text.split(separator) if separator else _LIST_COMMA.split(text))]


def _python_list(text: str) -> list[Any] | None:
    # NumPy prints no commas, and Python would join its neighbouring strings into one.
    quoted = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
    if re.fullmatch(rf"\[(?:\s*+(?:{quoted}))++\s*+\]", text):
        text = f"[{','.join(re.findall(quoted, text))}]"
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        items = ast.literal_eval(text)
        return items if isinstance(items, list) else None
    return None


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard`. Other leading apostrophes stay."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
