"""For each term, the chunks that hold it. A term is one stem or two adjacent ones, packed into an integer key."""

from array import array
from collections.abc import Iterator
from itertools import chain

import numpy as np

from harness.errors import InputError
from harness.text.terms import ANY_FIGURE, STOP_WORDS, is_amount, row_terms, word_terms

_CHUNK_BITS = 19  # a posting is one integer: a term, the term after it if it is a pair, and a chunk
TERM_BITS = 22


class Postings(dict[str, tuple[int, ...]]):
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
        if len(self.term_ids) + 1 >= 2**TERM_BITS:
            raise InputError(f"The corpus is over the limit of {2**TERM_BITS:,} different words. Give fewer files.")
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


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and where the last one ends."""
    is_start = np.ones(len(ordered) + 1, bool)
    is_start[1:-1] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_start).astype(np.int32)


def _pack(first: np.ndarray, second: np.ndarray | int, chunks: np.ndarray) -> np.ndarray:
    return ((first.astype(np.int64) << TERM_BITS) + second << _CHUNK_BITS) + chunks
