"""The one reader of figures as finance writes them."""

import re
from dataclasses import dataclass
from decimal import Decimal

from harness.text.dates import find_dates


@dataclass(frozen=True, slots=True)
class Figure:
    """`value` is scaled and signed; `unit` is a currency code, "%", "x" or ""; `precision` is one of its last digit."""

    value: Decimal
    unit: str
    precision: Decimal
    text: str
    start: int
    end: int

    def matches(self, reference: "Figure", tolerance: float | None = None) -> bool:
        gap = abs(self.value - reference.value)
        return gap * 2 <= reference.precision or gap <= abs(reference.value) * Decimal(str(tolerance or 0))


_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "mm": 6, "billion": 9, "bn": 9, "b": 9, "trillion": 12}
_FIGURE = re.compile(
    r"(?<![\w.\[-])(-)?(\$)?(\d{1,3}(?:,\d{3})+|\d{1,30})(\.\d{1,30})?\s?(%|(?:" + "|".join(_SCALES) + r")\b)?", re.I
)


def read_figures(text: str) -> list[Figure]:
    dated = {place for _, start, end in find_dates(text) for place in range(start, end)}
    figures = []
    for found in _FIGURE.finditer(text):
        if found.start() not in dated:
            sign, dollar, whole, part, suffix = found.groups("")
            scale = _SCALES.get(suffix.lower(), 0)
            value = Decimal(sign + whole.replace(",", "") + part).scaleb(scale)
            unit = "%" if suffix == "%" else "USD" if dollar else ""
            precision = Decimal(1).scaleb(scale - len(part[1:]))
            figures.append(Figure(value, unit, precision, found[0], *found.span()))
    return figures
