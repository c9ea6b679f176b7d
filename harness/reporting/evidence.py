"""Tell the kinds of evidence apart, and load those that are not traces."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import orjson

from harness.checks import Result
from harness.core.drift import Source
from harness.core.trace import is_trace
from harness.display import Shown
from harness.errors import InputError

MOST_JSON_BYTES = 500_000_000
_TRACE_OPENING = re.compile(rb'{"format": ?\d+, ?"task":')
# kind -> the title of its section, and the module and function that load it as a Shown with a `.result`
KINDS = {
    "audit": ("Judge audit", "harness.judging", "load_audit"),
    "probes": ("Probes", "harness.probes", "load_result"),
    "pack": ("Evidence pack", "harness.packs", "load"),
    "baseline": ("Baseline", "harness.packs", "load"),
}


@dataclass(frozen=True)
class Evidence:
    title: str
    shown: Shown
    result: Result
    path: Path | None = None


def sort_sources(sources: Iterable[Any], public_key: Source | None) -> tuple[list[Path], list[Evidence]]:
    """The traces, and everything else. A file named twice counts once."""
    traces, others, seen = [], [], set()
    for source in _flat(sources):
        if not isinstance(source, str | os.PathLike):
            others.append(_from_object(source))
        elif not (path := Path(source)).is_file():
            raise InputError(f"{path} is a folder. Name its files." if path.is_dir() else f"There is no file {path}.")
        elif path.resolve() not in seen:
            seen.add(path.resolve())
            if kind := file_kind(path):
                others.append(_load(kind, path, public_key))
            elif is_trace(path):
                traces.append(path)
            else:
                raise InputError(
                    f"{path.name} is not a trace, a judge audit, a probe result, a baseline or an evidence pack, or "
                    "it is damaged. To measure a log made elsewhere, use driftlab drift."
                )
    return traces, others


def _load(kind: str, path: Path, public_key: Source | None) -> Evidence:
    title, module, function = KINDS[kind]
    home = import_module(module)
    shown = getattr(home, function)(*((path, public_key) if kind in ("pack", "baseline") else (path,)))
    # A pack checks its own signature as it loads. An audit's scores could have been edited.
    doubts = tuple(check for check in home.verify_audit(path).checks if not check.passed) if kind == "audit" else ()
    return Evidence(title, shown, Result(doubts + shown.result.checks), path)


def _flat(sources: Iterable[Any]) -> Iterator[Any]:
    for source in sources:
        is_one = isinstance(source, str | bytes | dict | os.PathLike | Shown) or not isinstance(source, Iterable)
        yield from [source] if is_one else source


def file_kind(path: Path) -> str | None:
    with path.open("rb") as file:
        opening = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
        if not opening.startswith(b"{") or _TRACE_OPENING.match(opening):
            return None
        if path.stat().st_size > MOST_JSON_BYTES:
            raise InputError(f"{path.name} is over the limit of {MOST_JSON_BYTES // 10**6} MB for a JSON file.")
        try:
            content = orjson.loads(opening + file.read())
        except orjson.JSONDecodeError:
            return None
    kind = "audit" if "evaluation_metadata" in content else str(content.get("kind"))
    return kind if kind in KINDS else None


def _from_object(source: object) -> Evidence:
    result = source if isinstance(source, Result) else getattr(source, "result", None)
    if not (isinstance(source, Shown) and isinstance(result, Result)):
        raise InputError(f"A report takes files, traces and results with a verdict, not {type(source).__name__}.")
    titles = [title for title, module, _ in KINDS.values() if type(source).__module__.startswith(module)]
    title = type(source).__name__ if type(source).__name__ in titles else next(iter(titles), "Checks")
    return Evidence(title, source, result)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
