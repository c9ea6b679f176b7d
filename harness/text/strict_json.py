"""What Python's JSON reader lets through and we do not: a key given twice, and nesting without limit."""

from collections import Counter
from typing import Any

from harness.errors import InputError

MAX_NESTING = 100


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, where the default would keep the last value."""
    if len(members := dict(pairs)) < len(pairs):
        raise InputError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return members


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        if not (level := [item for item in level if isinstance(item, dict | list)]):
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True
