"""The words that carry a claim, in English."""

import re
from functools import lru_cache

from harness.paths import shipped_toml
from harness.text.citations import without_citations
from harness.text.spelled import in_digits
from harness.text.terms import STOP_WORDS, all_terms

RISE, FALL = "rise", "fall"
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no|never|cannot|without|neither|nor|none|lack\w*|unavailable)\b(?!,)|n['’]t\b", re.I
)
_NEGATION_REACH = 3  # words
_CLAUSE_END = re.compile(
    r"""[;(]|\b(?:but|while|whereas|although|though|however|because|unless|if|when|which)\b
    |(?:,|\band)\ (?=(?:\w+\ ){0,3}?(?:is|are|was|were|has|have|do|does|did|can|cannot|will|not?|\w+n['’]t)\b)""",
    re.I | re.X,
)

_LISTS = shipped_toml("judge/words")
GENERAL = frozenset(all_terms(_LISTS["general"]))
_FILLER = STOP_WORDS.union(all_terms(_LISTS["grammar"]), all_terms(_LISTS["talk"]))
_ALIKE = {term: one for one, words in _LISTS["alike"].items() for term in all_terms(words)}
_POINTER = re.compile(
    r"""\b(?:passage|document|source|step|option)s?\ \#?\d\b(?:(?:,|,?\ and|\ &)\ \d\b)*
    |^\d+[.)]\ |\b\w+[ -](?:word|step)s?\b""",
    re.I | re.X,
)
_SPEAKS_TO_THE_READER = re.compile(
    r"""\W*(?:\w+[,!]\ )?(?:please\ |just\ )?(?:
        let(?:\ me|\ us|.s)\ | feel\ free | do(?:n.t|\ not)\ hesitate | have\ an?\ \w+\ (?:day|week)
      | (?:i\ |we\ )?hope\ (?:th|it|you|i\b) | (?:i|we)\ (?:apologi[sz]e|appreciate|(?:trust|understand)\ (?:this|your))
      | (?:(?:i|we)(?:.m|.d|.re|.ll|\ am|\ are|\ would|\ will)\ )?(?:\w+\ )?
            (?:happy|glad|pleased|delighted|sorry|here)\ (?:to|for|about|i|you)\b
      | (?:if|should)\ (?:you\ (?:have|need|require|would\ like|want)|there(?:.s|\ is))\ (?:any|more|fur|other|add)
      | for\ (?:more|further)\ (?:information|details|help) | (?:that.s\ an?\ |what\ an?\ )?\w+\ question\W*$
      | (?:reach\ out|get\ in\ touch|contact\ us|ask)\ (?:\w+\ ){0,2}(?:if|any)
      | thank(?:s|\ you)(?!\ to) | (?:kind|warm|best)\ (?:regards|wishes))""",
    re.I | re.X,
)
_TURNS_TO_A_CLAIM = re.compile(
    r"""\bbut\b | [:;]\ \w | \b(?:say|know|confirm|note|you|add|explain|report)\ that\b
      | ,\ (?!i\b|we\b|you\b|please|just|let|feel|do)(?:\w+\ ){1,4}(?:is|are|was|were|has|have|will|can|costs?)\b""",
    re.I | re.X,
)
_PRESENTS = re.compile(r"\b(?:here(?:.s| is| are)|below (?:is|are))\b", re.I)


def said(sentence: str) -> str:
    """Without citations, pointers such as "passage 2" or "in 50 words", and a list's number."""
    return in_digits(_POINTER.sub(" ", without_citations(sentence)))


@lru_cache(maxsize=4096)
def claim_words(text: str) -> tuple[str, ...]:
    """Stems, in order. Words that are alike, such as all those for a rise, give one stem."""
    terms = (_ALIKE.get(term, term) for term in all_terms(said(text)))
    return tuple(term for term in terms if term not in _FILLER and not term[0].isdigit())


def clauses(sentence: str) -> list[str]:
    return _CLAUSE_END.split(sentence)


def denied_words(sentence: str) -> set[str] | None:
    """The word that each negation bears on. None if the sentence has no negation."""
    _, *denials = _NEGATION.split(sentence)
    if not denials:
        return None
    following = (claim_words(" ".join(denial.split()[:_NEGATION_REACH])) for denial in denials)
    return {words[0] for words in following if words}


def is_framing(sentence: str, unknown_words: int) -> bool:
    """Whether a sentence with no figure only leads in, heads a part, asks something or signs off."""
    bare = sentence.strip("*_ ")
    if bare.endswith(":") or sentence.startswith("#"):
        return unknown_words <= 2 or bool(_PRESENTS.search(bare))
    if _SPEAKS_TO_THE_READER.match(bare):
        return not _TURNS_TO_A_CLAIM.search(bare)
    presents = _PRESENTS.search(bare) and ":" not in bare and unknown_words <= 2
    return bool(presents) or bare.endswith("?") or GENERAL.issuperset(claim_words(sentence))
