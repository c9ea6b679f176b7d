"""Text and tables for reading. JupyterLab breaks printed lines inside words, and aligns a table's sentences right."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.display import Block, Shown, Table

if TYPE_CHECKING:
    import pandas as pd

# JupyterLab's own colours follow its theme. The second of each pair is for other notebook programs.
GOOD, BAD, PLAIN = "var(--jp-success-color1, #009E73)", "var(--jp-warn-color1, #E69F00)", "#999999"


@dataclass(frozen=True, repr=False)
class Page(Shown):
    parts: list[Block]

    def blocks(self) -> list[Block]:
        return self.parts


def show(*items: "str | pd.DataFrame") -> Page:
    """Paragraphs and tables, as the last line of a cell. A table's index is shown if it has a name."""
    return Page([item if isinstance(item, str) else _table(item) for item in items])


def _table(frame: "pd.DataFrame") -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Table(list(map(str, frame.columns)), list(frame.astype(object).fillna("").itertuples(index=False)))


def text_box(html: str, edge: str = "") -> str:
    """HTML that is not typeset as mathematics, with a bar down its side if `edge` names a colour."""
    bar = f";border-left:4px solid {edge};padding:2px 10px" if edge else ""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5{bar}">{html}</div>'
