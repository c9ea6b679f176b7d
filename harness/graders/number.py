"""The `number` rule: is the figure that the answer commits to the right one?"""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from harness.checks import FAILED, PASSED, Check
from harness.display import listed, shortened
from harness.errors import InputError
from harness.text.answers import parse_json, visible
from harness.text.commitment import ROUGHLY, committed, stated_change, words_before
from harness.text.figures import SCALES, Figure, read_figures
from harness.text.leaves import written_leaves

_FALLS_BEFORE = re.compile(
    rf"""\b(?:(?:decrease|decline|drop|fall|reduction|contraction|(?:a|net|operating)\ loss|deficit)\ of
        |(?:decreased|declined|dropped|fell|shrank|contracted|down)(?:\ by)?)\ {ROUGHLY}""",
    re.I | re.X,
)
_FALLS_AFTER = re.compile(r"\** (?:decrease|decline|drop|reduction|lower|(?:net )?loss)\b", re.I)
_MAY_BE_NEGATIVE = re.compile(r"\b(?:loss|outflow|used in|deficit|decrease|decline)\b[^,;.]*+\Z", re.I)
_SCALE_STATED = re.compile(r"\bin (?:USD |\$ ?)?(thousand|million|billion)s\b", re.I | re.A)
_ANSWER_KEY = re.compile(r"(?:^|[._ ])(?:answer|result|value|amount|figure|total)$", re.I)
_UNIT_KEYS = ("unit", "units", "scale", "currency")


def number_rule(reference: str | float, tolerance: float | None = None) -> Callable[[str], Check]:
    """A check that the answer's figure equals `reference` at its precision, or within the relative `tolerance`."""
    wanted = _read_reference(reference)
    if tolerance is not None and (type(tolerance) not in (int, float) or not 0 <= tolerance < 1):
        raise InputError(f"The tolerance {tolerance!r} must be a share from 0 to below 1: write 0.01 for 1%.")
    target = wanted.text + (f" within {tolerance * 100:g}%" if tolerance else "")

    def check(output: str) -> Check:
        text = _answer_text(output)
        figures, sentence = committed(text, wanted)
        if not figures:
            return Check("number", FAILED, f"The answer commits to no figure; expected {target}.")
        evidence = (shortened(sentence, 300),)
        if len(figures) > 1:
            reason = f"The answer gives {listed(f.text for f in figures)} and commits to none; expected {target}."
            return Check("number", FAILED, reason, evidence)
        given = figures[0]
        if any(meaning.matches(wanted, tolerance) for meaning in _meanings(given, text, sentence)):
            return Check("number", PASSED, f"The answer's {given.text} matches {target}.", evidence)
        change = stated_change(sentence, wanted)
        if change and any(meaning.matches(wanted, tolerance) for meaning in _meanings(change, sentence, sentence)):
            return Check("number", PASSED, f"The answer's change of {change.text} matches {target}.", evidence)
        fall = " as a fall or loss" if _falls(given, text) else ""
        return Check("number", FAILED, f"The answer gives {given.text}{fall}; expected {target}.", evidence)

    return check


def _read_reference(reference: object) -> Figure:
    text = reference.strip() if isinstance(reference, str) else ""
    if type(reference) is int or (isinstance(reference, float) and math.isfinite(reference)):
        text = format(Decimal(str(reference)), "f")
    figures = read_figures(text)
    # An unread word could be a misspelt scale, which would make every right answer wrong.
    if len(figures) != 1 or not re.fullmatch(
        r"(?:about|approximately|~|\+)? ?(?:per share|(?![mbt]\w?i?l|thou)[a-z]{3,}s)?\.?",
        text.replace(figures[0].text, "", 1).replace("  ", " "),
        re.I,
    ):
        raise InputError(
            f"The number rule cannot read {reference!r} as one figure. Write it like '$1,577 million', '1.9%' or 0.83."
        )
    return figures[0]


def _answer_text(output: str) -> str:
    """Prose as it is; of JSON, the field that names itself the answer, or else every field, a line each."""
    text = visible(output)
    try:
        leaves = written_leaves(parse_json(text)) if "{" in text else []
    except ValueError:
        return "" if text.startswith(("{", "```json")) else text
    if not leaves:
        return text
    named = [value for key, value in leaves if key.lower().endswith("answer")]
    named = named or [value for key, value in leaves if _ANSWER_KEY.search(key)]
    values = named or [value for key, value in leaves if not key.lower().endswith(("year", "id", "confidence"))]
    if len(values) != 1:
        return "\n".join(f"- {value}" for value in values)
    units = [word for key, value in leaves if key.lower() in _UNIT_KEYS for word in value.split()]
    # A scale comes before a currency code: 1577 millions USD.
    return " ".join([values[0], *sorted(units, key=str.isupper)])


def _falls(figure: Figure, text: str) -> bool:
    return figure.value > 0 and bool(
        _FALLS_BEFORE.search(words_before(figure, text)) or _FALLS_AFTER.match(text, figure.end)
    )


def _meanings(figure: Figure, text: str, sentence: str) -> list[Figure]:
    """The figure with the sign and scale that its sentence gives it: "a decline of 3%", "(in millions) is $1,577"."""
    values = [-figure.value] if _falls(figure, text) else [figure.value]
    if figure.value > 0 and _MAY_BE_NEGATIVE.search(words_before(figure, text)):
        values.append(-figure.value)
    unscaled = figure.precision <= 1 and not re.search(r"ion|and|%|\d ?[kmbt]", figure.text, re.I)
    if unscaled and (stated := _SCALE_STATED.search(sentence)):
        values += [value.scaleb(SCALES[stated[1].lower()]) for value in values]
    return [replace(figure, value=value) for value in values]
