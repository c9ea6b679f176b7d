"""BM25 over words and pairs of words, with places kept for each company and statement that a question needs.

Scores are the same on every platform: they use only IEEE arithmetic, added in the order of the query's terms, and a
logarithm rounded well above its last bit. Ties go to the chunk that comes first in the corpus.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

import numpy as np

from harness.deterministic_retriever.index import Index, IndexedFile, Stems
from harness.deterministic_retriever.query import Query

_K1 = 1.2
_B = 0.75
_B_FILINGS = 0.4  # short chunks of a filing are mostly the ends of pages, and no more to the point
_ITEM_BOOST = 1.25
_EXHIBIT_DAMPING = 0.6
_BACKGROUND_DAMPING = 0.6
_RUNNER_UP_SHARE = 0.5
_NEIGHBOUR_SHARE = 0.2


@dataclass(frozen=True)
class Scope:
    """The documents asked about, and others that come up only when they match much better."""

    focus: Sequence[IndexedFile]
    background: Sequence[IndexedFile] = ()


def rank(index: Index, question: Query, scopes: list[Scope], top_k: int) -> list[tuple[int, float]]:
    """Chunk numbers and scores, best first. Scopes take turns, so that a comparison gets both companies."""
    rankings = [_rank_scope(index, question, scope, top_k) for scope in scopes]
    merged: dict[int, float] = {}
    for turn in zip_longest(*rankings):
        for chunk, score in filter(None, turn):
            merged.setdefault(chunk, score)
    # A promoted chunk takes the score of the best one that it overtook, so scores never rise down the list.
    scores = list(accumulate(reversed(merged.values()), max))[::-1]
    return list(zip(merged, scores, strict=True))[:top_k]


def _rank_scope(index: Index, question: Query, scope: Scope, top_k: int) -> list[tuple[int, float]]:
    shares = np.zeros(len(index.documents))
    shares[[document.number for document in scope.background]] = _BACKGROUND_DAMPING
    shares[[document.number for document in scope.focus]] = 1
    in_scope = (shares > 0)[index.document]
    chunks = np.flatnonzero(in_scope)
    if not len(chunks):
        return []
    share = shares[index.document[chunks]]
    scores = _bm25(index, question, in_scope, chunks, _B_FILINGS if question.about_filings else _B) * share
    if question.about_filings:
        scores = _weigh_places(index, question, chunks, scores)
    else:
        scores = _weigh_documents(index, question, chunks, scores)
    ranked = _best(scores, np.flatnonzero(scores > 0), top_k + 5)
    tables = [
        _best(scores, np.flatnonzero(index.in_statement(kind, chunks) & (share == 1)), 5)
        for kind in question.statements
    ]
    rows = [place for turn in zip_longest(*tables) for place in turn if place is not None]
    if rows:
        ranked = _interleave(_turns(index, question, chunks[rows]), rows, ranked)
    return [(int(chunks[place]), float(scores[place])) for place in ranked]


def _best(scores: np.ndarray, places: np.ndarray, count: int) -> list[int]:
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")][:count].tolist()


def _bm25(index: Index, question: Query, in_scope: np.ndarray, chunks: np.ndarray, b: float) -> np.ndarray:
    """Rarity is judged within the scope: "aircraft" says little inside an aircraft maker's filing."""
    saturation = _saturation(index.lengths, index.lengths[chunks], b)
    bounds = np.array([chunks[0], chunks[-1] + 1], np.int32)
    has_gaps = bounds[1] - bounds[0] > len(chunks)
    scores = np.zeros(len(in_scope))
    for term, weight in question.weights.items():
        holders, counts = index.postings(term)
        if not len(holders):
            continue
        span = slice(*holders.searchsorted(bounds))
        holders, counts = holders[span].astype(np.intp), counts[span]
        if has_gaps:
            kept = in_scope[holders]
            holders, counts = holders[kept], counts[kept]
        scores[holders] += weight * _term_scores(counts, saturation[holders], len(chunks))
    return scores[chunks]


def _weigh_documents(index: Index, question: Query, chunks: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Add each document's score, fully only to its best chunk, so that one document does not fill the list."""
    owners = index.document[chunks]
    best = np.zeros(len(index.documents))
    np.maximum.at(best, owners, scores)
    share = np.where(scores == best[owners], 1, _RUNNER_UP_SHARE) * (scores > 0)
    return scores + share * _document_bm25(index, question)[owners]


def _document_bm25(index: Index, question: Query) -> np.ndarray:
    """Whole documents' scores, which count words that fall in different chunks."""
    lengths = np.bincount(index.document, index.lengths)
    saturation = _saturation(lengths, lengths, _B)
    scores = np.zeros(len(lengths))
    for term, weight in question.weights.items():
        chunks, counts = index.postings(term)
        totals = np.bincount(index.document[chunks], counts)
        holders = np.flatnonzero(totals)
        scores[holders] += weight * _term_scores(totals[holders], saturation[holders], len(lengths))
    return scores


def _saturation(lengths: np.ndarray, in_scope: np.ndarray, b: float) -> np.ndarray:
    average = max(1, int(in_scope.sum(dtype=np.int64))) / len(in_scope)
    return _K1 * (1 - b + b * lengths / average)


def _term_scores(counts: np.ndarray, saturation: np.ndarray, population: int) -> np.ndarray:
    rarity = round(math.log(1 + (population - len(counts) + 0.5) / (len(counts) + 0.5)), 9)
    return rarity * (_K1 + 1) * counts.astype(float) / (counts + saturation)


def _weigh_places(index: Index, question: Query, chunks: np.ndarray, scores: np.ndarray) -> np.ndarray:
    # An answer often runs on into the next chunk of its page or section.
    joined = np.diff(index.section[chunks]) == 0
    neighbour = np.maximum(np.append(scores[1:] * joined, 0), np.append(0, scores[:-1] * joined))
    scores = scores + _NEIGHBOUR_SHARE * (neighbour - scores).clip(min=0)
    for item in question.items:
        scores[index.in_item(item, chunks)] *= _ITEM_BOOST
    scores[index.exhibit[chunks] > 0] *= _EXHIBIT_DAMPING
    return scores


def _turns(index: Index, question: Query, rows: np.ndarray) -> str:
    """Who fills the first five places: (S)tatements first if they can answer alone, else the best (M)atches."""
    if question.names_statement:
        return "SSSSS"
    if question.wants_prose:
        return "MMMMS"
    has_line = any(_holds(index, term, rows) for term in question.lines)
    lacks_detail = any(len(index.postings(term)[0]) and not _holds(index, term, rows) for term in question.details)
    if lacks_detail or not has_line:
        return "MMSMS"
    return "SMSSS" if len(question.statements) > 1 else "SMMSS"


def _interleave(turns: str, rows: list[int], matches: list[int]) -> list[int]:
    ranked: list[int] = []
    for turn in turns:
        ranked += [place for place in (rows if turn == "S" else matches) if place not in ranked][:1]
    return list(dict.fromkeys(ranked + matches))


def _holds(index: Index, term: Stems, chunks: np.ndarray) -> bool:
    holders, _ = index.postings(term)
    return len(holders) > 0 and bool((holders.take(holders.searchsorted(chunks), mode="clip") == chunks).any())
