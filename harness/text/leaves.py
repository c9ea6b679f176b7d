"""The one walk through decoded JSON."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

Leaf = str | int | float | bool | None


def leaves(content: Any, key: str = "") -> Iterator[tuple[str, Leaf]]:
    """Each plain value in order, with its dotted key. The items of a list share the list's key."""
    if isinstance(content, dict):
        for name, value in content.items():
            yield from leaves(value, f"{key}.{name}" if key else name)
    elif isinstance(content, list):
        for value in content:
            yield from leaves(value, key)
    else:
        yield key, content


def with_parents(key: str) -> Iterator[str]:
    """A dotted key, and then each key that holds it."""
    while key:
        yield key
        key = key.rpartition(".")[0]


def leaf_text(value: Leaf) -> str:
    """As JSON spells it, but with no quotes and no exponent."""
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    return format(Decimal(repr(value)), "f")


def written_leaves(content: Any) -> list[tuple[str, str]]:
    """Each string and number as text, with its dotted key."""
    return [(key, leaf_text(value)) for key, value in leaves(content) if not isinstance(value, bool | None)]
