"""JSON and SHA-256, as traces, caches and evidence files use them."""

import hashlib
import json
from pathlib import Path

import orjson

from harness.errors import InputError


def to_json(value: object, option: int = 0) -> bytes:
    """JSON in which functions and classes appear by name."""
    try:
        return orjson.dumps(value, default=by_name, option=option | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InputError(f"A value cannot be saved as JSON: {error}.") from None


def by_name(value: object) -> str:
    return getattr(value, "__qualname__", None) or (type(value).__qualname__ if callable(value) else str(value))


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(to_json(value, orjson.OPT_SORT_KEYS)).hexdigest()


def ascii_digest(value: object) -> str:
    """As `digest`, with other bytes. It takes whole numbers of any length, and file names that are not Unicode."""
    return text_sha256(json.dumps(value, sort_keys=True))


def text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
