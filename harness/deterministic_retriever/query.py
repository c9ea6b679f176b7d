"""What a question about filings asks for: its years, its terms, and the statements and items that answer it."""

import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from harness.deterministic_retriever.index import Term
from harness.deterministic_retriever.terms import ANY_FIGURE, all_terms, label_term, terms
from harness.paths import resource

_PAIR_WEIGHT = 0.2
_LINE_WEIGHT = 0.5  # of a filing's wording for what was asked, against the asker's own words
_LABEL_WEIGHT = 0.7
_WITH_DETAILS = 0.6
_FIGURE_WEIGHT = 0.5
_YEAR_WEIGHT = 0.5
_ASIDE_WEIGHT = 0.05  # of instructions, and of names that have already chosen the filing
_LONGEST_PHRASE = 6
_YEAR = re.compile(r"\b(?:(fy|fiscal(?: year)?) ?['’]?((?:19|20)?\d\d)|((?:19[89]|20\d)\d))(?!\d)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.?!;])\s+")
_HOW_MUCH = re.compile(r"\bhow (?:much|many|big|large|fast|high)|\b(?:number|amount|percentage|share) of", re.I)
_FALLBACK = re.compile(r"if\b.*\b(?:state|say|explain|tell)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    """`details` are the words that the vocabulary does not explain, such as a segment's name;
    `lines` are how a statement would label what is asked for."""

    weights: dict[Term, float]
    years: list[int] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    details: list[Term] = field(default_factory=list)
    lines: list[Term] = field(default_factory=list)
    about_filings: bool = False
    names_statement: bool = False
    wants_prose: bool = False


def plain_question(query: str) -> Question:
    """The query's own words and their pairs, for documents that are not filings."""
    weights: dict[Term, float] = {}
    for term in [*zip(all_terms(query)), *pairwise(terms(query))]:
        weights[term] = weights.get(term, 0) + (1 if len(term) == 1 else _PAIR_WEIGHT)
    return Question(weights)


def filing_question(query: str, without_names: str) -> Question:
    entries, instructions = _vocabulary()
    # "If that ratio is not useful, say so and explain why" tells how to answer, not what to find.
    asked = " ".join(part for part in _SENTENCE_END.split(without_names) if not _FALLBACK.match(part))
    stems = terms(_YEAR.sub(" ", asked or without_names))
    found, details = [], []
    topic: list[str] = []
    for phrase in _phrases(stems, entries):
        if phrase in entries:
            found.append(entries[phrase])
            topic += [] if entries[phrase].get("title") else phrase
        elif phrase[0] not in instructions:
            details.append(phrase[0])
            topic += phrase
    wants_prose = any(entry.get("prose") for entry in found)
    years, every_year = _years(query)
    weights: dict[Term, float] = {(stem,): _ASIDE_WEIGHT for stem in terms(query)}
    weights |= {(str(year),): _YEAR_WEIGHT if year in years else 1 for year in every_year}
    # A segment's or product's name tells more than any number of synonyms for the figure that is wanted of it.
    line_weight = _LINE_WEIGHT * (_WITH_DETAILS if details else 1)
    lines = [terms(line) for entry in found for line in entry.get("lines", ())]
    for line in lines:
        weights |= dict.fromkeys([*zip(line), *pairwise(line)], line_weight / len(line))
        if not wants_prose:
            weights[(label_term(line),)] = _LABEL_WEIGHT
    weights |= {(stem,): 1 for stem in topic}
    weights |= {pair: _LINE_WEIGHT for pair in pairwise(stems) if pair[0] in topic or pair[1] in topic}
    weights |= {(label_term((stem,)),): 1 for stem in details}
    for start in range(len(stems)):
        for end in range(start + 2, min(start + _LONGEST_PHRASE, len(stems)) + 1):
            if not instructions.issuperset(stems[start:end]):
                weights[(label_term(stems[start:end]),)] = 1
    if _HOW_MUCH.search(query) or (found and not wants_prose and not any("statements" in entry for entry in found)):
        weights |= {(line[-1], ANY_FIGURE): _FIGURE_WEIGHT * line_weight for line in lines}
        weights |= {(stem, ANY_FIGURE): _FIGURE_WEIGHT for stem in topic}
    titled = [entry for entry in found if entry.get("title")]
    return Question(
        weights,
        years,
        statements=list(dict.fromkeys(kind for entry in titled or found for kind in entry.get("statements", ()))),
        items=list(dict.fromkeys(item for entry in found for item in entry.get("items", ()))),
        details=[
            *zip(details),
            *(pair for pair in pairwise(stems) if set(pair) & set(details) and set(pair) <= set(topic)),
        ],
        lines=[(label_term(line),) for line in lines] + [pair for line in lines for pair in pairwise(line)],
        about_filings=True,
        names_statement=bool(titled),
        wants_prose=wants_prose,
    )


def _phrases(stems: Term, known: Container[Term]) -> Iterator[Term]:
    """Known phrases and single stems. The longer of two wins: "total assets under management" is not total assets."""
    sizes = [
        next(
            (
                size
                for size in range(min(_LONGEST_PHRASE, len(stems) - start), 1, -1)
                if stems[start : start + size] in known
            ),
            1,
        )
        for start in range(len(stems))
    ]
    start = 0
    while start < len(stems):
        size = sizes[start] if sizes[start] >= max(sizes[start : start + sizes[start]]) else 1
        yield stems[start : start + size]
        start += size


def _years(query: str) -> tuple[list[int], list[int]]:
    """The years that choose the filing, and all years. In "as of FY2021, what is due in 2024?" only 2021 chooses."""
    fiscal, every = [], []
    for marked, short, plain in _YEAR.findall(query):
        year = int(short or plain)
        every.append(year if year > 99 else year + (2000 if year < 80 else 1900))
        if marked:
            fiscal.append(every[-1])
    follows = [year for year in every if fiscal and year <= max(fiscal) + 1]
    return follows or every, every


@cache
def _vocabulary() -> tuple[dict[Term, dict[str, Any]], frozenset[str]]:
    vocabulary = json.loads(resource("prompts", "finance_terms.json").read_text(encoding="utf-8"))
    entries = {terms(phrase): entry for entry in vocabulary["entries"] for phrase in entry["terms"]}
    return entries, frozenset(terms(" ".join(vocabulary["instructions"])))
