"""The fields of a row, which a spreadsheet gives as text and a task file as JSON."""

import json
from typing import Any

from harness.errors import InputError

Row = dict[str, Any]


def holds_object(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and value.lstrip().startswith("{"))


def object_in(row: Row, key: str) -> dict[str, Any]:
    value = row.get(key) or {}
    try:
        return dict(json.loads(value) if isinstance(value, str) else value)
    except (ValueError, TypeError):
        raise InputError(f'"{key}" must be a JSON object.') from None
