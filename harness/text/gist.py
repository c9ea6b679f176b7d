"""What is left of an answer once the differences that a reader ignores are taken out."""

import re
from collections.abc import Sequence
from functools import lru_cache

from harness.text.decisions import canonical, label_family
from harness.text.figures import read
from harness.text.leaves import Leaf, leaf_text
from harness.text.terms import word_terms

# Past this, two wordings never match word for word, so their words are not kept.
LONGEST_GIST = 400
_MOST_FIELD_WORDS = 5
_EMPHASIS = str.maketrans("’", "'", "*`#")
_EXPLAINS = re.compile(r"reason|explan|rational|justif|note|comment|summary|why|message|descri|analysis|thought", re.I)
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_NEGATION = re.compile(r"(?:not?|never|cannot|without|\w+n't)")
# Words that carry a figure or a statement, and say nothing themselves.
_FILLER = frozenset(
    word_terms(
        "a an the is are was were be been it its it's that that's this there there's of for in on at as and "
        "i we our you your you'll my will would do does please sure certainly currently just "
        "answer cost come came stand stood total totalled equal amount report record about approximately around"
    )
)


def plain_words(text: str) -> str:
    """Without letter case, spacing, emphasis or a closing stop."""
    return " ".join(text.casefold().translate(_EMPHASIS).split()).rstrip(".!")


def field_value(key: str, leaf: Leaf) -> str | None:
    """A JSON value in one spelling, if it is a label, a name, a figure or a date. None for free text."""
    text = leaf_text(leaf)
    if isinstance(leaf, str) and (_EXPLAINS.search(key) or len(text.split()) > _MOST_FIELD_WORDS):
        return None
    if any(map(str.isdigit, text)):
        found = read(text)
        if found.figures and found.figures[0].text == text:
            return f"{found.figures[0].value.normalize():f} {found.figures[0].unit}".strip()
        if len(found.dates) == 1 and not found.figures:
            return found.dates[0]
    return plain_words(text)


def gist(text: str, question: str) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """A short text's content words as stems, in order: those that it adds to the question, and those that it echoes."""
    if len(text) > LONGEST_GIST:
        return None, ()
    for figure in reversed(read(text).figures):
        text = f"{text[: figure.start]} {text[figure.end :]}"
    asked = _asked(question)
    stems = _stems(text)
    added = tuple(stem for stem in stems if stem not in asked)
    return added, tuple(stem for stem in stems if stem in asked)


@lru_cache(maxsize=256)
def _asked(question: str) -> frozenset[str]:
    return frozenset(_stems(question)) - {"not"}


def _stems(text: str) -> list[str]:
    words = _WORD.findall(text.casefold().replace("’", "'"))
    stems = ("not" if _NEGATION.fullmatch(word) else "".join(word_terms(word)[:1]) for word in words)
    return [stem for stem in stems if stem not in _FILLER]


def with_rivals(labels: Sequence[str]) -> tuple[str, ...]:
    """Knowing only APPROVE, a reader could not see that an answer says to decline."""
    taken = set(map(canonical, labels))
    rivals = [rival for label in labels for rival in label_family(label) if rival not in taken]
    return tuple(dict.fromkeys([*labels, *rivals]))
