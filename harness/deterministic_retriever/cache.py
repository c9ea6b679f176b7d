"""Keep an index on disk, for as long as the documents and the code that read them stay the same."""

import threading
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import Stemmer

from harness import paths
from harness.deterministic_retriever.documents import find_files, is_supported
from harness.deterministic_retriever.index import Index, build_index
from harness.errors import InputError
from harness.hashing import ascii_digest, file_sha256

_BUILDING = threading.Lock()  # PDFium is not thread-safe, and two threads would share one scratch file
# The archive's checksums catch a damaged cache.
_UNUSABLE = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile)


def open_index(corpus: Path, chunk_size: int, overlap: int) -> Index:
    """The cached index if it was built from these very bytes by this very code, or else a new one."""
    files = find_files(corpus)
    contents = [(name, _hash(path)) for name, path in files.items()]
    key = ascii_digest([_code_version(), chunk_size, overlap, contents])
    name = ascii_digest([str(corpus.resolve()), chunk_size, overlap])[:24] + ".npz"
    with _BUILDING:
        with suppress(*_UNUSABLE), (paths.cache("indexes") / name).open("rb") as file:
            index = Index(dict(np.load(file, allow_pickle=False)))
            if index.key == key:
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
    folder = Path(__file__).parent
    readers = [folder, folder.with_name("tables"), folder.with_name("text")]
    return [Stemmer.version(), *(file_sha256(module) for each in readers for module in sorted(each.glob("*.py")))]


def _hash(path: Path) -> str | None:
    with suppress(OSError):  # indexing will say why it cannot be read
        return file_sha256(path) if is_supported(path) else None
    return None
