"""Opening a user's file, and the limits on what is opened."""

from difflib import get_close_matches
from pathlib import Path

from harness.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
# What editors and spreadsheets save. Given every encoding to choose from, chardet can take plain ASCII for UTF-7.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_CODE_PAGES = tuple(f"cp{page}" for page in (874, 932, 936, 949, 950, *range(1250, 1259)))


def read_text(path: str | Path) -> str:
    """The text of a file in Unicode or a Windows code page, without its byte-order mark. Line ends are kept."""
    return decode(read_bytes(Path(path)), Path(path))


def read_bytes(path: Path) -> bytes:
    path = path.expanduser() if path.parts[:1] == ("~",) else path
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        check_size(path.stat().st_size, path)
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # A pipe has no size to check beforehand.
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.{_near_file(path)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Close it if another program has it open.") from None
    check_size(len(data), path)
    return data


def _near_file(path: Path) -> str:
    near = get_close_matches(path.name, [neighbour.name for neighbour in path.parent.glob("*")], n=1, cutoff=0.75)
    return f" Did you mean {path.with_name(near[0])}?" if near else " Check its name and folder."


def encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    return found["encoding"] or "utf-8"


def decode(data: bytes, path: Path) -> str:
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text, or is damaged. Save it as UTF-8.") from None


def check_size(size: int, where: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{where} holds more than {MAX_BYTES // 10**6} MB, which is the limit. Split it.")


def check_shape(rows: int, cells: int, where: object) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(f"{where} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it.")
