"""Where two answers differ, word by word."""

import re
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from rapidfuzz.distance import Levenshtein

from harness.display import Block, Marked, Shown, Table

# With the accents, points and vowel signs that \w leaves out: a highlight inside a word would break its shape.
_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0e3a\u0e47-\u0e4e\u200c\u200d]"
_WORD = re.compile(rf"{_LETTER}+(?:[.,'-]{_LETTER}+)*\s*|\S\s*")
_MOST_WHOLE_WORDS = 400
_MOST_SHOWN_WORDS = 3000
_CONTEXT_WORDS = 20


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
    """Two answers side by side with their differences marked. Of long ones, what they share is left out."""
    left, right = words(first), words(second)
    changes = list(Levenshtein.opcodes(left, right, score_hint=1))
    runs = [(left[one.src_start : one.src_end], right[one.dest_start : one.dest_end], one.tag) for one in changes]
    is_long = max(len(left), len(right)) > _MOST_WHOLE_WORDS
    shared = runs[0][0] if runs and changes[0].tag == "equal" else []
    parts_at = None if left == right else sum(word[0].isalnum() for word in shared) + 1
    first_side = _marked([(ours, tag != "equal") for ours, _, tag in runs], is_long)
    second_side = _marked([(theirs, tag != "equal") for _, theirs, tag in runs], is_long)
    return Diff(first_side, second_side, parts_at, titles)


def _marked(runs: list[tuple[list[str], bool]], is_long: bool) -> Marked:
    pieces = []
    room = _MOST_SHOWN_WORDS
    for changed, neighbours in groupby((run for run in runs if run[0]), itemgetter(1)):
        run = [word for run_words, _ in neighbours for word in run_words]
        most = _MOST_WHOLE_WORDS if changed else 2 * _CONTEXT_WORDS
        if is_long and len(run) > most:
            run = [*run[: most // 2], "... ", *run[-most // 2 :]]
        pieces.append(("".join(run), changed))
        room -= len(run)
        if room < 0:
            pieces.append(("... [the rest is left out]", False))
            break
    return Marked(pieces)
