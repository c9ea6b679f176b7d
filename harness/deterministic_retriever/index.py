"""The inverted index of a corpus, and its cache."""

import hashlib
import inspect
import json
import threading
import warnings
import zipfile
from array import array
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer

from harness import paths
from harness.deterministic_retriever.chunking import chunk_texts
from harness.deterministic_retriever.documents import find_files, is_supported, read_pages
from harness.deterministic_retriever.filings import Filing, identify
from harness.deterministic_retriever.lines import tidy_lines
from harness.deterministic_retriever.outline import STATEMENTS, outline
from harness.errors import InputError
from harness.tables import read_text
from harness.text.terms import ANY_FIGURE, STOP_WORDS, is_amount, row_terms, word_terms

MAX_CHUNKS = 500_000
MAX_INDEXED_CHARACTERS = 500 * 2**20
_CHUNK_BITS = 19  # a posting is one integer: a term, the term after it if it is a pair, and a chunk
_TERM_BITS = 22
_BUILDING = threading.Lock()  # PDFium is not thread-safe, and two threads would share one scratch file

Term = tuple[str, ...]  # one stem, or two that are adjacent


@dataclass(frozen=True)
class Document:
    number: int
    source: str
    start: int
    end: int
    filing: Filing | None


class Index:
    """Chunks in the order of their files' names, and for each term the chunks that hold it."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = arrays
        about = json.loads(arrays["about"].tobytes())
        self.key: str = about["key"]
        self.fingerprint: str = about["fingerprint"]
        self.skipped: dict[str, str] = about["skipped"]
        self.documents = [
            Document(number, source, start, end, filing and Filing(**filing))
            for number, (source, start, end, filing) in enumerate(about["documents"])
        ]
        self._items: list[str | None] = about["items"]
        self._term_ids = {term: number for number, term in enumerate(about["terms"], 1)}
        self.document, self.section, self._page, self._item, self._statement, self.exhibit = arrays["places"]
        self.lengths = arrays["lengths"]

    def postings(self, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """The chunks that hold a term, in order, and how often each does."""
        ids = [self._term_ids.get(stem, 0) for stem in term]
        key = (ids[0] << _TERM_BITS) + sum(ids[1:]) if all(ids) else 0
        keys, starts = self._arrays["keys"], self._arrays["starts"]
        found = keys.searchsorted(key)
        span = slice(starts[found], starts[found + 1]) if found < len(keys) and keys[found] == key else slice(0)
        return self._arrays["chunks"][span], self._arrays["counts"][span]

    def in_statement(self, kind: str, chunks: np.ndarray) -> np.ndarray:
        return self._statement[chunks] == STATEMENTS.index(kind)

    def in_item(self, item: str, chunks: np.ndarray) -> np.ndarray:
        return self._item[chunks] == (self._items.index(item) if item in self._items else -1)

    def text(self, number: int) -> str:
        start, end = self._arrays["text_ends"][number : number + 2]
        return self._arrays["text"][start:end].tobytes().decode()

    def chunk(self, number: int) -> dict[str, Any]:
        text = self.text(number)
        document = self.documents[self.document[number]]
        identity = json.dumps([document.source, number - document.start, text])
        return {
            "id": hashlib.sha256(identity.encode()).hexdigest()[:12],
            "text": text,
            "source": document.source,
            "item": self._items[self._item[number]],
            "page": int(self._page[number]) or None,
            "company": document.filing.company if document.filing else None,
            "year": document.filing.year if document.filing else None,
        }


def open_index(corpus: Path, chunk_size: int, overlap: int) -> Index:
    """The cached index if it was built from these very bytes by this very code, or else a new one."""
    files = find_files(corpus)
    key = _digest([_code_version(), chunk_size, overlap, [(name, _hash(path)) for name, path in files.items()]])
    name = _digest([str(corpus.resolve()), chunk_size, overlap])[:24] + ".npz"
    with _BUILDING:
        try:
            # The archive's checksums catch a damaged cache.
            with (paths.cache("indexes") / name).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                index = Index(dict(stored))
            if index.key == key:
                return index
        except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile):
            pass
        arrays = _build(files, chunk_size, overlap, key)
        try:
            with paths.replacing(paths.cache("indexes") / name) as scratch, scratch.open("wb") as output:
                np.savez(output, allow_pickle=False, **arrays)
        except OSError as error:
            warnings.warn(f"The index was not cached ({error}). Set DRIFTLAB_CACHE to a writable folder.", stacklevel=3)
    return Index(arrays)


def _code_version() -> str:
    """Taken from the source, so that nobody has to remember to raise a number."""
    modules = [*sorted(Path(__file__).parent.glob("*.py")), *(Path(inspect.getfile(f)) for f in (read_text, is_amount))]
    return _digest([Stemmer.version(), *(path.read_text(encoding="utf-8") for path in modules)])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _hash(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() if is_supported(path) else None
    except OSError:
        return None


def _build(files: dict[str, Path], chunk_size: int, overlap: int, key: str) -> dict[str, np.ndarray]:
    documents: list[tuple] = []
    contents, skipped = [], {}
    places: list[tuple[int, ...]] = []
    items: dict[str | None, int] = {}
    text, text_ends = bytearray(), [0]
    postings = _Postings()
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
        contents.append((source, _digest(pages)))
    arrays = postings.arrays()
    about = {
        "key": key,
        "fingerprint": _digest(contents),
        "skipped": skipped,
        "documents": documents,
        "items": list(items),
        "terms": list(postings.term_ids),
    }
    return arrays | {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "places": np.array(places, np.int32).reshape(-1, 6).T.copy(),
        "text": np.frombuffer(text, np.uint8),
        "text_ends": np.array(text_ends, np.int64),
    }


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and where the last one ends."""
    is_start = np.ones(len(ordered) + 1, bool)
    is_start[1:-1] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_start).astype(np.int32)


