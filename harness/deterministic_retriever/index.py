"""The index of a corpus: its chunks, where each sits, and the terms in them, all as arrays."""

import json
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from harness.deterministic_retriever.chunking import chunk_texts
from harness.deterministic_retriever.covers import Cover, identify
from harness.deterministic_retriever.documents import read_pages
from harness.deterministic_retriever.lines import tidy_lines
from harness.deterministic_retriever.outline import STATEMENTS, outline
from harness.deterministic_retriever.postings import TERM_BITS, Postings
from harness.errors import InputError
from harness.hashing import ascii_digest

MAX_CHUNKS = 500_000
MAX_INDEXED_CHARACTERS = 500 * 2**20

Stems = tuple[str, ...]  # one stem, or two that are adjacent


@dataclass(frozen=True)
class IndexedFile:
    number: int
    source: str
    start: int
    end: int
    filing: Cover | None


class Index:
    """Chunks in the order of their files' names, and for each term the chunks that hold it."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        about = json.loads(arrays["about"].tobytes())
        self.key: str = about["key"]
        self.fingerprint: str = about["fingerprint"]
        self.skipped: dict[str, str] = about["skipped"]
        self.documents = [
            IndexedFile(number, source, start, end, filing and Cover(**filing))
            for number, (source, start, end, filing) in enumerate(about["documents"])
        ]
        self._items: list[str | None] = about["items"]
        self._term_ids = {term: number for number, term in enumerate(about["terms"], 1)}
        self.document, self.section, self._page, self._item, self._statement, self.exhibit = arrays["places"]
        self.lengths = arrays["lengths"]

    def postings(self, term: Stems) -> tuple[np.ndarray, np.ndarray]:
        """The chunks that hold a term, in order, and how often each does."""
        ids = [self._term_ids.get(stem, 0) for stem in term]
        key = (ids[0] << TERM_BITS) + sum(ids[1:]) if all(ids) else 0
        keys, starts = self.arrays["keys"], self.arrays["starts"]
        found = keys.searchsorted(key)
        span = slice(starts[found], starts[found + 1]) if found < len(keys) and keys[found] == key else slice(0)
        return self.arrays["chunks"][span], self.arrays["counts"][span]

    def in_statement(self, kind: str, chunks: np.ndarray) -> np.ndarray:
        return self._statement[chunks] == STATEMENTS.index(kind)

    def in_item(self, item: str, chunks: np.ndarray) -> np.ndarray:
        return self._item[chunks] == (self._items.index(item) if item in self._items else -1)

    def text(self, number: int) -> str:
        start, end = self.arrays["text_ends"][number : number + 2]
        return self.arrays["text"][start:end].tobytes().decode()

    def chunk(self, number: int) -> dict[str, Any]:
        text = self.text(number)
        document = self.documents[self.document[number]]
        return {
            "id": ascii_digest([document.source, number - document.start, text])[:12],
            "text": text,
            "source": document.source,
            "item": self._items[self._item[number]],
            "page": int(self._page[number]) or None,
            "company": document.filing.company if document.filing else None,
            "year": document.filing.year if document.filing else None,
        }


def build_index(files: dict[str, Path], chunk_size: int, overlap: int, key: str) -> Index:
    documents: list[tuple] = []
    contents, skipped = [], {}
    places: list[tuple[int, ...]] = []
    items: dict[str | None, int] = {}
    text, text_ends = bytearray(), [0]
    postings = Postings()
    for source, path in files.items():
        try:
            pages = [tidy_lines(page) for page in read_pages(path)]
        except (InputError, OSError) as error:
            skipped[source] = str(error)
            continue
        filing = identify(source, list(chain.from_iterable(pages)))
        start = len(places)
        for section in outline(pages, is_filing=filing is not None):
            place = section.place
            statement = STATEMENTS.index(place.statement) if place.statement else -1
            item = items.setdefault(place.item, len(items))
            row = (len(documents), len(places), place.page or 0, item, statement, place.exhibit)
            for chunk in chunk_texts(section, chunk_size, overlap):
                places.append(row)
                text += chunk.encode()
                text_ends.append(len(text))
                postings.add(chunk)
                if len(places) > MAX_CHUNKS or len(text) > MAX_INDEXED_CHARACTERS:
                    raise InputError(
                        f"The corpus is over the limit of {MAX_CHUNKS:,} chunks and {MAX_INDEXED_CHARACTERS >> 20} MB "
                        "of text. Give fewer files, a larger chunk_size or a smaller overlap."
                    )
        documents.append((source, start, len(places), filing and asdict(filing)))
        contents.append((source, ascii_digest(pages)))
    arrays = postings.arrays()
    about = {
        "key": key,
        "fingerprint": ascii_digest(contents),
        "skipped": skipped,
        "documents": documents,
        "items": list(items),
        "terms": list(postings.term_ids),
    }
    arrays |= {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "places": np.array(places, np.int32).reshape(-1, 6).T.copy(),
        "text": np.frombuffer(text, np.uint8),
        "text_ends": np.array(text_ends, np.int64),
    }
    return Index(arrays)
