"""How results show themselves: one list of blocks, rendered as terminal text or as notebook HTML.

All that is shown passes through `printable` or `Marked`, which mask card, social security and IBAN numbers.
"""

import json
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, Self

from harness.text.pii import NUMBERS, mask_pii, to_mask

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDTH = 118
_CELL = "text-align:left;vertical-align:top;white-space:pre-wrap;overflow-wrap:break-word"


class Marked(tuple[tuple[str, bool], ...]):
    """Text in pieces, each with whether it is highlighted. It is masked whole, as a piece may end mid-number."""

    def __new__(cls, pieces: Iterable[tuple[str, bool]] = ()) -> Self:
        pieces = list(pieces)
        findings = to_mask("".join(text for text, _ in pieces), NUMBERS)
        if not findings:
            return super().__new__(cls, pieces)
        letters = [(letter, highlighted) for text, highlighted in pieces for letter in text]
        for finding in reversed(findings):
            hidden = slice(finding.start, finding.end)
            letters[hidden] = [(finding.masked, any(highlighted for _, highlighted in letters[hidden]))]
        runs = groupby(letters, itemgetter(1))
        return super().__new__(cls, [("".join(text for text, _ in run), highlighted) for highlighted, run in runs])

    def __str__(self) -> str:
        return "".join(f"[[{text}]]" if highlighted else text for text, highlighted in self)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = str | Table


class Shown:
    """A result that prints in a terminal and renders in a notebook. Subclasses say what, in `blocks`."""

    def blocks(self) -> Sequence[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(_as_text(block) for block in self.blocks())

    def _repr_html_(self) -> str:
        # The classes stop Jupyter from typesetting "$5 to $6" as mathematics.
        body = "".join(_as_html(block) for block in self.blocks())
        return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.4">{body}</div>'


def printable(value: object) -> str:
    """Text that cannot steer a terminal, and that holds no card, social security or IBAN number."""
    if value is None:
        return "-"
    return _CONTROL.sub("\ufffd", mask_pii(str(value), NUMBERS).replace("\r\n", "\n"))


def masked_apart(names: Iterable[str]) -> list[str]:
    """The names masked, and numbered from the second on where that makes them alike. A hash could be guessed back."""
    seen: Counter[str] = Counter()
    shown = []
    for name in names:
        masked = mask_pii(name, NUMBERS)
        seen[masked] += 1
        shown.append(masked if masked == name or seen[masked] == 1 else f"{masked} ({seen[masked]})")
    return shown


def printable_json(content: object) -> str:
    """JSON whose texts and keys are masked."""
    return json.dumps(_masked_json(content), default=printable)


def _masked_json(content: Any) -> Any:
    if isinstance(content, dict):
        keys = masked_apart(key if isinstance(key, str) else json.dumps(key) for key in content)
        return dict(zip(keys, map(_masked_json, content.values()), strict=True))
    if isinstance(content, list | tuple):
        return list(map(_masked_json, content))
    return mask_pii(content, NUMBERS) if isinstance(content, str) else content


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """The first few, and then an item that says how many were left out."""
    if len(items) <= most:
        return list(items)
    return [*items[:most], f"and {len(items) - most:,} more"]


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few, and how many were left out."""
    names = list(map(str, items))
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most:,} more" if len(names) > most else first


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def quote(text: str, limit: int = 200) -> str:
    """One short line, with personal data masked."""
    line = " ".join(shortened(text, limit * 5).split())
    return shortened(mask_pii(line), limit)


@contextmanager
def progress_bar(quiet: bool = False, **options: Any) -> Iterator[Callable[[int], object]]:
    """Yields the function that advances it. It shows in a terminal or a notebook, and stays out of logs."""
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    if quiet or not (in_notebook or in_terminal):
        yield lambda steps: None
        return
    from tqdm import tqdm  # as a widget, it would not survive the notebook being saved

    with tqdm(file=sys.stdout if in_notebook else sys.stderr, leave=False, **options) as bar:
        yield bar.update


def _as_text(block: Block) -> str:
    if isinstance(block, str):
        return printable(block)
    rows = [[printable(cell) for cell in row] for row in (block.header, *block.rows)]
    widths = [max(1, *(len(row[column]) for row in rows)) for column in range(len(block.header))]
    widest = _WIDTH
    while widest > 24 and sum(min(width, widest) + 2 for width in widths) > _WIDTH:
        widest -= 1
    widths = [min(width, widest) for width in widths]
    rows.insert(1, ["-" * width for width in widths])
    lines = []
    for row in rows:
        wrapped = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for parts in zip_longest(*wrapped, fillvalue=""):
            lines.append("  ".join(map(str.ljust, parts, widths)).rstrip())
    return "\n".join(lines)


def _wrap(cell: str, width: int) -> list[str]:
    return [line for paragraph in cell.split("\n") for line in textwrap.wrap(paragraph, width) or [""]]


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f'<p style="white-space:pre-wrap">{cell_html(block)}</p>'
    rows = [("th", block.header), *(("td", row) for row in block.rows)]
    body = "".join(
        "<tr>" + "".join(f'<{tag} style="{_CELL}">{cell_html(cell)}</{tag}>' for cell in row) + "</tr>"
        for tag, row in rows
    )
    return f'<table style="margin-left:0">{body}</table>'


def cell_html(cell: object) -> str:
    """A value as escaped HTML."""
    if isinstance(cell, Marked):
        return "".join(f"<mark>{escape(text)}</mark>" if highlighted else escape(text) for text, highlighted in cell)
    return escape(printable(cell))
