"""Where the documents hold an answer's figures and dates."""

import re
from bisect import bisect, bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate

from harness.judging.words import RISE, claim_words
from harness.text.direction import worded_signs
from harness.text.figures import PERCENT, SCALES, Figure, read
from harness.text.sourced import MAX_ROUNDING, figure_meanings, rounds_to
from harness.text.spelled import in_digits

_SCALE_WORD = re.compile(r"thousand|million|billion", re.I)
_NEXT_WORD = re.compile(r"[ -]*(\w*)")
_LEAD = re.compile(r"(?:[a-zA-Z]+ ){1,3}\Z")
_CLOCK = re.compile(r"\b(\d\d?)(?::(\d\d?)(?!\d)(?<!:1)(?: ?[ap]\.?m\b)?| ?[ap]\.?m\b)", re.I)
_LARGEST_COUNT = 12


@dataclass(frozen=True)
class Stated:
    """A figure or date of an answer, and the context sentences that hold it.

    One that is not `firm` may be right without being there: a table may print it without its scale, say.
    """

    text: str
    holders: frozenset[int]
    firm: bool = True
    figure: Figure | None = None
    is_turned: bool = False  # it rose where they say that it fell, or the reverse


class FigureIndex:
    def __init__(self, document_sentences: Sequence[Sequence[str]]) -> None:
        self.by_sentence: dict[int, list[Figure]] = {}
        self.dates: dict[str, set[int]] = {}
        self.times: dict[str, set[int]] = {}
        self.counted: set[str] = set()  # words that follow a figure, such as "days"
        self.powers: set[int] = set()
        self.directions: dict[tuple[int, Decimal], set[int]] = {}  # by sentence and size
        readings: dict[Figure, set[int]] = {}
        first = 0
        for document in document_sentences:
            sentences = [in_digits(sentence) for sentence in document]
            # Read whole, since a table's heading gives the scale of the rows below it.
            text, ends = "\n".join(sentences), list(accumulate(len(sentence) + 1 for sentence in sentences))
            self.powers.update(SCALES[word.casefold()] for word in _SCALE_WORD.findall(text) if word.isascii())
            for figure, meanings, direction in _directed(text):
                position = first + bisect(ends, figure.start)
                self.directions.setdefault((position, abs(figure.value)), set()).add(direction)
                self.by_sentence.setdefault(position, []).extend(meanings)
                self.counted.add(_next_word(text, figure))
                for meaning in meanings:
                    readings.setdefault(replace(meaning, start=0, end=0), set()).add(position)
            for position, sentence in enumerate(sentences, first):
                for part in {part for date in _dates(sentence) for part in _parts(date)}:
                    self.dates.setdefault(part, set()).add(position)
                for time in _times(sentence):
                    self.times.setdefault(time, set()).add(position)
            first += len(sentences)
        self.readings = sorted(readings.items(), key=lambda item: abs(item[0].value))
        self.sizes = [abs(reading.value) for reading, _ in self.readings]

    def stated(self, sentence: str) -> Iterator[Stated]:
        text = _CLOCK.sub(" ", sentence)
        if self.times:
            for time in _times(sentence):
                yield Stated(time, frozenset(self.times.get(time, ())), firm=False)
        for figure, meanings, direction in _directed(text):
            holders = self._holders(meanings)
            theirs = (self.directions.get((holder, abs(figure.value))) for holder in holders)
            is_turned = bool(direction and holders) and all(one == {-direction} for one in theirs)
            if holders or not self._needs_no_source(figure, text):
                firm = not self._holders(self._bare_forms(figure), bare=True)
                yield Stated(figure.text, holders, firm, figure, is_turned)
        for date in _dates(text):
            yield self._date(date)

    def _date(self, date: str) -> Stated:
        year, rest = date[:4], date[5:]
        has_year = year in self.dates
        holders = self.dates.get(date, set())
        # A table states a day or a quarter apart from its year.
        if not holders and has_year and rest:
            holders = self.dates.get(rest, set())
        has_rival_day = len(date) == len("2024-12-31") and any(len(other) == len(date) for other in self.dates)
        return Stated(date, frozenset(holders), firm=year.isdigit() and (has_rival_day or not has_year))

    def _needs_no_source(self, figure: Figure, text: str) -> bool:
        """As in "two options" or "x 100", unless the documents count the same thing."""
        is_count = figure.precision == 1 and (abs(figure.value) <= _LARGEST_COUNT or figure.value == 100)
        return is_count and not figure.unit and _next_word(text, figure) not in self.counted - {""}

    def _bare_forms(self, figure: Figure) -> list[Figure]:
        """How a table might print it: without its sign, its scale or its percent sign."""
        forms = [figure, *(figure.scaled(-power) for power in self.powers)]
        if figure.unit == PERCENT:
            forms = [figure, replace(figure.scaled(-2), unit="")]
        return [*forms, *(replace(form, value=-form.value) for form in forms)]

    def _holders(self, claims: Iterable[Figure], bare: bool = False) -> frozenset[int]:
        found: set[int] = set()
        for claim in claims:
            size, reach = abs(claim.value), claim.precision
            near = self.readings[bisect_left(self.sizes, size - reach) : bisect_right(self.sizes, size + reach)]
            for reading, positions in near:
                if not (bare and reading.text[-1].isalpha()) and rounds_to(reading, claim, MAX_ROUNDING):
                    found |= positions
        return frozenset(found)


def _directed(text: str) -> Iterator[tuple[Figure, list[Figure], int]]:
    """Each figure with its meanings, and -1 for a fall or a loss, 1 for a rise or a profit, or else 0."""
    figures = list(figure_meanings(text))
    signs = worded_signs(text, [figure for figure, _ in figures])
    for figure, meanings in figures:
        if figure.value < 0 or signs.get(figure.start) == (-1,):
            yield figure, meanings, -1
            continue
        before = _LEAD.search(text, max(0, figure.start - 40), figure.start)
        beside = claim_words(f"{before[0] if before else ''} {_next_word(text, figure)}")
        rises = figure.start not in signs and not {RISE, "profit"}.isdisjoint(beside)
        yield figure, meanings, int(rises)


def _next_word(text: str, figure: Figure) -> str:
    found = _NEXT_WORD.match(text, figure.end)
    word = found[1].lower().removesuffix("s") if found else ""
    return word if len(word) > 2 and word not in ("the", "and", "for", "from", "that", "with") else ""


def _times(text: str) -> list[str]:
    """Times of day, on a 12-hour clock."""
    return [f"{int(hour) % 12 or 12}:{int(minute or 0):02}" for hour, minute in _CLOCK.findall(text)]


def _dates(text: str) -> list[str]:
    reading = read(text)
    return [*reading.dates, *(year.text for year in reading.years)]


def _parts(date: str) -> set[str]:
    """The date, and each vaguer way to give it: 2024-12-31 is also 2024-12, 2024 and --12-31."""
    return {date, date[:4], date[:7], "-" + date[4:], date[5:], date[-5:]}
