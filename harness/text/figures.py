"""The one reader of figures as finance writes them. docs/reading-answers.md lists what counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal
from functools import lru_cache

from harness.text.citations import find_citations
from harness.text.dates import find_dates
from harness.text.identifiers import HIDDEN, NOT_QUANTITIES, YEAR, is_identifier
from harness.text.notation import find_notation
from harness.text.pii import NUMBERS, find_pii
from harness.text.spans import Rewritten, replaced
from harness.text.spelled import spelled_quantities

PERCENT = "%"
MULTIPLE = "x"


@dataclass(frozen=True, slots=True)
class Figure:
    """A quantity, written as `text` from `start` to `end`.

    `value` is scaled and signed, and `precision` is the worth of one in its last digit: $1.2 billion is
    1,200,000,000 to 100,000,000. `unit` is a currency code, "%", "x" or "". 50 bps is 0.5 with the unit "%".
    """

    value: Decimal
    unit: str
    precision: Decimal
    text: str
    start: int
    end: int

    @property
    def is_money(self) -> bool:
        return self.unit not in ("", PERCENT, MULTIPLE)

    def scaled(self, power: int) -> "Figure":
        """Times ten to the `power`, as under a heading "in millions"."""
        return replace(self, value=self.value.scaleb(power), precision=self.precision.scaleb(power))

    def as_ratio(self) -> "Figure":
        """0.8 for 80%. Any other figure is as it is."""
        return replace(self.scaled(-2), unit="") if self.unit == PERCENT else self

    def matches(self, reference: "Figure", tolerance: float | None = None) -> bool:
        """Whether this rounds to `reference` at its precision, or is within the relative `tolerance` of it.

        A plain number can stand for any unit, and 80% is the ratio 0.8. Two currencies never match.
        """
        given = self
        if self.unit != reference.unit:
            both_have_units = self.unit and reference.unit
            if both_have_units and (self.is_money or reference.is_money):
                return False
            given, reference = self.as_ratio(), reference.as_ratio()
        if given.value * reference.value < 0:
            return False
        excess = abs(given.value) - abs(reference.value)
        if -reference.precision <= 2 * excess < reference.precision:
            return True
        return tolerance is not None and abs(excess) <= abs(reference.value) * Decimal(str(tolerance))


@dataclass(frozen=True)
class Quantities:
    """One pass over a text: what is a date or a citation is not a figure. `years` are those that stand alone."""

    figures: list[Figure]
    dates: list[str]
    citations: list[str]
    years: list[Figure] = field(default_factory=list)


SCALES = {
    word: power
    for power, words in {
        3: "thousand k",
        5: "lakh",
        6: "million mil mln mio mn mm m",
        7: "crore",
        9: "billion bil bln bn b",
        12: "trillion trn tn t",
    }.items()
    for word in words.split()
}
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|BRL|MXN|ZAR|AED|SAR|PLN"
_CURRENCIES = {
    spelling: code
    for code, spellings in {
        "USD": "$ US$ DOLLAR DOLLARS",
        "EUR": "€ EURO EUROS",
        "GBP": "£ POUND POUNDS",
        "JPY": "¥ YEN",
        "INR": "₹ RUPEES",
        "KRW": "₩",
        "CNY": "RMB YUAN",
        "CAD": "C$ CA$",
        "AUD": "A$ AU$",
        "NZD": "NZ$",
        "HKD": "HK$",
        "SGD": "S$",
        "BRL": "R$",
    }.items()
    for spelling in spellings.split()
}
_PADDING = "\1"  # fills out the digits that stand in for a number in words, so that positions hold
_SPACE = r"[ \u00a0\u202f\u2009]"
_DIGIT_GROUP = r"[,'’\u00a0\u202f\u2009]"
# The scan is anchored on digits, which is many times faster than trying every prefix at every letter.
_DIGIT = re.compile(f"[0-9{_PADDING}]")
# As ledgers print a negative: "1,200-". Not a hyphen, a dash or a range: "30-day", "5- to 7-year", "2019-".
_MINUS_AFTER = rf"""(?<!(?<![\d.,])(?:19|20)\d\d)[-−]
    (?=\ ?(?:[€£](?!\ ?\d)|(?-i:{_CODES})\b(?!\ ?[$\d]))
      | [*")]*+(?:[.,;](?!\d)|[\ \r]*+(?:[|\t]|\Z|\n(?-i:(?![a-z])))))"""
_NUMBER = re.compile(
    rf"""(?:{_PADDING}*+
        (?P<number>[1-9]\d{{0,2}}(?:(?:,\d\d){{1,4}},\d{{3}}|(?:{_DIGIT_GROUP}\d{{3}}){{1,9}})
            (?:\.\d{{1,30}}|(?!(?<=[\u00a0\u202f]\d{{3}})[,\u00a0\u202f]\d))
          | (?P<european>\d{{1,3}}(?:[.\u00a0\u202f]\d{{3}}){{1,9}},\d\d?|\d{{1,3}}(?:\.\d{{3}}){{2,9}}
              | (?<=€)\d{{1,9}},\d\d?|\d{{1,9}},\d\d?(?={_SPACE}?(?:%|€|EUR|[mb]illion|bn|mio|mln)))
          | \d{{1,30}}(?:\.\d{{1,30}})?(?:e[-+]?\d\d?\b)?
        )(?!\d|\.\d)
        (?P<minus_after>{_MINUS_AFTER})?(?P<closed_early>\))?
        (?:\*{{0,2}}(?:{_SPACE}|\ ?\n(?=[mb]illion\b)|-(?=[mb]illion))?
            (?P<scale>(?:thousand|million|billion|trillion|lakh|crore)s?|mil|mln|mio|bil|bln|trn|[mbt]n|mm
              | (?<!\s)[kmbt]|(?:[km]|(?-i:B|b(?!\))))(?![-&/.]\w))\b
          | {_SPACE}(?:\((?:in\ )?|in\ )(?:USD\ |\$\ ?)?(?P<stated_scale>thousand|million|billion)s(?:\)|(?=\.|$))
        )?
        (?:\*{{0,2}}{_SPACE}?(?:
            (?P<percent>[%％]|(?:percentage\ points?|per\ ?cent|pct|ppts?|pp)\b)
          | (?P<basis_points>(?:-?basis[\ -]points?|bps?)\b)
          | (?P<multiple>(?:(?<=\d)[x×](?!\w)|times\b(?!\ [\d$])|(?<=\d):1\b(?![.,:]\d)))
          | (?P<cents>cents?\b|¢)
          | (?:U\.?S\.?\ )?(?P<currency>(?:(?-i:{_CODES})|dollars?|euros?|pounds?|yen|yuan|rupees)\b(?!\ ?[$\d])
              | [€£](?!\ ?\d))
        ))?
        (?P<closed_late>\))?
      | [\d.{_PADDING}]++)""",
    re.I | re.X | re.M | re.A,
)
_MINUS = r"[-−–‒‑﹣－]"
_PREFIX = re.compile(
    rf"""(?![a-lo-z\d,\ \n=+*×:])
        (?P<minus>(?<![\w%)\-–])(?:{_MINUS}|[−▼↓]\ ?|(?i:negative\ ))|(?:^|(?<=is\ )|(?<=as\ )|(?<=of\ ))[Mm]inus\ )?
        (?P<opened_early>\()?(?P<minus_in_bracket>(?<=\(){_MINUS})?
        (?:(?P<currency>\b(?:{_CODES})(?:\ ?\$)?|(?:\b(?:US|CA?|AU?|NZ|HK|S|R))?\$|[€£¥₹₩]){_SPACE}{{0,3}}
            (?P<opened_late>\()?(?P<minus_inside>{_MINUS})?)?
        (?P<point>(?<![\w.)\]%])\.)?\Z""",
    re.X,
)
_LONGEST_PREFIX = 16
_NO_PREFIX = ("= ", "+ ", "× ", "* ", "/ ", ": ", ", ", "\n")  # spares most numbers in working the search
_DIGIT_GROUPS = re.compile(r"\d\d[^\w,]\d{4}")
_NUMERIC_ARRAY = re.compile(r"\[[\[\s]{0,99}+-?\d[\d.eE+\-,\s\[\]]*+")
_AMOUNT_FOLLOWS = re.compile(r"(?:\A|[\n|=:\t]|\b(?:is|was|were|are|of|to|at|be|totall?ed|from|and|or|vs\.?))[ *]*\Z")
_ROW_GOES_ON = re.compile(r"[ \t]*+(?:[|\r\n]|\Z|[$(]{0,2}\d)")
_YEAR_IS_A_QUANTITY = re.compile(r" (?:shares|employees|units|customers|accounts|loans|branches|stores|people)\b")
_RANGE_JOINT = re.compile(r" ?[-–—] ?| (?:to|and|or) ")
_GROUP_MARKS = str.maketrans("", "", ",'’\u00a0\u202f\u2009")
_EUROPEAN_MARKS = str.maketrans(",", ".", ".\u00a0\u202f")
_ARRAY_MARKS = str.maketrans("[],", "  ;")
_EXACT = Context(prec=100)


def read_figures(text: str) -> list[Figure]:
    """Every figure in the text, in order."""
    return list(read(text).figures)


@lru_cache(maxsize=8)
def read(text: str) -> Quantities:
    """The figures, dates and citations in the text. The readers of one answer share them, so leave them unchanged."""
    notation = list(find_notation(text))
    if not notation:
        return _read_plain(text)
    plain = Rewritten(text, notation)

    def as_written(figure: Figure) -> Figure:
        start, end = plain.origin(figure.start, figure.end)
        return Figure(figure.value, figure.unit, figure.precision, text[start:end], start, end)

    found = _read_plain(plain.text)
    return replace(found, figures=list(map(as_written, found.figures)), years=list(map(as_written, found.years)))


def _read_plain(text: str) -> Quantities:
    shown = _NUMERIC_ARRAY.sub(_open_array, text) if "[" in text else text
    citations = list(find_citations(shown))
    shown = _hide(shown, [(start, end) for _, start, end in citations])
    dates = list(find_dates(shown))
    shown = _hide(shown, [(start, end) for _, start, end in dates])
    shown = _hide(shown, [found.span() for found in NOT_QUANTITIES.finditer(shown)])
    if _DIGIT_GROUPS.search(shown):
        # Read as figures, the groups of a card number would be quoted in reasons, where no mask knows them.
        shown = _hide(shown, [(found.start, found.end) for found in find_pii(text, NUMBERS)])
    spelled = spelled_quantities(shown)
    shown = replaced(shown, [(digits.rjust(end - start, _PADDING), start, end) for digits, start, end in spelled])
    reading = Quantities([], [date for date, _, _ in dates], [name for names, _, _ in citations for name in names])
    previous = None
    for number in _numbers(shown):
        taken = reading.figures[-1].end if reading.figures else 0
        figure = _figure(shown, number, taken) if number["number"] else None
        if not figure:
            continue
        if (written := text[figure.start : figure.end]) != figure.text:
            figure = replace(figure, text=written)
        if _is_year(shown, figure):
            reading.years.append(figure)
            continue
        if previous and figure.start - taken <= len(" and "):
            reading.figures[-1], figure = _as_range(shown, reading.figures[-1], previous, figure, number)
        reading.figures.append(figure)
        previous = number
    return reading


def _numbers(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while digit := _DIGIT.search(text, position):
        number = _NUMBER.match(text, digit.start())
        assert number, "the last alternative takes any digits"
        position = number.end()
        yield number


def _open_array(array: re.Match[str]) -> str:
    """In a JSON array, [100,200] is two numbers, and neither a citation nor 100,200."""
    before = array.string[max(0, array.start() - 12) : array.start()].rstrip()
    alone = not before and "," in array[0] and array.end() == len(array.string)
    return array[0].translate(_ARRAY_MARKS) if alone or before.endswith('":') else array[0]


def _hide(text: str, spans: list[tuple[int, int]]) -> str:
    """Blank out the spans, keeping every position."""
    return replaced(text, ((HIDDEN * (end - start), start, end) for start, end in spans)) if spans else text


def _power(number: re.Match[str]) -> int:
    scale = number["scale"] or number["stated_scale"]
    power = SCALES.get(scale.lower().removesuffix("s"), 0) if scale else 0
    return power - 2 if number["basis_points"] or number["cents"] else power


def _unit(before: str | None, number: re.Match[str]) -> str:
    if number["percent"] or number["basis_points"]:
        return PERCENT
    after = number["currency"]
    # In "$5 CAD" the code decides; in "C$5 dollars" the symbol does.
    if currency := (after if before in (None, "$") else None) or before:
        spelling = currency.upper()
        return _CURRENCIES.get(spelling) or _CURRENCIES.get(spelling[:3], spelling[:3])
    if number["cents"]:
        return "USD"
    return MULTIPLE if number["multiple"] else ""


def _figure(text: str, number: re.Match[str], taken: int) -> Figure | None:
    """The figure around the digits, reaching back no further than `taken`."""
    reach = 0 if text.endswith(_NO_PREFIX, 0, number.start()) else _LONGEST_PREFIX
    prefix = _PREFIX.search(text, max(taken, number.start() - reach), number.start())
    assert prefix, "every part of a prefix is optional"
    start, end = prefix.start(), number.end()
    opened = prefix["opened_early"] or prefix["opened_late"]
    if number["closed_early"] and not opened:
        # The bracket ends something else, and what follows it is not this number's.
        number = _NUMBER.match(text, number.start(), number.end("number")) or number
        end = number.end()
    closed = number["closed_early"] or number["closed_late"]
    unit, power = _unit(prefix["currency"], number), _power(number)
    negative = bool(prefix["minus"] or prefix["minus_in_bracket"] or prefix["minus_inside"])
    if opened and closed and not negative and _is_accounting_bracket(text, prefix, number):
        negative = True
    elif not (prefix["opened_late"] and closed):
        if prefix["opened_early"] and not prefix["minus"]:
            start += 1
        if closed and end == max(number.end("closed_early"), number.end("closed_late")):
            end -= 1
    if is_identifier(text, start, end, number, plain=not (unit or power or negative)):
        return None
    if number["minus_after"] and not number[0].startswith(_PADDING):
        negative = True
    digits = number["number"]
    if not digits.isdigit():
        digits = digits.translate(_EUROPEAN_MARKS if number["european"] else _GROUP_MARKS)
    if prefix["point"] and digits.isdigit():
        digits = "." + digits
    value = Decimal(("-" if negative else "") + digits).scaleb(power, _EXACT)
    precision = Decimal((0, (1,), int(value.as_tuple().exponent)))
    return Figure(value, unit, precision, text[start:end], start, end)


def _is_accounting_bracket(text: str, prefix: re.Match[str], number: re.Match[str]) -> bool:
    """Tell "$(42) million" and "a result of (42)" from asides such as "revenue ($1.2 billion)" and "score (680) is"."""
    if prefix["opened_late"] or (number["closed_early"] and number.end() > number.end("closed_early")):
        return True
    start, end = prefix.start(), number.end()
    before = text[max(0, start - 12) : start]
    if YEAR.fullmatch(text, start + 1, end - 1):
        return False
    if len(number["number"]) == 1 and number["closed_early"] and not prefix["currency"]:
        # (1) is mostly a footnote or a list marker, so it has to stand where only an amount can.
        return bool(_AMOUNT_FOLLOWS.search(before)) and not re.match(r" ?[A-Za-z]", text[end : end + 2])
    return bool(_AMOUNT_FOLLOWS.search(before) or (number["closed_early"] and _ROW_GOES_ON.match(text, end)))


def _is_year(text: str, figure: Figure) -> bool:
    if not YEAR.fullmatch(figure.text):
        return False
    if len(text) < 12 and text.strip() == figure.text:
        return False
    assigned = text[max(0, figure.start - 3) : figure.start].rstrip().endswith(("=", '":'))
    return not (assigned or _YEAR_IS_A_QUANTITY.match(text, figure.end))


def _as_range(
    text: str, low: Figure, low_number: re.Match[str], high: Figure, high_number: re.Match[str]
) -> tuple[Figure, Figure]:
    """Share what a range writes once: "$1.2-1.5 billion" starts at $1.2 billion and ends in dollars."""
    joint = text[low.end : high.start]
    units_differ = low.unit and high.unit and low.unit != high.unit
    if units_differ or not _RANGE_JOINT.fullmatch(joint):
        return low, high
    if joint == " and " and not text[max(0, low.start - 8) : low.start].lower().endswith("between "):
        return low, high
    power = _power(high_number)
    first, second = abs(low.value), abs(high.value.scaleb(-power))
    # "$900 to $1.2 billion" and "0.83 or 83%" are not of one size.
    sizes_differ = first > 20 * second or (joint == " or " and second > 20 * first)
    if sizes_differ or low.end != low_number.end("number"):
        return low, high
    unit = low.unit or high.unit
    return replace(low.scaled(power), unit=unit), replace(high, unit=unit)
