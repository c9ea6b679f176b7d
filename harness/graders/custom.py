"""A user's own function as a rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.errors import InputError
from harness.graders.evidence import quote


def custom_rules(value: Any) -> list[Callable[[str], Check]]:
    functions = value if isinstance(value, list | tuple) else [value]
    if not functions or not all(map(callable, functions)):
        raise InputError(
            f"`custom` must be a Python function that takes the answer, or a list of them, not {value!r:.80}. "
            "A task file cannot hold one; add it in Python."
        )
    return [partial(_call, function) for function in functions]


def _call(function: Callable[[str], Any], text: str) -> Check:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        returned = function(text)
    except Exception as error:
        return Check("custom", NOT_ASSESSED, quote(f"{name} raised {type(error).__name__}: {error}"), rule=name)
    if isinstance(returned, Check):
        return replace(returned, reason=str(returned.reason), evidence=tuple(map(str, returned.evidence)))
    verdict, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
    # A comparison in pandas or NumPy gives NumPy's own boolean, which is no subclass of bool.
    if type(verdict).__name__ not in ("bool", "bool_") or not isinstance(reason, str):
        reason = f"{name} returned {type(returned).__name__}. Return True or False, (verdict, reason) or a Check."
        return Check("custom", NOT_ASSESSED, reason, rule=name)
    return Check("custom", PASSED if verdict else FAILED, reason or f"{name} returned {verdict}.", rule=name)
