"""A JSON file that a person wrote, such as a task or a service, with the place of any mistake in it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.tables.files import read_text
from harness.text.strict_json import without_repeats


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


def check_types(spec: Mapping[str, Any], types: Mapping[str, tuple[tuple[type, ...], str]]) -> None:
    for key, value in spec.items():
        if key not in types:
            raise unknown("key", key, types)
        allowed, in_words = types[key]
        if value is not None and (not isinstance(value, allowed) or isinstance(value, bool) != (bool in allowed)):
            raise InputError(f'"{key}" must be {in_words}, not {str(value)[:40]!r}.')
