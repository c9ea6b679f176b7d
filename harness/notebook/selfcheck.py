"""Self-checks: each takes a learner's answer and says not attempted, not yet, or correct."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import ipywidgets as widgets

from harness.display import Block, Shown
from harness.errors import unknown

State = Literal["not attempted", "not yet", "correct"]
Exercise = Callable[[Any], None]
_MARKS = {"not attempted": "\u25cb", "not yet": "\u2717", "correct": "\u2713"}
_states: dict[str, State] = {}
_boards: list[tuple[str, widgets.HTML]] = []


class NotYet(Exception):
    """Raised by an exercise's check. The message is the hint."""


class _NotAttempted(Exception):
    pass


@dataclass(frozen=True, repr=False)
class Feedback(Shown):
    state: State
    hint: str = ""

    def blocks(self) -> list[Block]:
        return [f"{_MARKS[self.state]} {self.state.capitalize()}. {self.hint}".strip()]


def exercises(lab: str) -> dict[str, Exercise]:
    return import_module(f"harness.notebook.exercises.lab{lab}").EXERCISES


def check(exercise: str, answer: Any) -> Feedback:
    """Check the answer to an exercise, such as "01.identity". An answer that is still `...` is not attempted."""
    lab, _, name = exercise.partition(".")
    if name not in exercises(lab):
        raise unknown("exercise", name, exercises(lab))
    try:
        exercises(lab)[name](attempted(answer))
        feedback = Feedback("correct")
    except _NotAttempted:
        feedback = Feedback("not attempted", "Replace the ... above, then run both cells again.")
    except NotYet as hint:
        feedback = Feedback("not yet", str(hint))
    except Exception as error:
        feedback = Feedback("not yet", f"Your answer raised {type(error).__name__}: {error}")
    _states[exercise] = feedback.state
    _redraw()
    return feedback


def attempted(value: Any) -> Any:
    """The value, unless it is still the stub's `...`."""
    if value is ...:
        raise _NotAttempted
    return value


def expect(function: Callable[..., Any], arguments: tuple[Any, ...], wanted: Any, hint: str = "") -> None:
    """Call the learner's function, and if it gives something else, say what went in and what came back."""
    given = ", ".join(f"{argument!r:.200}" for argument in arguments)
    try:
        got = function(*arguments)
    except Exception as error:
        raise NotYet(f"For {given}, your function raised {type(error).__name__}: {error}. {hint}") from None
    attempted(got)
    if got is None and wanted is not None:
        hint = "Does it `return` its result? Printing is not enough."
    close = isinstance(wanted, float) and isinstance(got, int | float) and math.isclose(got, wanted, abs_tol=1e-6)
    if not (close or got == wanted):
        raise NotYet(f"For {given}, it gave {got!r:.200}, but should give {wanted!r}. {hint}")


def progress(lab: str) -> widgets.Widget:
    """Which of a lab's exercises are done. It updates as checks are run."""
    _boards.append((lab, board := widgets.HTML()))
    _redraw()
    return board


def _redraw() -> None:
    for lab, board in _boards:
        states = {name: _states.get(f"{lab}.{name}", "not attempted") for name in exercises(lab)}
        done = list(states.values()).count("correct")
        items = " &emsp; ".join(f"{_MARKS[state]} {name.replace('_', ' ')}" for name, state in states.items())
        board.value = f"<b>{done} of {len(states)} exercises done</b> &emsp; {items}"
