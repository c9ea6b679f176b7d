"""The one sentence splitter."""

import re
from collections.abc import Iterator
from itertools import pairwise

_ABBREVIATIONS = ("vs", "approx", "Inc", "Co", "Corp", "Ltd", "Mr", "Mrs", "Ms", "Dr", "St", r"e\.g", r"i\.e")
_NOT_ABBREVIATED = "".join(rf"(?<!\b{word}\.)" for word in ("[A-Z]", *_ABBREVIATIONS))
_NOT_A_LIST_NUMBER = r"(?<!^\d\.)(?<!^\d\d\.)"
# Quotation marks, emphasis and citations that trail a full stop belong to its sentence.
_TRAILING = r"""["”’)*]*+(?: ?\[[^\[\]\n]{1,80}\])*+"""
_OPENING = r"""[A-ZÀ-ÖØ-ÞЀ-Я¿¡*"“]"""
_STOP = rf"[.!?]{_NOT_ABBREVIATED}{_NOT_A_LIST_NUMBER}{_TRAILING}[ \t]++(?={_OPENING})"
_END = re.compile(rf"{_STOP}|\? ++(?=[a-z])|[。！？]{_TRAILING}|\n", re.MULTILINE)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence that is not blank. A line break always ends one."""
    ends = [found.end() for found in _END.finditer(text)]
    for start, end in pairwise([0, *ends, len(text)]):
        if text[start:end].strip():
            yield start, end


def sentences(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentence_spans(text)]
