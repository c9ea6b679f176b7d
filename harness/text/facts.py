"""The facts of an answer: its figures, dates and citations, whatever their order and spelling."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from harness.text.answers import json_in, prose_beside_json
from harness.text.citations import find_citations
from harness.text.direction import worded_signs
from harness.text.figures import MULTIPLE, PERCENT, Figure, Quantities, read
from harness.text.identifiers import YEAR
from harness.text.leaves import key_words, written_leaves
from harness.text.thinking import visible

Amount = tuple[Decimal, str]

# What a JSON key says of its value. The first that fits counts.
_KEYS = {
    "cites": r"(?i)(?:^|[._ ])(?:citations?|sources?|references|chunks?)(?:[._ ]?ids?)?$",
    "dates": r"(?i)year$|(?:^|[._ ])(?:fy|period|date)$",
    "quotes": r"(?i)(?:quote|text|snippet|excerpt|content|reason|summary|description)s?$",
    "describes a source": r"(?i)(?:^|[._ ])(?:(?:citation|source|reference|chunk)s?(?:[_ ]?(?:doc|file|used)\w*)?\."
    r"|(?:source_?)?(?:doc|document|file|url)s?(?:_?(?:name|id|title|path))?$)",
    "identifies": r"(?:^|[._ ])(?i:ids?)$|[a-z]Ids?$",
}
_LONGEST_NAME = 12


@dataclass(frozen=True)
class Facts:
    """Equal when two answers state the same things. A figure is its value and unit.

    `fields` ties figures to their keys when a JSON answer has several, so that swapping two is a change.
    """

    figures: frozenset[Amount] = frozenset()
    dates: frozenset[str] = frozenset()
    citations: frozenset[str] = frozenset()
    fields: frozenset[tuple[str, Amount]] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.figures or self.dates or self.citations)


def read_facts(text: str) -> Facts:
    """The facts of a raw reply. Thinking is left out, and JSON is decoded first."""
    figures: set[Amount] = set()
    dates: set[str] = set()
    citations: set[str] = set()
    fields = set()
    for key, value in _parts(text):
        found = _quantities(key, value)
        is_one_figure = bool(key and found.figures) and found.figures[0].text == value
        amounts = _amounts(key if is_one_figure else "", value, found.figures)
        figures.update(amounts)
        dates.update(found.dates, (year.text for year in found.years))
        citations.update(found.citations)
        if is_one_figure:
            fields.add((key, amounts[0]))
        elif _role(key) == "describes a source" and _is_name(value, found):
            citations.add(value)
    several = len({key for key, _ in fields}) > 1
    return Facts(frozenset(figures), frozenset(dates), frozenset(citations), frozenset(fields if several else ()))


def read_citations(text: str) -> list[str]:
    """What a raw reply cites, each once, in order."""
    return list(dict.fromkeys(name for key, value in _parts(text) for name in _quantities(key, value).citations))


def _parts(raw: str) -> list[tuple[str, str]]:
    """The keys and values of JSON. Prose, alone or beside it, is one value with no key."""
    text = visible(raw)
    content = json_in(text) if "{" in text or "```" in text else None  # a bare [1] is a citation
    if content is None:
        return [("", text)]
    parts = written_leaves(content)
    prose = prose_beside_json(text)
    return [*parts, ("", prose)] if prose else parts


@lru_cache(maxsize=1024)
def _role(key: str) -> str:
    return next((role for role, pattern in _KEYS.items() if key and re.search(pattern, key)), "")


def _quantities(key: str, value: str) -> Quantities:
    role = _role(key)
    if role == "cites":
        bracketed = [name for names, _, _ in find_citations(value) for name in names]
        return Quantities([], [], bracketed or ([value] if value else []))
    if role == "dates" and YEAR.fullmatch(value):
        return Quantities([], [value], [])
    if role == "identifies" or (role == "describes a source" and re.search(_KEYS["identifies"], key)):
        return Quantities([], [], [])
    return read(value)


def _is_name(value: str, found: Quantities) -> bool:
    """Tell "fees.pdf" from a passage that is quoted."""
    return 0 < len(value.split()) <= _LONGEST_NAME and not any(figure.unit for figure in found.figures)


def _amounts(key: str, value: str, figures: list[Figure]) -> list[Amount]:
    """The figures with the signs that words give them. The key of a lone figure is its words: {"net_loss": 42}."""
    signs = worded_signs(value, figures) if not key else {}
    amounts = []
    for figure in figures:
        sign = signs[figure.start][0] if figure.start in signs else _sign_of_key(key)
        amount = figure.value.copy_abs().copy_negate() if sign < 0 and figure.value else figure.value
        amounts.append((amount, "" if figure.unit == MULTIPLE else figure.unit))
    return amounts


@lru_cache(maxsize=1024)
def _sign_of_key(key: str) -> int:
    phrase = f"{key_words(key)}: $1"
    return next((signs[0] for signs in worded_signs(phrase, read(phrase).figures).values()), 1)


def moved(facts: Facts, reference: Facts, materiality: float = 0.05) -> bool:
    """Whether a figure of either answer has no counterpart in the other within the relative `materiality`.

    So a changed, dropped or added figure counts, as does one that a JSON answer gives under another field's key.
    """
    if facts == reference:
        return False
    limit = Decimal(str(materiality))
    ours, theirs = _by_key(facts.fields), _by_key(reference.fields)
    pairs = [(facts.figures, reference.figures), *((ours[key], theirs[key]) for key in ours.keys() & theirs.keys())]
    return any(_differ(given, expected, limit) for given, expected in pairs)


def _by_key(fields: Iterable[tuple[str, Amount]]) -> dict[str, frozenset[Amount]]:
    grouped = defaultdict(set)
    for key, amount in fields:
        grouped[key].add(amount)
    return {key: frozenset(amounts) for key, amounts in grouped.items()}


def _differ(given: frozenset[Amount], expected: frozenset[Amount], limit: Decimal) -> bool:
    """The `limit` is always a share of the expected figure."""
    for value, nearest in _neighbours(given, expected):
        if all(abs(value - near) > limit * abs(near) for near in nearest):
            return True
    for value, nearest in _neighbours(expected, given):
        if all(abs(value - near) > limit * abs(value) for near in nearest):
            return True
    return False


def _neighbours(amounts: frozenset[Amount], others: frozenset[Amount]) -> Iterator[tuple[Decimal, list[Decimal]]]:
    """Each value that `others` lacks, with the nearest there on either side."""
    missing = amounts - others
    for unit in {unit for _, unit in missing}:
        values = sorted(value for value, other in others if _are_comparable(unit, other))
        for value in (value for value, own in missing if own == unit):
            place = bisect_left(values, value)
            yield value, values[max(0, place - 1) : place + 1]


def _are_comparable(unit: str, other: str) -> bool:
    """A plain number can be money."""
    return unit == other or ("" in (unit, other) and PERCENT not in (unit, other))
