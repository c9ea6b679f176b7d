"""The `number` rule: is the figure that the answer commits to the right one?"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Status
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.scoring import Scorer
from harness.display import listed, shortened
from harness.errors import InputError
from harness.text.answers import json_in
from harness.text.commitment import committed, stated_change
from harness.text.direction import worded_signs
from harness.text.figures import PERCENT, SCALES, Figure, read_figures
from harness.text.leaves import written_leaves
from harness.text.thinking import visible

_SCALE_STATED = re.compile(r"\bin (?:USD |\$ ?)?(thousand|million|billion)s\b", re.I | re.A)
_HAS_SCALE = re.compile(r"ion|and|\d ?[kmbt]", re.I)
# Elsewhere 5/12 could be a date, a score or a split.
_QUOTIENT = re.compile(r"((?:\A|answer(?: is)?|boxed)[\s:*{$-]{0,9})(\d{1,9})/(\d{1,9})(?=[.*}$]*+(?:\n|\Z))", re.I)
_ANSWER_KEY = re.compile(r"(?:^|[._ ])(?:answer|result|value|amount|figure|total)$", re.I)
_UNIT_KEYS = ("unit", "units", "scale", "currency")


def number_scorer(reference: str | float, tolerance: float | None) -> Scorer:
    by_rules = number_rule(reference, tolerance)

    def score(case: Case, call: Call, judge: Judge) -> list[Check]:
        check = by_rules(call.text)
        if check.status == NOT_ASSESSED:
            check = judge.decide(check, "right", question=case.question, reference=str(reference), reply=call.text)
        return [check.masked()]

    return Scorer(score, uses_reading=False)


def number_rule(reference: str | float, tolerance: float | None = None) -> Callable[[str], Check]:
    """A check that the answer's figure equals `reference` at its precision, or within the relative `tolerance`."""
    wanted = _read_reference(reference)
    if tolerance is not None and (type(tolerance) not in (int, float) or not 0 <= tolerance < 1):
        raise InputError(f"The tolerance {tolerance!r} must be a share from 0 to below 1: write 0.01 for 1%.")
    target = wanted.text + (f" within {tolerance * 100:g}%" if tolerance else "")
    is_bare = not wanted.unit and not any(map(str.isalpha, wanted.text))

    def check(output: str) -> Check:
        text = _QUOTIENT.sub(r"\1\\frac{\2}{\3}", _answer_text(output))
        answer = committed(text, wanted)
        if not answer.figures:
            return Check("number", FAILED, f"The answer commits to no figure; expected {target}.")
        evidence = (shortened(answer.sentence, 300),)
        if len(answer.figures) > 1:
            gives = f"The answer gives {listed(figure.text for figure in answer.figures)}"
            if answer.unclear:
                reason = f"{gives}, and it is not plain which it stands by. Ask for a last line 'Answer: ...'."
                return Check("number", NOT_ASSESSED, reason, evidence)
            return Check("number", FAILED, f"{gives} and commits to none; expected {target}.", evidence)
        status, reason = compare(answer.figures[0], text, answer.sentence)
        return Check("number", status, reason, evidence)

    def compare(given: Figure, text: str, sentence: str) -> tuple[Status, str]:
        meanings = _meanings(given, text, sentence)
        if is_right(meanings):
            return PASSED, f"The answer's {given.text} matches {target}."
        change = stated_change(sentence, wanted)
        if change and is_right(_meanings(change, sentence, sentence)):
            return PASSED, f"The answer's change of {change.text} matches {target}."
        # 17.9 is a percentage without its sign, but 0.5 could as well be 50%, and 4 could be four dollars.
        rates = [replace(meaning, unit="") for meaning in meanings if meaning.unit == PERCENT]
        if is_bare and abs(wanted.value) >= 1 and is_right(rates):
            return PASSED, f"The answer's {given.text} matches {target}, taken as a percentage."
        if is_bare and is_right(other for meaning in meanings for other in _in_other_units(meaning)):
            return NOT_ASSESSED, f"The answer gives {given.text}. Write the reference {wanted.text} with its unit."
        fall = " as a fall or loss" if meanings[0].value < 0 < given.value else ""
        return FAILED, f"The answer gives {given.text}{fall}; expected {target}."

    def is_right(meanings: Iterable[Figure]) -> bool:
        return any(meaning.matches(wanted, tolerance) for meaning in meanings)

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
    if "{" not in text:
        return text
    content = json_in(text)
    if content is None and text.startswith(("{", "```json")):
        return ""
    leaves = written_leaves(content)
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


def _meanings(figure: Figure, text: str, sentence: str) -> list[Figure]:
    """The figure with the sign and scale that its sentence gives it: "a decline of 3%", "(in millions) is $1,577"."""
    signs = worded_signs(text, read_figures(text)).get(figure.start, (1,))
    values = [figure.value.copy_negate() if sign < 0 else figure.value for sign in signs]
    unscaled = figure.precision <= 1 and figure.unit != PERCENT and not _HAS_SCALE.search(figure.text)
    if unscaled and (stated := _SCALE_STATED.search(sentence)):
        values += [value.scaleb(SCALES[stated[1].lower()]) for value in values]
    return [replace(figure, value=value) for value in values]


def _in_other_units(figure: Figure) -> list[Figure]:
    """What a bare number could mean by it: 0.5 or 50 for 50 bps, and 4 or 4,000 for $4 million."""
    if figure.unit == PERCENT:
        powers = [0] if "%" in figure.text else [0, 2]
    else:
        powers = [-3, -6, -9, -12] if _HAS_SCALE.search(figure.text) else []
    return [replace(figure.scaled(power), unit="") for power in powers]
