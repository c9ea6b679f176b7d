"""The report as one HTML file with nothing to fetch. Its one script searches the cases, and it reads without."""

import hashlib
from base64 import b64encode
from pathlib import Path
from string import Template

from harness.checks import WORST_FIRST
from harness.display import Table, cell_html
from harness.reporting.browser import browser
from harness.reporting.document import (
    COLOURS,
    PALETTE,
    Bar,
    Chart,
    CommandLine,
    Heading,
    Note,
    Outline,
    Part,
    is_side_by_side,
    status_of,
)

MOST_BYTES = 9_500_000
_TICKS = "".join(f"<span>{tick}%</span>" for tick in (0, 50, 100))
_TAGS: dict[type, str] = {Heading: "h3", CommandLine: "pre", Note: "aside"}


def as_html(document: Outline, budget: int = MOST_BYTES) -> str:
    sections = [(section.title, "\n".join(map(_part, section.parts))) for section in document.sections]
    script = _resource("page.js")
    if document.cases:
        room = budget - sum(len(body.encode(errors="replace")) for _, body in sections)
        sections.append(("Every case", f"{browser(document.cases, room)}<script>{script}</script>"))
    # By its hash, so that no other script could run even if one got in.
    script_hash = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{script_hash}'"
    facts = "".join(f"<div><dt>{cell_html(name)}</dt><dd>{cell_html(text)}</dd></div>" for name, text in document.facts)
    contents, main = [], []
    for number, (title, body) in enumerate(sections, 1):
        contents.append(f'<a href="#s{number}">{number}. {cell_html(title)}</a> ')
        main.append(f'<section id="s{number}"><h2>{number}. {cell_html(title)}</h2>\n{body}</section>\n')
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{cell_html(document.title)}: {cell_html(document.headline)}</title>
<style>{_style()}</style></head>
<body><header><h1>{cell_html(document.title)}</h1>
<div class="verdict" style="{_colours(document.status)}">
<strong>{cell_html(document.headline)}</strong><p>{cell_html(document.reason)}</p></div>
{"".join(map(_part, document.opening))}
<dl>{facts}</dl><aside>{cell_html(document.terms)}</aside><nav>{"".join(contents)}</nav></header>
<main>{"".join(main)}</main></body></html>
"""


def _resource(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _style() -> str:
    statuses = (f".{status.replace(' ', '-')} b {{ {_colours(status)} }}\n" for status in WORST_FIRST)
    return Template(_resource("page.css")).substitute(PALETTE) + "".join(statuses)


def _colours(status: str) -> str:
    return "color:{};background:{}".format(*COLOURS[status])


def _part(part: Part) -> str:
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Chart):
        axis = f'<div class="bar"><span></span><span class="axis">{_TICKS}</span></div>'
        return f"<figure><figcaption>{cell_html(part.title)}</figcaption>{''.join(map(_bar, part.bars))}{axis}</figure>"
    tag = _TAGS.get(type(part), "p")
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
    halves = ' class="halves"' if is_side_by_side(table) else ""
    return f'<div class="table"><table{halves}><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'


def _cell(table: Table, column: int, cell: object) -> str:
    content = cell_html(cell)
    if status := status_of(table, column, cell):
        content = f'<span class="status" style="{_colours(status)}">{content}</span>'
    kind = "short" if len(str(cell)) <= 16 else ""
    if any(len(word) > 24 for word in str(cell).split()):
        kind = "unbroken"  # a hash or a long path may break anywhere; other columns keep their words whole
    return f'<td class="{kind}" data-title="{cell_html(table.header[column])}"><div>{content}</div></td>'
