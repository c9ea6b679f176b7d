"""BM25 over words and pairs of words, with places kept for each company and statement that a question needs.

Scores are the same on every platform: they use only IEEE arithmetic, added in the order of the query's terms, and a
logarithm rounded well above its last bit. Ties go to the chunk that comes first in the corpus.
"""

import math
from itertools import accumulate, zip_longest

import numpy as np

from harness.deterministic_retriever.index import Document, Index
from harness.deterministic_retriever.query import Question

_K1 = 1.2
_B = 0.75
_B_FILINGS = 0.4  # short chunks of a filing are mostly the ends of pages, and no more to the point
_ITEM_BOOST = 1.25
_EXHIBIT_DAMPING = 0.6
_NEIGHBOUR_SHARE = 0.2


def rank(index: Index, question: Question, scopes: list[list[Document]], top_k: int) -> list[tuple[int, float]]:
    """Chunk numbers and scores, best first. Scopes take turns, so that a comparison gets both companies."""
    rankings = [_rank_scope(index, question, documents, top_k) for documents in scopes]
    merged: dict[int, float] = {}
    for turn in zip_longest(*rankings):
        for chunk, score in filter(None, turn):
            merged.setdefault(chunk, score)
    # A promoted chunk takes the score of the best one that it overtook, so scores never rise down the list.
    scores = list(accumulate(reversed(merged.values()), max))[::-1]
    return list(zip(merged, scores, strict=True))[:top_k]


def _rank_scope(index: Index, question: Question, documents: list[Document], top_k: int) -> list[tuple[int, float]]:
    in_scope = np.zeros(len(index.lengths), bool)
    for document in documents:
        in_scope[document.start : document.end] = True
    chunks = np.flatnonzero(in_scope)
    if not len(chunks):
        return []
    filings = sum(document.filing is not None for document in documents)
    scores = _bm25(index, question, in_scope, chunks, _B_FILINGS if filings else _B)
    if filings:
        scores = _weigh_places(index, question, chunks, scores)
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] > 0]
    ranked = order[: top_k + 1].tolist()
    if filings and question.statements:
        ranked = _with_statements(index, question, chunks, scores, ranked)
    return [(int(chunks[place]), float(scores[place])) for place in ranked]


def _bm25(index: Index, question: Question, in_scope: np.ndarray, chunks: np.ndarray, b: float) -> np.ndarray:
    """Rarity is judged within the scope: "aircraft" says little inside an aircraft maker's filing."""
    average = max(1, int(index.lengths[chunks].sum(dtype=np.int64))) / len(chunks)
    saturation = _K1 * (1 - b + b * index.lengths / average)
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
        rarity = round(math.log(1 + (len(chunks) - len(holders) + 0.5) / (len(holders) + 0.5)), 6)
        scores[holders] += weight * rarity * (_K1 + 1) * counts.astype(float) / (counts + saturation[holders])
    return scores[chunks]


def _weigh_places(index: Index, question: Question, chunks: np.ndarray, scores: np.ndarray) -> np.ndarray:
    # An answer often runs on into the next chunk of its page or section.
    joined = np.diff(index.section[chunks]) == 0
    neighbour = np.maximum(np.append(scores[1:] * joined, 0), np.append(0, scores[:-1] * joined))
    scores = scores + _NEIGHBOUR_SHARE * (neighbour - scores).clip(min=0)
    for item in question.items:
        scores[index.in_item(item, chunks)] *= _ITEM_BOOST
    scores[index.exhibit[chunks] > 0] *= _EXHIBIT_DAMPING
    return scores


def _with_statements(
    index: Index, question: Question, chunks: np.ndarray, scores: np.ndarray, matches: list[int]
) -> list[int]:
    """Put the statements' chunks among the best matches: first if they can answer alone, later if not."""
    tables = []
    for kind in question.statements:
        places = np.flatnonzero(index.in_statement(kind, chunks))
        tables.append(places[np.argsort(-scores[places], kind="stable")][:4].tolist())
    rows = [place for turn in zip_longest(*tables) for place in turn if place is not None]
    if not rows:
        return matches
    if question.names_statement:
        turns = "SSSSS"
    elif question.wants_prose:
        turns = "MMMMS"
    elif _has_other_details(index, question, chunks[rows]):
        turns = "MSMSM"
    else:
        turns = "SSSMS" if len(tables) > 1 else "SMSMS"
    ranked: list[int] = []
    for turn in turns:
        ranked += [place for place in (rows if turn == "S" else matches) if place not in ranked][:1]
    return list(dict.fromkeys(ranked + matches))


def _has_other_details(index: Index, question: Question, rows: np.ndarray) -> bool:
    """Whether the question has a word that the corpus knows and the statements lack."""
    for stem in question.details:
        holders, _ = index.postings((stem,))
        if len(holders) and not (holders.take(holders.searchsorted(rows.astype(np.int32)), mode="clip") == rows).any():
            return True
    return False
