"""Label sentences by their words and figures, with no model."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from math import log
from typing import Any

from harness.judging.figures import FigureIndex, Stated
from harness.judging.labels import Labels, Verdict
from harness.judging.rows import Row
from harness.rag.citations import is_derived, without_citations
from harness.text.figures import Figure
from harness.text.refusals import is_refusal
from harness.text.spelled import in_digits
from harness.text.terms import STOP_WORDS, all_terms

# Shares of an answer sentence's words that its sources hold.
SUPPORTED_OVERLAP = 0.65
# A context sentence is relevant from this share of the best match with the question.
RELEVANT_MATCH = 0.4
MOST_SOURCES = 5
# A shorter sentence can match, or fail to, by chance.
FEWEST_WORDS = 3
_FILLER = STOP_WORDS | set(
    all_terms(
        "i you your we our they them he she his her its if but so also too than then when where why will would can "
        "could may might must should each every per any about into after being not no t don doesn isn yes sure here "
        "please according based provided given document passage context answer question however therefore hope help "
        "thousand million billion percent never cannot without neither nor none"
    )
)
_NAME = re.compile(r"(?<= )[A-Z]\w*")
_PASSAGE_NUMBER = re.compile(r" ?\[\d{1,2}\]")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|neither|nor|none)\b(?!,)|n['’]t\b", re.IGNORECASE)


def label_by_rules(row: Row) -> Labels:
    context = _Context(row)
    return Labels(context.relevant(), tuple(map(context.verdict, row.response_sentences)))


def _words(text: str) -> frozenset[str]:
    terms = all_terms(in_digits(without_citations(text)))
    return frozenset(term for term in terms if term not in _FILLER and not term[0].isdigit())


def _wording(sentence: str) -> str:
    return _PASSAGE_NUMBER.sub("", sentence).casefold().rstrip(". ")


class _Context:
    def __init__(self, row: Row) -> None:
        self.sentences = row.context
        self.words = [_words(sentence) for sentence in row.context]
        self.holders: dict[str, list[int]] = {}
        for position, words in enumerate(self.words):
            for word in words:
                self.holders.setdefault(word, []).append(position)
        self.wordings = {_wording(sentence): position for position, sentence in enumerate(row.context)}
        self.figures = FigureIndex(row.document_sentences)
        self.asked = _words(row.question)
        # An answer may name what was asked about, but repeating the question does not make it so.
        self.subject = _words(" ".join(_NAME.findall(row.question)))
        self.has_several_sentences = len(row.response_sentences) > 1
        self.asked_figures = FigureIndex([[row.question]])
        self.working: deque[Figure] = deque(maxlen=6)  # the answer's latest sound figures

    def matches(self, words: Iterable[str]) -> Counter[int]:
        """How well each sentence matches, rarer words counting for more."""
        weights: Counter[int] = Counter()
        for word in sorted(self.holders.keys() & words):
            # Whole numbers, so that ties fall the same way on every computer.
            weight = round(100 * log(1 + len(self.sentences) / len(self.holders[word])))
            for position in self.holders[word]:
                weights[position] += weight
        return weights

    def relevant(self) -> frozenset[int]:
        weights = self.matches(self.asked)
        best = max(weights.values(), default=0)
        return frozenset(position for position, weight in weights.items() if weight >= RELEVANT_MATCH * best)

    def sources(self, words: frozenset[str], stated: list[Stated]) -> list[int]:
        """The few sentences that best account for the words and figures, best first."""
        sources: list[int] = []
        while len(sources) < MOST_SOURCES:
            weights = self.matches(words)
            for position in (position for it in stated for position in it.holders):
                weights[position] += 100
            if not weights:
                break
            best = min(weights, key=lambda position: (-weights[position], position))
            # One word in common is chance.
            is_chance = len(words & self.words[best]) < min(2, len(words) + len(sources))
            if is_chance and not any(best in it.holders for it in stated):
                if not stated:
                    break
                best = min(stated[0].holders)
            sources.append(best)
            words -= self.words[best]
            stated = [it for it in stated if best not in it.holders]
        return sources

    def verdict(self, sentence: str) -> Verdict:
        """Call it on the answer's sentences in order, as one may compute with the figures of those before."""
        words, stated = _words(sentence), list(self.figures.stated(sentence))
        found = [it for it in stated if it.holders]
        sources = self.sources(words, found)
        missing = self.missing(sentence, stated, sources)
        if (copied := self.wordings.get(_wording(sentence))) is not None:
            return Verdict(True, frozenset([copied]), "rules", "It repeats a document's sentence.", settled=True)

        def unsupported(reason: str, **force: Any) -> Verdict:
            return Verdict(False, frozenset(sources), "rules", reason, **force)

        asked = {it.text for it in self.asked_figures.stated(sentence) if it.holders}
        if invented := [it.text for it in missing if it.firm and it.text not in asked]:
            return unsupported(f"No document has {' or '.join(invented[:5])}.", settled=True)
        if not any(it.figure for it in found) and is_refusal(sentence):
            return Verdict(True, frozenset(), "rules", "It declines to answer.")
        if doubtful := [it.text for it in missing if it.figure or it.text not in asked]:
            return unsupported(f"No document has {doubtful[0]}.")
        if not stated and not (words - self.asked if sentence.endswith(":") else words):
            # "Yes." can lead into an answer, but rules cannot vouch for it as the whole of one.
            return Verdict(self.has_several_sentences, frozenset(), "rules", "It has no claim that rules can check.")
        if not stated and len(words) >= FEWEST_WORDS and words.isdisjoint(self.holders):
            # A judge may hold that it claims nothing, but cannot show a source for it.
            return unsupported("It has no word in common with the documents.", stands=bool)
        if not sources and not stated:
            return unsupported("No document sentence matches it.")
        if misplaced := self.misplaced(words, found):
            reason = f"The documents give {misplaced.text} for something else."
            return unsupported(reason, stands=misplaced.holders.isdisjoint)
        if sources and self.is_negated(sentence, sources):
            is_otherwise_the_same = len(words) >= FEWEST_WORDS and words == self.words[sources[0]]
            return unsupported("It adds or drops a negation.", settled=is_otherwise_the_same)
        new = words.difference(self.subject, *(self.words[source] for source in sources))
        shared = len(words) - len(new) + len(found)
        overlap = shared / (shared + len(new)) if shared + len(new) else 1
        reason = f"Its sources have {overlap:.0%} of its words and figures."
        return Verdict(overlap >= SUPPORTED_OVERLAP, frozenset(sources), "rules", reason)

    def missing(self, sentence: str, stated: list[Stated], sources: list[int]) -> list[Stated]:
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

    def misplaced(self, words: frozenset[str], found: list[Stated]) -> Stated | None:
        """A lone figure, where the sentence that the words clearly match gives another of its kind."""
        figures = [it for it in found if it.figure]
        if len(figures) != 1 or not (weights := self.matches(words)):
            return None
        only, best = figures[0], min(weights, key=lambda position: (-weights[position], position))
        rivals = self.figures.by_sentence.get(best, ())
        has_rival = only.figure and any(rival.unit == only.figure.unit for rival in rivals)
        is_clear = len(words & self.words[best]) > 1 and all(weights[best] > weights[it] for it in only.holders)
        return only if has_rival and is_clear else None

    def is_negated(self, sentence: str, sources: list[int]) -> bool:
        negated = {bool(_NEGATION.search(self.sentences[source])) for source in sources}
        return bool(_NEGATION.search(sentence)) not in negated
