"""Retrieval that gives the same chunks, in the same order, for the same documents and query.

Indexing: `documents` and `markup` read files, `lines` tidies pages, `covers` and `outline` find whose filing it is and
its sections, and `chunking` cuts them. `index` and `postings` store the chunks, and `cache` keeps them on disk.
Searching: `companies` picks the filings, `query` weighs the terms, and `ranking` scores the chunks.
"""

import warnings
from itertools import chain
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from harness.deterministic_retriever.cache import open_index
from harness.deterministic_retriever.companies import Companies, Company
from harness.deterministic_retriever.documents import SUFFIXES
from harness.deterministic_retriever.query import filing_question, plain_question
from harness.deterministic_retriever.ranking import Scope, rank
from harness.display import listed
from harness.errors import InputError

__all__ = ["DeterministicRetriever"]

MAX_QUERY_CHARACTERS = 20_000


class DeterministicRetriever:
    """Searches a folder, or one file, of text, Markdown, HTML, EDGAR submissions and PDF. Sizes are in words.

    `fingerprint` identifies the documents' names and text; `skipped` says which files gave none, and why.
    """

    def __init__(self, corpus_path: str | Path, chunk_size: int = 200, overlap: int = 50) -> None:
        if not isinstance(corpus_path, str | PathLike) or not corpus_path:
            raise InputError(f"The corpus must be the path of one folder or file, not {corpus_path!r:.80}.")
        self.chunk_size = _whole_number("chunk_size", chunk_size, least=1)
        self.overlap = _whole_number("overlap", overlap, least=0)
        if overlap >= chunk_size:
            raise InputError(f"overlap ({overlap}) must be smaller than chunk_size ({chunk_size}). Lower the overlap.")
        self._index = open_index(Path(corpus_path).expanduser(), self.chunk_size, self.overlap)
        self.fingerprint = self._index.fingerprint
        self.skipped = self._index.skipped
        self.sources = [document.source for document in self._index.documents]
        left_out = listed((f"{source} ({reason})" for source, reason in self.skipped.items()), most=20)
        if not len(self):
            detail = f" Left out: {left_out}." if left_out else ""
            raise InputError(f"There is no text to search in {corpus_path}. Add {', '.join(SUFFIXES)} files.{detail}")
        if left_out:
            warnings.warn(f"Left out of the index (see .skipped): {left_out}", stacklevel=2)
        self._companies = Companies(self._index)
        self._others = [document for document in self._index.documents if not document.filing]

    def __len__(self) -> int:
        return len(self._index.lengths)

    def __repr__(self) -> str:
        return f"<DeterministicRetriever: {len(self.sources)} files, {len(self):,} chunks, {self.fingerprint[:12]}>"

    def chunks(self) -> list[dict[str, Any]]:
        """Every chunk, in reading order."""
        return [self._index.chunk(number) for number in range(len(self))]

    def retrieve(self, query: str, top_k: int = 5) -> list[dict[str, Any]]:
        """The best chunks, best first: fewer than `top_k` if fewer have anything in common with the query."""
        top_k = _whole_number("top_k", top_k, least=1)
        if not isinstance(query, str) or not query.strip():
            raise InputError("The query is empty or is not text. Give a question or some words to look for.")
        if len(query) > MAX_QUERY_CHARACTERS:
            raise InputError(f"The query is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
        ranked = self._rank(" ".join(query.split()), top_k)
        return [self._index.chunk(number) | {"score": round(score, 4)} for number, score in ranked]

    def _rank(self, query: str, top_k: int) -> list[tuple[int, float]]:
        index, everything = self._index, self._index.documents
        named, without_names = self._companies.named_in(query)
        if self._others and not named:
            # What is known of filings applies only if the query turns out to be about one.
            ranked = rank(index, plain_question(query), [Scope(everything)], top_k)
            if not self._companies.all or (ranked and not everything[index.document[ranked[0][0]]].filing):
                return ranked
        question = filing_question(query, without_names)
        return rank(index, question, self._scopes(named, question.years), top_k)

    def _scopes(self, named: list[Company], years: list[int]) -> list[Scope]:
        everything = self._index.documents
        if named:
            reports = [(company, filings) for company in named for filings in company.reporting(years)]
            return [Scope(filings + self._others, company.documents) for company, filings in reports]
        if not years:
            return [Scope(everything, everything)]
        of_the_years = (filings for company in self._companies.all for filings in company.reporting(years))
        return [Scope([*chain(*of_the_years), *self._others], everything)]


def _whole_number(name: str, value: int, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)
