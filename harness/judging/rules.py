"""Read an answer's claims by their words and figures, with no model."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from math import log1p

from harness.judging.context import FLAG, SentenceIndex, heaviest, root
from harness.judging.figures import FigureIndex, Stated
from harness.judging.layout import AuditRow
from harness.judging.splitting import as_json
from harness.judging.words import FALL, GENERAL, RISE, claim_words, clauses, denied_words, is_framing, said
from harness.text.figures import PERCENT, Figure
from harness.text.refusals import is_refusal
from harness.text.sourced import is_derived
from harness.text.terms import terms

# A shorter sentence can match, or fail to, by chance.
FEWEST_WORDS = 3
_PLAIN_WORDS = 6  # in a longer sentence, the rules cannot tell what a negation bears on
_ALIKE = 0.6  # the share of words that two clauses on the same matter have in common
_FEW_WORDS = 60  # documents this short leave little room for a summary in other words
_MOST_LISTED = 5
_NO_CLAIM = "It claims nothing."
_NEGATED = "It adds or drops a negation."
_OPPOSITES = ((RISE, FALL), (FALL, RISE))
_DIGIT = re.compile(r"\d")
_ASKS_WHETHER = re.compile(r"\s*(?:is|are|was|were|do|does|did|has|have|can|will|must|may|should)\b", re.I)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w*")
_UNKNOWN = re.compile(r"\b(?:information|detail|unknown|unclear|specif|mention|listed|stated|provided|data)", re.I)


@dataclass
class Claim:
    """What the rules make of one answer sentence.

    `signs` are the counts and shares that speak against it, and are empty if it needs no check. A `fault` makes it
    unsupported whatever they say. If the fault is `settled`, no judge can excuse it.
    """

    sources: list[int]
    reason: str
    signs: dict[str, float] = field(default_factory=dict)
    fault: bool = False
    settled: bool = False
    nearby: list[int] = field(default_factory=list)  # the sentences to show a judge


@dataclass(frozen=True)
class Grounding:
    relevant: list[int]
    claims: list[Claim]


def read_claims(row: AuditRow) -> Grounding:
    documents = tuple(map(tuple, row.document_sentences))
    is_json = any(as_json(document) is not None for document in row.documents)
    return _grounding(row.question, documents, is_json, row.response, tuple(row.response_sentences))


# The repeats of a case are neighbours in a trace, and have the same documents and often the same answer.
_index = lru_cache(maxsize=4)(SentenceIndex)


@lru_cache(maxsize=16)
def _grounding(
    question: str, documents: tuple[tuple[str, ...], ...], is_json: bool, answer: str, sentences: tuple[str, ...]
) -> Grounding:
    index = _index(documents)
    reader = _ClaimReader(question, index)
    claims = [reader.claim(sentence) for sentence in sentences]
    if all(claim.reason == _NO_CLAIM for claim in claims):
        # "Yes." can lead into an answer, but rules cannot vouch for it as the whole of one.
        claims[0] = Claim([], "The answer has no claim that rules can check.", {"new_share": 1}, fault=True)
    words = frozenset(claim_words(answer))
    new = reader.new(words)
    for claim, sentence in zip(claims, sentences, strict=True):
        if not claim.signs:
            continue
        claim.signs |= {"json": float(is_json), "fault": float(claim.fault)}
        if claim.signs["new_share"]:  # a new word is more suspect in an answer that is full of them
            claim.signs |= {"answer_new_words": log1p(len(new)), "answer_new_share": len(new) / (len(words) + 1)}
        nearby = claim.sources + index.nearest([*claim_words(sentence), *reader.asked])
        claim.nearby = sorted({*nearby, *(index.headings.get(position, position) for position in nearby)})
    return Grounding(index.relevant(reader.asked), claims)


class _ClaimReader:
    def __init__(self, question: str, index: SentenceIndex) -> None:
        self.question = question
        self.index = index
        self.asked = frozenset(claim_words(question))
        self.asked_figures = FigureIndex([[question]])
        self.roots = index.roots.union(map(root, self.asked))
        self.working: deque[Figure] = deque(maxlen=6)  # the answer's latest sound figures

    def new(self, words: frozenset[str]) -> set[str]:
        """Those that are in no document, and not in the question."""
        return {word for word in words - GENERAL if root(word) not in self.roots}

    def claim(self, sentence: str) -> Claim:
        """Call it on the answer's sentences in order, as one may compute with the figures of those before."""
        words = frozenset(claim_words(sentence))
        stated = list(self.index.figures.stated(said(sentence)))
        found = [it for it in stated if it.holders]
        sources = self.index.sources(words, found)
        missing = self._missing(sentence, stated, sources)
        new = self.new(words)
        copied = self.index.copied(sentence)
        if copied is not None:
            return Claim([copied], "It repeats a document's sentence.")
        if not any(it.figure for it in found) and not any(it.firm for it in missing) and is_refusal(sentence):
            return Claim([], "It declines to answer.")
        if not stated and is_framing(sentence, len(new)):
            return Claim([], _NO_CLAIM)
        signs = {
            "new_share": len(new) / (len(words - GENERAL) + len(found) + 1),
            "new_names": log1p(len(new.intersection(_names(sentence)))),
        }
        if proof := self._disproof(sentence, words, found, missing, sources):
            return Claim(sources, proof, signs, fault=True, settled=True)
        if doubt := self._doubt(sentence, words, found, missing, sources):
            return Claim(sources, doubt, signs, fault=True)
        return Claim(sources, _new_words(sentence, new), signs)

    def _disproof(
        self, sentence: str, words: frozenset[str], found: list[Stated], missing: list[Stated], sources: list[int]
    ) -> str | None:
        invented = [it.text for it in missing if it.firm]
        if invented:
            asked = {it.text for it in self.asked_figures.stated(said(sentence)) if it.holders}
            invented = [text for text in invented if text not in asked]
        if invented:
            return f"No document has {' or '.join(invented[:_MOST_LISTED])}."
        if turned := next((it for it in found if it.is_turned), None):
            return f"The documents give {turned.text} in the other direction."
        is_otherwise_a_copy = len(words) >= FEWEST_WORDS and sources and words == self.index.words[sources[0]]
        return _NEGATED if is_otherwise_a_copy and self._is_negated(sentence, words) else None

    def _doubt(
        self, sentence: str, words: frozenset[str], found: list[Stated], missing: list[Stated], sources: list[int]
    ) -> str | None:
        if missing:
            return f"No document has {missing[0].text}."
        if name := self._contradicted_flag(sentence):
            return f"The documents give {name}."
        if misplaced := self._misplaced(words, found) or self._in_another_column(sentence, found):
            return f"The documents give {misplaced.text} for something else."
        if not found and self.new(words) and words.isdisjoint(self.index.holders):
            return "It has no word in common with the documents."
        is_short = len(self.index.holders) <= _FEW_WORDS
        if is_short and not found and len(self.new(words)) >= max(2, _ALIKE * len(words - GENERAL)):
            return _new_words(sentence, self.new(words))
        echoed = (words & self.asked).difference(self.index.holders, GENERAL, _names(self.question))
        if echoed and not found and _ASKS_WHETHER.match(self.question):
            return "It repeats the question, in words that no document has."
        theirs = frozenset().union(*(self.index.words[source] for source in sources))
        is_close = len(words & theirs) + 1 >= _ALIKE * len(words)
        if is_close and any(one in words - theirs and other in theirs - words for one, other in _OPPOSITES):
            return "The documents give the other direction."
        return _NEGATED if len(words) <= _PLAIN_WORDS and self._is_negated(sentence, words) else None

    def _missing(self, sentence: str, stated: list[Stated], sources: list[int]) -> list[Stated]:
        """The figures and dates that the documents do not hold in any form, and that are not worked out from them."""
        absent = [it for it in stated if not it.holders and (it.firm or not it.figure)]
        self.working.extendleft(it.figure for it in stated if it.figure and (it.holders or not it.firm))
        nearby = [figure for source in sources for figure in self.index.figures.by_sentence.get(source, ())]
        missing = []
        for it in absent:
            if it.figure and is_derived(it.figure, sentence, [*self.working, *nearby]):
                self.working.appendleft(it.figure)
            else:
                missing.append(it)
        return missing

    def _misplaced(self, words: frozenset[str], found: list[Stated]) -> Stated | None:
        """A lone figure, where the sentence that the words clearly match gives another of its kind."""
        figures = [it for it in found if it.figure]
        if len(figures) != 1 or not (weights := self.index.matches(words)):
            return None
        only, best = figures[0], heaviest(weights)
        rivals = self.index.figures.by_sentence.get(best, ())
        has_rival = only.figure and any((rival.unit == PERCENT) == (only.figure.unit == PERCENT) for rival in rivals)
        is_close = len(words & self.index.words[best]) >= _ALIKE * len(words)
        is_clear = is_close and all(weights[best] > weights[it] for it in only.holders)
        return only if has_rival and is_clear else None

    def _in_another_column(self, sentence: str, found: list[Stated]) -> Stated | None:
        """A figure that tables give only under other headings than those that the sentence names."""
        named = set(terms(sentence))
        for it in found:
            if it.figure and all(self._is_elsewhere(it.figure, holder, named) for holder in it.holders):
                return it
        return None

    def _is_elsewhere(self, figure: Figure, position: int, named: set[str]) -> bool:
        if position not in self.index.headings:
            return False
        headings = _cells(self.index.sentences[self.index.headings[position]])
        cells = _cells(self.index.sentences[position])
        if len(headings) != len(cells):
            return False
        written = [held.text for held in self.index.figures.by_sentence[position] if held.matches(figure)]
        columns = [(set(terms(heading)), cell) for heading, cell in zip(headings, cells, strict=True)]
        is_held = [(name, any(text in cell for text in written)) for name, cell in columns if _DIGIT.search(cell)]
        # A sentence may name one column in passing, so it must share no more with the figure's own.
        own = max((len(name & named) for name, holds in is_held if holds), default=len(named))
        return any(name and name <= named and len(name) > own for name, _ in is_held)

    def _is_negated(self, sentence: str, words: frozenset[str]) -> bool:
        """Whether it denies what the sentences with nearly all of its words state, or states what they deny."""
        nearest = ((self.index.sentences[it], self.index.words[it]) for it in self.index.nearest(words))
        texts = [text for text, its in nearest if words <= its or len(words & its) >= _ALIKE * len(words | its)]
        if len(words) < 2 or not texts or any(map(FLAG.search, texts)):
            return False
        denied = denied_words(sentence) or set()
        for text in texts:
            denied_by_one = denied ^ (denied_words(text) or set())
            if not denied_by_one & words.intersection(claim_words(text)):
                return False
        return True

    def _contradicted_flag(self, sentence: str) -> str | None:
        """A field that is true, false or null, where the sentence says otherwise and no other sentence speaks of it."""
        if not self.index.flags:
            return None
        for clause in clauses(sentence):
            denies = denied_words(clause) is not None
            for word in sorted(self.index.flags.keys() & claim_words(clause)):
                name, value = self.index.flags[word]
                is_true = value in ("true", "yes")
                is_wrong = not _UNKNOWN.search(sentence) if value == "null" else denies == is_true
                if is_wrong:
                    return f"{name} as {value}"
        return None


def _cells(row: str) -> list[str]:
    return row.strip("| ").split("|")


def _names(sentence: str) -> tuple[str, ...]:
    return claim_words(" ".join(_NAME.findall(sentence)))


def _new_words(sentence: str, new: set[str]) -> str:
    written = [word for word in re.findall(r"\w+", sentence) if new.intersection(claim_words(word))]
    listed = ", ".join(list(dict.fromkeys(written))[:_MOST_LISTED])
    return f"No document has the words: {listed}." if listed else "The documents have its words."
