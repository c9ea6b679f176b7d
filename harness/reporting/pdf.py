"""The report as a PDF, drawn by reportlab."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

from reportlab import platypus
from reportlab.graphics.shapes import Drawing, Line, Rect, String
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph

from harness.display import Marked, Table, printable
from harness.reporting.document import (
    BAR,
    COLOURS,
    HIGHLIGHT,
    INK,
    MUTED,
    RULE,
    WASH,
    Bar,
    Chart,
    Command,
    Document,
    Heading,
    Part,
    is_comparison,
    status_of,
)

_MARGIN = 50
_WIDTH = A4[0] - 2 * _MARGIN
_PADDING = 4
_AXIS = 230
_REGULAR, _BOLD, _MONO = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
_FONT_NOTE = "A character that this PDF cannot draw faithfully is written as its Unicode code point, in brackets."


def _style(size: float, font: str = _REGULAR, colour: str = INK, **more: Any) -> ParagraphStyle:
    return ParagraphStyle("", fontName=font, fontSize=size, leading=size * 1.35, textColor=colour, **more)


@cache
def _drawable() -> dict[str, frozenset[str]]:
    """Registers the fonts, which come with matplotlib, and gives the characters that each can draw."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    characters = {}
    for name in (_REGULAR, _BOLD, _MONO):
        font = TTFont(name, Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf")
        pdfmetrics.registerFont(font)
        # Right-to-left text would come out backwards, and an invisible character would hide a difference.
        characters[name] = frozenset(
            character
            for character in map(chr, font.face.charToGlyph)
            if character <= "\uffff"
            and unicodedata.bidirectional(character) not in ("R", "AL")
            and unicodedata.category(character)[0] != "C"
        ) | {"\n"}
    return characters


def _legible(value: object, font: str = _REGULAR) -> str:
    known = _drawable()[font]
    return "".join(c if c in known else f"[U+{ord(c):04X}]" for c in printable(value).replace("\t", " "))


def _text(value: object, style: ParagraphStyle) -> Paragraph:
    pieces = value if isinstance(value, Marked) else [(value, False)]
    escaped = ((escape(_legible(text, style.fontName)), marked) for text, marked in pieces)
    markup = "".join(f'<font backColor="{HIGHLIGHT}">{text}</font>' if marked else text for text, marked in escaped)
    return Paragraph(markup.replace("\n", "<br/>"), style)


def as_pdf(document: Document) -> bytes:
    def footer(canvas: Any, page: Any) -> None:
        canvas.setFont(_REGULAR, 7)
        canvas.setFillColor(MUTED)
        canvas.drawString(_MARGIN, 28, f"{_legible(document.title)[:80]}: {document.headline}")
        canvas.drawRightString(A4[0] - _MARGIN, 28, f"Page {page.page}")

    file = BytesIO()
    # The frame has a padding of 6 of its own. `invariant` leaves out the time, so equal evidence gives equal bytes.
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN - 6)
    about = {"title": _legible(document.title), "author": "", "subject": document.headline, "creator": "driftlab"}
    template = platypus.SimpleDocTemplate(file, pagesize=A4, invariant=True, lang="en", **margins, **about)
    template.build(list(_story(document)), onFirstPage=footer, onLaterPages=footer)
    return file.getvalue()


class _Bookmark(Flowable):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title

    def draw(self) -> None:
        self.canv.bookmarkHorizontal(self.title, 0, 0)
        self.canv.addOutlineEntry(self.title, self.title)


def _story(document: Document) -> Iterator[Flowable]:
    ink, ground = COLOURS[document.status]
    yield _text(document.title, _style(17, _BOLD, spaceAfter=10))
    banner = [_text(document.headline, _style(18, _BOLD, ink, spaceAfter=4)), _text(document.reason, _style(10))]
    look = [
        ("BACKGROUND", ground),
        ("LINEBEFORE", 5, ink),
        *((f"{side}PADDING", 11) for side in ("LEFT", "TOP", "BOTTOM")),
    ]
    yield _grid([[banner]], [_WIDTH], look)
    if document.facts:
        facts = [[_text(name, _style(8.5, _BOLD, MUTED)), _text(text, _style(8.5))] for name, text in document.facts]
        yield _grid(facts, [70, _WIDTH - 70], [("TOPPADDING", 1), ("BOTTOMPADDING", 1), ("LEFTPADDING", 0)])
    for number, section in enumerate(document.sections, 1):
        title = f"{number}. {section.title}"
        yield platypus.CondPageBreak(130)
        yield _Bookmark(_legible(title))
        yield _text(title, _style(12, _BOLD, spaceBefore=14))
        yield platypus.HRFlowable(width="100%", color=INK, spaceBefore=2, spaceAfter=5)
        for part in section.parts:
            yield from _part(part)
    yield _text(_FONT_NOTE, _style(7, colour=MUTED, spaceBefore=10))


