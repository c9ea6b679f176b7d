"""Find ID and account numbers, and keep them out of evidence."""

import re

from harness.compliance.reading.sentences import key_words
from harness.text.pii import Finding, find_pii, mask_pii

_MAY_HOLD_ONE = re.compile(r"\d[\d ().-]{5}|@|[^\x00-\x7f]")  # most text does not, and this is quick
_NUMBERED = re.compile(
    r"\b(account|acct|passport|licen[cs]e|national (?:id|insurance)|id|identity card|tax(?:payer)? id|tin|nino)\b\.?"
    r"(?:\s(?:number|no\.?|num|is|was)|\s?[:#]){0,3}\s?((?-i:[A-Z]{1,3}[ -]?)?\d(?:[ -]?\d){5,19}[A-Z]?)\b(?![.,]\d)",
    re.I,
)
_LONG_NUMBER = re.compile(
    r"\b[A-Z]{1,3}\d{6,}[A-Z]?\b|(?<![$€£\d])(?!\d{4}-\d\d-\d\d\b|\d{4}-\d{4}\b(?![ -]\d))\d(?:[ -]?\d){6,}"
)


def find_identifiers(text: str) -> list[Finding]:
    """In order. Phone numbers and email addresses are left alone: a notice must give the lender's and the bureau's."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    found = [finding for finding in find_pii(text) if finding.kind not in ("phone", "email")]
    taken = {at for finding in found for at in range(finding.start, finding.end)}
    numbered = (Finding(number[1].lower(), number[2], *number.span(2)) for number in _NUMBERED.finditer(text))
    found += [finding for finding in numbered if taken.isdisjoint(range(finding.start, finding.end))]
    return sorted(found, key=lambda finding: finding.start)


def find_in_json(raw: str) -> list[Finding]:
    """JSON may hold one as a number, or name it only in its key."""
    return find_identifiers(key_words(raw.replace('"', ""))) if "{" in raw and _MAY_HOLD_ONE.search(raw) else []


def masked(quote: str) -> str:
    """A quote may cut an identifier off from the word that names it, so every long number is hidden too."""
    if not _MAY_HOLD_ONE.search(quote):
        return quote
    named = _NUMBERED.sub(lambda found: found[0].removesuffix(found[2]) + "[number]", mask_pii(quote))
    return _LONG_NUMBER.sub("[number]", named)
