"""Rewriting parts of a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from string import ascii_letters, digits

_SPACED = bytes(ord(chr(code).lower()) if chr(code) in ascii_letters + digits else ord(" ") for code in range(256))


def spaced_words(text: str) -> str:
    """Letters in lower case, digits, and spaces for all else, one place to the right.

    A pattern that opens with a space scans this several times faster than one that opens with a word boundary.
    """
    return f" {text} ".encode("ascii", "replace").translate(_SPACED).decode()


def replaced(text: str, spans: Iterable[tuple[str, int, int]]) -> str:
    """The text with each new piece in place of what stood from its start to its end. Spans come in order."""
    pieces: list[str] = []
    position = 0
    for new, start, end in spans:
        pieces += text[position:start], new
        position = end
    return "".join(pieces) + text[position:]


class Rewritten:
    """The `text` that `replaced` gives, with the way back to positions in the original."""

    def __init__(self, original: str, spans: list[tuple[str, int, int]]) -> None:
        self.text = replaced(original, spans)
        # Where each piece ends in the new text, and how far the original is ahead from there on.
        self._ends, self._leads = [-1], [0]
        self._starts = [-1]
        for new, start, end in spans:
            self._starts.append(start - self._leads[-1])
            self._ends.append(self._starts[-1] + len(new))
            self._leads.append(end - self._ends[-1])

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """What a span stood for, without anything that was deleted on either side of it."""
        before_start = bisect_right(self._ends, start) - 1
        before_end = bisect_left(self._starts, end) - 1
        return start + self._leads[before_start], end + self._leads[before_end]
