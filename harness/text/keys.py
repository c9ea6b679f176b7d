"""Keep keys out of what is stored: servers and libraries echo them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from harness.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TOKEN = re.compile(r"(?<=Bearer )(?![a-z]++\b(?![~+/=-]))[\w.~+/=-]{8,}+|(?<![\w-])eyJ[\w-]++\.[\w.-]++")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8  # a placeholder such as "none" is no secret, and hiding it would corrupt answers


def redact(text: str, secrets: Iterable[str], shortest: int = _SHORTEST_SECRET) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # one may hold another
        if len(secret) >= shortest:
            text = _spellings(secret).sub("[redacted]", text)
    return text


def safe_error(text: str, secrets: Iterable[str] = ()) -> str:
    """An error's text, short and without keys."""
    in_environment = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    hidden = [*secrets, *(value for value in in_environment if len(value) >= _SHORTEST_SECRET)]
    return _TOKEN.sub("[redacted]", redact(text, hidden, shortest=4))[:600].encode(errors="replace").decode()


def is_a_word(value: str) -> bool:
    """A header's value such as "compliance" is hidden in errors, but to hide it in answers would corrupt them."""
    return value.isalpha() and len(value) < 15 and (value.islower() or value.istitle())


def from_environment(names: Iterable[str]) -> dict[str, str]:
    values = {name: os.environ.get(name, "").strip() for name in names}
    for name, value in values.items():
        if not value:
            raise InputError(f"The environment variable {name} is not set.")
    return values


def with_variables(text: str) -> tuple[str, list[str]]:
    """The text with each ${VARIABLE} filled in from the environment, and those values, which are secrets."""
    values = from_environment(_VARIABLE.findall(text))
    if "${" in _VARIABLE.sub("", text):
        raise InputError("Write a variable as ${NAME}, in letters, digits and underscores.")
    return _VARIABLE.sub(lambda found: values[found[1]], text), list(values.values())


@lru_cache(maxsize=64)
def _spellings(secret: str) -> re.Pattern[str]:
    return re.compile("".join(letter if letter.isalnum() else _escapes(letter) for letter in secret))


def _escapes(mark: str) -> str:
    """A mark as it is, or as a URL, JSON or HTML escapes it, once or over again."""
    code = ord(mark)
    return rf"(?i:\\{{0,3}}{re.escape(mark)}|%(?:25)*{code:02x}|\\{{1,4}}u{code:04x}|&#0*{code};|&#x0*{code:x};)"
