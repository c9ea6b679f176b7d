"""Find personal data in text: SSNs, payment cards, IBANs, phone numbers and email addresses.

A bare run of digits is more often an amount than an identifier, so a number counts only with a checksum, a layout of
its own, or a word before it that says what it is.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness.text.spans import replaced


@dataclass(frozen=True, repr=False)
class Finding:
    """`kind` is ssn, card, iban, phone or email. Show `masked`, never `text`."""

    kind: str
    text: str
    start: int
    end: int

    @property
    def masked(self) -> str:
        ending = self.text[-4:] if self.kind in ("card", "iban") else ""
        return f"[{self.kind} ****{ending}]"

    def __repr__(self) -> str:
        return f"{self.masked} at {self.start}-{self.end}"


# Each swaps one character for one, so positions hold.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
)
_DIGITS = re.compile(r"\d[\d ().-]{5}")
# Not the inside of a longer number or code, and not an amount.
_STARTS = r"(?<![A-Za-z0-9$€£¥])(?<![$€£¥] )(?<!\d[.-])"
_ENDS = r"(?![A-Za-z0-9%]|[.-]\d|[ ]?(?:million|billion|shares|dollars|USD|EUR)\b)"

_SSN = re.compile(rf"{_STARTS}(?!000|666)\d{{3}}([-. ]?)(?!00)\d\d\1(?!0000)\d{{4}}{_ENDS}", re.A)
_CARD = re.compile(rf"{_STARTS}(?=([2-6]\d{{12,18}}|[2-6]\d{{3}}([ -])\d{{4,6}}(?:\2\d{{3,5}}){{1,3}}){_ENDS})", re.A)
_ISSUER = re.compile(r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}")
_YEARS = re.compile(r"(?:(?:19|20)\d\d){3}")
_IBAN = re.compile(r"(?<![A-Za-z0-9])(?=([A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]){11,30}))", re.A)
_PHONE = re.compile(
    rf"""{_STARTS}(?:
        (?P<international>\+[1-9](?:[ .-]?(?:\(\d{{1,4}}\)|\d)){{6,14}})
      | (?P<american>(?:1[ .-]?)?\([2-9]\d\d\)[ -]?\d{{3}}[-.]\d{{4}}
          | (?:1[ .-])?[2-9]\d\d(?:-\d{{3}}-|\.\d{{3}}\.|\ \d{{3}}-)\d{{4}})
      | \(?\d(?:[ .-]?\d|\)\ ?\d){{6,13}}
    )(?:(?=x\d)|{_ENDS})""",
    re.A | re.X,
)
_PHONE_LAYOUT = re.compile(r"\([2-9]\d\d\) \d{3} \d{4}|0[1-9]\d \d{4} \d{4}|0[1-9]\d{3} \d{3} ?\d{3}")
_DATE_OR_DECIMAL = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}|\+?\d+\.\d+|(?:19|20)\d\d[ -](?:19|20)\d\d")
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]++@(?:[^\W_][\w-]*+\.)+[^\W\d_]{2,}")

_NAMES_SSN = re.compile(r"(?:\b|_)(?:ssn|ss#|social[ _]security|itin|social(?= is))(?![a-z])\D{0,30}\Z", re.I)
_NAMES_PHONE = re.compile(
    r"(?:phone|(?:\b|_)(?:tel|mobile|cell|fax|whatsapp))(?:[ _](?:number|no))?(?: is| at| on)?\W{0,5}\Z"
    r"|\b(?:(?:call|text|reach|ring|contact|dial)(?:ed)?(?: \w+){0,2} (?:at|on)|call|dial|contact number(?: is)?):? \Z",
    re.I,
)

Span = tuple[int, int]


def find_pii(text: str) -> list[Finding]:
    """The findings in order of position. They never overlap."""
    plain = text if text.isascii() else text.translate(_PLAIN)
    finders: dict[str, Callable[[str], Iterator[Span]]] = {"email": _emails} if "@" in plain else {}
    if _DIGITS.search(plain):
        finders |= {"iban": _ibans, "card": _cards, "ssn": _ssns, "phone": _phones}
    spans = [(start, end, kind) for kind, finder in finders.items() for start, end in finder(plain)]
    findings: list[Finding] = []
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not findings or start >= findings[-1].end:
            findings.append(Finding(kind, text[start:end], start, end))
    return findings


def mask_pii(text: str) -> str:
    """The text with each finding masked."""
    return replaced(text, ((finding.masked, finding.start, finding.end) for finding in find_pii(text)))


def _named(label: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(label.search(found.string, max(0, found.start() - 50), found.start()))


def _emails(text: str) -> Iterator[Span]:
    return (found.span() for found in _EMAIL.finditer(text))


def _ssns(text: str) -> Iterator[Span]:
    return (found.span() for found in _SSN.finditer(text) if found[1] == "-" or _named(_NAMES_SSN, found))


def _checked(pattern: re.Pattern[str], valid: Callable[[str], bool], text: str) -> Iterator[Span]:
    """The longest valid run of whole groups at each match: a date, a code or a word may follow the number."""
    for found in pattern.finditer(text):
        groups = re.split("[ -]", found[1])
        while groups and not valid("".join(groups)):
            groups.pop()
        if groups:
            yield found.start(), found.start() + len(" ".join(groups))


def _cards(text: str) -> Iterator[Span]:
    return _checked(_CARD, _is_card, text)


def _ibans(text: str) -> Iterator[Span]:
    return _checked(_IBAN, _is_iban, text)


def _is_card(digits: str) -> bool:
    from stdnum import luhn

    return bool(_ISSUER.fullmatch(digits)) and not _YEARS.search(digits) and luhn.is_valid(digits)


def _is_iban(code: str) -> bool:
    from stdnum import iban

    return iban.is_valid(code, check_country=False)


def _phones(text: str) -> Iterator[Span]:
    for found in _PHONE.finditer(text):
        number = found[0]
        if _DATE_OR_DECIMAL.fullmatch(number):
            continue
        international = found["international"] and sum(map(str.isdigit, number)) >= 10
        if international or found["american"] or _PHONE_LAYOUT.fullmatch(number) or _named(_NAMES_PHONE, found):
            yield found.span()
