"""Sort what a report is given into traces, which the gate judges, and other evidence, which has its own verdict."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.checks import NOT_ASSESSED, PASSED, Check, Result
from harness.core.evidence import Evidence, is_review_sheet, load
from harness.core.plugins import plugin
from harness.core.trace import Trace, is_trace
from harness.display import Shown, counted, shortened
from harness.errors import InputError
from harness.hashing import file_sha256
from harness.measuring.comparison import Comparison
from harness.paths import Source, shown_paths
from harness.reporting.document import masked
from harness.reporting.wording import without_flags


@dataclass(frozen=True)
class Exhibit:
    title: str
    shown: Shown
    result: Result
    path: Path | None = None
    file: str = ""  # how the path is shown
    uncovered: tuple[str, ...] = ()  # of a sign-off: the report's files that it does not name

    @property
    def name(self) -> str:
        return f"{self.title}: {self.file}" if self.file else self.title

    @property
    def check(self) -> Check:
        """Its verdict in one line."""
        status, checks = self.result.status, self.result.checks
        worst = [check for check in checks if check.status == status]
        tally = f"{status.capitalize()} in {len(worst)} of {counted(len(checks), 'check')}."
        details = [f"{check.name}: {without_flags(check.reason)}" for check in worst[:2] if check.reason]
        return Check(self.name, status, shortened(masked(" ".join([self.result.headline or tally, *details])), 400))

    @property
    def models(self) -> list[str]:
        """Who answered, which need not be the model of a trace beside it."""
        return getattr(self.shown, "models", [])

    @property
    def signed_hashes(self) -> set[str]:
        """Of the files that it decides on, if it is a genuine sign-off."""
        return getattr(self.shown, "signed_hashes", set())


def sort_sources(
    sources: Iterable[Any], public_key: Source | None
) -> tuple[list[Path], list[Exhibit], dict[Path, str]]:
    """The traces, the other evidence, and the name by which each file is shown. A file named twice counts once."""
    traces, others, seen = [], [], set()
    named = _spread(sources)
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
    names = shown_paths([*traces, *(other.path for other in others if other.path)])
    others = [replace(other, file=names[other.path]) if other.path else other for other in others]
    sign_offs = {other.path for other in others if other.signed_hashes}
    judged = {path: name for path, name in names.items() if path not in sign_offs}
    return traces, [_with_coverage(other, judged) if other.signed_hashes else other for other in others], names


def _with_coverage(sign_off: Exhibit, judged: dict[Path, str]) -> Exhibit:
    """A decision on other files must not pass for a decision on these."""
    uncovered = tuple(name for path, name in judged.items() if file_sha256(path) not in sign_off.signed_hashes)
    if not judged or len(uncovered) < len(judged):
        return replace(sign_off, uncovered=uncovered)
    elsewhere = Check("coverage", NOT_ASSESSED, "It was signed on other files than those that this report judges.")
    result = replace(sign_off.result, checks=(elsewhere, *sign_off.result.checks))
    return replace(sign_off, uncovered=uncovered, result=result)


def _doubted(evidence: Evidence) -> Result:
    """A file's verdict, after whatever is wrong with the file."""
    doubts = [check for check in evidence.verification.checks if check.status != PASSED]
    return Result(tuple(dict.fromkeys([*doubts, *evidence.result.checks])), headline=evidence.result.headline)


def _spread(source: Any) -> Iterable[Any]:
    """A comparison of traces stands for its traces, so that each model gets the gate's verdict."""
    if isinstance(source, Comparison) and all(map(is_trace, source.paths)):
        return source.paths
    if isinstance(source, str | bytes | dict | Shown) or not isinstance(source, Iterable):
        return [source]
    return [one for given in source for one in _spread(given)]


def _from_object(source: object) -> Exhibit:
    if isinstance(source, Comparison):
        unjudged = Check("thresholds", NOT_ASSESSED, "A log made elsewhere can be compared, but not passed or failed.")
        return Exhibit("Comparison", source, Result((unjudged,)))
    result = source if isinstance(source, Result) else getattr(source, "result", None)
    if not (isinstance(source, Shown) and isinstance(result, Result)):
        raise InputError(f"A report takes files, traces and results with a verdict, not {type(source).__name__}.")
    return Exhibit(source.title if isinstance(source, Evidence) else "Checks", source, result)
