"""A task's tools, and a case's own results for them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.core.case import MOST_RESULT_CHARACTERS, Tool
from harness.core.plugins import PYTHON, plugin, users_function
from harness.errors import InputError, at, refuse_repeats, unknown
from harness.hashing import as_text
from harness.tables import cell_list
from harness.tables.json_files import check_types
from harness.tasks.fields import Row, object_in
from harness.tasks.taskfile import Spec

MOST_TURNS = 200
MOST_TOOLS = 128
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # as providers ask
_TYPES = {"name": str, "description": str, "parameters": dict}


def task_tools(spec: Spec) -> list[dict[str, Any]]:
    """Each checked, with its function found."""
    entries = spec.get("tools", ())
    if len(entries) > MOST_TOOLS:
        raise InputError(f"A task may have at most {MOST_TOOLS} tools.")
    tools = []
    for number, entry in enumerate(entries, 1):
        with at(f"tool {number}"):
            tools.append(_checked(entry, Path(spec.get("folder", ""))))
    refuse_repeats("tool", [tool["name"] for tool in tools])
    return tools


def _checked(entry: object, folder: Path) -> dict[str, Any]:
    if not isinstance(entry, dict) or not _NAME.fullmatch(as_text(entry.get("name"))):
        raise InputError('It needs a "name" of letters, digits, _ and -, beside "description" and "parameters".')
    check_types({key: value for key, value in entry.items() if key not in ("function", "result")}, _TYPES)
    if "function" in entry and "result" in entry:
        raise InputError('Give it a "function" or a fixed "result", not both.')
    entry = entry | {"parameters": entry.get("parameters") or {"type": "object", "properties": {}}}
    plugin("schema")(entry["parameters"])
    return entry | {"function": _function(entry["function"], folder)} if "function" in entry else entry


def _function(named: object, folder: Path) -> Callable[..., Any]:
    if isinstance(named, str) and named.startswith(PYTHON):
        return users_function(named, folder)
    if not callable(named):
        raise InputError(f'"function" must be written python:module:function, not {named!r:.80}.')
    return named


def case_tools(tools: list[dict[str, Any]], row: Row) -> tuple[Tool, ...]:
    results = object_in(row, "tool_results")
    names = {tool["name"] for tool in tools}
    if strays := results.keys() - names:
        raise unknown("tool in tool_results", min(strays), names)
    own = []
    for tool in tools:
        name = tool["name"]
        if name not in results and not tool.keys() & {"function", "result"}:
            raise InputError(f'The tool {name} needs a "function", a "result", or an entry in "tool_results".')
        function = None if name in results else tool.get("function")
        result = results.get(name, tool.get("result"))
        if len(as_text(result)) > MOST_RESULT_CHARACTERS:
            raise InputError(f"The result of {name} is over the limit of {MOST_RESULT_CHARACTERS:,} characters.")
        own.append(Tool(name, tool.get("description") or "", tool["parameters"], function, result))
    return tuple(own)


def case_turns(row: Row) -> list[str]:
    """A cell holds them as a JSON list, or one a line. A comma never parts two turns."""
    cell = row.get("turns") or []
    if isinstance(cell, str):
        cell = cell_list(cell) if cell.lstrip().startswith("[") else list(filter(str.strip, cell.splitlines()))
    if not isinstance(cell, list | tuple) or not all(isinstance(turn, str) and turn.strip() for turn in cell):
        raise InputError('"turns" must be a list of what the user says, such as ["Hello.", "What is the fee?"].')
    if len(cell) > MOST_TURNS:
        raise InputError(f"A case may have at most {MOST_TURNS} turns.")
    return list(cell)
