"""What a question about filings asks for: its years, its terms, and the statements and items that answer it."""

import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from harness.deterministic_retriever.index import Stems
from harness.paths import resource
from harness.text.terms import ANY_FIGURE, all_terms, label_term, terms

_PAIR_WEIGHT = 0.1
_LINE_WEIGHT = 0.5  # of a filing's wording for what was asked, against the asker's own words
_LABEL_WEIGHT = 0.7  # of that wording as the whole label of a row
_WITH_DETAILS = 0.6  # a segment's or product's name tells more than synonyms for the figure wanted of it
_FIGURE_WEIGHT = 0.5  # of a word that stands beside an amount
_YEAR_WEIGHT = 0.5
_ASIDE_WEIGHT = 0.05  # of instructions, and of names that have already chosen the filing
_LONGEST_PHRASE = 6
_YEAR = re.compile(r"\b(?:(fy|fiscal(?: year)?) ?['’]?((?:19|20)?\d\d)|((?:19[89]|20\d)\d))(?!\d)", re.IGNORECASE)
_HOW_MUCH = re.compile(r"\bhow (?:much|many|big|large|fast|high)|\b(?:number|amount|percentage|share) of", re.I)


@dataclass(frozen=True)
class Query:
    """`details` are the words that the vocabulary does not explain, such as a segment's name;
    `lines` are how a statement would label what is asked for."""

    weights: dict[Stems, float]
    years: list[int] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    details: list[Stems] = field(default_factory=list)
    lines: list[Stems] = field(default_factory=list)
    about_filings: bool = False
    names_statement: bool = False
    wants_prose: bool = False


def plain_question(query: str) -> Query:
    """The query's own words and their pairs, for documents that are not filings."""
    weights: dict[Stems, float] = {}
    for term in [*zip(all_terms(query)), *pairwise(terms(query))]:
        weights[term] = weights.get(term, 0) + (1 if len(term) == 1 else _PAIR_WEIGHT)
    return Query(weights)


def filing_question(query: str, without_names: str) -> Query:
    entries, instructions = _vocabulary()
    stems = terms(_YEAR.sub(" ", without_names))
    phrases = [each for each in _phrases(stems, entries) if each in entries or each[0] not in instructions]
    found = [entries[phrase] for phrase in phrases if phrase in entries]
    titled = [entry for entry in found if entry.get("title")]
    topic = [stem for phrase in phrases if entries.get(phrase) not in titled for stem in phrase]
    details = [phrase[0] for phrase in phrases if phrase not in entries]
    lines = [terms(line) for entry in found for line in entry.get("lines", ())]
    statements = [kind for entry in titled or found for kind in entry.get("statements", ())]
    wants_prose = any(entry.get("prose") for entry in found)
    years, every_year = _years(query)

    # Later weights replace earlier ones, so the asker's own words outweigh the vocabulary's.
    weights: dict[Stems, float] = dict.fromkeys(zip(terms(query)), _ASIDE_WEIGHT)
    weights |= {(str(year),): _YEAR_WEIGHT if year in years else 1 for year in every_year}
    line_weight = _LINE_WEIGHT * (_WITH_DETAILS if details else 1)
    for line in lines:
        weights |= dict.fromkeys([*zip(line), *pairwise(line)], line_weight / len(line))
        if not wants_prose:
            weights[(label_term(line),)] = _LABEL_WEIGHT
    weights |= dict.fromkeys(zip(topic), 1)
    weights |= {pair: _LINE_WEIGHT for pair in pairwise(stems) if pair[0] in topic or pair[1] in topic}
    own_labels = [*zip(details), *(run for run in _runs(stems) if not instructions.issuperset(run))]
    weights |= {(label_term(label),): 1 for label in own_labels}
    if _HOW_MUCH.search(query) or (found and not wants_prose and not statements):
        weights |= {(line[-1], ANY_FIGURE): _FIGURE_WEIGHT * line_weight for line in lines}
        weights |= {(stem, ANY_FIGURE): _FIGURE_WEIGHT for stem in topic}

    detail_pairs = [pair for pair in pairwise(stems) if set(pair) & set(details) and set(pair) <= set(topic)]
    return Query(
        weights,
        years,
        statements=list(dict.fromkeys(statements)),
        items=list(dict.fromkeys(item for entry in found for item in entry.get("items", ()))),
        details=[*zip(details), *detail_pairs],
        lines=[(label_term(line),) for line in lines] + [pair for line in lines for pair in pairwise(line)],
        about_filings=True,
        names_statement=bool(titled),
        wants_prose=wants_prose,
    )


def _runs(stems: Stems) -> Iterator[Stems]:
    return (run for start in range(len(stems)) for run in _runs_from(stems, start))


def _runs_from(stems: Stems, start: int) -> Iterator[Stems]:
    return (stems[start:end] for end in range(start + 2, min(start + _LONGEST_PHRASE, len(stems)) + 1))


def _phrases(stems: Stems, known: Container[Stems]) -> Iterator[Stems]:
    """Known phrases and single stems. The longer of two wins: "total assets under management" is not total assets."""
    sizes = [max((len(run) for run in _runs_from(stems, at) if run in known), default=1) for at in range(len(stems))]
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
def _vocabulary() -> tuple[dict[Stems, dict[str, Any]], frozenset[str]]:
    vocabulary = json.loads(resource("prompts", "finance_terms.json").read_text(encoding="utf-8"))
    entries = {terms(phrase): entry for entry in vocabulary["entries"] for phrase in entry["terms"]}
    return entries, frozenset(terms(" ".join(vocabulary["instructions"])))
