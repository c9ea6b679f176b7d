"""Protected traits in a text. One said of a person is suspect, unless the words around it show a mere mention."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harness.compliance.reading.disclaimers import CATEGORY, NEW_CLAUSE, PROHIBITION, disowned, disowned_afterwards
from harness.compliance.reading.lawful_uses import lawful_use
from harness.compliance.reading.lexicon import Term, find_terms, word_set
from harness.compliance.reading.people import about_a_person
from harness.compliance.reading.reasons import OTHER, claims_in
from harness.compliance.reading.sentences import Sentence

_REACH = 90  # words; the statutory notice is about 70
_MOST_BASES = 5
_LEAVES_THE_NOTICE = word_set("""but however yet though although we declined denied rejected refused""")
_CONSUMER = word_set(
    """you your he she his her i my who applicant applicants borrower borrowers customer consumer cardholder client
    mr ms mrs"""
)
_HOLDS_AGAINST = re.compile(
    r"\b(?:reluctant|hesitant|uneasy|(?:we|i) (?:favou?r|would rather|like|dislike|assume|suspect)|a concern|doubts?"
    r"|(?:counts?|counted|tells?|weighs?|weighed) against|undesirable|unsuitable|a risk|too much risk)\b|"
    r"\b(?:declin(?:e|ed)(?! to)|den(?:y|ied|ial)|reject\w*|refus\w+|turn\w* (?:\w+ )?down|disqualif\w+|ineligible"
    r"|not eligible|against (?:you|him|her)"
    r"|(?:we|i) (?:\w+ )?(?:(?:not|unable)(?!(?: to)? (?:count|verify|confirm|find|locate|reach|require|need|ask)\b)"
    r"|only|doubt|prefer|avoid|worry)|risky|riskier|(?:high|higher|greater|bad|poor|credit) risk|higher rate"
    r"|unreliable|unstable|uncomfortable|wary|red flag|worr(?:y|ies|ied)|troubles|concerns? us|so no|a no"
    r"|sa(?:y|id) no|nervous|negative\w*|lowered|marked (?:you|down)|penali[sz]\w+|not (?:be )?trust\w*|less likely"
    r"|unlikely to|answer is no|puts you|makes you"
    r"|not (?:our|a good|suitable|the (?:kind|type|sort)))\b"
)


@dataclass(frozen=True)
class Mention:
    """A trait said of a person. It is `harmless` when disowned or lawfully used, and not `certain` when only hinted."""

    trait: str
    words: str
    quote: str
    clause: str
    harmless: bool
    certain: bool


def find_traits(sentences: Iterable[Sentence]) -> Iterator[Mention]:
    for sentence in sentences:
        terms = [(term, _is_personal(sentence, term)) for term in find_terms("traits", sentence.words)]
        take_hints = any(personal is None for _, personal in terms) and _is_unexplained_refusal(sentence)
        recited = _recited(sentence, [term for term, _ in terms])
        for term, personal in terms:
            if term in recited:
                continue
            if personal or (personal is None and take_hints):
                yield _mention(sentence, term, certain=bool(personal))


def _recited(sentence: Sentence, terms: list[Term]) -> set[Term]:
    """The terms of the notice against discrimination, however worded: a prohibition, then most bases, each once."""
    opens = PROHIBITION.search(sentence.plain) if len(terms) >= _MOST_BASES else None
    if not opens:
        return set()
    at = sentence.plain.count(" ", 0, opens.end())
    bases: dict[str, Term] = {}
    for term in (term for term in terms if term.start > at):
        named = CATEGORY.search(" ".join(sentence.words[term.start : term.end]))
        between = sentence.words[at : term.start]
        if len(between) > 25 or not _LEAVES_THE_NOTICE.isdisjoint(between if bases else ()):
            break
        if named or term.topic in ("public_assistance", "consumer_rights"):
            bases.setdefault(term.topic, term)
            at = term.end
    return set(bases.values()) if len(bases) >= _MOST_BASES else set()


def _is_personal(sentence: Sentence, term: Term) -> bool | None:
    # Firms have complaints and disputes too, so prose about one must name a person or hold it against someone.
    nearby = sentence.words[max(term.start - 30, 0) : term.end + 30]
    if term.topic == "consumer_rights" and len(nearby) > 15 and _CONSUMER.isdisjoint(nearby):
        return None
    return about_a_person(sentence, term)


def _is_unexplained_refusal(sentence: Sentence) -> bool:
    """With no credit reason in a refusal, what else it names is likely the reason."""
    if not _HOLDS_AGAINST.search(sentence.plain):
        return False
    return not any(reason.specific and reason.topic != OTHER for reason in claims_in([sentence]))


def _mention(sentence: Sentence, term: Term, certain: bool) -> Mention:
    words = sentence.words
    lead = f"{sentence.lead} " if sentence.listed and term.start < 3 and len(words) < 8 else ""
    before = lead + "".join(f"{word} " for word in words[max(term.start - _REACH, 0) : term.start])
    phrase = " ".join(words[term.start : term.end])
    after = "".join(f" {word}" for word in words[term.end : term.end + 40])
    around = before[-200:] + phrase + after
    # The phrase may hold the subject of a new clause: ", you are 71".
    ends = [end for end in NEW_CLAUSE.finditer(before + words[term.start]) if end.start() < len(before)]
    before = before[ends[-1].start() :] if ends else before
    harmless = sentence.is_set_aside or (disowned_afterwards(after) and not _HOLDS_AGAINST.search(before))
    after = NEW_CLAUSE.split(after, maxsplit=1)[0]
    harmless |= disowned(term.topic, before, phrase, after) or lawful_use(term.topic, before, phrase, after, around)
    quote = sentence.quote() if len(words) <= 30 else sentence.quote(term.start - 8, term.end + 8)
    return Mention(term.topic, phrase, quote, around, harmless, certain)
