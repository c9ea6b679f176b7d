"""Where shipped files, settings and caches live."""

import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache as remembered
from itertools import count
from pathlib import Path
from threading import get_ident
from typing import Any

import platformdirs

from harness.errors import InputError

Source = str | os.PathLike[str]

_PACKAGE = Path(__file__).resolve().parent


def resource(*parts: str) -> Path:
    """A file or folder under the shipped `prompts/`, `data/`, `labs/` and so on, in a wheel or a checkout."""
    bundled = _PACKAGE / "_bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent).joinpath(*parts)


@remembered
def shipped_toml(name: str) -> dict[str, Any]:
    """The tables of `prompts/NAME.toml`. They are shared, so copy before changing them."""
    return tomllib.loads(resource("prompts", f"{name}.toml").read_text(encoding="utf-8"))


def notebooks(folder: str) -> list[Path]:
    """The course's own notebooks in "labs" or "solutions", in order."""
    return sorted(resource(folder).glob("[0-9][0-9]_*.ipynb"))


def locate(name: str | Path, folder: Path | None = None) -> Path:
    """What a task names: beside its file in `folder`, in the working folder, or among the shipped data."""
    given, folder = Path(name).expanduser(), Path(folder or "")
    for place in (folder / given, given, resource("data") / given, resource() / given):
        if place.exists():
            return place
    raise InputError(f"There is no {str(name)!r} in {folder.resolve()}. Check the path.")


def home() -> Path:
    """The folder for keys and settings."""
    return Path(os.environ.get("DRIFTLAB_HOME") or platformdirs.user_config_dir("driftlab"))


def cache(name: str) -> Path:
    """A folder for things that can be made again, such as converted models and indexes."""
    folder = Path(os.environ.get("DRIFTLAB_CACHE") or platformdirs.user_cache_dir("driftlab")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Could not make {folder}: {error.strerror}. Set DRIFTLAB_CACHE to another folder.") from None
    return folder


def output_path(
    output: Source,
    may_exist: bool,
    suffixes: tuple[str, ...] = (),
    inputs: Iterable[object] = (),
    advice: str = "Replace it with --overwrite",
) -> Path:
    """Where to write, checked before any work is done. None of the `inputs` that name a file may be replaced."""
    path = Path(output).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    read = [Path(one).expanduser().resolve() for one in inputs if isinstance(one, str | os.PathLike)]
    if path.resolve() in read:
        raise InputError(f"Writing {path} would replace a file that is being read. Choose another name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"End the name in {' or '.join(suffixes)}, not {path.name!r}.")
    if path.exists() and not may_exist:
        raise InputError(f"{path} exists. {advice}, or choose a new name.")
    return path


def numbered(path: Path) -> Iterator[Path]:
    """The path, then the same with -2, -3 and so on."""
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def unused(path: Path) -> Path:
    """The first of the `numbered` paths at which there is nothing yet."""
    return next(one for one in numbered(path) if not one.exists())


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes, so half a file never looks whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.{get_ident()}.partial")
    try:
        if path.is_file():  # a private file stays private, while it is being written too
            scratch.touch(0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.is_file():
            scratch.chmod(path.stat().st_mode)
        if not overwrite:
            path.touch(exist_ok=False)  # of two writers, only one can make the name
        scratch.replace(path)
    except FileExistsError:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.") from None
    finally:
        scratch.unlink(missing_ok=True)


def shown_path(path: Path) -> str:
    """From the working folder, or else the name alone: a verdict gets passed around, and should not map the disk."""
    absolute = path.absolute()
    return absolute.relative_to(Path.cwd()).as_posix() if absolute.is_relative_to(Path.cwd()) else path.name


def shown_paths(paths: Iterable[Path]) -> dict[Path, str]:
    """As `shown_path`, with as many folders more as it takes to tell files of one name apart."""
    names = {path: shown_path(path) for path in paths}
    for depth in range(2, max((len(path.resolve().parts) for path in names), default=0) + 1):
        uses = Counter(name.casefold() for name in names.values())
        for path, name in names.items():
            if uses[name.casefold()] > 1:
                names[path] = Path(*path.resolve().parts[-depth:]).as_posix()
    return names
