"""Where two answers differ, word by word."""

import re
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from harness.display import Block, Marked, Shown, Table

_WORD = re.compile(r"\w+(?:[.,'-]\w+)*\s*|\S\s*")
_MOST_SHOWN_WORDS = 400


def words(text: str) -> list[str]:
    """Words and punctuation marks, each with the space after it."""
    return _WORD.findall(text)


def edit_distance(first: str, second: str) -> float:
    """The share of words that must change to turn one answer into the other: 0 is identical."""
    return 0.0 if first == second else Levenshtein.normalized_distance(words(first), words(second), score_hint=0.01)


@dataclass(frozen=True, repr=False)
class Diff(Shown):
    """Two answers, with the words in which they differ marked."""

    first: Marked
    second: Marked
    parts_at: int | None  # the number, from 1, of the first word that differs; marks are not counted
    titles: tuple[str, str]

    def blocks(self) -> list[Block]:
        where = f"They part at word {self.parts_at}." if self.parts_at else "They are identical."
        return [Table(self.titles, [(self.first, self.second)]), where]


def diff(first: str, second: str, titles: tuple[str, str] = ("one answer", "another")) -> Diff:
    """Two answers side by side with their differences marked. Long ones are shown around where they part."""
    left, right = words(first), words(second)
    shared = next((n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right)))
    start = 0 if max(len(left), len(right)) <= _MOST_SHOWN_WORDS else max(0, shared - 40)
    shown = [side[start : start + _MOST_SHOWN_WORDS] for side in (left, right)]
    pieces: list[list[tuple[str, bool]]] = [[("... ", False)] * bool(start) for _ in shown]
    for change in Levenshtein.opcodes(*shown):
        for side, span in enumerate(
            (slice(change.src_start, change.src_end), slice(change.dest_start, change.dest_end))
        ):
            if text := "".join(shown[side][span]):
                _append(pieces[side], text, change.tag != "equal")
    for marked, whole in zip(pieces, (left, right), strict=True):
        marked += [(" ...", False)] * (len(whole) > start + _MOST_SHOWN_WORDS)
    spoken = sum(word[0].isalnum() for word in left[:shared])
    return Diff(Marked(pieces[0]), Marked(pieces[1]), None if left == right else spoken + 1, titles)


def _append(pieces: list[tuple[str, bool]], text: str, changed: bool) -> None:
    if pieces and pieces[-1][1] == changed:
        text = pieces.pop()[0] + text
    pieces.append((text, changed))
