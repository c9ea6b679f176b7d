"""Users' regular expressions, run under a time limit."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.errors import InputError

TIME_LIMIT_S = 1.0
TIMED_OUT = (
    f"A pattern was stopped after {TIME_LIMIT_S:g} s. Simplify it; nested repeats such as (a+)+ are the usual cause."
)


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str], Any]:
    """A function that searches a text for `pattern`, and raises TimeoutError rather than hang."""
    import regex

    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise InputError(f"{pattern!r:.80} is not a valid regular expression: {error}.") from None
    return lambda text: compiled.search(text, timeout=TIME_LIMIT_S)


def regex_rule(pattern: object) -> Callable[[str], Check]:
    if not isinstance(pattern, str) or not pattern:
        raise InputError(f"`regex` must be one regular expression, as text, not {pattern!r:.80}.")
    if "\b" in pattern:
        raise InputError(
            r"`regex` holds a backspace character. For a word boundary, write \\b in JSON or r'\b' in Python."
        )
    search = searcher(pattern)

    def check(text: str) -> Check:
        try:
            found = search(text)
        except TimeoutError:
            return Check("regex", NOT_ASSESSED, TIMED_OUT)
        if found:
            return Check("regex", PASSED, f"Found {pattern} at character {found.start() + 1}.")
        return Check("regex", FAILED, f"Nothing in the answer matches {pattern}")

    return check
