"""Find code by name: the folders that plug into the spine, and a user's own `python:module:function`.

Each is imported when it is first wanted, so a run pays only for what its task uses.
"""

import pkgutil
import runpy
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown

PYTHON = "python:"
PLUGINS = {
    "tasks": "harness.tasks.preparing:chosen_tasks",
    "tasks as asked": "harness.tasks.preparing:tasks_as_asked",
    "tasks for logs": "harness.ingesting.regrading:tasks_for_logs",
    "regraded import": "harness.ingesting.regrading:regraded",
    "model": "harness.models.choose:choose_model",
    "workers": "harness.models.cluster:workers",
    "scorers": "harness.graders.registry:scorers_for",
    "schema": "harness.graders.schema:schema_rule",
    "query result": "harness.graders.sql:result_key",
    "judge": "harness.judging.closed:ModelJudge",
    "early stop": "harness.gating.stopping:stopper_for",
    # Each kind of evidence, by the function that loads its file.
    "trace": "harness.core.trace:Trace",
    "audit": "harness.judging:load_audit",
    "probes": "harness.probes:load_result",
    "review": "harness.reviewing:load_review",
    "baseline": "harness.packs:load",
    "approval": "harness.packs:load",
    "trend": "harness.trending:load_trend",
    "pack": "harness.packs:load",
}


@cache
def plugin(name: str) -> Any:
    return pkgutil.resolve_name(PLUGINS[name])


def users_function(name: str, folder: Path | None = None, also: tuple[type, ...] = ()) -> Callable[..., Any]:
    """What `python:module:function` or `python:file.py:function` names, looking in `folder` or the working one."""
    place, _, attribute = name.removeprefix(PYTHON).rpartition(":")
    if not place or not attribute:
        raise InputError(f"{name!r} names no function. Write python:module:function, or python:file.py:function.")
    file = Path(folder or "", place).absolute()
    is_file = place.endswith(".py")
    if is_file and not file.is_file():
        raise InputError(f"There is no file {place} in {file.parent}.")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that a user's json.py cannot hide Python's
    try:
        names = runpy.run_path(str(file), run_name=file.stem) if is_file else vars(pkgutil.resolve_name(f"{place}:"))
    except Exception as error:
        raise InputError(f"{place} could not be imported: {type(error).__name__}: {error}") from error
    functions = {key: value for key, value in names.items() if callable(value) or isinstance(value, also)}
    if attribute not in functions:
        raise unknown(f"function of {place}", attribute, functions)
    return functions[attribute]


def with_users_functions(expected: Any, folder: Path | None) -> Any:
    """A set of rules in which each `custom` that is named has been found."""
    if not isinstance(expected, Mapping) or "custom" not in expected:
        return expected

    def found(one: Any) -> Any:
        return users_function(one, folder) if isinstance(one, str) and one.startswith(PYTHON) else one

    custom = expected["custom"]
    return {**expected, "custom": list(map(found, custom)) if isinstance(custom, list | tuple) else found(custom)}
