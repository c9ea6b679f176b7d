"""Users' regular expressions, run under a time limit."""

from collections.abc import Callable
from typing import Any

from harness.errors import InputError

TIME_LIMIT_S = 1.0


def searcher(pattern: object, where: str) -> Callable[[str], Any]:
    """A function that searches a text for `pattern`, and raises TimeoutError rather than hang."""
    import regex

    if not isinstance(pattern, str) or not pattern:
        raise InputError(f"{where} must be a regular expression, as text, not {pattern!r:.80}.")
    try:
        compiled = regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"{where} is not a valid regular expression: {error}.") from None
    return lambda text: compiled.search(text, timeout=TIME_LIMIT_S)
