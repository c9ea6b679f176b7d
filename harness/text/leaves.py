"""The one walk through decoded JSON."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

Leaf = str | int | float | bool | None

_KEY_JOINT = re.compile(r"[._]|(?<=[a-z]{2})(?=[A-Z])")


def key_words(key: str) -> str:
    """A dotted, snake_case or camelCase key as words, in their own case. "iPhone" stays one word."""
    return _KEY_JOINT.sub(" ", key)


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


def with_strings(content: Any, change: Callable[[str], Any]) -> Any:
    """A copy in which each string is changed. Keys stay."""
    if isinstance(content, dict):
        return {key: with_strings(value, change) for key, value in content.items()}
    if isinstance(content, list):
        return [with_strings(value, change) for value in content]
    return change(content) if isinstance(content, str) else content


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


def at_path(content: Any, path: str) -> Any:
    """The value at a dotted path, such as choices.0.text or choices[0].text. Raises LookupError if there is none."""
    if isinstance(content, dict) and path in content:  # a key may itself hold dots
        return content[path]
    step, _, rest = path.replace("[", ".").replace("]", "").lstrip(".").partition(".")
    if not step:
        return content
    if isinstance(content, list) and step.lstrip("-").isdecimal():
        return at_path(content[int(step)], rest)
    if isinstance(content, dict):
        return at_path(content[step], rest)
    raise LookupError(path)
