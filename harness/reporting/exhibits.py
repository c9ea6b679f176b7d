"""Sort what a report is given into traces, which the gate judges, and other evidence, which has its own verdict."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.checks import PASSED, Result
from harness.core.evidence import Evidence, Source, is_review_sheet, load
from harness.core.plugins import plugin
from harness.core.trace import Trace
from harness.display import Shown
from harness.errors import InputError


@dataclass(frozen=True)
class Exhibit:
    title: str
    shown: Shown
    result: Result
    path: Path | None = None

    @property
    def models(self) -> list[str]:
        """Who answered, which need not be the model of a trace beside it."""
        return getattr(self.shown, "models", [])


def sort_sources(sources: Iterable[Any], public_key: Source | None) -> tuple[list[Path], list[Exhibit]]:
    """A file named twice counts once."""
    traces, others, seen = [], [], set()
    named = [one for given in sources for one in (given if _is_several(given) else [given])]
    for source in named:
        if not isinstance(source, str | os.PathLike):
            others.append(_from_object(source))
        elif Path(source).resolve() not in seen:
            seen.add(Path(source).resolve())
            is_sheet = is_review_sheet(Path(source))  # whose trace or audit may be among the others
            evidence = plugin("review")(source, nearby=named) if is_sheet else load(source, public_key)
            if isinstance(evidence, Trace):
                traces.append(Path(source))
            else:
                others.append(Exhibit(evidence.title, evidence, _doubted(evidence), Path(source)))
    return traces, others


def _doubted(evidence: Evidence) -> Result:
    """A file's verdict, after whatever is wrong with the file."""
    doubts = [check for check in evidence.verification.checks if check.status != PASSED]
    return Result(tuple(dict.fromkeys([*doubts, *evidence.result.checks])))


def _is_several(source: object) -> bool:
    return isinstance(source, Iterable) and not isinstance(source, str | bytes | dict | Shown)


def _from_object(source: object) -> Exhibit:
    result = source if isinstance(source, Result) else getattr(source, "result", None)
    if not (isinstance(source, Shown) and isinstance(result, Result)):
        raise InputError(f"A report takes files, traces and results with a verdict, not {type(source).__name__}.")
    return Exhibit(source.title if isinstance(source, Evidence) else "Checks", source, result)
