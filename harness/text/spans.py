"""Rewriting parts of a text."""

from collections.abc import Iterable


def replaced(text: str, spans: Iterable[tuple[str, int, int]]) -> str:
    """The text with each new piece in place of what stood from its start to its end. Spans come in order."""
    pieces: list[str] = []
    position = 0
    for new, start, end in spans:
        pieces += text[position:start], new
        position = end
    return "".join(pieces) + text[position:]
