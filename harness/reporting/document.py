"""What a report holds, whichever way it is rendered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.checks import Status
from harness.display import Block, Marked, Table, printable
from harness.text.pii import mask_pii

MOST_ROWS = 100
MOST_CHARACTERS = 4000
INK, MUTED, RULE, WASH = "#1b2430", "#566170", "#d5dae1", "#f0f3f7"
ACCENT, BAR, HIGHLIGHT = "#0b5c9e", "#7db4e0", "#ffe08a"
_GOOD, _DOUBT, _BAD = ("#14622f", "#e5f4ea"), ("#7a4d00", "#fdf2d9"), ("#a11c1c", "#fbe9e7")
# status -> the colours of its text and of its ground
COLOURS = {"passed": _GOOD, "warning": _DOUBT, "failed": _BAD, "not assessed": ("#434d5a", "#e9ecf0")}
COLOURS |= {"PASS": _GOOD, "WATCH": _DOUBT, "ALERT": _BAD}


class Heading(str):
    """A title within a section."""


class Command(str):
    """Something to type."""


@dataclass(frozen=True)
class Bar:
    label: str
    share: float
    text: str
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """Bars on an axis from 0 to 100%."""

    title: str
    bars: Sequence[Bar]


Part = Block | Chart


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Document:
    title: str
    status: Status
    headline: str
    reason: str
    facts: Sequence[tuple[str, str]]  # shown under the verdict
    sections: Sequence[Section]


def status_of(table: Table, column: int, cell: object) -> str | None:
    """Only a column of statuses is coloured, so an answer that reads "passed" cannot pose as one."""
    is_status = str(table.header[column]).lower() in ("status", "verdict") and str(cell) in COLOURS
    return str(cell) if is_status else None


def is_comparison(table: Table) -> bool:
    """Whether this is texts side by side, which want columns of equal width."""
    return bool(table.rows) and all(isinstance(cell, Marked) for cell in table.rows[0])


def clipped(value: object, limit: int = MOST_CHARACTERS) -> str:
    """Reports also mask phone numbers and email addresses."""
    text = mask_pii(printable(value))
    return text if len(text) <= limit else f"{text[:limit]} ... [{len(text) - limit:,} more characters]"


def bounded(section: Section) -> Section:
    """The section with long tables and texts cut, saying so, which keeps a report's size apart from its run's."""
    return Section(section.title, [piece for part in section.parts for piece in _bounded(part)])


def _bounded(part: Part) -> Iterator[Part]:
    if isinstance(part, Table):
        rows = [[_cell(cell) for cell in row] for row in part.rows[:MOST_ROWS]]
        yield Table([clipped(title, 200) for title in part.header], rows)
        if len(part.rows) > MOST_ROWS:
            yield f"These are the first {MOST_ROWS} of {len(part.rows):,} rows."
    elif isinstance(part, Chart):
        bars = [Bar(clipped(bar.label, 120), bar.share, bar.text, bar.interval) for bar in part.bars]
        yield Chart(clipped(part.title, 300), bars)
    elif isinstance(part, Heading):
        yield Heading(clipped(part, 300))
    else:
        yield part if isinstance(part, Command) else clipped(part)


def _cell(cell: object) -> str | Marked:
    if not isinstance(cell, Marked):
        return clipped(cell)
    pieces, room = [], MOST_CHARACTERS
    for text, highlighted in cell:
        pieces.append((printable(text[:room]), highlighted))
        if (room := room - len(text)) < 0:
            return Marked([*pieces, (" ...", False)])
    return Marked(pieces)
