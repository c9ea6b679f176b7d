"""Keep an index on disk, for as long as the documents and the code that read them stay the same."""

import inspect
import threading
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import Stemmer

from harness import paths
from harness.deterministic_retriever.documents import find_files, is_supported
from harness.deterministic_retriever.index import Index, build_index, text_digest
from harness.errors import InputError
from harness.hashing import file_sha256
from harness.tables import read_text
from harness.text.sentences import sentences
from harness.text.terms import terms

_BUILDING = threading.Lock()  # PDFium is not thread-safe, and two threads would share one scratch file
# The archive's checksums catch a damaged cache.
_UNUSABLE = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile)


def open_index(corpus: Path, chunk_size: int, overlap: int) -> Index:
    """The cached index if it was built from these very bytes by this very code, or else a new one."""
    files = find_files(corpus)
    key = text_digest([_code_version(), chunk_size, overlap, [(name, _hash(path)) for name, path in files.items()]])
    name = text_digest([str(corpus.resolve()), chunk_size, overlap])[:24] + ".npz"
    with _BUILDING:
        with suppress(*_UNUSABLE), (paths.cache("indexes") / name).open("rb") as file:
            if (index := Index(dict(np.load(file, allow_pickle=False)))).key == key:
                return index
        index = build_index(files, chunk_size, overlap, key)
        try:
            with paths.replacing(paths.cache("indexes") / name) as scratch, scratch.open("wb") as output:
                np.savez(output, allow_pickle=False, **index.arrays)
        except (OSError, InputError) as error:
            warnings.warn(
                f"The index was not cached in DRIFTLAB_CACHE, so each start will be slow. {error}", stacklevel=3
            )
    return index


def _code_version() -> list[str]:
    """Taken from the source, so that nobody has to remember to raise a number."""
    own_modules = sorted(Path(__file__).parent.glob("*.py"))
    used_modules = [Path(inspect.getfile(function)) for function in (read_text, sentences, terms)]
    return [Stemmer.version(), *map(file_sha256, own_modules + used_modules)]


def _hash(path: Path) -> str | None:
    with suppress(OSError):  # indexing will say why it cannot be read
        return file_sha256(path) if is_supported(path) else None
    return None
