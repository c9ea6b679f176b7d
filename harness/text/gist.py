"""What is left of an answer once the differences that a reader ignores are taken out."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.text.dates import MONTH_NAME
from harness.text.figures import PERCENT, Figure, read
from harness.text.labels import canonical, label_family
from harness.text.leaves import Leaf, leaf_text
from harness.text.sentences import sentences
from harness.text.terms import word_terms

# Past this, two wordings never match word for word, so only their terms are kept.
LONGEST_GIST = 400
# Beside stems, a gist holds figures ("#6.5%"), terms of an offer ("risk=low"), and a sign that words were left out.
FIGURE, TERM, LEFT_OUT = "#", "=", "..."
CONDITION = f"condition{TERM}"
_MOST_FIELD_WORDS = 5
_EMPHASIS = str.maketrans("’", "'", "*`#")
_EXPLAINS = re.compile(r"reason|explan|rational|justif|note|comment|summary|why|message|descri|analysis|thought", re.I)
_SENTENCE = re.compile(r"\w \w+ \w.*[.!]\Z")
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_MONTH = re.compile(rf"\b(?=[A-Z][a-z])(?i:{MONTH_NAME})(?=\.? \d)|(?<=\d)(?:st|nd|rd|th)\b")
_NEGATION = re.compile(r"not?|never|cannot|without|\w+n't")
_IRREGULAR = {"frozen": "freeze", "paid": "pay", "sent": "send", "made": "make", "written": "write", "taken": "take"}
_COURTESY = re.compile(
    r"""(?:^|(?<=[.!,]\ ))(?:
        (?:thanks|thank\ you)(?:\ (?:so|very)\ much)?(?:\ for(?:\ (?!but\b)[a-z']+){1,6})?
      | (?:hello|hi|hey|dear)(?:\ [\w.]+){0,2}? | of\ course | absolutely | no\ problem | congratulations
      | (?:that's\ a\ )?(?:good|great)\ (?:question|news) | (?:i'm\ |i'd\ be\ )?(?:happy|glad|here)\ to\ help
      | (?:i\ )?hope\ (?:this|that)\ helps | have\ a\ \w+\ day
      | (?:please\ )?(?:let\ (?:me|us)\ know\ if|feel\ free\ to|is\ there\ anything|if\ you\ (?:have|need)\ any)
        [a-z',\ ]{0,80}
    )(?=[,.!?]|$)""",
    re.I | re.M | re.X,
)
_ASKS_FOR_A_FIGURE = re.compile(
    r"""\bhow\ (?:much|many|long)\b | ^when\b | \bwhat\b(?!\ (?:should|can|do|must|happens|dr[io]ves?|caus)).{0,80}\b
    (?:fee|rate|apr|cost|price|charge|amount|limit|balance|income|revenue|profit|share|ratio|margin|total|date)\b""",
    re.I | re.X,
)
# What can change the worth of a decision that stays the same. Each group's name is the term's.
_TERMS = re.compile(
    r"""\b(?: (?P<condition>co-?signer|guarantor|collateral|unless|conditional|provisional|surcharge|in\ person
                | but|however|(?:al)?though|except|until|only|manual\ review|recommend\ against
                | (?:high|low|small)e(?:r|st)(?=\ (?:interest|rate|apr|fee|limit|amount))|reduced
                | (?<=you\ )must|(?<=will\ )(?:need|require|have\ to)|(?<='ll\ )(?:need|have\ to))
      | (?P<risk>low|medium|moderate|high)[\ -]risk | risk(?:\ level|\ rating)?(?::|\ is)\ (?P<risk_>low|medium|high)
      | (?:approved?|eligible|qualify)\ (?:you\ )?for\ (?:the|an?|our)\ (?P<offer>[a-z]+))""",
    re.X,
)
# Words that carry a figure or a statement, and say nothing themselves.
_FILLER = frozenset(
    word_terms(
        "a an the is are was were be been it its it's that that's this there there's of for in on at as and "
        "i we our you your you'll my will would should do does please sure certainly currently just simply "
        "answer cost come came stand stood total totalled equal amount report record about approximately around"
    )
)
# One answer may have these and another not, so long as they do not have different ones.
_OPTIONAL = frozenset(("can", "must"))
# Words that change what a figure means.
_QUALIFIERS = frozenset(
    word_terms(
        "not but however except only if instead waive free plus extra additional over under above below least more "
        "less up down minimum maximum rose fell increase decrease before after day daily week weekly month monthly "
        "year annual might maybe perhaps wrong incorrect usually normally"
    )
)


class _QuestionWords(NamedTuple):
    words: frozenset[str]  # all of them
    restated: frozenset[str]  # those that an answer may repeat or leave out
    wants_a_figure: bool


def plain_words(text: str) -> str:
    """Without letter case, spacing, emphasis or a closing stop."""
    return " ".join(text.casefold().translate(_EMPHASIS).split()).rstrip(".!")


def field_value(key: str, leaf: Leaf) -> str | None:
    """A JSON value in one spelling, if it is a label, a name, a figure or a date. None for free text."""
    text = leaf_text(leaf)
    is_prose = len(text.split()) > _MOST_FIELD_WORDS or _SENTENCE.search(text)
    explains = _EXPLAINS.search(key) and not canonical(text)
    if isinstance(leaf, str) and (is_prose or explains):
        return None
    if any(map(str.isdigit, text)):
        found = read(text)
        if found.figures and found.figures[0].text == text:
            return f"{found.figures[0].value.normalize():f} {found.figures[0].unit}".strip()
        if len(found.dates) == 1 and not found.figures:
            return found.dates[0]
    return plain_words(text)


def gist(text: str, question: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A text's content words in order, with its terms: those that give its answer, and those that restate the question.

    Where a figure was asked for and one is given, the answer is that figure and whatever qualifies it.
    """
    asked = _question(question)
    terms = _terms(text, asked)
    if len(text) > LONGEST_GIST:
        return (LEFT_OUT, *terms), ()
    words = content_words(text)
    if asked.wants_a_figure and (figure := _only_figure(text, words, asked)):
        telling = _QUALIFIERS.union(*map(word_terms, _NAME.findall(text))) - asked.restated
        return (figure, *sorted(telling.intersection(words)), *terms), ()
    added = [word for word in words if word not in asked.restated]
    return (*added, *terms), tuple(word for word in words if word in asked.restated)


@lru_cache(maxsize=4096)
def content_words(text: str) -> tuple[str, ...]:
    """Stems and figures in order, without courtesies and filler. Every negation is "not"."""
    text = _COURTESY.sub(" ", text.translate(_EMPHASIS))
    words, position = [], 0
    for figure in read(text).figures:
        words += [*_stems(text[position : figure.start]), _spelt(figure)]
        position = figure.end
    return (*words, *_stems(text[position:]))


def _spelt(figure: Figure) -> str:
    return f"{FIGURE}{figure.value.normalize():f}{PERCENT if figure.unit == PERCENT else ''}"


def _stems(text: str) -> list[str]:
    words = (_IRREGULAR.get(word, word) for word in _WORD.findall(_MONTH.sub("", text).casefold()))
    stems = ("not" if _NEGATION.fullmatch(word) else "".join(word_terms(word)[:1]) for word in words)
    return [stem for stem in stems if stem not in _FILLER]


def _terms(text: str, asked: _QuestionWords) -> list[str]:
    matches = _TERMS.finditer(plain_words(text))
    found = {(str(term.lastgroup).rstrip("_"), term[term.lastindex or 0]) for term in matches}
    own = ((name, word) for name, word in found if name != "offer" or asked.restated.isdisjoint(word_terms(word)))
    return sorted(f"{name}{TERM}{word}" for name, word in own)


def _only_figure(text: str, words: Sequence[str], asked: _QuestionWords) -> str | None:
    """The one figure or date that the text gives, apart from working with the question's own."""
    figures = {word for word in words if word.startswith(FIGURE)} - asked.restated
    given = figures - asked.words or figures or {FIGURE + date for date in read(text).dates}
    return given.pop() if len(given) == 1 else None


@lru_cache(maxsize=256)
def _question(question: str) -> _QuestionWords:
    asking = [sentence for sentence in sentences(question) if sentence.endswith("?")]
    # Where the question offers a choice, its own words are the answer.
    restated = {word for sentence in asking if " or " not in sentence for word in content_words(sentence)}
    wants_a_figure = len(asking) == 1 and " and " not in asking[0] and bool(_ASKS_FOR_A_FIGURE.search(asking[0]))
    return _QuestionWords(frozenset(content_words(question)), (_OPTIONAL | restated) - {"not"}, wants_a_figure)


def with_rivals(labels: Sequence[str]) -> tuple[str, ...]:
    """Knowing only APPROVE, a reader could not see that an answer says to decline."""
    # Beside a third outcome that nobody declared, "we cannot approve" would not be a denial.
    taken = {*map(canonical, labels), "refer"}
    rivals = [rival for label in labels for rival in label_family(label) if rival not in taken]
    return tuple(dict.fromkeys([*labels, *rivals]))
