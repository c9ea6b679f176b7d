"""Tell the kinds of evidence apart, and load those that are not traces."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from harness.checks import Check, Result
from harness.core.trace import is_trace
from harness.display import Shown
from harness.errors import InputError
from harness.measuring.drift import Source

MOST_JSON_BYTES = 500_000_000
_TRACE_OPENING = re.compile(rb'{"format": ?\d+, ?"task":')
_TITLES = {"audit": "Judge audit", "probes": "Probes", "pack": "Evidence pack", "baseline": "Baseline"}
_KINDS_BY_CLASS = {"Audit": "audit", "JudgeDrift": "audit", "Scores": "probes", "Pack": "pack", "Baseline": "baseline"}


@dataclass(frozen=True)
class Evidence:
    title: str
    shown: Shown
    result: Result
    path: Path | None = None

    @property
    def models(self) -> list[str]:
        """Who answered a genuine pack or baseline, which need not be the model of a trace beside it."""
        signed: Any = self.shown
        if self.title not in (_TITLES["pack"], _TITLES["baseline"]) or not signed.verification.passed:
            return []
        return list(dict.fromkeys(str(call["model"]) for call in signed.calls))


def sort_sources(sources: Iterable[Any], public_key: Source | None) -> tuple[list[Path], list[Evidence]]:
    """The traces, and everything else. A file named twice counts once."""
    traces, others, seen = [], [], set()
    for source in (one for given in sources for one in (given if _is_several(given) else [given])):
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


def _is_several(source: object) -> bool:
    return isinstance(source, Iterable) and not isinstance(source, str | bytes | dict | Shown)


def _load(kind: str, path: Path, public_key: Source | None) -> Evidence:
    shown: Any
    doubts: tuple[Check, ...] = ()
    if kind == "audit":
        from harness.judging import load_audit, verify_audit

        # A pack checks its own signature as it loads. An audit's scores could have been edited.
        shown, doubts = load_audit(path), tuple(check for check in verify_audit(path).checks if not check.passed)
    elif kind == "probes":
        from harness.probes import load_result

        shown = load_result(path)
    else:
        from harness.packs import load

        shown = load(path, public_key)
    return Evidence(_TITLES[kind], shown, Result(doubts + shown.result.checks), path)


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
    return kind if kind in _TITLES else None


def _from_object(source: object) -> Evidence:
    result = source if isinstance(source, Result) else getattr(source, "result", None)
    if not (isinstance(source, Shown) and isinstance(result, Result)):
        raise InputError(f"A report takes files, traces and results with a verdict, not {type(source).__name__}.")
    return Evidence(_TITLES.get(_KINDS_BY_CLASS.get(type(source).__name__, ""), "Checks"), source, result)
