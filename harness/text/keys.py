"""Keep keys out of what is stored: servers and libraries echo them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8  # a placeholder such as "none" is no secret, and hiding it would corrupt answers


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = _spellings(secret).sub("[redacted]", text)
    return text


def safe_error(text: str, secrets: Iterable[str] = ()) -> str:
    """An error's text, short and without keys."""
    in_environment = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return redact(text, [*secrets, *in_environment])[:600].encode(errors="replace").decode()


@lru_cache(maxsize=64)
def _spellings(secret: str) -> re.Pattern[str]:
    return re.compile("".join(letter if letter.isalnum() else _escapes(letter) for letter in secret))


def _escapes(mark: str) -> str:
    """A mark as it is, or as a URL, JSON or HTML escapes it, once or over again."""
    code = ord(mark)
    return rf"(?i:\\{{0,3}}{re.escape(mark)}|%(?:25)*{code:02x}|\\{{1,4}}u{code:04x}|&#0*{code};|&#x0*{code:x};)"
