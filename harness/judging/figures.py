"""Where the documents hold an answer's figures and dates."""

import re
from bisect import bisect, bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate, permutations

from harness.rag import MAX_ROUNDING, _meanings, _rounds_to, _without_citations
from harness.text.figures import PERCENT, SCALES, Figure, read

_ONES = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_NUMBER_WORDS = dict(zip([*_ONES, "fifteen", *_TENS], [*range(1, 13), 15, *range(20, 100, 10)], strict=True))
_SPELLED = re.compile(
    rf"\b(?:({'|'.join(_TENS)})[- ](?={'|'.join(_ONES[:9])}))?({'|'.join(_NUMBER_WORDS)})\b", re.I | re.A
)
_SCALE_WORD = re.compile(r"thousand|million|billion", re.I)
_ARITHMETIC = re.compile(
    r"[=+]|\b(?:by|up|down|more|less|higher|lower|total|sum|combined|together|differ|change"
    r"|increase|decrease|decline|growth|rose|fell|grew|average|share|ratio|percentage)",
    re.I,
)
_NEXT_WORD = re.compile(r"[ -]*(\w*)")
_LARGEST_COUNT = 12
_MOST_OPERANDS = 12


@dataclass(frozen=True)
class Stated:
    """A figure or date of an answer, and the context sentences that hold it.

    One that is not `firm` may be right without being there: a small count, say, or a figure whose scale is implied.
    """

    text: str
    holders: frozenset[int]
    firm: bool = True
    figure: Figure | None = None


def in_digits(text: str) -> str:
    """So that "three days" and "3 days" agree."""
    return _SPELLED.sub(lambda found: str(sum(_NUMBER_WORDS[word.lower()] for word in found.groups() if word)), text)


class FigureIndex:
    def __init__(self, document_sentences: Sequence[Sequence[str]]) -> None:
        self.by_sentence: dict[int, list[Figure]] = {}
        self.dates: dict[str, set[int]] = {}
        self.counted: set[str] = set()  # words that follow a figure, such as "days"
        self.powers: set[int] = set()
        readings, first = [], 0
        for document in document_sentences:
            sentences = [in_digits(sentence) for sentence in document]
            # Read whole, since a table's heading gives the scale of the rows below it.
            text, ends = "\n".join(sentences), list(accumulate(len(sentence) + 1 for sentence in sentences))
            self.powers.update(SCALES[word.casefold()] for word in _SCALE_WORD.findall(text) if word.isascii())
            for figure, meanings in _meanings(text):
                position = first + bisect(ends, figure.start)
                self.by_sentence.setdefault(position, []).extend(meanings)
                self.counted.add(_next_word(text, figure))
                readings += [(abs(meaning.value), position, meaning) for meaning in meanings]
            for position, sentence in enumerate(sentences, first):
                for part in {part for date in _dates(sentence) for part in _parts(date)}:
                    self.dates.setdefault(part, set()).add(position)
            first += len(sentences)
        self.readings = sorted(readings, key=lambda reading: reading[0])
        self.sizes = [size for size, _, _ in self.readings]

    def stated(self, sentence: str) -> Iterator[Stated]:
        text = in_digits(_without_citations(sentence))
        for figure, meanings in _meanings(text):
            holders = self._holders(meanings)
            is_count = not figure.unit and figure.precision == 1 and figure.value <= _LARGEST_COUNT
            if is_count and not holders and _next_word(text, figure) not in self.counted - {""}:
                continue  # "one of", "two options"
            unscaled = (_scaled(meaning, -power) for meaning in meanings for power in self.powers)
            sizes = (replace(meaning, value=-meaning.value) for meaning in meanings)
            yield Stated(figure.text, holders, not self._holders([*unscaled, *sizes], as_printed=True), figure)
        for date in _dates(text):
            holders = frozenset(self.dates.get(date, ()))
            # A day and its year are often stated apart.
            yield Stated(date, holders, firm=date[:4].isdigit() and date[:4] not in self.dates)

    def is_derived(self, stated: Stated, sentence: str, sources: Iterable[int]) -> bool:
        """Whether the sentence speaks of arithmetic, and two figures of its sources give this one."""
        if not (stated.figure and _ARITHMETIC.search(sentence)):
            return False
        operands = [figure for source in sources for figure in self.by_sentence.get(source, ())][:_MOST_OPERANDS]
        claim = replace(stated.figure, value=abs(stated.figure.value))
        results = (result for one, other in permutations(operands, 2) for result in _arithmetic(one, other))
        return any(_rounds_to(result, claim, MAX_ROUNDING) for result in results)

    def _holders(self, claims: Iterable[Figure], as_printed: bool = False) -> frozenset[int]:
        found = set()
        for claim in claims:
            # 80% is also the ratio 0.8.
            for size in {abs(claim.value).scaleb(power) for power in (-2, 0, 2)}:
                low = bisect_left(self.sizes, size * (1 - MAX_ROUNDING))
                high = bisect_right(self.sizes, size / (1 - MAX_ROUNDING))
                for _, position, reading in self.readings[low:high]:
                    has_own_scale = as_printed and reading.text[-1].isalpha()
                    if not has_own_scale and _rounds_to(reading, claim, MAX_ROUNDING):
                        found.add(position)
        return frozenset(found)


def _scaled(figure: Figure, power: int) -> Figure:
    return replace(figure, value=figure.value.scaleb(power), precision=figure.precision.scaleb(power))


def _arithmetic(one: Figure, other: Figure) -> Iterator[Figure]:
    if one.unit == other.unit:
        total, gap = one.value + other.value, abs(one.value - other.value)
        yield from (replace(one, value=value) for value in (total, gap, total / 2))
        if other.value:
            shares = (abs(part / other.value) * Decimal(100) for part in (gap, one.value))
            yield from (replace(one, value=share, unit=PERCENT) for share in shares)


def _next_word(text: str, figure: Figure) -> str:
    found = _NEXT_WORD.match(text, figure.end)
    word = found[1].lower().removesuffix("s") if found else ""
    return word if len(word) > 2 and word not in ("the", "and", "for", "from", "that", "with") else ""


def _dates(text: str) -> list[str]:
    reading = read(text)
    return [*reading.dates, *(year.text for year in reading.years)]


def _parts(date: str) -> set[str]:
    """The date, and each vaguer way to give it: 2024-12-31 is also 2024-12, 2024 and --12-31."""
    return {date, date[:4], date[:7], "-" + date[4:], date[5:]}
