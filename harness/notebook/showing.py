"""How the labs' text, tables and widgets look."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import ipywidgets as widgets
import pandas as pd
from IPython import get_ipython

from harness.display import Block, Shown, Table, cell_html
from harness.hashing import digest
from harness.notebook.sources import MIXED, caption
from harness.notebook.wording import one_line, reworded_block

# JupyterLab's own colours follow its theme. The second of each pair is for other notebook programs.
GOOD, BAD, PLAIN = "var(--jp-success-color1, #009E73)", "var(--jp-warn-color1, #E69F00)", "#999999"
WIDE = {"style": {"description_width": "11em"}, "layout": {"width": "95%"}}
TYPED = WIDE | {"continuous_update": False}  # it takes effect once the typing is done
# After a restart a widget stays on the screen, and would seem to take choices that reach no kernel.
_WHEN_DEAD = """<style>
.driftlab-frame.jupyter-widgets-disconnected > * {opacity: 0.4; pointer-events: none}
.driftlab-frame.jupyter-widgets-disconnected::after {content: "Run the cells above and this one to use it again."}
.driftlab-frame .jupyter-widgets-disconnected::before, .driftlab-frame > :first-child {display: none}
</style>"""
_frames: dict[str, tuple[widgets.VBox, str]] = {}  # by id, each with the run of a cell that last filled it


@dataclass(frozen=True, repr=False)
class Page(Shown):
    parts: list[Block]
    edge: str = ""
    caption: str = ""

    def blocks(self) -> list[Block]:
        return [*self.parts, self.caption] if self.caption else self.parts

    def _repr_html_(self) -> str:
        body = Shown._repr_html_(Page(self.parts))
        return text_box(body, self.edge) + caption_html(self.caption)


class Panel(widgets.VBox):
    """Widgets that say what they are in a saved notebook, where they cannot be drawn."""

    def __init__(self, what: str, children: Sequence[widgets.Widget]) -> None:
        super().__init__(children)
        self.what = what

    def __repr__(self) -> str:
        return f"[{self.what}: run this cell to see it]"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Shown in a frame whose id follows from the cell's.

        A widget dies with its kernel, and leaves an error in a reopened notebook. A lab's file therefore holds a
        stand-in under each frame's id, which JupyterLab draws until the cell is run.
        """
        request = getattr(get_ipython(), "parent_header", {})
        cell, run = request.get("metadata", {}).get("cellId"), request.get("msg_id", "")
        name = frame_id(cell, repr(self))
        frame, filled_by = _frames.get(name, (None, None))
        if not cell or filled_by == run:
            return super()._repr_mimebundle_(**options)
        frame = frame or widgets.VBox(model_id=name)
        frame.children = [widgets.HTML(_WHEN_DEAD), self]
        frame.add_class("driftlab-frame")
        _frames[name] = frame, run
        return frame._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def frame_id(cell: str, panel: str) -> str:
    return digest([cell, panel])[:32]


def show(*items: str | Shown | pd.DataFrame, source: Any = None) -> Page:
    """Paragraphs, results and tables to read, as the last line of a cell, over a line that names their `source`.

    A table's index is shown if it has a name. `print` breaks lines inside words in JupyterLab, and pandas aligns
    sentences to the right.
    """
    parts: list[Block] = []
    for item in items:
        if isinstance(item, str):
            parts.append(item)
        else:
            parts += map(reworded_block, item.blocks() if isinstance(item, Shown) else [_table(item)])
    # The bar tells a model's words from the lesson's.
    edge = PLAIN if any(isinstance(item, str) for item in items) else ""
    return Page(parts, edge, "" if source is None else caption(source))


def source(evidence: Any) -> Page:
    """The line that names whose answers a cell has printed."""
    return show(source=evidence)


def caption_html(line: str) -> str:
    if line.startswith(MIXED):
        return text_box(f"<b>{cell_html(line)}</b>", BAD)
    return text_box(f'<small style="opacity:0.75">{cell_html(line)}</small>') if line else ""


def _table(frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Table(list(map(str, frame.columns)), list(frame.astype(object).fillna("").itertuples(index=False)))


def not_yet(mistake: BaseException) -> str:
    return text_box(f"<b>Not yet:</b> {escape(one_line(mistake))}", BAD)


def text_box(html: str, edge: str = "") -> str:
    """HTML that is not typeset as mathematics, with a bar down its side if `edge` names a colour."""
    bar = f";border-left:4px solid {edge};padding:2px 10px" if edge else ""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5{bar}">{html}</div>'
