"""Opening a user's file, and the limits on what is opened."""

import warnings
from difflib import get_close_matches
from pathlib import Path

from harness.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000


def read_text(path: str | Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark. Line ends are kept."""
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


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # No text is sampled, so the first encoding that fits wins. Scoring samples garbles UTF-8 files that hold
    # symbols such as ✓, and with more encodings to choose from it reads £5 as the Polish Ł5.
    text = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if text.encoding == "cp1252":
        warnings.warn(
            f"{path} is not Unicode and was read as Western European (Windows-1252). Any other alphabet, such as "
            'Polish or Russian, is now garbled: if it holds one, save it as "CSV UTF-8" or xlsx.',
            stacklevel=2,
        )
    return str(text)


def check_size(size: int, where: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{where} holds more than {MAX_BYTES // 10**6} MB, which is the limit. Split it.")


def check_shape(rows: int, cells: int, where: object) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(f"{where} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it.")
