"""The report as a PDF, drawn by reportlab."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from reportlab import platypus
from reportlab.graphics.shapes import Drawing, Line, Rect, String
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.platypus import Flowable, Paragraph

from harness.display import Marked, Table, shortened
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
from harness.reporting.fonts import BOLD, MONO, REGULAR, legible, markup

_MARGIN = 50
_WIDTH = A4[0] - 2 * _MARGIN
_PADDING = 4
_AXIS = 230
_TALL_ROW = 300
_FONT_NOTE = "A character that this PDF cannot draw faithfully is written as its Unicode code point, in brackets."


def _style(size: float, font: str = REGULAR, colour: str = INK, **more: Any) -> ParagraphStyle:
    return ParagraphStyle("", fontName=font, fontSize=size, leading=size * 1.35, textColor=colour, **more)


def _text(value: object, style: ParagraphStyle) -> Paragraph:
    pieces = value if isinstance(value, Marked) else [(value, False)]
    drawn = ((markup(text, style.fontName), marked) for text, marked in pieces)
    return Paragraph(
        "".join(f'<font backColor="{HIGHLIGHT}">{t}</font>' if marked else t for t, marked in drawn), style
    )


def as_pdf(document: Document) -> bytes:
    def footer(canvas: Any, page: Any) -> None:
        line = _text(f"{shortened(document.title, 50)}: {document.headline}", _style(7, colour=MUTED))
        line.wrapOn(canvas, _WIDTH - 50, 0)
        line.drawOn(canvas, _MARGIN, 26)
        canvas.setFont(REGULAR, 7)
        canvas.setFillColor(MUTED)
        canvas.drawRightString(A4[0] - _MARGIN, 28, f"Page {page.page}")

    file = BytesIO()
    # The frame has a padding of 6 of its own. `invariant` leaves out the time, so equal evidence gives equal bytes.
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN - 6)
    about = {
        "title": legible(document.title),
        "author": "",
        "subject": legible(document.headline),
        "creator": "driftlab",
    }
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
    yield _text(document.title, _style(17, BOLD, spaceAfter=10))
    banner = [_text(document.headline, _style(18, BOLD, ink, spaceAfter=4)), _text(document.reason, _style(10))]
    look = [
        ("BACKGROUND", ground),
        ("LINEBEFORE", 5, ink),
        *((f"{side}PADDING", 11) for side in ("LEFT", "TOP", "BOTTOM")),
    ]
    yield _grid([[banner]], [_WIDTH], look)
    if document.facts:
        facts = [[_text(name, _style(8.5, BOLD, MUTED)), _text(text, _style(8.5))] for name, text in document.facts]
        yield _grid(facts, [70, _WIDTH - 70], [("TOPPADDING", 1), ("BOTTOMPADDING", 1), ("LEFTPADDING", 0)])
    for number, section in enumerate(document.sections, 1):
        title = f"{number}. {section.title}"
        yield platypus.CondPageBreak(130)
        yield _Bookmark(legible(title))
        yield _text(title, _style(12, BOLD, spaceBefore=14))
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
        yield _text(part, _style(9.5, BOLD, spaceBefore=9, spaceAfter=3))
    elif isinstance(part, Command):
        yield _grid([[_text(part, _style(8, MONO))]], [_WIDTH], [("BACKGROUND", WASH)])
    else:
        yield _text(part, _style(8.5, spaceAfter=4))


def _grid(rows: list[Any], widths: list[float], look: list[Any], *more: Any, headed: bool = False) -> Flowable:
    """`look` applies to every cell. A row is split across pages only if it must be."""
    padding = [(f"{side}PADDING", _PADDING) for side in ("LEFT", "RIGHT")]
    everywhere = [(name, (0, 0), (-1, -1), *values) for name, *values in [("VALIGN", "TOP"), *padding, *look]]
    grid = platypus.Table(rows, widths, style=[*everywhere, *more], repeatRows=int(headed), spaceAfter=7)
    # Once it may split rows, reportlab also fills the foot of a page with a second header and half a row.
    grid.wrap(_WIDTH, float("inf"))
    grid.splitInRow = int(max(grid._rowHeights) > _TALL_ROW)
    return grid


def _table(table: Table) -> Flowable:
    size = 7.5 if len(table.header) <= 6 else 6
    rows = [[_text(title, _style(size, BOLD, MUTED)) for title in table.header]]
    plain = _style(size)
    for row in table.rows:
        statuses = [status_of(table, *cell) for cell in enumerate(row)]
        styles = [_style(size, BOLD, COLOURS[status][0]) if status else plain for status in statuses]
        rows.append(list(map(_text, row, styles)))
    shaded = ("BACKGROUND", (0, 0), (-1, 0), WASH)
    return _grid(rows, _widths(table, size), [("LINEBELOW", 0.4, RULE)], shaded, headed=bool(table.rows))


def _widths(table: Table, size: float) -> list[float]:
    """Each column gets room for its longest word, and the rest goes to the columns with the longest lines."""
    if is_comparison(table):
        return [_WIDTH / len(table.header)] * len(table.header)

    def widest(pieces: list[str], limit: float) -> float:
        width = max((pdfmetrics.stringWidth(piece[:150], BOLD, size) for piece in pieces), default=0)
        return min(width, limit) + 2 * _PADDING + 1

    columns = ["\n".join(map(legible, column)) for column in zip(table.header, *table.rows, strict=True)]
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
        axis.add(String(share * _AXIS, 2, f"{share:.0%}", fontName=REGULAR, fontSize=6.5, textAnchor=anchor))
    rows = [[_text(bar.label, _style(7.5)), _bar(bar), _text(bar.text, _style(7.5))] for bar in chart.bars]
    look = [("VALIGN", "MIDDLE"), ("TOPPADDING", 1.5), ("BOTTOMPADDING", 1.5), ("LEFTPADDING", 0)]
    title = _text(chart.title, _style(9.5, BOLD, spaceBefore=9, spaceAfter=4))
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
