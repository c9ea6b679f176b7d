"""Self-checks: each takes a learner's answer and says not attempted, not yet, or correct."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from io import StringIO
from itertools import product
from typing import Any

from harness.display import Block, Shown, shortened
from harness.errors import InputError, unknown
from harness.notebook.exercises import exercises
from harness.notebook.scoreboard import MARKS, State, record
from harness.notebook.showing import BAD, GOOD, PLAIN, text_box
from harness.notebook.wording import one_line

Function = Callable[..., Any]
Arguments = tuple[Any, ...]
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
        if _lacks_a_name(error):  # not recorded, since after a restart it says nothing about the answer
            return Feedback("not yet", one_line(error))
        feedback = Feedback("not yet", f"Your answer raised {type(error).__name__}: {error}")
    record(exercise, feedback.state)
    return feedback


def attempted(value: Any) -> Any:
    """The value, unless it is still the stub's `...`."""
    if value is ...:
        raise _NotAttempted
    return value


def lists(items: Iterable[Any], shortest: int, longest: int) -> list[list[Any]]:
    """Every list of these items, repeats allowed, whose length is within the bounds."""
    pool = list(items)
    return [list(chosen) for length in range(shortest, longest + 1) for chosen in product(pool, repeat=length)]


class Compared:
    """A check that a function gives what the reference gives on every input. It shows the smallest that fails.

    A mistake is a hint and a wrong version. The hint is given only to a function that equals that version on every
    input. `read` converts each of the learner's results first, and `praise` is said of a right answer.
    """

    def __init__(
        self,
        reference: Function,
        inputs: Iterable[Arguments],
        *mistakes: tuple[str, Function],
        read: Function = lambda got: got,
        praise: str = "",
    ) -> None:
        self.reference, self.mistakes, self.read, self.praise = reference, mistakes, read, praise
        self.inputs = sorted(inputs, key=lambda arguments: len(repr(arguments)))

    def __call__(self, answer: Function) -> str:
        def function(*given: Any) -> Any:
            return self.read(attempted(answer(*given)))

        # A learner's `print` would run for every input. It is shown for the failing one alone, by the last call.
        with redirect_stdout(StringIO()):
            failing = self._first_difference(function, self.reference)
            if failing is None:
                return self.praise
            hint = self._hint(function)
        got, wanted = _outcome(function, failing), self.reference(*failing)
        if got is None and not hint:
            hint = "Does it reach a `return` for this input? Printing is not enough."
        name = getattr(answer, "__name__", "")
        given = ", ".join(map(_written, failing))
        call = f"`{name}({given})`" if name.isidentifier() else f"For `{given}`, your answer"
        did = f"raised `{type(got).__name__}: {got}`" if isinstance(got, Exception) else f"gave `{_written(got)}`"
        raise NotYet(f"{call} {did}, but should give `{_written(wanted)}`. {hint}".strip())

    def _first_difference(self, function: Function, other: Function) -> Arguments | None:
        differing = (given for given in self.inputs if not _same(_outcome(function, given), _outcome(other, given)))
        return next(differing, None)

    def _hint(self, function: Function) -> str:
        for hint, wrong in self.mistakes:
            if self._first_difference(function, wrong) is None:
                return hint
        yes_or_no = isinstance(self.reference(*self.inputs[0]), bool)
        if yes_or_no and self._first_difference(lambda *given: bool(function(*given)), self.reference) is None:
            return "That is the right idea. Return `True` or `False` for every input: `bool(...)` gives one."
        return ""


def _outcome(function: Function, arguments: Arguments) -> Any:
    """What the call returns or raises. It gets copies, since it may change them."""
    try:
        got = function(*deepcopy(arguments))
    except Exception as error:
        if isinstance(error, _NotAttempted) or _lacks_a_name(error):
            raise
        return error
    return got.tolist() if hasattr(got, "tolist") else got  # NumPy's and pandas' values count as Python's


def _lacks_a_name(error: Exception) -> bool:
    return isinstance(error, NameError) and not isinstance(error, UnboundLocalError)


def _same(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, Exception):
        return type(got) is type(wanted)
    if isinstance(wanted, float) and isinstance(got, int | float):
        return math.isclose(got, wanted, abs_tol=1e-6)
    if isinstance(wanted, list | tuple) and isinstance(got, list | tuple):
        return list(got) == list(wanted)
    return got == wanted


def _written(value: Any) -> str:
    if isinstance(value, set) and value:
        return shortened(f"{{{', '.join(sorted(map(repr, value)))}}}", 200)
    return shortened(repr(round(value, 6) if isinstance(value, float) else value), 200)
