"""The fields of a row, which a spreadsheet gives as text and a task file as JSON."""

import json
from typing import Any

from harness.errors import InputError

Row = dict[str, Any]


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def holds_object(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and value.lstrip().startswith("{"))


def object_in(row: Row, key: str) -> dict[str, Any]:
    value = row.get(key) or {}
    try:
        return dict(json.loads(value) if isinstance(value, str) else value)
    except (ValueError, TypeError):
        raise InputError(f'"{key}" must be a JSON object.') from None
