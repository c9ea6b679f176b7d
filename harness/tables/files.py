"""Opening a user's file, and the limits on what is opened."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from harness.errors import InputError

MAX_BYTES = 500_000_000
MAX_STREAMED_BYTES = 20_000_000_000
MAX_LINE_LENGTH = 64_000_000
OPENING_BYTES = 10_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
# What editors and spreadsheets save. Given every encoding to choose from, chardet can take plain ASCII for UTF-7.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
_CODE_PAGES = tuple(f"cp{page}" for page in (874, 932, 936, 949, 950, *range(1250, 1259)))


def read_text(path: str | Path) -> str:
    """The text of a file in Unicode or a Windows code page, without its byte-order mark. Line ends are kept."""
    return decode(read_bytes(Path(path)), Path(path))


def read_bytes(path: Path) -> bytes:
    with _opened(path, MAX_BYTES) as file:
        data = file.read(MAX_BYTES + 1)
    check_size(len(data), path)  # A pipe has no size to check beforehand.
    return data


class StreamedFile:
    """A file that may be too large to hold. Each loop over it reads its lines afresh."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _opened(path, MAX_STREAMED_BYTES) as file:
            self.opening = file.read(OPENING_BYTES) + file.readline(OPENING_BYTES)  # not half a character

    @cached_property
    def encoding(self) -> str:
        return _encoding_of(self.opening)

    def __iter__(self) -> Iterator[str]:
        with _opened(self.path, MAX_STREAMED_BYTES) as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            try:
                while line := text.readline(MAX_LINE_LENGTH):
                    if len(line) == MAX_LINE_LENGTH:
                        limit = f"{MAX_LINE_LENGTH // 10**6} MB"
                        raise InputError(f"{self.path} has a line over the limit of {limit}. Remove it.")
                    yield line
            except UnicodeDecodeError:
                raise _not_text(self.path) from None


@contextmanager
def _opened(path: Path, most_bytes: int) -> Iterator[BinaryIO]:
    path = path.expanduser() if path.parts[:1] == ("~",) else path
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        check_size(path.stat().st_size, path, most_bytes)
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.{_near_file(path)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Close it if another program has it open.") from None


def _near_file(path: Path) -> str:
    near = get_close_matches(path.name, [neighbour.name for neighbour in path.parent.glob("*")], n=1, cutoff=0.75)
    return f" Did you mean {path.with_name(near[0])}?" if near else " Check its name and folder."


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    encoding = found["encoding"] or "ascii"
    return "utf-8" if encoding == "ascii" else encoding  # a streamed file's first accent may follow its opening


def decode(data: bytes, path: Path) -> str:
    try:
        return data.decode(_encoding_of(data))
    except UnicodeDecodeError:
        raise _not_text(path) from None


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not text, or is damaged. Save it as UTF-8.")


def check_size(size: int, where: object, most_bytes: int | None = None) -> None:
    limit = most_bytes or MAX_BYTES
    if size > limit:
        raise InputError(f"{where} holds more than {limit // 10**6:,} MB, which is the limit. Split it.")


def check_shape(rows: int, cells: int, where: object) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(f"{where} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it.")