def _part(part: Part) -> Iterator[Flowable]:
    if isinstance(part, Table):
        yield _table(part)
    elif isinstance(part, Chart):
        yield from _chart(part)
    elif isinstance(part, Heading):
        yield platypus.CondPageBreak(85)
        yield _text(part, _style(9.5, _BOLD, spaceBefore=9, spaceAfter=3))
    elif isinstance(part, Command):
        yield _grid([[_text(part, _style(8, _MONO))]], [_WIDTH], [("BACKGROUND", WASH)])
    else:
        yield _text(part, _style(8.5, spaceAfter=4))


def _grid(rows: list[Any], widths: list[float], look: list[Any], *more: Any, headed: bool = False) -> Flowable:
    """`look` applies to every cell. A row is split across pages only if it must be."""
    padding = [(f"{side}PADDING", _PADDING) for side in ("LEFT", "RIGHT")]
    everywhere = [(name, (0, 0), (-1, -1), *values) for name, *values in [("VALIGN", "TOP"), *padding, *look]]
    return platypus.Table(rows, widths, style=[*everywhere, *more], repeatRows=int(headed), splitInRow=1, spaceAfter=7)


def _table(table: Table) -> Flowable:
    size = 7.5 if len(table.header) <= 6 else 6
    rows = [[_text(title, _style(size, _BOLD, MUTED)) for title in table.header]]
    plain = _style(size)
    for row in table.rows:
        statuses = [status_of(table, *cell) for cell in enumerate(row)]
        styles = [_style(size, _BOLD, COLOURS[status][0]) if status else plain for status in statuses]
        rows.append(list(map(_text, row, styles)))
    shaded = ("BACKGROUND", (0, 0), (-1, 0), WASH)
    return _grid(rows, _widths(table, size), [("LINEBELOW", 0.4, RULE)], shaded, headed=bool(table.rows))


def _widths(table: Table, size: float) -> list[float]:
    """Each column gets room for its longest word, and the rest goes to the columns with the longest lines."""
    if is_comparison(table):
        return [_WIDTH / len(table.header)] * len(table.header)

    def widest(pieces: list[str], limit: float) -> float:
        width = max((pdfmetrics.stringWidth(piece[:150], _BOLD, size) for piece in pieces), default=0)
        return min(width, limit) + 2 * _PADDING + 1

    columns = ["\n".join(map(_legible, column)) for column in zip(table.header, *table.rows, strict=True)]
    least = [
        widest(column.splitlines() if max(map(len, column.splitlines()), default=0) <= 16 else column.split(), 100)
        for column in columns
    ]
    wanted = [max(0.01, widest(column.splitlines(), 320) - floor) for column, floor in zip(columns, least, strict=True)]
    if sum(least) >= _WIDTH:
        return [_WIDTH / len(least)] * len(least)
    return [floor + (_WIDTH - sum(least)) * more / sum(wanted) for floor, more in zip(least, wanted, strict=True)]


def _chart(chart: Chart) -> Iterator[Flowable]:
    axis = Drawing(_AXIS, 10, Line(0, 10, _AXIS, 10, strokeColor=HexColor(RULE), strokeWidth=0.5))
    for share, anchor in ((0, "start"), (0.5, "middle"), (1, "end")):
        axis.add(String(share * _AXIS, 2, f"{share:.0%}", fontName=_REGULAR, fontSize=6.5, textAnchor=anchor))
    rows = [[_text(bar.label, _style(7.5)), _bar(bar), _text(bar.text, _style(7.5))] for bar in chart.bars]
    look = [("VALIGN", "MIDDLE"), ("TOPPADDING", 1.5), ("BOTTOMPADDING", 1.5), ("LEFTPADDING", 0)]
    title = _text(chart.title, _style(9.5, _BOLD, spaceBefore=9, spaceAfter=4))
    yield platypus.KeepTogether([title, _grid([*rows, ["", axis, ""]], [_WIDTH - _AXIS - 120, _AXIS + 15, 105], look)])


def _bar(bar: Bar) -> Drawing:
    drawing = Drawing(_AXIS, 9)
    for share, colour in ((1, WASH), (bar.share, BAR)):
        drawing.add(Rect(0, 0, share * _AXIS, 9, fillColor=HexColor(colour), strokeColor=None))
    if bar.interval:
        low, high = (end * _AXIS for end in bar.interval)
        for line in ((low, 4.5, high, 4.5), (low, 2, low, 7), (high, 2, high, 7)):
            drawing.add(Line(*line, strokeColor=HexColor(INK), strokeWidth=0.8))
    return drawing
