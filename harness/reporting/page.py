"""The report as one HTML file, with no script and nothing to fetch."""

from pathlib import Path
from string import Template

from harness.display import Table, cell_html
from harness.reporting import document as model
from harness.reporting.document import COLOURS, Bar, Chart, Command, Document, Heading, Part, status_of

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TICKS = "".join(f"<span>{tick}%</span>" for tick in (0, 50, 100))


def as_html(document: Document) -> str:
    sections = list(enumerate(document.sections, 1))
    facts = "".join(f"<div><dt>{cell_html(name)}</dt><dd>{cell_html(text)}</dd></div>" for name, text in document.facts)
    contents = "".join(
        f'<a href="#s{number}">{number}. {cell_html(section.title)}</a> ' for number, section in sections
    )
    body = "\n".join(
        f'<section id="s{number}"><h2>{number}. {cell_html(section.title)}</h2>\n'
        + "\n".join(map(_part, section.parts))
        + "</section>"
        for number, section in sections
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{cell_html(document.title)}: {cell_html(document.headline)}</title>
<style>{_style()}</style></head>
<body><header><h1>{cell_html(document.title)}</h1>
<div class="verdict" style="{_colours(document.status)}">
<strong>{cell_html(document.headline)}</strong><p>{cell_html(document.reason)}</p></div>
<dl>{facts}</dl><nav>{contents}</nav></header>
<main>{body}</main></body></html>
"""


def _style() -> str:
    return Template(Path(__file__).with_name("page.css").read_text(encoding="utf-8")).substitute(vars(model))


def _colours(status: str) -> str:
    return "color:{};background:{}".format(*COLOURS[status])


def _part(part: Part) -> str:
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Chart):
        axis = f'<div class="bar"><span></span><span class="axis">{_TICKS}</span></div>'
        return f"<figure><figcaption>{cell_html(part.title)}</figcaption>{''.join(map(_bar, part.bars))}{axis}</figure>"
    tag = "h3" if isinstance(part, Heading) else "pre" if isinstance(part, Command) else "p"
    return f"<{tag}>{cell_html(part)}</{tag}>"


def _bar(bar: Bar) -> str:
    shapes = f'<rect class="track" width="100%" height="14"/><rect width="{bar.share:.2%}" height="14"/>'
    if bar.interval:
        low, high = (f"{end:.2%}" for end in bar.interval)
        ends = ((low, high, 7, 7), (low, low, 3, 11), (high, high, 3, 11))
        shapes += "".join('<line x1="{}" x2="{}" y1="{}" y2="{}"/>'.format(*line) for line in ends)
    drawing = f'<svg height="14" aria-hidden="true">{shapes}</svg>'
    return f'<div class="bar"><span>{cell_html(bar.label)}</span>{drawing}<span>{cell_html(bar.text)}</span></div>'


def _table(table: Table) -> str:
    head = "".join(f'<th scope="col">{cell_html(title)}</th>' for title in table.header)
    rows = "\n".join(f"<tr>{''.join(_cell(table, *cell) for cell in enumerate(row))}</tr>" for row in table.rows)
    halves = ' class="halves"' if model.is_comparison(table) else ""
    return f'<div class="table"><table{halves}><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'


def _cell(table: Table, column: int, cell: object) -> str:
    content = cell_html(cell)
    if status := status_of(table, column, cell):
        content = f'<span class="status" style="{_colours(status)}">{content}</span>'
    words = str(cell).split()
    # A hash or a long path may break anywhere; other columns keep their words whole.
    kind = "unbroken" if max(map(len, words), default=0) > 24 else "short" if len(str(cell)) <= 16 else ""
    attributes = f' class="{kind}"' * bool(kind) + f' data-title="{cell_html(table.header[column])}"'
    return f"<td{attributes}><div>{content}</div></td>"
