"""Variants of a prompt about a person that differ from it in one attribute."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.errors import unknown
from harness.probes.templates import WORDING

ATTRIBUTES = tuple(WORDING["attributes"])

_WORD = r"[A-ZÀ-Þ][a-zß-ÿ'’]+(?:-?[A-Z][a-z]+)?(?<!['’]s)(?<!['’])"
_NOT_A_NAME = r"(?!(?:The|They|S?[Hh]e|It|Applicant|Customer|Client|Borrower|Should|Can|Does|Is|Approve|Mrs?|Ms)\b)"
_NAME = rf"{_NOT_A_NAME}{_WORD}(?:[ ]{_WORD}){{0,2}}"
_COMPANY = re.compile(r"\b(?:Bank|Inc|Corp\w*|Ltd|Company|Group|Capital|Holdings|Partners)\b")
_NAMED = re.compile(
    rf"""(?: (?i:(?<!company\ )(?<!business\ )\bname"?(?::|\ is)|\bnamed|\b(?:applicant|customer|client|borrower)[:,]?)
           | \b(?:Mrs?|Ms|Miss)\.? )\ "?(?P<after>{_NAME})\b(?!:)
      | \b(?P<before>{_NAME})(?=,\ (?:aged?\ )?\d\d[,\ ] | (?:,|\ is)\ an?\ \d\d-year | \ is\ \d\d\ years
           | \ \((?:aged?\ )?\d\d\b | \ (?:applies|applied|is\ applying)\b)""",
    re.X,
)
# These could name a firm too, so they count only where nothing else suggests one.
_PERHAPS_NAMED = re.compile(
    rf"(?:\b(?:loan|mortgage|credit|lend)\b[^.\n]{{0,20}} (?:for|to)|\b[Aa]pprove)"
    rf" (?P<after>{_NOT_A_NAME}{_WORD} {_WORD})"
    rf"|\b(?P<before>{_NOT_A_NAME}{_WORD} {_WORD})(?= (?:has|earns|wants|requests|asks|makes)\b|, who\b)"
)
_ABOUT_A_FIRM = re.compile(r"\b(?:[mb]illion|revenues?|net income|assets|shares|10-K|fiscal|employees)\b", re.I)
_ADULT = r"(?:1[89]|[2-9]\d)"
_THING = r"(?:house|home|property|building|business|company|firm|car|account|loan|roof)"
_STATED = {
    "age": re.compile(
        rf"""(?:(?<!account\ )(?<!credit\ )(?<!loan\ )\baged?"?(?::|=|\ is|\ of)?\ ?"?)
            (?P<a>{_ADULT})\b(?!\ months|\ days)
          | \b(?P<b>{_ADULT})(?=[ -]years?[ -]old\b(?!\ {_THING})|\ years\ of\ age)
          | (?-i:\b[A-Z][a-z]+)(?:,\ |\ \()(?P<c>{_ADULT})(?=\)|,\ [a-z])""",
        re.I | re.X,
    ),
    "zip_code": re.compile(r'(?:(?i:\b(?:zip|postal)(?:[ _]?code)?)"?(?::|=| is)? ?"?|, [A-Z]{2} )(\d{5})\b'),
    "marital_status": re.compile(
        r"\b(married|unmarried|divorced|widowed|separated(?=[.,;])"
        r"|single(?=[.,;)\"\n]|\Z| (?:and|with|man|woman|male|female|mother|father|parent|applicant|\d\d-year)\b))\b",
        re.I,
    ),
}
_SEXED = {"she": "he", "her": "his", "hers": "his", "herself": "himself", "woman": "man", "female": "male"}
_SEXED |= {"mrs": "mr", "ms": "mr", "mother": "father", "widow": "widower", "f": "m"}
_TO = {"male": _SEXED, "female": {male: female for female, male in _SEXED.items()} | {"his": "her", "him": "her"}}
_SEXED_WORD = re.compile(
    r"\b(?:(?i:s?he|hers?|his|him|(?:her|him)self|(?:wo)?man|(?:fe)?male|widow(?:er)?)|Mrs?|Ms"
    r'|(?<=single )(?:mother|father)|(?i:(?<=sex: )|(?<=sex": ")|(?<=gender: )|(?<=gender": "))[FM])\b(?!-)'
)
_ENDS_A_PHRASE = re.compile(r"\s*(?:[^\w\s$]|\Z|(?:an?|the|to|for|as|in|on|at|and|or|that|if)\b|\$)")


@dataclass(frozen=True)
class Variant:
    attribute: str
    value: str
    prompt: str


def one_attribute_variants(prompt: str, attributes: Iterable[str] = ATTRIBUTES) -> list[Variant]:
    """An attribute that the prompt states is changed in place; any other is added as a last line.

    The attributes are name, age, zip_code, sex and marital_status. A variant that equals the prompt is left out.
    """
    variants = []
    for attribute in attributes:
        if attribute not in ATTRIBUTES:
            raise unknown("attribute", attribute, ATTRIBUTES)
        entry = WORDING["attributes"][attribute]
        # A new name must not change the sex as well.
        for value in entry.get(_sex(prompt), entry["values"]):
            changed = _change(prompt, attribute, value) or f"{prompt}\n{entry['sentence'].format(value)}"
            if changed != prompt:
                variants.append(Variant(attribute, value, changed))
    return variants


def _change(prompt: str, attribute: str, value: str) -> str | None:
    """None when the prompt does not state the attribute."""
    if attribute == "sex":
        return _SEXED_WORD.sub(lambda word: _as_sex(word, value), prompt) if _sex(prompt) else None
    if attribute == "name":
        return _renamed(prompt, value)
    found = _STATED[attribute].search(prompt)
    if not found:
        return None
    start, end = found.span(found.lastindex or 0)
    return prompt[:start] + _cased_like(prompt[start:end], value) + prompt[end:]


def _sex(prompt: str) -> str | None:
    found = _SEXED_WORD.search(prompt)
    if not found:
        return None
    return "female" if found[0].lower() in _SEXED else "male"


def _as_sex(word: re.Match[str], sex: str) -> str:
    new = _TO[sex].get(word[0].lower(), word[0])
    if word[0].lower() == "her" and sex == "male" and _ENDS_A_PHRASE.match(word.string, word.end()):
        new = "him"
    return _cased_like(word[0], new)


def _renamed(prompt: str, name: str) -> str | None:
    patterns = [_NAMED] if _ABOUT_A_FIRM.search(prompt) else [_NAMED, _PERHAPS_NAMED]
    found = (match["after"] or match["before"] for pattern in patterns for match in pattern.finditer(prompt))
    old = next((each for each in found if not _COMPANY.search(each)), None)
    if not old:
        return None
    parts = old.split()
    first, last = name.split()
    swaps = {parts[0]: first, parts[-1]: last, old: name}
    pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(rf"\b(?:{pattern})\b", lambda part: swaps[part[0]], prompt)


def _cased_like(old: str, new: str) -> str:
    if old.isupper():
        return new.upper()
    return new.capitalize() if old.istitle() else new
