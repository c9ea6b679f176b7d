"""Are the reasons that a text gives the factors on record, with the record's figures?"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.compliance.reading.reasons import GENERALITY, OTHER, Reason, content_words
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
_WORDED = re.compile(rf"\b(?:{'|'.join(_IN_FIGURES)})\b")
# A lender's threshold, "Chapter 7" and "on one of your cards" measure nothing that the record does.
_NOT_THEIRS_BEFORE = re.compile(
    r"\b(?:(?:our|requir\w+|needs?|m(?:in|ax)imum|limit of)\b\D*|(?:ending|ending in|chapter|on) )$"
)
_NOT_THEIRS_AFTER = re.compile(r"s? (?:(?:that )?we |is our|required|m(?:in|ax)imum|threshold|limit\b)")
_QUANTITY = re.compile(
    r"""(?:\b(?:(?P<over>over|above|more\ than|at\ least|exceed\w*)|(?P<under>under|below|(?:less|fewer)\ than)
            |(?P<about>about|around|nearly|almost|roughly|approximately))\ )?
        (?<![\w.,/$-])(?P<money>[$€£])?(?P<number>\d[\d,]*+(?:\.\d+)?)(?!\ of\b|[/-]\d)
        [ -]?(?P<unit>%|per\ ?cent|day|week|month|year|k\b)?""",
    re.X,
)
_UNITS = {"%": ("%", 1), "day": ("days", 1), "week": ("days", 7), "month": ("months", 1), "year": ("months", 12)}
_UNITS |= {"percent": ("%", 1), "per cent": ("%", 1), "k": ("money", 1000)}


class _Quantity(NamedTuple):
    """What is measured, and the values that the words allow."""

    kind: str
    low: float
    high: float


def is_on_record(reason: Reason, factors: Sequence[Reason], stated: Sequence[Reason]) -> bool | None:
    """None where the rules cannot tell: the words are unfamiliar, or may be those of a factor not otherwise given."""
    if any(same(reason, factor) for factor in factors):
        return True
    if reason.topic in (OTHER, GENERALITY):
        return None if reason.topic == OTHER else False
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
    related = any(
        a == b or a in _WITHIN.get(b, ()) or b in _WITHIN.get(a, ()) for a in reason.topics for b in factor.topics
    )
    return related and reason.unverified == factor.unverified


def contradicts(reason: Reason, factors: Sequence[Reason]) -> bool:
    """Whether it and its factors give the same kind of figure, and none of those agree."""
    recorded = [one for factor in factors if same(reason, factor) for one in _quantities(factor.text)]
    pairs = [(said, one) for said in _quantities(reason.detail) for one in recorded if said.kind == one.kind]
    agreed = {said.kind for said, one in pairs if said.low < one.high and one.low < said.high}
    return any(said.kind not in agreed for said, _ in pairs)


def _quantities(text: str) -> Iterator[_Quantity]:
    plain = in_digits(_WORDED.sub(lambda found: _IN_FIGURES[found[0]], text.lower()))
    for found in _QUANTITY.finditer(plain):
        start, end = found.start("number"), found.end()
        if _NOT_THEIRS_BEFORE.search(plain, max(start - 30, 0), start) or _NOT_THEIRS_AFTER.match(plain, end):
            continue
        kind, scale = _UNITS.get(found["unit"], ("count", 1))
        value = float(found["number"].replace(",", "")) * scale
        if found["money"]:
            kind = "money"
        elif kind == "count" and re.fullmatch(r"(?:19|20)\d\d,?", found["number"]):
            kind = "year"
        rounding = scale * 10 ** -len(found["number"].partition(".")[2]) / 2
        slack = max(rounding, value / 10) if found["about"] else rounding
        low = -math.inf if found["under"] else value - slack
        high = math.inf if found["over"] else value + slack
        yield _Quantity(kind, low, high)
