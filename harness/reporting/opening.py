"""The first screen: why the verdict is what it is, which files fell short, and what was run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.checks import PASSED, WORST_FIRST, Check
from harness.display import Table, counted, listed
from harness.gating.verdict import Gate
from harness.measuring.scan import Scan
from harness.reporting.configuration import period
from harness.reporting.exhibits import Exhibit
from harness.reporting.models import gate_of
from harness.reporting.wording import without_flags

_ALERT = "ALERT"


class Finding(NamedTuple):
    """How one piece of evidence came out."""

    check: Check
    word: str  # its status, or a pack's own word for it
    file: str


def findings(verdict: Gate | None, others: Sequence[Exhibit]) -> list[Finding]:
    """One for each file or result, the worst first."""
    found = [] if verdict is None else [_of_trace(verdict, scan) for scan in verdict.scans]
    for other in others:
        is_alert = getattr(other.shown, "verdict", None) == _ALERT
        found.append(Finding(other.check, _ALERT if is_alert else other.result.status, other.file))
    return sorted(found, key=lambda one: (one.word != _ALERT, WORST_FIRST.index(one.check.status)))


def _of_trace(verdict: Gate, scan: Scan) -> Finding:
    cases = [case for case in verdict.cases if case.trace == scan.path]
    own = verdict if len(verdict.scans) == 1 else replace(gate_of(verdict, cases), scans=[scan])
    check = Check(f"Trace: {verdict.names[scan.path]}", own.result.status, without_flags(own.reason))
    return Finding(check, check.status, verdict.names[scan.path])


def reason(found: Sequence[Finding], verdict: Gate | None) -> str:
    """It names every file that did not pass, however many there are."""
    if len(found) == 1:
        return f"{_ALERT}. {found[0].check.reason}" if found[0].word == _ALERT else found[0].check.reason
    by_word = defaultdict(list)
    for check, word, file in found:
        if word != PASSED:
            by_word[word if word == _ALERT else word.capitalize()].append(file or check.name)
    lines = [f"{sum(one.check.passed for one in found):,} of {len(found):,} pieces of evidence passed."]
    lines += [f"{word}: {', '.join(names)}." for word, names in by_word.items()]
    return "\n".join(lines if verdict is None else [*lines, without_flags(verdict.reason)])


def summary(found: Sequence[Finding]) -> Table:
    return Table(("evidence", "status", "finding"), [(check.name, word, check.reason) for check, word, _ in found])


def facts(verdict: Gate | None, others: Sequence[Exhibit]) -> Iterator[tuple[str, str]]:
    if verdict is not None and verdict.cases:
        drifts = [case.drift for case in verdict.cases]
        recorded = {model for scan in verdict.scans for model in scan.provenance.recorded}
        imported = dict.fromkeys(model for scan in verdict.scans for model in scan.provenance.imported)
        asked = (case.drift.key.model for case in verdict.cases if not case.set_up.imported)
        live = listed(dict.fromkeys(model for model in asked if model not in recorded))
        sources = {"Live, from": live, "Replayed from a recording of": listed(verdict.recorded)}
        sources[f"Imported from {listed(verdict.imported, 5)}, of"] = listed(imported)
        answered, calls = sum(len(drift.answers) for drift in drifts), sum(drift.calls for drift in drifts)
        yield "Task", listed(dict.fromkeys(drift.key.task for drift in drifts))
        yield "Answers", ". ".join(f"{how} {models}" for how, models in sources.items() if models)
        yield "Calls", f"{answered:,} of {calls:,} answered, over {counted(len(drifts), 'case')}"
        if len(verdict.accuracies) == 1 and (accuracy := verdict.accuracies[0].overall):
            yield "Accuracy, with its 95% interval", str(accuracy)
        yield "Run" if live else "Recorded", period([one.provenance for one in verdict.scans if one.calls])
    if others:
        names = (f"{other.name} ({listed(other.models)})" if other.models else other.name for other in others)
        yield "Evidence", listed(names)
