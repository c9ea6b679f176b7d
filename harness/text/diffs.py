"""Where two answers differ, word by word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter

from rapidfuzz.distance import Levenshtein

from harness.display import Block, Marked, Shown, Table

# With the accents, points and vowel signs that \w leaves out: a highlight inside a word would break its shape.
_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0e3a\u0e47-\u0e4e\u200c\u200d]"
_WORD = re.compile(rf"{_LETTER}+(?:[.,'-]{_LETTER}+)*\s*|\S\s*")
_MOST_WHOLE_WORDS = 400
_MOST_SHOWN_WORDS = 3000
_CONTEXT_WORDS = 20
_MOST_ALIGNED_WORDS = 20_000
_PASSAGE_WORDS = 8
_CONFIRMING_WORDS = 1000


def words(text: str) -> list[str]:
    """Words and punctuation marks, each with the space after it."""
    return _WORD.findall(text)


def edit_distance(first: str, second: str) -> float:
    """The share of words that must change to turn one answer into the other: 0 is identical.

    Where both have over 20,000 words they are compared in parts, which may overstate it.
    """
    if first == second:
        return 0.0
    left, right = words(first), words(second)
    edits = sum(Levenshtein.distance(ours, theirs, score_hint=1) for ours, theirs in _in_parts(left, right))
    return min(1.0, edits / max(len(left), len(right), 1))


def _in_parts(left: list[str], right: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Aligning two texts takes the product of their lengths, so long ones are cut where they correspond."""
    if min(len(left), len(right)) <= _MOST_ALIGNED_WORDS:
        yield left, right
        return
    ours, theirs = _matching_cut(left, right)
    yield from _in_parts(left[:ours], right[:theirs])
    yield from _in_parts(left[ours:], right[theirs:])


def _matching_cut(left: list[str], right: list[str]) -> tuple[int, int]:
    """The start of a passage near the middle of one that stands once in the other. Failing that, the middle of each."""
    for tenths in (5, 4, 6, 3, 7):
        start = len(left) * tenths // 10
        passage = left[start : start + _PASSAGE_WORDS]
        openings = (place for place, word in enumerate(right) if word == passage[0])
        places = [place for place in openings if right[place : place + _PASSAGE_WORDS] == passage]
        if len(places) == 1 and _go_on_alike(left[start:], right[places[0] :]):
            return start, places[0]
    return len(left) // 2, len(right) // 2


def _go_on_alike(left: list[str], right: list[str]) -> bool:
    """Unrelated texts may share a stock phrase."""
    return Levenshtein.normalized_distance(left[:_CONFIRMING_WORDS], right[:_CONFIRMING_WORDS]) < 0.5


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
    first_runs, second_runs = [], []
    for ours, theirs in _in_parts(left, right):
        for step in Levenshtein.opcodes(ours, theirs, score_hint=1):
            first_runs.append((ours[step.src_start : step.src_end], step.tag != "equal"))
            second_runs.append((theirs[step.dest_start : step.dest_end], step.tag != "equal"))
    is_long = max(len(left), len(right)) > _MOST_WHOLE_WORDS
    shared = (word for run, _ in takewhile(lambda run: not run[1], first_runs) for word in run)
    parts_at = None if left == right else sum(word[0].isalnum() for word in shared) + 1
    return Diff(_marked(first_runs, is_long), _marked(second_runs, is_long), parts_at, titles)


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
