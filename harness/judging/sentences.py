"""Cut documents and answers into the sentences that are labelled."""

import re
from collections.abc import Sequence

from harness.rag.citations import cited_sentences

# A line broken only to fit a page: the next goes on in lower case, or this one is full. Table rows are left alone.
_WRAP = re.compile(
    r"""\n(?<=[\w,]\n)(?![^\n]*[\t|])
        (?:(?=[a-z](?![.)]\ )|[$€£]?\d[\d.,%]*(?<!\.)\ [a-z])|(?<=[^\n\t|]{55}\n)(?=[^\W\d](?![.)]\ )))""",
    re.X,
)
_WIDE_STOP = re.compile(r"(?<=[。！？])")
_RUNS_ON = re.compile(r"\s*\d{1,2}\.|.*\b(?:Mr|Mrs|Ms|Dr|St|vs|No|e\.g|i\.e)\.", re.DOTALL)


def split_sentences(text: str, given: Sequence[str] = ()) -> list[str]:
    """Each sentence, list item or table row, on one line. A `given` split is kept if it holds exactly this text."""
    if not given or _letters("".join(given)) != _letters(text):
        given = _pieces(_WRAP.sub(" ", "\n".join(map(str.strip, text.splitlines()))))
    return [" ".join(piece.split()) for piece in given if any(map(str.isalnum, piece))]


def _pieces(text: str) -> list[str]:
    pieces, held = [], []
    for piece in cited_sentences(text):
        held.append(piece)
        if not _RUNS_ON.fullmatch(piece.rstrip(" ")):
            pieces += _WIDE_STOP.split("".join(held))
            held = []
    # Once white space is evened out, only a mark can show where a table's cells end.
    return [piece.strip().replace("\t", " | ") for piece in (*pieces, "".join(held))]


def _letters(text: str) -> str:
    return "".join(text.replace("|", "").split())
