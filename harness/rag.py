"""Give a model numbered passages to answer from, and check its answer against the ones it cites."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.text.answers import visible
from harness.text.facts import read_citations
from harness.text.figures import Figure, read_figures

NO_PASSAGES = "(No passage was found.)"
# "$1 billion" is $1,348 million rounded, but no reader would call it the same figure.
MAX_ROUNDING = Decimal("0.05")

_TABLE_SCALE = re.compile(r"(?:\bin|[$€£(]) ?(thousand|million|billion)s\b", re.IGNORECASE)
_POWERS = {"thousand": 3, "million": 6, "billion": 9}
_MARKER = r"\[[^\[\]\n]{1,80}\]"
# A full stop, with any citations that trail it, unless it ends an initial or a company's suffix.
_SENTENCE_END = re.compile(rf"(?<![A-Z])(?<!Co)(?<!Inc)(?<!Corp)[.!?](?: ?{_MARKER})*+(?=\s+[A-Z])|\n")


def retrieve_contexts(
    questions: Sequence[str], corpus: Path, top_k: int = 5, chunk_size: int = 200, overlap: int = 50
) -> list[tuple[str, dict[str, Any]]]:
    """For each question, the text for a template's `{context}` and the record of where it came from."""
    from harness.deterministic_retriever import DeterministicRetriever

    retriever = DeterministicRetriever(corpus, chunk_size=chunk_size, overlap=overlap)
    contexts = []
    for question in questions:
        chunks = [
            {"label": str(rank)} | {key: chunk[key] for key in ("id", "source", "item", "page", "text")}
            for rank, chunk in enumerate(retriever.retrieve(question, top_k=top_k), start=1)
        ]
        context = "\n\n".join(f"[{chunk['label']}] {chunk['source']}\n{chunk['text']}" for chunk in chunks)
        retrieval = {"question": question, "corpus_fingerprint": retriever.fingerprint, "chunks": chunks}
        contexts.append((context or NO_PASSAGES, retrieval))
    return contexts


def check_citations(answer: str, retrieval: Mapping[str, Any]) -> list[Check]:
    """Whether the answer cites passages it was given, and whether they hold each of its figures."""
    answer = visible(answer)
    passages = {chunk["label"]: chunk["text"] for chunk in retrieval["chunks"]}
    cited = list(dict.fromkeys(read_citations(answer)))
    checks = [_citations_exist(cited, passages)]
    if read_figures(answer):
        checks.append(_figures_are_cited(answer, {label: passages[label] for label in cited if label in passages}))
    return checks


def states(passage: str, figure: Figure) -> bool:
    """Whether the passage gives this figure, or one that rounds to it."""
    return _among(figure, list(_readings(passage)))


def _citations_exist(cited: list[str], passages: Mapping[str, str]) -> Check:
    if not cited:
        return Check("citations", FAILED, "The answer cites no passage.")
    if invented := tuple(f"[{label}]" for label in cited if label not in passages):
        return Check("citations", FAILED, "The answer cites a passage that it was not given.", invented)
    return Check("citations", PASSED, "Each cited passage was given.", tuple(f"[{label}]" for label in cited))


def _figures_are_cited(answer: str, cited: Mapping[str, str]) -> Check:
    if not cited:
        return Check("cited_figures", NOT_ASSESSED, "There is no cited passage to find the figures in.")
    readings = {label: list(_readings(text)) for label, text in cited.items()}
    missing = []
    for sentence in _sentences(answer):
        # A sentence with no citation of its own leans on those of the whole answer.
        labels = [label for label in dict.fromkeys(read_citations(sentence)) if label in cited] or list(cited)
        missing += [
            f"{figure.text.strip()} is not in [{', '.join(labels)}]"
            for figure in read_figures(sentence)
            if not any(_among(figure, readings[label]) for label in labels)
        ]
    if missing:
        return Check("cited_figures", FAILED, "A figure is not in the text cited for it.", (*dict.fromkeys(missing),))
    return Check("cited_figures", PASSED, "Each figure is in the text cited for it.")


def _sentences(answer: str) -> Iterator[str]:
    start = 0
    for end in _SENTENCE_END.finditer(answer):
        yield answer[start : end.end()]
        start = end.end()
    yield answer[start:]


def _readings(passage: str) -> Iterator[Figure]:
    """Each figure as written and, where a heading says "in millions", at that scale too."""
    powers = {_POWERS[word.lower()] for word in _TABLE_SCALE.findall(passage)}
    for figure in read_figures(passage):
        yield figure
        if figure.unit not in ("%", "x") and not figure.text.rstrip(") ")[-1].isalpha():
            for power in powers:
                yield replace(figure, value=figure.value.scaleb(power), precision=figure.precision.scaleb(power))


def _among(figure: Figure, readings: list[Figure]) -> bool:
    return any(
        reading.matches(figure) and abs(reading.value - figure.value) <= MAX_ROUNDING * abs(reading.value)
        for reading in readings
    )
