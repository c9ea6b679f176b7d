"""The errors that users can fix, and help in fixing them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from harness.display import listed


class InputError(ValueError):
    """Bad input or set-up. The message names the cause and the fix; the command line exits 2."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, offering the near match."""
    choices = sorted(set(known))
    hint = near_match(name, choices)
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed(choices, 30) or 'none'}.")


def near_match(name: object, known: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in known}
    near = get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def refuse_newer(version: object, known: int, name: str) -> None:
    """A later format may mean something else by the same fields."""
    if isinstance(version, int) and version > known:
        raise InputError(f"{name} was written by a newer driftlab. Upgrade to read it.")


def refuse_repeats(kind: str, names: Iterable[object]) -> None:
    repeated = [repr(name) for name, uses in Counter(names).items() if uses > 1]
    if repeated:
        raise InputError(f"More than one {kind} is named {listed(repeated)}. Give each a name of its own.")


class RunStopped(RuntimeError):
    """A run that could not go on. The calls it finished are in the trace at `path`; the command line exits 1."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where an InputError arose."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(f"{place} ") else f"{place}: {error}") from None
