"""Self-checks: each takes a learner's answer and says not attempted, not yet, or correct."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from harness.display import Block, Shown, shortened
from harness.errors import InputError, unknown
from harness.notebook.exercises import exercises
from harness.notebook.scoreboard import MARKS, State, record
from harness.notebook.showing import BAD, GOOD, PLAIN, text_box

_EDGES = {"not attempted": PLAIN, "not yet": BAD, "correct": GOOD}


class NotYet(Exception):
    """Raised by an exercise's check. The message is the hint, and may have `code` in backticks."""


class _NotAttempted(Exception):
    pass


@dataclass(frozen=True, repr=False)
class Feedback(Shown):
    state: State
    hint: str = ""

    @property
    def _verdict(self) -> str:
        return f"{MARKS[self.state]} {self.state.capitalize()}."

    def blocks(self) -> list[Block]:
        return [f"{self._verdict} {self.hint}".strip()]

    def _repr_html_(self) -> str:
        hint = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(self.hint))
        return text_box(f"<b>{self._verdict}</b> {hint}", _EDGES[self.state])


def check(exercise: str, answer: Any) -> Feedback:
    """Check the answer to an exercise, such as "01.identity". An answer that is still `...` is not attempted."""
    lab, _, name = exercise.partition(".")
    if name not in exercises(lab):
        raise unknown("exercise", name, exercises(lab))
    try:
        feedback = Feedback("correct", exercises(lab)[name](attempted(answer)) or "")
    except _NotAttempted:
        feedback = Feedback("not attempted", "Replace the `...` above, then run both cells again.")
    except (NotYet, InputError) as hint:
        feedback = Feedback("not yet", str(hint))
    except Exception as error:
        feedback = Feedback("not yet", f"Your answer raised {type(error).__name__}: {error}")
    record(exercise, feedback.state)
    return feedback


def attempted(value: Any) -> Any:
    """The value, unless it is still the stub's `...`."""
    if value is ...:
        raise _NotAttempted
    return value


def expect(function: Callable[..., Any], arguments: tuple[Any, ...], wanted: Any, hint: str = "") -> None:
    """Call the learner's function, and if it gives something else, say what went in and what came back."""
    given = ", ".join(map(_written, arguments))
    name = getattr(function, "__name__", "")
    call = f"`{name}({given})`" if name.isidentifier() else f"For `{given}`, your function"
    try:
        got = function(*arguments)
    except _NotAttempted:
        raise
    except Exception as error:
        raise NotYet(f"{call} raised {type(error).__name__}: {str(error).rstrip('.')}. {hint}") from None
    got = _plain(attempted(got), wanted)
    if got is None and wanted is not None:
        hint = "Does it reach a `return` for this input? Printing is not enough."
    elif isinstance(wanted, bool) and bool(got) == wanted:
        hint = "That is the right idea. Wrap it in `bool(...)` to get `True` or `False`."
    close = isinstance(wanted, float) and isinstance(got, int | float) and math.isclose(got, wanted, abs_tol=1e-6)
    if not (close or got == wanted):
        raise NotYet(f"{call} gave `{_written(got)}`, but should give `{_written(wanted)}`. {hint}")


def _written(value: Any) -> str:
    if isinstance(value, set) and value:
        return shortened(f"{{{', '.join(sorted(map(repr, value)))}}}", 200)
    return shortened(repr(round(value, 6) if isinstance(value, float) else value), 200)


def _plain(got: Any, wanted: Any) -> Any:
    """The same values from NumPy or pandas, or in a tuple for a list, are the same answer."""
    got = got.tolist() if hasattr(got, "tolist") else got
    return type(wanted)(got) if isinstance(got, list | tuple) and type(wanted) in (list, tuple) else got
