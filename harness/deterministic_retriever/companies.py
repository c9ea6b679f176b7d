"""Which filings a question is about. Companies are learnt from the corpus; there is no list of them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from harness.deterministic_retriever.covers import name_words
from harness.deterministic_retriever.index import Index, IndexedFile
from harness.text.terms import terms

_WORD = re.compile(r"(?<![$€£\w])[^\W_]+(?:&[^\W_]+)?(?:['’]s\b)?")
_BEFORE_IN_LIST = re.compile(r"(?:,|\b(?:and|or|vs\.?|versus|than|with)) $")
_AFTER_IN_LIST = re.compile(r",| (?:and|or|vs|versus)\b")
_LONGEST_NAME = 6
_SAMPLE = 8
_OWN_WORD_RATIO = 10  # a word belongs to a company that uses it this many times as often as the others do

Spelling = Literal["name", "symbol", "part"]
_STRONGEST_FIRST = get_args(Spelling)


@dataclass(eq=False)
class Company:
    documents: list[IndexedFile] = field(default_factory=list)

    def reporting(self, years: list[int]) -> list[list[IndexedFile]]:
        """The filings that report these years, by year. Each also shows the two years before its own."""
        filed = sorted(set(filter(None, map(_year, self.documents))))
        chosen: list[int] = []
        for year in sorted(years, reverse=True):
            report = next((each for each in filed if each >= year), None)
            if report and not (chosen and chosen[-1] - year <= 2):
                chosen.append(report)
        by_year = ([each for each in self.documents if _year(each) in (year, None)] for year in chosen or filed[-1:])
        return list(by_year) or [self.documents]


class Companies:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._spellings: dict[str, dict[Company, Spelling]] = defaultdict(dict)
        by_name: dict[str, Company] = {}
        self.all: list[Company] = []
        for document in index.documents:
            if not document.filing:
                continue
            # A shared ticker joins filings across a change of name.
            keys = [name.replace(" ", "") for name in document.filing.names[:1]] + document.filing.tickers
            company = next((by_name[key] for key in keys if key in by_name), None) or Company()
            if not company.documents:
                self.all.append(company)
            company.documents.append(document)
            by_name |= dict.fromkeys(keys, company)
            for spelling, kind in _spellings(document.filing.company, document.filing.names, document.filing.tickers):
                known = self._spellings[spelling]
                known[company] = min(kind, known.get(company, kind), key=_STRONGEST_FIRST.index)

    def named_in(self, query: str) -> tuple[list[Company], str]:
        """The companies that a query names, in its order, and the query without their names."""
        words = list(_WORD.finditer(query))
        sure: list[tuple[Company, int, int]] = []
        unsure: list[tuple[Company, int, int]] = []
        position = 0
        while position < len(words):
            for last in reversed(range(position, min(position + _LONGEST_NAME, len(words)))):
                start, end = words[position].start(), words[last].end()
                follows_in_list = _BEFORE_IN_LIST.search(query, max(0, start - 9), start)
                is_listed = bool(follows_in_list or _AFTER_IN_LIST.match(query, end))
                matches = list(self._matches(query[start:end], is_listed))
                if matches:
                    for company, is_sure in matches:
                        (sure if is_sure else unsure).append((company, start, end))
                    position = last
                    break
            position += 1
        for start, end in {(start, end) for _, start, end in sure}:
            query = query[:start] + " " * (end - start) + query[end:]
        return list(dict.fromkeys(company for company, _, _ in sure or unsure)), query

    def _matches(self, phrase: str, is_listed: bool) -> Iterator[tuple[Company, bool]]:
        """Companies that a phrase may name. "Target" surely names one; "target" only if nothing else does."""
        bare = re.sub(r"['’]s$", "", phrase)
        known = self._spellings.get(_squeeze(bare)) or self._spellings.get(_squeeze(phrase), {})
        strongest = min(known.values(), key=_STRONGEST_FIRST.index, default=None)
        is_lower = bare == bare.lower()
        for company in (company for company, kind in known.items() if kind == strongest):
            if len(bare) == 1:
                if bare.isupper():
                    yield company, bare != phrase or (is_listed and bare not in "AI")
            elif strongest == "name":
                yield company, not is_lower or self._is_own_word(bare, company)
            elif strongest == "symbol" and bare[0].isupper() and bare[-1].isupper() and " " not in bare:
                yield company, True
            elif self._is_own_word(bare, company):
                yield company, not is_lower or strongest == "symbol"

    def _is_own_word(self, phrase: str, company: Company) -> bool:
        stems = terms(phrase)[:2]
        if not stems:
            return False
        chunks, _ = self._index.postings(stems)
        if not len(chunks):
            return True
        is_inside = np.isin(self._index.document[chunks], [document.number for document in company.documents])
        outside = chunks[~is_inside]
        # Stems run words together ("cities" and "Citi"), so see how many of the others' uses are this very word.
        sample = outside[:: len(outside) // _SAMPLE + 1]
        literal = re.compile(rf"\b{re.escape(phrase)}\b", re.IGNORECASE)
        uses = sum(bool(literal.search(self._index.text(chunk))) for chunk in sample)
        size = sum(document.end - document.start for document in company.documents)
        others = len(self._index.lengths) - size
        if not uses:
            return others > 0
        ratio = _OWN_WORD_RATIO * (10 if phrase.islower() else 1)
        return int(is_inside.sum()) * others * len(sample) > ratio * uses * len(outside) * size


def _year(document: IndexedFile) -> int | None:
    return document.filing.year if document.filing else None


def _squeeze(text: str) -> str:
    text = re.sub(r"^(\w)&(\w)\b", r"\1n\2", text.casefold())  # J&J is JnJ, and M&A is not MA
    return re.sub(r"[\W_]", "", text.replace(" and ", ""))


def _spellings(company: str, names: list[str], tickers: list[str]) -> Iterator[tuple[str, Spelling]]:
    for ticker in tickers:
        yield ticker.casefold(), "symbol"
    for name in names:
        words = name.split()
        yield "".join(words), "name"
        for count in range(1, len(words)):
            yield "".join(words[:count]), "part"
            yield words[count], "part"
        for length in range(3, len(words[0])):
            yield words[0][:length], "part"  # Citi, Pepsi
        if len(words) > 1:
            yield "".join(word[0] for word in words), "symbol" if len(words) > 2 else "part"  # AMD, GS
            yield words[0][:2] + words[1][:2], "part"  # AmEx
    if names:
        yield _squeeze(company), "name"  # M&T Bank Corporation
    words = re.findall(r"[^\W_]+|&", company.casefold().removeprefix("the "))
    for count in range(2, len(words) + 1):
        if len(name_words(" ".join(words[:count]))) == len(name_words(company)):
            yield _squeeze(" ".join(words[:count])), "name"  # Bank of America, Apple Inc
            if count > 2:
                short = ({"&": "n", "of": "of"}.get(word, word[0]) for word in words[:count])
                yield "".join(short), "symbol"  # JnJ, BofA
