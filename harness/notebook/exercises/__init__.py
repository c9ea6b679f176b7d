"""The checks of each lab's exercises. A module lists them by name in `EXERCISES`, in the order of its lab."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

# A check raises NotYet, or may return a sentence on what the right answer shows.
Exercise = Callable[[Any], str | None]


def exercises(lab: str) -> dict[str, Exercise]:
    return import_module(f"{__name__}.lab{lab}").EXERCISES
