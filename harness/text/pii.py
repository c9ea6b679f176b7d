"""Find and mask personal data: SSNs, payment cards, IBANs, phone numbers and email addresses.

A bare run of digits is more often an amount than an identifier, so a number counts only with a checksum, a layout of
its own, or a word before it that says what it is. `display` masks with this module, so it imports next to nothing.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from harness.text.spans import Rewritten, replaced

NUMBERS = ("iban", "card", "ssn")
PERSONAL = (*NUMBERS, "phone", "email")
# Found only when asked for.
NAMED_ID = "id"  # an account or document number that the words before it name
LONG_NUMBER = "number"  # any that is no amount or date
_CUT_OFF = "digits"  # what a cut left of a card or an SSN


@dataclass(frozen=True, repr=False)
class Finding:
    """`kind` is ssn, card, iban, phone or email. Show `masked`, never `text`."""

    kind: str
    text: str
    start: int
    end: int

    @property
    def masked(self) -> str:
        ending = _unescaped(self.text).text.translate(_PLAIN)[-4:] if self.kind in ("card", "iban") else ""
        return f"[{self.kind} ****{ending}]"

    def __repr__(self) -> str:
        return f"{self.masked} at {self.start}-{self.end}"


# Each swaps one character for one, so positions hold.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
)
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|[bfnrt])")  # JSON's, also of JSON inside JSON
_DIGITS = re.compile(r"\d(?:[ ()._-]{0,2}\d){5}")
# Not the inside of a longer number or of a hash, and not an amount.
_STARTS = r"(?<![A-Za-z0-9$€£¥])(?<![$€£¥] )(?<!\d[.-])"
_ENDS = r"(?![A-Za-z0-9%]|[.-]\d|[ ]?(?:million|billion|shares|dollars|USD|EUR)\b)"
# A case's id may join one to a word or a count: "cust4111…", "2-219-09-9999-1".
_STARTS_ID = rf"(?=\d)(?:{_STARTS}|(?<=[g-zG-Z])|(?<=card)|(?<=case)|(?<=\d-)(?<!\d\d\d-))"
_ENDS_ID = rf"(?:{_ENDS}|(?=-\d\d?\b))"

# The patterns are compiled on first use, to keep start-up quick.
_SSN = rf"{_STARTS_ID}(?!000|666)\d{{3}}([-. _]?)(?!00)\d\d\1(?!0000)\d{{4}}{_ENDS_ID}"
_CARD = rf"{_STARTS_ID}(?=(\d{{12,19}}|\d{{4}}([ ._-])\d{{4,6}}(?:\2\d{{3,5}}){{1,3}}){_ENDS_ID})"
_ISSUER = r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}"
_YEARS = r"(?:(?:19|20)\d\d){3}"
_IBAN = r"(?<![A-Za-z0-9])(?![0-9a-f]{32})(?=([A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]){11,30}))"
_PHONE = rf"""(?x){_STARTS}(?:
        (?P<international>\+[1-9](?:[ .-]?(?:\(\d{{1,4}}\)|\d)){{6,14}})
      | (?P<american>(?:1[ .-]?)?\([2-9]\d\d\)[ -]?\d{{3}}[-.]\d{{4}}
          | (?:1[ .-])?[2-9]\d\d(?:-\d{{3}}-|\.\d{{3}}\.|\ \d{{3}}-)\d{{4}})
      | \(?\d(?:[ .-]?\d|\)\ ?\d){{6,13}}
    )(?:(?=x\d)|{_ENDS})"""
_PHONE_LAYOUT = r"\([2-9]\d\d\) \d{3} \d{4}|0[1-9]\d \d{4} \d{4}|0[1-9]\d{3} \d{3} ?\d{3}"
_DATE_OR_DECIMAL = r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}|\+?\d+\.\d+|(?:19|20)\d\d[ -](?:19|20)\d\d"
_EMAIL = r"(?<![\w.+%-])[\w.+%-]++@(?:[^\W_][\w-]*+\.)+[^\W\d_]{2,}"
_ID = r"(?<![\w$€£])(?:[A-Z]{1,3}[ -]?)?\d(?:[ -]?\d){5,19}[A-Z]?\b(?![.,]\d)"
_LONG_NUMBER = r"\b[A-Z]{1,3}\d{6,}[A-Z]?\b|(?<![$€£\d])(?!\d{4}-\d\d-\d\d\b|\d{4}-\d{4}\b(?![ -]\d))\d(?:[ -]?\d){6,}"
_REMNANT = rf"""(?x)
      {_STARTS}(?:(?:2[2-7]|[3-6]\d)\d\d(?:[ -]?\d){{4,14}}|\d{{3}}-\d\d-?\d{{0,3}})(?=[ -]?\[?(?:\.\.\.|…))
    | (?:(?<=\.\.\.[ ])|(?<=\.\.\.\][ ]))(?!(?:19|20)\d\d)\d{{4}}(?:[ ]\d{{4}}){{1,2}}\b"""

# The words just before a number.
_NAMES_SSN = r"(?:\b|_)(?:ssn|ss#|social[ _]security|itin|social(?= is))(?![a-z])\D{0,30}"
_NAMES_CARD = (
    r"(?:card|(?:\b|_)(?:cc|pan|visa|amex|maestro))"
    r"(?:[ _]?(?:number|num|no\b|nr\b|#)[^\d.]{0,25}|\W{0,3}(?:is|was|reads|[:=])\W{0,4}|[ _]?no\. ?)"
)
_NAMES_PHONE = (
    r"(?:phone|(?:\b|_)(?:tel|mobile|cell|fax|whatsapp))(?:[ _](?:number|no))?(?: is| at| on)?\W{0,5}"
    r"|\b(?:(?:call|text|reach|ring|contact|dial)(?:ed)?(?: \w+){0,2} (?:at|on)|call|dial|contact number(?: is)?):? "
)
_NAMES_ID = (
    r"(?:\b|_)(?:account|acct|passport|licen[cs]e|national[ _]?(?:id|insurance)|id|identity card|tax(?:payer)?[ _]?id"
    r"|tin|nino|customerid)\.?(?:[\s_]?(?:number|no\.?|num|is|was|[:#\"])){0,4}\s?\"?"
)
_NAMES_THE_WRITER = (
    r"\b(?:(?:call|contact|reach|phone|telephone|ring) us"
    r"|our(?: \w+){0,3} (?:(?:help|hot)?line|team|office|desk|department|cent(?:er|re)|service))\b[^\d.]{0,20}"
)

Span = tuple[int, int]


def find_pii(text: str, kinds: Collection[str] = PERSONAL) -> list[Finding]:
    """The findings in order of position. They never overlap."""
    unescaped = _unescaped(text)
    plain = unescaped.text if unescaped.text.isascii() else unescaped.text.translate(_PLAIN)
    has_digits = bool(_DIGITS.search(plain))
    spans = []
    for kind in kinds:
        is_possible = "@" in plain if kind == "email" else has_digits
        if is_possible:
            spans += [(*unescaped.origin(*span), kind) for span in _FINDERS[kind](plain)]
    findings: list[Finding] = []
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not findings or start >= findings[-1].end:
            findings.append(Finding(kind, text[start:end], start, end))
    return findings


def mask_pii(text: str, kinds: Collection[str] = PERSONAL) -> str:
    """The text with each finding masked, but for a phone number that the writer gives as its own: "call us on"."""
    return replaced(text, ((finding.masked, finding.start, finding.end) for finding in to_mask(text, kinds)))


def to_mask(text: str, kinds: Collection[str]) -> list[Finding]:
    if text.isascii() and "@" not in text and "\\" not in text and not _DIGITS.search(text):
        return []  # most cells of most tables
    findings = find_pii(text, (*kinds, _CUT_OFF))
    return [one for one in findings if one.kind != "phone" or not _follows(_NAMES_THE_WRITER, text, one.start)]


def _unescaped(text: str) -> Rewritten:
    escapes = _ESCAPE.finditer(text) if "\\" in text else ()
    return Rewritten(text, [(chr(int(escape[1], 16)) if escape[1] else "\n", *escape.span()) for escape in escapes])


def _matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(pattern, text, re.ASCII)


def _follows(words: str, text: str, position: int) -> bool:
    return bool(re.compile(rf"(?:{words})\Z", re.I).search(text, max(0, position - 60), position))


def _ssns(text: str) -> Iterator[Span]:
    for found in _matches(_SSN, text):
        if found[1] == "-" or _follows(_NAMES_SSN, text, found.start()):
            yield found.span()


def _longest_valid(found: re.Match[str], valid: Callable[[str], bool]) -> Iterator[Span]:
    """The longest valid run of whole groups: a date, a code or a word may follow the number."""
    groups = re.split("[ ._-]", found[1])
    while groups and not valid("".join(groups)):
        groups.pop()
    if groups:
        yield found.start(), found.start() + len(" ".join(groups))


def _cards(text: str) -> Iterator[Span]:
    for found in _matches(_CARD, text):
        if spans := list(_longest_valid(found, _is_card)):
            yield from spans
        elif _follows(_NAMES_CARD, text, found.start()):
            yield from _longest_valid(found, lambda digits: 12 <= len(digits) <= 19 and not re.search(_YEARS, digits))


def _is_card(digits: str) -> bool:
    if not re.fullmatch(_ISSUER, digits) or re.search(_YEARS, digits):
        return False
    from stdnum import luhn

    return luhn.is_valid(digits)


def _ibans(text: str) -> Iterator[Span]:
    for found in _matches(_IBAN, text):
        from stdnum import iban

        yield from _longest_valid(found, lambda code: iban.is_valid(code, check_country=False))


def _phones(text: str) -> Iterator[Span]:
    for found in _matches(_PHONE, text):
        number = found[0]
        is_international = found["international"] and sum(map(str.isdigit, number)) >= 10
        has_layout = is_international or found["american"] or re.fullmatch(_PHONE_LAYOUT, number)
        if not re.fullmatch(_DATE_OR_DECIMAL, number) and (has_layout or _follows(_NAMES_PHONE, text, found.start())):
            yield found.span()


_FINDERS: dict[str, Callable[[str], Iterator[Span]]] = {
    "iban": _ibans,
    "card": _cards,
    "ssn": _ssns,
    "phone": _phones,
    "email": lambda text: (found.span() for found in re.finditer(_EMAIL, text)),
    NAMED_ID: lambda text: (found.span() for found in _matches(_ID, text) if _follows(_NAMES_ID, text, found.start())),
    LONG_NUMBER: lambda text: (found.span() for found in _matches(_LONG_NUMBER, text)),
    _CUT_OFF: lambda text: (found.span() for found in _matches(_REMNANT, text)),
}
