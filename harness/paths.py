"""Where shipped files, settings and caches live."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident

import platformdirs

from harness.errors import InputError

_PACKAGE = Path(__file__).resolve().parent


def resource(*parts: str) -> Path:
    """A file or folder under the shipped `prompts/`, `data/`, `labs/` and so on, in a wheel or a checkout."""
    bundled = _PACKAGE / "_bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent).joinpath(*parts)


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
