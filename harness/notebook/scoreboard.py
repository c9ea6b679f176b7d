"""Which exercises are done."""

import json
from html import escape
from typing import Literal

import ipywidgets as widgets

from harness.notebook.exercises import exercises
from harness.notebook.memory import keep, recall
from harness.notebook.showing import GOOD, Panel, text_box
from harness.paths import notebooks

State = Literal["not attempted", "not yet", "correct"]
MARKS = {"not attempted": "\u25cb", "not yet": "\u2717", "correct": "\u2713"}
_boards: list[tuple[str | None, widgets.HTML]] = []


def progress(lab: str | None = None) -> widgets.Widget:
    """Which exercises of a lab, or of the whole course, are done. It updates as this notebook's checks are run."""
    board = widgets.HTML(_draw(lab))
    _boards.append((lab, board))
    return Panel("Your progress", [board])


def record(exercise: str, state: State) -> None:
    keep("exercises", exercise, state)
    for lab, board in _boards:
        board.value = _draw(lab)


def _states() -> dict[str, State]:
    return {name: state for name, state in recall("exercises").items() if state in tuple(MARKS)}


def _draw(lab: str | None) -> str:
    saved = _states()
    titles = {lab: ""} if lab else _titles()
    every, rows = [], ""
    for number, title in titles.items():
        cells = _cell(escape(title)) if title else ""
        for place, name in enumerate(exercises(number), 1):
            state = saved.get(f"{number}.{name}", "not attempted")
            every.append(state)
            colour = GOOD if state == "correct" else "inherit"
            cells += _cell(f"{MARKS[state]} {place}. {name.replace('_', ' ')}", colour)
        rows += f"<tr>{cells}</tr>"
    return text_box(f"<b>{every.count('correct')} of {len(every)} exercises done</b><table>{rows}</table>")


def _cell(html: str, colour: str = "inherit") -> str:
    return f'<td style="padding-right:2em;color:{colour}">{html}</td>'


def _titles() -> dict[str, str]:
    """Each lab's heading, by its number."""
    paths = notebooks("solutions")
    return {path.name[:2]: json.loads(path.read_bytes())["cells"][0]["source"][0].strip("# \n") for path in paths}
