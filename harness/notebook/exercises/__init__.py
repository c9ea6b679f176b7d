"""The checks of each lab's exercises: the public ones that its module defines, in the order of the lab."""

from collections.abc import Callable
from importlib import import_module
from inspect import getmodule
from typing import Any

# A check raises NotYet, or may return a sentence on what the right answer shows.
Exercise = Callable[[Any], str | None]


def exercises(lab: str) -> dict[str, Exercise]:
    module = import_module(f"{__name__}.lab{lab}")
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    # A `Compared` is known by its reference, since selfcheck imports this module.
    return {name: one for name, one in public.items() if hasattr(one, "reference") or getmodule(one) is module}
