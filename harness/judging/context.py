"""Find the document sentences that bear on some words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from math import log

from harness.judging.figures import FigureIndex, Stated
from harness.judging.words import claim_words

# A sentence is relevant from this share of the best match with the question.
RELEVANT_MATCH = 0.4
MOST_SOURCES = 5
_FIGURE_WEIGHT = 100
FLAG = re.compile(r"(?:^|\| )([^:|]{1,80}): (true|yes|false|no|null)(?= \||$)", re.I)


class SentenceIndex:
    def __init__(self, document_sentences: Sequence[Sequence[str]]) -> None:
        self.sentences = sentences = list(chain.from_iterable(document_sentences))
        self.figures = FigureIndex(document_sentences)
        self.wordings = {_wording(sentence): position for position, sentence in enumerate(sentences)}
        in_order = [claim_words(sentence) for sentence in sentences]
        self.headings: dict[int, int] = {}  # the first row of the table that each other row is in
        for position, (above, row) in enumerate(pairwise(sentences), 1):
            if "|" in above and "|" in row and ": " not in above:
                self.headings[position] = self.headings.get(position - 1, position - 1)
        self.words = [frozenset(words) for words in in_order]
        for position, heading in self.headings.items():
            self.words[position] |= self.words[heading]
        self.holders: dict[str, list[int]] = {}
        for position, words in enumerate(self.words):
            for word in words:
                self.holders.setdefault(word, []).append(position)
        joined = {first + second for words in in_order for first, second in pairwise(words)}
        self.roots = set(map(root, self.holders.keys() | joined))
        self.flags = self._flags()

    def _flags(self) -> dict[str, tuple[str, str]]:
        """The fields that are true, false or null, by the word that ends their name, if it occurs nowhere else."""
        flags = {}
        for sentence in self.sentences:
            for name, value in FLAG.findall(sentence):
                parts = name.split()
                for word in claim_words(f"{''.join(parts[-1:])} {''.join(parts[-2:])}"):
                    if len(self.holders.get(word, ())) <= 1:
                        flags[word] = name, value.lower()
        return flags

    def copied(self, sentence: str) -> int | None:
        """The position of the sentence that it repeats, if any."""
        return self.wordings.get(_wording(sentence))

    def matches(self, words: Iterable[str]) -> Counter[int]:
        """How well each sentence matches, rarer words counting for more."""
        weights: dict[int, int] = {}  # a Counter is slow to start each count
        for word in sorted(self.holders.keys() & words):
            # Whole numbers, so that ties fall the same way on every computer.
            weight = round(100 * log(1 + len(self.words) / len(self.holders[word])))
            for position in self.holders[word]:
                weights[position] = weights.get(position, 0) + weight
        return Counter(weights)

    def nearest(self, words: Iterable[str]) -> list[int]:
        return [position for position, _ in self.matches(words).most_common(MOST_SOURCES)]

    def relevant(self, asked: Iterable[str]) -> list[int]:
        weights = self.matches(asked)
        best = max(weights.values(), default=0)
        return [position for position, weight in weights.items() if weight >= RELEVANT_MATCH * best]

    def sources(self, words: frozenset[str], found: list[Stated]) -> list[int]:
        """The few sentences that best account for the words and figures, best first."""
        sources: list[int] = []
        while len(sources) < MOST_SOURCES:
            weights = self.matches(words)
            for position in (position for it in found for position in it.holders):
                weights[position] += _FIGURE_WEIGHT
            if not weights:
                break
            best = heaviest(weights)
            # One word in common is chance.
            is_chance = len(words & self.words[best]) < min(2, len(words) + len(sources))
            if is_chance and not any(best in it.holders for it in found):
                if not found:
                    break
                best = min(found[0].holders)
            sources.append(best)
            words -= self.words[best]
            found = [it for it in found if best not in it.holders]
        return sources


def root(word: str) -> str:
    """The letters that two forms of a word share, as in Venezuela and Venezuelan."""
    return word[:6]


def _wording(sentence: str) -> str:
    return " ".join(re.sub(r" ?\[\d{1,2}\]", "", sentence).casefold().split()).rstrip(". ")


def heaviest(weights: Counter[int]) -> int:
    """The first, where several tie."""
    return max(sorted(weights), key=weights.__getitem__)
