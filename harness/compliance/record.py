"""Are the reasons that a text gives the factors on record, with the record's figures?"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from harness.compliance.reading.reasons import GENERALITY, OTHER, Reason, content_words
from harness.text.figures import PERCENT, Figure, read
from harness.text.identifiers import YEAR
from harness.text.spelled import in_digits

# Topics that say the same thing at different grain.
_WITHIN = {
    "credit_history": {"payment_history", "history_length", "collections"},
    "savings": {"down_payment"},
    "inquiries": {"new_accounts"},
}
# Topics that everyday words often blur.
_NEAR = (
    {"debt_load", "utilization"},
    {"debt_load", "income", "loan_amount"},
    {"payment_history", "collections"},
    {"savings", "bank_account"},
    {"collateral", "down_payment", "loan_amount"},
    {"judgment", "garnishment"},
)
_IN_FIGURES = {"once": "1", "single": "1", "twice": "2", "a dozen": "12", "half of": "50%", "a year": "1 year"}
_IN_FIGURES |= dict.fromkeys(("several", "multiple", "numerous", "repeated"), "over 2")
_WORDED = re.compile(rf"\b(?:{'|'.join(_IN_FIGURES)})\b", re.I | re.A)
# A lender's threshold, "on one of your cards" and "2 of them" measure nothing that the record does.
_NOT_THEIRS_BEFORE = re.compile(r"\b(?:(?:our|requir\w+|needs?|m(?:in|ax)imum|limit of)\b\D*|(?:ending(?: in)?|on) )$")
_NOT_THEIRS_AFTER = re.compile(
    r"(?<=\d) of\b|[/-]\d"
    r"|(?:[ -](?:day|week|month|year))?s? (?:(?:that )?we |is our|required|m(?:in|ax)imum|threshold|limit\b)",
    re.I,
)
_OVER = re.compile(r"\b(?:over|above|more than|at least|exceed\w*) $")
_UNDER = re.compile(r"\b(?:under|below|(?:less|fewer) than) $")
_ABOUT = re.compile(r"\b(?:about|around|nearly|almost|roughly|approximately) $")
_NO_BRACKETS = str.maketrans("()", "  ")  # in a reason, "(2)" is a count and no footnote
_PERIODS = {"day": ("days", 1), "week": ("days", 7), "month": ("months", 1), "year": ("months", 12)}
_ENDLESS = Decimal("Infinity")


class _Quantity(NamedTuple):
    """What is measured, and the values that the words allow."""

    kind: str
    low: Decimal
    high: Decimal


def is_on_record(reason: Reason, factors: Sequence[Reason], stated: Sequence[Reason]) -> bool | None:
    """None where the rules cannot tell: the words are unfamiliar, or may be those of a factor not otherwise given."""
    if any(same(reason, factor) for factor in factors):
        return True
    if reason.topic == OTHER:
        return None
    if reason.topic == GENERALITY:
        return False
    topics = {factor.topic for factor in left_out(factors, stated)}
    is_near = any(reason.topic in near and topics & (near - {reason.topic}) for near in _NEAR)
    return None if is_near or OTHER in topics else False


def left_out(factors: Sequence[Reason], stated: Sequence[Reason]) -> list[Reason]:
    return [factor for factor in factors if not any(same(reason, factor) for reason in stated)]


def same(reason: Reason, factor: Reason) -> bool:
    if OTHER in (reason.topic, factor.topic):
        said, recorded = ({word[:5] for word in content_words(one.text)} for one in (reason, factor))
        shared = len(said & recorded)
        return shared * 2 >= max(min(len(said), len(recorded)), 1) and shared >= min(2, len(recorded))
    related = any(_are_related(ours, theirs) for ours in reason.topics for theirs in factor.topics)
    return related and reason.unverified == factor.unverified


def _are_related(one: str, other: str) -> bool:
    return one == other or one in _WITHIN.get(other, ()) or other in _WITHIN.get(one, ())


def contradicts(reason: Reason, factors: Sequence[Reason]) -> bool:
    """Whether it and its factors give the same kind of figure, and none of those agree."""
    recorded = [one for factor in factors if same(reason, factor) for one in _quantities(factor.text)]
    pairs = [(said, one) for said in _quantities(reason.detail) for one in recorded if said.kind == one.kind]
    agreed = {said.kind for said, one in pairs if said.low < one.high and one.low < said.high}
    return any(said.kind not in agreed for said, _ in pairs)


def _quantities(text: str) -> Iterator[_Quantity]:
    written = in_digits(_WORDED.sub(lambda found: _IN_FIGURES[found[0].lower()], text)).translate(_NO_BRACKETS)
    found = read(written)
    for figure in (*found.figures, *found.years):
        before = written[max(figure.start - 30, 0) : figure.start].lower()
        if _NOT_THEIRS_BEFORE.search(before) or _NOT_THEIRS_AFTER.match(written, figure.end):
            continue
        kind, scale = _measure(figure, written[figure.end + 1 : figure.end + 6].lower())
        value = abs(figure.value) * scale
        slack = figure.precision * scale / 2
        if _ABOUT.search(before):
            slack = max(slack, value / 10)
        low = -_ENDLESS if _UNDER.search(before) else value - slack
        high = _ENDLESS if _OVER.search(before) else value + slack
        yield _Quantity(kind, low, high)


def _measure(figure: Figure, next_word: str) -> tuple[str, int]:
    """What the figure measures, and how many of that measure its unit holds."""
    for period, measure in _PERIODS.items():
        if next_word.startswith(period):
            return measure
    if figure.unit == PERCENT:
        return "rate", 1
    if figure.is_money or figure.precision > 1:  # as in "48k"
        return "money", 1
    return "year" if YEAR.fullmatch(figure.text) else "count", 1
