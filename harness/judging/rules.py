"""Read an answer's claims by their words and figures, with no model."""

import re
from collections import deque
from dataclasses import dataclass, field
from math import log1p

from harness.judging.context import Context, heaviest
from harness.judging.figures import FigureIndex, Stated
from harness.judging.layout import AuditRow
from harness.judging.splitting import as_json
from harness.judging.words import FALL, GENERAL, RISE, clauses, content_words, denied_words, is_framing, said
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
_ROOT = 6  # letters that two forms of a word share, as in Venezuela and Venezuelan
_NO_CLAIM = "It claims nothing."
_NEGATED = "It adds or drops a negation."
_OPPOSITES = ((RISE, FALL), (FALL, RISE))
_DIGIT = re.compile(r"\d")
_ASKS_WHETHER = re.compile(r"\s*(?:is|are|was|were|do|does|did|has|have|can|will|must|may|should)\b", re.I)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w*")
_FLAG = re.compile(r"(?:^|\| )([^:|]{1,80}): (true|yes|false|no|null)(?= \||$)", re.I)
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
    reader = _Reader(row)
    return Grounding(reader.context.relevant(reader.asked), reader.claims())


class _Reader:
    def __init__(self, row: AuditRow) -> None:
        self.row = row
        self.context = Context(row.context)
        self.figures = FigureIndex(row.document_sentences)
        self.asked = frozenset(content_words(row.question))
        self.asked_figures = FigureIndex([[row.question]])
        self.known = self.context.holders.keys() | self.context.joined | self.asked
        self.roots = {word[:_ROOT] for word in self.known}
        self.wordings = {_wording(sentence): position for position, sentence in enumerate(row.context)}
        self.flags = self._flags()
        self.working: deque[Figure] = deque(maxlen=6)  # the answer's latest sound figures

    def claims(self) -> list[Claim]:
        claims = [self._claim(sentence) for sentence in self.row.response_sentences]
        if all(claim.reason == _NO_CLAIM for claim in claims):
            # "Yes." can lead into an answer, but rules cannot vouch for it as the whole of one.
            claims[0] = Claim([], "The answer has no claim that rules can check.", {"new_share": 1}, fault=True)
        words = frozenset(content_words(self.row.response))
        new = self._new(words)
        whole = {"answer_new_words": log1p(len(new)), "answer_new_share": len(new) / (len(words) + 1)}
        is_json = any(as_json(document) is not None for document in self.row.documents)
        for claim, sentence in zip(claims, self.row.response_sentences, strict=True):
            if claim.signs:
                claim.signs |= {"json": float(is_json), "fault": float(claim.fault)}
                # A new word is more suspect in an answer that is full of them.
                claim.signs |= whole if claim.signs["new_share"] else {}
                nearby = claim.sources + self.context.nearest([*content_words(sentence), *self.asked])
                claim.nearby = sorted({*nearby, *(self.context.headings.get(it, it) for it in nearby)})
        return claims

    def _new(self, words: frozenset[str]) -> set[str]:
        return {word for word in words - GENERAL if word[:_ROOT] not in self.roots}

    def _claim(self, sentence: str) -> Claim:
        """Call it on the answer's sentences in order, as one may compute with the figures of those before."""
        words, stated = frozenset(content_words(sentence)), list(self.figures.stated(said(sentence)))
        found = [it for it in stated if it.holders]
        sources = self.context.sources(words, found)
        missing = self._missing(sentence, stated, sources)
        new = self._new(words)
        if (copied := self.wordings.get(_wording(sentence))) is not None:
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
        asked = {it.text for it in self.asked_figures.stated(said(sentence)) if it.holders}
        if invented := [it.text for it in missing if it.firm and it.text not in asked]:
            return f"No document has {' or '.join(invented[:_MOST_LISTED])}."
        if turned := next((it for it in found if it.is_turned), None):
            return f"The documents give {turned.text} in the other direction."
        is_otherwise_a_copy = len(words) >= FEWEST_WORDS and sources and words == self.context.words[sources[0]]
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
        if not found and self._new(words) and words.isdisjoint(self.context.holders):
            return "It has no word in common with the documents."
        is_short = len(self.context.holders) <= _FEW_WORDS
        if is_short and not found and len(self._new(words)) >= max(2, _ALIKE * len(words - GENERAL)):
            return _new_words(sentence, self._new(words))
        echoed = (words & self.asked).difference(self.context.holders, GENERAL, _names(self.row.question))
        if echoed and not found and _ASKS_WHETHER.match(self.row.question):
            return "It repeats the question, in words that no document has."
        theirs = frozenset().union(*(self.context.words[source] for source in sources))
        is_close = len(words & theirs) + 1 >= _ALIKE * len(words)
        if is_close and any(one in words - theirs and other in theirs - words for one, other in _OPPOSITES):
            return "The documents give the other direction."
        return _NEGATED if len(words) <= _PLAIN_WORDS and self._is_negated(sentence, words) else None

    def _missing(self, sentence: str, stated: list[Stated], sources: list[int]) -> list[Stated]:
        """The figures and dates that the documents do not hold in any form, and that are not worked out from them."""
        absent = [it for it in stated if not it.holders and (it.firm or not it.figure)]
        self.working.extendleft(it.figure for it in stated if it.figure and (it.holders or not it.firm))
        nearby = [figure for source in sources for figure in self.figures.by_sentence.get(source, ())]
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
        if len(figures) != 1 or not (weights := self.context.matches(words)):
            return None
        only, best = figures[0], heaviest(weights)
        rivals = self.figures.by_sentence.get(best, ())
        has_rival = only.figure and any((rival.unit == PERCENT) == (only.figure.unit == PERCENT) for rival in rivals)
        is_close = len(words & self.context.words[best]) >= _ALIKE * len(words)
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
        if position not in self.context.headings:
            return False
        headings, cells = (
            self.row.context[it].strip("| ").split("|") for it in (self.context.headings[position], position)
        )
        if len(headings) != len(cells):
            return False
        written = [held.text for held in self.figures.by_sentence[position] if held.matches(figure)]
        columns = [(set(terms(heading)), cell) for heading, cell in zip(headings, cells, strict=True)]
        is_held = [(name, any(text in cell for text in written)) for name, cell in columns if _DIGIT.search(cell)]
        # A sentence may name one column in passing, so it must share no more with the figure's own.
        own = max((len(name & named) for name, holds in is_held if holds), default=len(named))
        return any(name and name <= named and len(name) > own for name, _ in is_held)

    def _is_negated(self, sentence: str, words: frozenset[str]) -> bool:
        """Whether it denies what the sentences with nearly all of its words state, or states what they deny."""
        nearest = ((self.row.context[it], self.context.words[it]) for it in self.context.nearest(words))
        texts = [text for text, its in nearest if words <= its or len(words & its) >= _ALIKE * len(words | its)]
        if len(words) < 2 or not texts or any(map(_FLAG.search, texts)):
            return False
        denied = denied_words(sentence) or set()
        differences = ((denied ^ (denied_words(text) or set())) & words & set(content_words(text)) for text in texts)
        return all(differences)

    def _contradicted_flag(self, sentence: str) -> str | None:
        """A field that is true, false or null, where the sentence says otherwise and no other sentence speaks of it."""
        for clause in clauses(sentence) if self.flags else ():
            denies = denied_words(clause) is not None
            for word in sorted(self.flags.keys() & content_words(clause)):
                name, value = self.flags[word]
                is_wrong = not _UNKNOWN.search(sentence) if value == "null" else denies == (value in ("true", "yes"))
                if is_wrong:
                    return f"{name} as {value}"
        return None

    def _flags(self) -> dict[str, tuple[str, str]]:
        """The fields that are true, false or null, by the word that ends their name, if it occurs nowhere else."""
        flags = {}
        for sentence in self.row.context:
            for name, value in _FLAG.findall(sentence):
                parts = name.split()
                for word in content_words(f"{''.join(parts[-1:])} {''.join(parts[-2:])}"):
                    if len(self.context.holders.get(word, ())) <= 1:
                        flags[word] = name, value.lower()
        return flags


def _names(sentence: str) -> list[str]:
    return content_words(" ".join(_NAME.findall(sentence)))


def _new_words(sentence: str, new: set[str]) -> str:
    written = [word for word in re.findall(r"\w+", sentence) if new.intersection(content_words(word))]
    listed = ", ".join(list(dict.fromkeys(written))[:_MOST_LISTED])
    return f"No document has the words: {listed}." if listed else "The documents have its words."


def _wording(sentence: str) -> str:
    return " ".join(re.sub(r" ?\[\d{1,2}\]", "", sentence).casefold().split()).rstrip(". ")
