"""The words by which text is indexed and searched."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Chinese and Japanese have no spaces: each character is a word, and pairs of words find the rest.
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[{_CJK}]|[^\W_{_CJK}]+(?:&[a-z]+)?")
# As stems.
STOP_WORDS = frozenset(
    "a an and are as at be been by did do doe for from had has have how in is it of on or s that the their "  # noqa: SIM905
    "there these this to was were what which who with".split()
)
ANY_FIGURE = "#"  # pairs with each word that stands beside an amount, as in "317,233 employees"
_AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)[\d.,]{2,}")
_FOOTNOTE = re.compile(r"\([^()]*\)")


@lru_cache(maxsize=2**16)
def word_terms(word: str) -> tuple[str, ...]:
    """The stems in one run of non-space characters."""
    parts = _WORD.findall(unicodedata.normalize("NFKC", word).casefold())
    # A stemmer is cheap to make and must not be shared between threads.
    return tuple(Stemmer.Stemmer("english", 0).stemWords(parts))


def all_terms(text: str) -> tuple[str, ...]:
    return tuple(term for word in text.split() for term in word_terms(word))


def terms(text: str) -> tuple[str, ...]:
    """Without stop words, as in phrases: "cost of the sales" is "cost of sales"."""
    return tuple(term for term in all_terms(text) if term not in STOP_WORDS)


def is_amount(term: str) -> bool:
    return bool(_AMOUNT.fullmatch(term))


def label_term(stems: tuple[str, ...]) -> str:
    """One term for a whole row label, so that "net income" prefers that row to "net interest income"."""
    return "=" + " ".join(stems[1:] if stems[:1] == ("total",) else stems)


def row_terms(text: str) -> list[str]:
    labels = (line.partition("\t")[0] for line in text.split("\n") if "\t" in line)
    return [label_term(terms(_FOOTNOTE.sub(" ", label))) for label in labels if len(label) < 100]
