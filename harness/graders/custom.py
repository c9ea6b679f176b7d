"""A user's own function as a scorer."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.loop import run_blocking
from harness.core.scoring import Scorer
from harness.display import quote
from harness.errors import InputError


def scorer(function: Callable[..., Any] | None = None, *, accuracy: bool = False) -> Any:
    """Mark a function for the `custom` rule. With `accuracy=True`, its verdict says whether the answer is right."""
    if function is None:
        return partial(scorer, accuracy=accuracy)
    marked: Any = update_wrapper(partial(function), function)
    marked.accuracy = accuracy
    return marked


def custom_scorer(function: Any) -> Scorer:
    if not callable(function):
        raise InputError(
            f"`custom` must be a Python function that takes the answer, or a list of them, not {function!r:.80}. "
            'A task file names one as "python:module:function"; a sheet of cases cannot.'
        )
    score = partial(_score, function, _sees_the_call(function))
    return Scorer(score, accuracy=getattr(function, "accuracy", False) is True, users_own=True)


def _sees_the_call(function: Callable[..., Any]) -> bool:
    """Whether it needs two arguments, the case and the call, and not just the answer's text."""
    try:
        inspect.signature(function).bind("the answer")
    except TypeError:
        return True
    except ValueError:  # a built-in function may have no signature
        pass
    return False


def _score(function: Callable[..., Any], sees_the_call: bool, case: Case, call: Call, _: Judge) -> list[Check]:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        returned = function(case, call) if sees_the_call else function(call.text)
        if inspect.isawaitable(returned):
            returned = run_blocking(returned)
    except Exception as error:
        return [Check("custom", NOT_ASSESSED, quote(f"{name} raised {type(error).__name__}: {error}"), rule=name)]
    are_checks = isinstance(returned, list) and returned and all(isinstance(one, Check) for one in returned)
    checks = returned if are_checks else [_as_check(returned, name)]
    return [check.masked() for check in checks]


def _as_check(returned: Any, name: str) -> Check:
    if isinstance(returned, Check):
        return returned
    verdict, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
    # A comparison in pandas or NumPy gives NumPy's own boolean, which is no subclass of bool.
    if type(verdict).__name__ not in ("bool", "bool_") or not isinstance(reason, str):
        reason = f"{name} returned {type(returned).__name__}. Return True or False, (verdict, reason) or a Check."
        return Check("custom", NOT_ASSESSED, reason, rule=name)
    return Check("custom", PASSED if verdict else FAILED, reason or f"{name} returned {verdict}.", rule=name)
