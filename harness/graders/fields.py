"""The `fields` rule: is each field of a JSON answer right, as its kind demands?"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Status
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.scoring import FIELD, Scorer
from harness.display import quote
from harness.errors import InputError
from harness.hashing import as_text
from harness.tables import cell_list
from harness.tables.cells import ERROR_CELL, is_blank
from harness.text.answers import json_in
from harness.text.dates import find_dates
from harness.text.figures import Figure, read_figures
from harness.text.leaves import at_path, leaves

_ABSENT = {"", "absent", "not stated", "not given", "not provided"}  # beside what a blank cell says
_DASHES = str.maketrans("−–‐", "---")
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
# Marks are ignored, but for those that end a grade such as BBB- or C#, a minus sign and a decimal point.
_TELLING = r"(?<=\w)[-#](?!\S)|(?<!\S)-\d|(?<=\d)\.\d"
_MARKS = re.compile(rf"(?:(?!{_TELLING})[^\w+&@%$€£])+")
_ADDRESS = re.compile(r"[^\s@]+@\S+|\w+://\S+")  # where every mark counts


def fields_rule(wanted: object) -> Scorer:
    if not isinstance(wanted, Mapping) or not wanted:
        raise InputError(f'`fields` must look like {{"net_income": "$58,471 million"}}, not {wanted!r:.80}.')
    right = dict(right_values(wanted))
    for name, value in right.items():
        if ERROR_CELL.fullmatch(as_text(value).strip()):
            raise InputError(f"The right value of {name} is a spreadsheet's error, {value}. Mend that cell.")

    def score(_: Case, call: Call, judge: Judge) -> list[Check]:
        content = json_in(call.text)
        if isinstance(content, dict):
            return [_check(name, value, _at(content, name)) for name, value in right.items()]
        status: Status = FAILED if call.reading and call.reading.refusal else NOT_ASSESSED
        return [Check(FIELD + name, status, f"{name}: the answer is not a JSON object.") for name in right]

    return Scorer(score)


def right_values(wanted: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """By dotted name, so that each part of a nested field has its own figures."""
    for name, value in wanted.items():
        value = _decoded(value)
        if isinstance(value, Mapping) and value:
            yield from right_values(value, f"{parent}{name}.")
        else:
            yield f"{parent}{name}", value


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _at(content: Any, name: str) -> Any:
    try:
        return at_path(content, name)
    except LookupError:
        return None


def _check(name: str, right: Any, given: Any) -> Check:
    shown, wanted = ("absent" if _is_absent(value) else quote(as_text(value), 120) for value in (given, right))
    if _equal(right, given):
        return Check(FIELD + name, PASSED, f"{name} is {shown}.")
    if _day_and_month_swapped(right, given):
        return Check(FIELD + name, NOT_ASSESSED, f"{name}: {wanted} or {shown} could be two dates. Write YYYY-MM-DD.")
    if _date(given) and re.fullmatch(r"\d{5}", as_text(right)):
        return Check(FIELD + name, NOT_ASSESSED, f"{name}: {wanted} may be a spreadsheet's date. Write YYYY-MM-DD.")
    return Check(FIELD + name, FAILED, f"{name} is {shown}; {wanted} was expected.")


def _equal(right: Any, given: Any) -> bool:
    if _is_absent(right) or _is_absent(given):
        return _is_absent(right) and _is_absent(given)
    if isinstance(right, Mapping):
        return isinstance(given, dict) and all(_equal(value, _at(given, key)) for key, value in right_values(right))
    if isinstance(given, list) or isinstance(right, list | tuple):
        return any(_same_items(ours, theirs) for ours in _as_lists(right) for theirs in _as_lists(given))
    if _date(right) and _date(given):
        return _date(right) == _date(given)
    wanted, stated = _figure(right), _figure(given)
    if wanted and stated:
        # "$58.5 billion" is a rounding, but 1,200 on a form is not.
        return stated.matches(wanted, 0) and (wanted.precision > 1 or _is_exact(stated, wanted))
    if _words(right) in _TRUTH and _words(given) in _TRUTH:
        return _TRUTH[_words(right)] is _TRUTH[_words(given)]
    return _words(right).replace(" ", "") == _words(given).replace(" ", "")


def _is_exact(stated: Figure, wanted: Figure) -> bool:
    return stated.value == wanted.value or (stated.unit != wanted.unit and "%" in (stated.unit, wanted.unit))


def _as_lists(value: Any) -> list[list[Any]]:
    """A comma in a cell may part two items, or belong to the only one."""
    if isinstance(value, list | tuple):
        return [list(value)]
    return [list(cell_list(value)), [value]] if isinstance(value, str) else [[value]]


def _same_items(right: list[Any], given: list[Any]) -> bool:
    """In any order, with none missing and none added."""
    if len(right) != len(given):
        return False
    # Sorted alike, an item's match mostly comes first, and the search is short.
    rest = sorted(given, key=_spellings)
    for item in sorted(right, key=_spellings):
        place = next((place for place, other in enumerate(rest) if _equal(item, other)), None)
        if place is None:
            return False
        del rest[place]
    return True


def _spellings(item: Any) -> list[tuple[str, str]]:
    return sorted((str(key), _spelling(leaf)) for key, leaf in leaves(item))


def _spelling(value: Any) -> str:
    figure = _figure(value)
    return str(figure.value.normalize()) if figure else _date(value) or _words(value)


def _words(value: Any) -> str:
    text = unicodedata.normalize("NFKC", as_text(value)).casefold().translate(_DASHES)
    return text.strip() if _ADDRESS.fullmatch(text.strip()) else _MARKS.sub(" ", text).strip()


def _is_absent(value: Any) -> bool:
    if isinstance(value, str):
        return _words(value) in _ABSENT or is_blank(_words(value))
    return value is None or value in ([], {})


def _date(value: Any) -> str | None:
    text = as_text(value).strip().removesuffix(" 00:00:00")
    return next((date for date, start, end in find_dates(text) if end - start == len(text)), None)


def _day_and_month_swapped(right: Any, given: Any) -> bool:
    one, other = (_date(value) or "" for value in (right, given))
    is_ambiguous = any(re.match(r"\d\d?[/.-]\d", as_text(value).strip()) for value in (right, given))
    year, *rest = one.split("-")
    return is_ambiguous and len(rest) == 2 and other.split("-") == [year, *reversed(rest)]


def _figure(value: Any) -> Figure | None:
    """None unless the value is one figure and nothing else. A code such as 007 is text."""
    text = unicodedata.normalize("NFKC", as_text(value)).strip()
    figures = read_figures(text)
    return figures[0] if len(figures) == 1 and figures[0].text == text else None
