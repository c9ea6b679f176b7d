"""What a report holds, whichever way it is rendered."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.checks import Status
from harness.display import Block, Marked, Table, printable, shortened
from harness.gating.cases import CaseVerdict
from harness.text.pii import mask_pii

MOST_ROWS = 100
MOST_CHARACTERS = 4000
PALETTE = {
    "ink": "#1b2430",
    "muted": "#566170",
    "rule": "#d5dae1",
    "wash": "#f0f3f7",
    "accent": "#0b5c9e",
    "bar": "#7db4e0",
    "highlight": "#ffe08a",
}
_GOOD, _DOUBT, _BAD = ("#14622f", "#e5f4ea"), ("#7a4d00", "#fdf2d9"), ("#a11c1c", "#fbe9e7")
# status -> the colours of its text and of its ground
COLOURS = {"passed": _GOOD, "warning": _DOUBT, "failed": _BAD, "not assessed": ("#434d5a", "#e9ecf0")}
COLOURS |= {"PASS": _GOOD, "WATCH": _DOUBT, "ALERT": _BAD}


class Heading(str):
    """A title within a section."""


class Note(str):
    """Small print."""


class Quoted(str):
    """The user's words, and not the report's own."""


class CommandLine(str):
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
class Outline:
    title: str
    status: Status
    headline: str
    reason: str
    opening: Sequence[Part]  # under the verdict
    facts: Sequence[tuple[str, str]]
    terms: str  # those of the first screen, explained
    sections: Sequence[Section]
    cases: Sequence[CaseVerdict]  # the worst first


def status_of(table: Table, column: int, cell: object) -> str | None:
    """Only a column of statuses is coloured, so an answer that reads "passed" cannot pose as one."""
    is_status = str(table.header[column]).lower() in ("status", "verdict") and str(cell) in COLOURS
    return str(cell) if is_status else None


def is_side_by_side(table: Table) -> bool:
    return bool(table.rows) and all(isinstance(cell, Marked) for cell in table.rows[0])


def masked(value: object) -> str:
    """Reports also mask phone numbers and email addresses."""
    return mask_pii(printable(value))


def bounded(parts: Iterable[Part]) -> Iterator[Part]:
    """The parts masked, with long tables and texts cut, which keeps a section's size apart from the run's."""
    for part in parts:
        if isinstance(part, Table):
            rows = [[_cell(cell) for cell in row] for row in part.rows[:MOST_ROWS]]
            yield Table([shortened(masked(title), 200) for title in part.header], rows)
            if len(part.rows) > MOST_ROWS:
                yield f"These are the first {MOST_ROWS} of {len(part.rows):,} rows."
        elif isinstance(part, Chart):
            bars = [Bar(shortened(masked(bar.label), 120), bar.share, bar.text, bar.interval) for bar in part.bars]
            yield Chart(shortened(masked(part.title), 300), bars)
        elif isinstance(part, CommandLine):
            yield part
        else:
            yield type(part)(_cell(part))


def _cell(cell: object) -> str | Marked:
    """Masking comes before the cut, which would leave half a card number unrecognised."""
    if not isinstance(cell, Marked):
        return shortened(masked(cell), MOST_CHARACTERS)
    text = "".join(piece for piece, _ in cell)
    is_fit_to_show = len(text) <= 10 * MOST_CHARACTERS and masked(text) == text.replace("\r\n", "\n")
    return cell if is_fit_to_show else Marked([(shortened(masked(text), MOST_CHARACTERS), False)])
