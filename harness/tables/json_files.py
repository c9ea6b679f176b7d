"""A JSON file that a person wrote, such as a task or a service, with the place of any mistake in it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from harness.errors import InputError, unknown
from harness.tables.files import read_text
from harness.text.strict_json import without_repeats

_IN_WORDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    Path: "a path",
    type: "a pydantic model",
}
_AS_GOOD: dict[type, Any] = {float: int | float, list: list | tuple, Path: str | os.PathLike}


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Look just before it for a missing or extra comma, or a quote that is not a plain double quote."
        ) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None


def check_types(spec: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    """`types` gives each known key its type, or a union of types. Any value may be None."""
    for key, value in spec.items():
        if key not in types:
            raise unknown("key", key, types)
        kinds = get_args(types[key]) or [types[key]]
        if value is not None and not any(_is_a(kind, value) for kind in kinds):
            in_words = " or ".join(_IN_WORDS[kind] for kind in kinds)
            raise InputError(f'"{key}" must be {in_words}, not {str(value)[:40]!r}.')


def _is_a(kind: type, value: object) -> bool:
    if isinstance(value, bool):
        return kind is bool
    return isinstance(value, _AS_GOOD.get(kind, kind))