def _pack(first: np.ndarray, second: np.ndarray | int, chunks: np.ndarray) -> np.ndarray:
    return ((first.astype(np.int64) << _TERM_BITS) + second << _CHUNK_BITS) + chunks


class _Postings(dict[str, tuple[int, ...]]):
    """Gathers the terms of chunks. As a dict it remembers each word's term ids, since stemming is the slow part."""

    def __init__(self) -> None:
        self.term_ids = {word: number for number, word in enumerate(sorted(STOP_WORDS), 1)}
        self._stream = array("i")
        self._sizes: list[int] = []
        self._lengths: list[int] = []

    def __missing__(self, word: str) -> tuple[int, ...]:
        self[word] = ids = tuple(map(self._id, word_terms(word)))
        return ids

    def _id(self, term: str) -> int:
        if len(self.term_ids) + 1 >= 2**_TERM_BITS:
            raise InputError(f"The corpus is over the limit of {2**_TERM_BITS:,} different words. Give fewer files.")
        return self.term_ids.setdefault(term, len(self.term_ids) + 1)

    def add(self, chunk: str) -> None:
        start = len(self._stream)
        self._stream.extend(chain.from_iterable(map(self.__getitem__, chunk.split())))
        self._lengths.append(len(self._stream) - start)
        self._stream.append(0)  # zero keeps a pair from spanning two chunks or labels
        for label in row_terms(chunk):
            self._stream.extend((self._id(label), 0))
        self._sizes.append(len(self._stream) - start)

    def arrays(self) -> dict[str, np.ndarray]:
        # Sorting in place and comparing neighbours takes less memory than numpy.unique.
        entries = np.concatenate(list(self._entries()))
        entries.sort()
        starts = _run_starts(entries)
        entries = entries[starts[:-1]]
        counts = np.diff(starts).clip(max=255).astype(np.uint8)
        chunks = (entries & 2**_CHUNK_BITS - 1).astype(np.int32)
        entries >>= _CHUNK_BITS
        starts = _run_starts(entries)
        lengths = np.array(self._lengths, np.int32)
        return {"keys": entries[starts[:-1]], "starts": starts, "chunks": chunks, "counts": counts, "lengths": lengths}

    def _entries(self) -> Iterator[np.ndarray]:
        """Each use of a word, of a pair (stop words aside), and of a word beside an amount."""
        stream = np.frombuffer(self._stream, np.intc)
        owners = np.repeat(np.arange(len(self._sizes), dtype=np.int32), self._sizes)
        kept = stream > 0
        yield _pack(stream[kept], 0, owners[kept])
        kept = ~kept | (stream > len(STOP_WORDS))
        stream, owners = stream[kept], owners[kept][:-1]
        kept = (stream[:-1] > 0) & (stream[1:] > 0)
        first, second, owners = stream[:-1][kept], stream[1:][kept], owners[kept]
        yield _pack(first, second, owners)
        is_figure = np.array([False, *map(is_amount, self.term_ids)])
        kept = is_figure[first] != is_figure[second]
        yield _pack(np.where(is_figure[first], second, first)[kept], self._id(ANY_FIGURE), owners[kept])
