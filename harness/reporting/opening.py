"""The first screen: why the verdict is what it is, which files fell short, and what was run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.checks import PASSED, WORST_FIRST, Check
from harness.core.stats import grouped
from harness.display import Table, counted, listed
from harness.gating.verdict import Gate
from harness.reporting.configuration import period
from harness.reporting.exhibits import Exhibit
from harness.reporting.wording import without_flags

_ALERT = "ALERT"


class Standing(NamedTuple):
    """How one piece of evidence came out."""

    check: Check
    word: str  # its status, or a pack's own word for it
    file: str


def standings(verdict: Gate | None, others: Sequence[Exhibit]) -> list[Standing]:
    """One for each file or result, the worst first."""
    found = [] if verdict is None else list(_of_traces(verdict))
    for other in others:
        is_alert = getattr(other.shown, "verdict", None) == _ALERT
        found.append(Standing(other.check, _ALERT if is_alert else other.result.status, other.file))
    return sorted(found, key=lambda one: (one.word != _ALERT, WORST_FIRST.index(one.check.status)))


def _of_traces(verdict: Gate) -> Iterator[Standing]:
    cohorts = grouped(verdict.cohorts, lambda cohort: cohort.scan)
    for scan in verdict.scans:
        own = verdict if len(verdict.scans) == 1 else replace(verdict, scans=[scan], cohorts=cohorts.get(scan, []))
        file = verdict.names[scan.path]
        check = Check(f"Trace: {file}", own.result.status, without_flags(own.reason))
        yield Standing(check, check.status, file)


def reason(found: Sequence[Standing], verdict: Gate | None, others: Sequence[Exhibit]) -> str:
    """It names every file that did not pass, however many there are."""
    if len(found) == 1:
        return f"{_ALERT}. {found[0].check.reason}" if found[0].word == _ALERT else found[0].check.reason
    lines = [f"{sum(one.check.passed for one in found):,} of {len(found):,} pieces of evidence passed."]
    for word, alike in grouped(found, lambda one: one.word).items():
        if word != PASSED:
            names = ", ".join(one.file or one.check.name for one in alike)
            lines.append(f"{word if word == _ALERT else word.capitalize()}: {names}.")
    lines += [f"{one.name} does not cover {listed(one.uncovered)}." for one in others if one.uncovered]
    if verdict is not None:
        lines.append(without_flags(verdict.reason))
    return "\n".join(lines)


def summary(found: Sequence[Standing]) -> Table:
    return Table(("evidence", "status", "finding"), [(check.name, word, check.reason) for check, word, _ in found])


def facts(verdict: Gate | None, others: Sequence[Exhibit]) -> Iterator[tuple[str, str]]:
    if verdict is not None and verdict.cases:
        drifts = [case.drift for case in verdict.cases]
        recorded = {model for scan in verdict.scans for model in scan.provenance.recorded}
        imported = dict.fromkeys(model for scan in verdict.scans for model in scan.provenance.imported)
        asked = (drift.key.model for drift in drifts if not drift.key.is_imported)
        live = listed(dict.fromkeys(model for model in asked if model not in recorded))
        sources = {"Live, from": live, "Replayed from a recording of": listed(verdict.recorded)}
        sources[f"Imported from {listed(verdict.imported, 5)}, of"] = listed(imported)
        answered, calls = sum(len(drift.answers) for drift in drifts), sum(drift.calls for drift in drifts)
        yield "Task", listed(dict.fromkeys(drift.key.task for drift in drifts))
        yield "Answers", ". ".join(f"{how} {models}" for how, models in sources.items() if models)
        yield "Calls", f"{answered:,} of {calls:,} answered, over {counted(len(drifts), 'case')}"
        accuracy, *further = verdict.accuracies
        if accuracy.overall and not further:
            yield "Accuracy, with its 95% interval", str(accuracy.overall)
        yield "Run" if live else "Recorded", period([one.provenance for one in verdict.scans if one.cases])
    if others:
        names = (f"{other.name} ({listed(other.models)})" if other.models else other.name for other in others)
        yield "Evidence", listed(names)
