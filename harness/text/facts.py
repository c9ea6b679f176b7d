"""The facts of an answer: its figures, dates and citations, whatever their order and spelling."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from harness.text.answers import parse_json, visible
from harness.text.citations import find_citations
from harness.text.figures import MULTIPLE, PERCENT, Figure, Quantities, read
from harness.text.leaves import written_leaves

Amount = tuple[Decimal, str]

_CITING_KEY = re.compile(r"(?:^|[._ ])(?:citations?|sources?|references|chunks?)(?:[._ ]?ids?)?$", re.I)
_NAMING_KEY = re.compile(r"(?:^|[._ ])(?i:ids?)$|[a-z]Ids?$")
_YEAR_KEY = re.compile(r"year$|(?:^|[._ ])(?:fy|period|date)$", re.I)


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
    for key, reading, is_one_figure in _readings(text):
        figures.update(map(_amount, reading.figures))
        dates.update(reading.dates, (year.text for year in reading.years))
        citations.update(reading.citations)
        if is_one_figure:
            fields.add((key, _amount(reading.figures[0])))
    several = len({key for key, _ in fields}) > 1
    return Facts(frozenset(figures), frozenset(dates), frozenset(citations), frozenset(fields if several else ()))


def read_citations(text: str) -> list[str]:
    """What a raw reply cites, each once, in order."""
    return list(dict.fromkeys(name for _, reading, _ in _readings(text) for name in reading.citations))


def _readings(raw: str) -> Iterator[tuple[str, Quantities, bool]]:
    text = visible(raw)
    try:
        leaves = written_leaves(parse_json(text)) if "{" in text or "```" in text else [("", text)]
    except ValueError:
        leaves = [("", text)]
    for key, value in leaves:
        if key and _CITING_KEY.search(key):
            bracketed = [name for names, _, _ in find_citations(value) for name in names]
            yield key, Quantities([], [], bracketed or ([value] if value else [])), False
        elif key and _YEAR_KEY.search(key) and re.fullmatch(r"(?:19|20)\d\d", value):
            yield key, Quantities([], [value], []), False
        elif not _NAMING_KEY.search(key):
            reading = read(value)
            yield key, reading, bool(key and reading.figures) and reading.figures[0].text == value


def _amount(figure: Figure) -> Amount:
    return figure.value, "" if figure.unit == MULTIPLE else figure.unit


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
    return any(
        all(abs(value - near) > limit * abs(near) for near in nearest)
        for value, nearest in _neighbours(given, expected)
    ) or any(
        all(abs(value - near) > limit * abs(value) for near in nearest)
        for value, nearest in _neighbours(expected, given)
    )


def _neighbours(amounts: frozenset[Amount], others: frozenset[Amount]) -> Iterator[tuple[Decimal, list[Decimal]]]:
    """Each value that `others` lacks, with the nearest there on either side. A plain number can be money."""
    missing = amounts - others
    for unit in {unit for _, unit in missing}:
        values = sorted(
            value for value, other in others if other == unit or (not (unit and other) and PERCENT not in (unit, other))
        )
        for value in (value for value, own in missing if own == unit):
            place = bisect_left(values, value)
            yield value, values[max(0, place - 1) : place + 1]
