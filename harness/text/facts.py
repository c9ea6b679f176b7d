"""The figures, dates and citations of an answer."""

import re
from dataclasses import dataclass
from decimal import Decimal

from harness.text.answers import visible
from harness.text.dates import find_dates
from harness.text.figures import read_figures


@dataclass(frozen=True)
class Facts:
    figures: frozenset[tuple[Decimal, str]]
    dates: frozenset[str]
    citations: frozenset[str]

    def __bool__(self) -> bool:
        return bool(self.figures or self.dates or self.citations)


def read_citations(text: str) -> list[str]:
    return [part.strip() for inside in re.findall(r"\[([^\[\]\n]+)\]", text) for part in inside.split(",")]


def read_facts(text: str) -> Facts:
    text = visible(text)
    figures = frozenset((figure.value, figure.unit) for figure in read_figures(text))
    return Facts(figures, frozenset(date for date, _, _ in find_dates(text)), frozenset(read_citations(text)))


def moved(facts: Facts, reference: Facts, materiality: float = 0.05) -> bool:
    ours, theirs = sorted(facts.figures), sorted(reference.figures)
    limit = Decimal(str(materiality))
    return len(ours) != len(theirs) or any(
        abs(a[0] - b[0]) > limit * abs(b[0]) for a, b in zip(ours, theirs, strict=True)
    )
