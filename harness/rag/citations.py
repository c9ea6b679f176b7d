"""Check an answer against the passages that it cites."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.errors import InputError
from harness.text.citations import without_citations
from harness.text.facts import read_citations
from harness.text.figures import Figure, read_figures
from harness.text.refusals import is_refusal
from harness.text.sentences import sentences
from harness.text.sourced import MAX_ROUNDING, figure_meanings, is_derived, rounds_to
from harness.text.sources import Passage
from harness.text.thinking import visible

# In {"source": 1}, the number is a citation and no figure.
_CITING_FIELD = re.compile(r'"(?:citation|source|chunk)s?(?:[_ ]?ids?)?"\s*:\s*(?:\d+\b|"\d+")', re.IGNORECASE)


def check_citations(answer: str, retrieval: Mapping[str, Any]) -> list[Check]:
    """Whether the answer cites passages it was given, and whether they hold each of its figures."""
    answer, passages = visible(answer or ""), _passages(retrieval)
    cited = read_citations(answer)
    statements = _CITING_FIELD.sub("", answer)
    claims = without_citations(statements)
    has_figures = bool(read_figures(claims))
    if not any(map(str.isalnum, claims)) or (not has_figures and is_refusal(claims)):
        return [Check("citations", FAILED, "The answer makes no statement for a passage to support.")]
    checks = [_citations_exist(cited, passages)]
    if has_figures:
        checks.append(_figures_are_cited(statements, {label: passages[label] for label in cited if label in passages}))
    return checks


def check_sources(answer: str, sources: Sequence[Passage], given: str) -> list[Check]:
    """For the documents that a system says it used. It need not cite them, but what it cites and states is in them.

    `given` is whatever else it was told, such as the question.
    """
    passages: dict[str, str] = {}
    for rank, source in enumerate(sources, 1):
        passages |= dict.fromkeys((str(rank), source.name, *source.name.split(", ")), source.text)
    cited = read_citations(answer)
    checks = [_citations_exist(cited, passages)] if cited else []
    used = {label: passages[label] for label in cited if label in passages}
    used = used or {str(rank): source.text for rank, source in enumerate(sources, 1)}
    statements = _CITING_FIELD.sub("", answer)
    if all(used.values()) and read_figures(without_citations(statements)):
        checks.append(_figures_are_cited(statements, {label: f"{given}\n\n{text}" for label, text in used.items()}))
    return checks


def has_answer(retrieval: Mapping[str, Any], reference: str) -> bool:
    """Whether a passage gives the figure `reference`, so that the model could have answered.

    A rounding counts if it keeps three digits: $58.5 billion for $58,471 million, but not 72% for 71.8%.
    """
    figures = read_figures(str(reference))
    if len(figures) != 1:
        raise InputError(f"Cannot read {reference!r} as one figure. Write it like '$1,577 million' or '1.9%'.")
    readings = (reading for passage in _passages(retrieval).values() for reading in _readings(passage))
    for reading in readings:
        keeps_three_digits = abs(reading.value) >= 100 * reading.precision
        if rounds_to(figures[0], reading, MAX_ROUNDING if keeps_three_digits else Decimal(0)):
            return True
    return False


def _passages(retrieval: Mapping[str, Any]) -> dict[str, str]:
    try:
        return {chunk.get("label", str(rank)): chunk["text"] for rank, chunk in enumerate(retrieval["chunks"], 1)}
    except (TypeError, KeyError, AttributeError):
        raise InputError('Pass the record that retrieve_contexts gives, or the "retrieval" of a trace line.') from None


def _citations_exist(cited: list[str], passages: Mapping[str, str]) -> Check:
    if not cited:
        return Check("citations", FAILED, "The answer cites no passage.")
    if invented := tuple(f"[{label}]" for label in cited if label not in passages):
        return Check("citations", FAILED, "A citation is not the number of a passage that was given.", invented)
    return Check("citations", PASSED, "Each cited passage was given.", tuple(f"[{label}]" for label in cited))


def _figures_are_cited(answer: str, cited: Mapping[str, str]) -> Check:
    if not cited:
        return Check("cited_figures", NOT_ASSESSED, "There is no cited passage to find the figures in.")
    readings = {label: _readings(text) for label, text in cited.items()}
    found, absent = [], []
    for sentence in sentences(answer):
        # A sentence with no citation of its own leans on those of the whole answer.
        labels = [label for label in dict.fromkeys(read_citations(sentence)) if label in cited] or list(cited)
        sources = [reading for label in labels for reading in readings[label]]
        for figure, claims in figure_meanings(without_citations(sentence)):
            if any(rounds_to(source, claim, MAX_ROUNDING) for claim in claims for source in sources):
                found.append(figure)
            else:
                absent.append((figure, sentence, labels))
    unsupported = [(figure, labels) for figure, sentence, labels in absent if not is_derived(figure, sentence, found)]
    missing = tuple(dict.fromkeys(f"{figure.text} is not in [{', '.join(labels)}]" for figure, labels in unsupported))
    if missing:
        return Check("cited_figures", FAILED, "A figure is not in the text cited for it.", missing)
    if absent:
        worked_out = tuple(figure.text for figure, _, _ in absent)
        return Check("cited_figures", PASSED, "Each figure is cited, or follows from two that are.", worked_out)
    return Check("cited_figures", PASSED, "Each figure is in the text cited for it.")


def _readings(passage: str) -> list[Figure]:
    return [reading for _, readings in figure_meanings(passage) for reading in readings]
