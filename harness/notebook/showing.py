"""How the labs' text, tables and widgets look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import ipywidgets as widgets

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

    def _repr_html_(self) -> str:
        # The bar tells a model's words from the lesson's.
        return text_box(super()._repr_html_(), PLAIN if any(isinstance(part, str) for part in self.parts) else "")


class Panel(widgets.VBox):
    """Widgets that say what they are in a saved notebook, where they cannot be drawn."""

    def __init__(self, what: str, children: Sequence[widgets.Widget]) -> None:
        super().__init__(children)
        self.what = what

    def __repr__(self) -> str:
        return f"[{self.what}: run this cell to see it]"


def show(*items: "str | pd.DataFrame") -> Page:
    """Paragraphs and tables to read, as the last line of a cell. A table's index is shown if it has a name.

    `print` breaks lines inside words in JupyterLab, and pandas aligns sentences to the right.
    """
    return Page([item if isinstance(item, str) else _table(item) for item in items])


def _table(frame: "pd.DataFrame") -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Table(list(map(str, frame.columns)), list(frame.astype(object).fillna("").itertuples(index=False)))


def text_box(html: str, edge: str = "") -> str:
    """HTML that is not typeset as mathematics, with a bar down its side if `edge` names a colour."""
    bar = f";border-left:4px solid {edge};padding:2px 10px" if edge else ""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5{bar}">{html}</div>'
