"""The gate: every case of every trace, and the verdict on them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result, Status, worst
from harness.core.evidence import Evidence
from harness.core.plugins import PYTHON
from harness.display import Block, Table, counted, listed
from harness.gating.accuracy import Accuracy
from harness.gating.cases import CaseVerdict
from harness.gating.change import Change
from harness.gating.formats import junit_xml, markdown
from harness.gating.kinds import CHECKS, SHARES, fault_name
from harness.gating.thresholds import Thresholds
from harness.measuring.cases import CaseKey
from harness.measuring.drift import MOST_SHOWN_CASES, field_tables, measure_models
from harness.measuring.fields import has_right_fields
from harness.measuring.scan import Scan
from harness.paths import shown_path

_MOST_REASONS = 3  # of traces, and of whole tasks
_RARE_CHECKS = ("paths", "fields")  # few tasks have them, so their absence is not worth a word


class Cohort(NamedTuple):
    """The cases of one task, on one model at one temperature, in one trace."""

    scan: Scan
    accuracy: Accuracy
    cases: list[CaseVerdict]

    @property
    def key(self) -> CaseKey:
        """That of its first case."""
        return self.cases[0].drift.key


@dataclass(frozen=True, repr=False)
class Gate(Evidence):
    """The gate's verdict, which is true only if it passed. `failing` holds the cases that fell short."""

    title = "Drift gate"

    scans: list[Scan]
    cohorts: list[Cohort]
    thresholds: Thresholds
    names: dict[Path, str]  # how each trace is shown
    against: Change | None = None

    @cached_property
    def cases(self) -> list[CaseVerdict]:
        return [case for cohort in self.cohorts for case in cohort.cases]

    @property
    def accuracies(self) -> list[Accuracy]:
        return [cohort.accuracy for cohort in self.cohorts]

    @cached_property
    def recorded(self) -> list[str]:
        """The models whose answers were replayed."""
        models = {case.drift.key.model for case in self.cases}
        recordings = (pair for scan in self.scans for pair in scan.provenance.recorded.items())
        return list(dict.fromkeys(name for model, name in recordings if model in models))

    @property
    def imported(self) -> list[str]:
        """The logs that answers were imported from."""
        return list(dict.fromkeys(log for scan in self.scans for log in scan.provenance.logs))

    @cached_property
    def trace_checks(self) -> list[Check]:
        checks = []
        for scan in self.scans:
            where = f"{self.names[scan.path]}: " if len(self.scans) > 1 else ""
            checks.append(replace(scan.seal, reason=where + scan.seal.reason, evidence=()))
        return [*checks, *self._source_checks(), *self._temperature_checks()]

    def _source_checks(self) -> Iterator[Check]:
        replayed = f"Answers were replayed from a recording of {', '.join(self.recorded)}"
        if self.recorded and self.thresholds.allow_recorded:
            yield Check("live", WARNING, f"{replayed}, as allowed. They do not show how it answers now.")
        elif self.recorded:
            yield Check("live", FAILED, f"{replayed}. Run it live, or pass --allow-recorded.")
        elif any(case.drift.copies for case in self.cases):
            yield Check("live", NOT_ASSESSED, "Some answers came from a cache, and not from the model.")
        elif self.cases and not self.imported:
            yield Check("live", PASSED, "No answer was replayed from a recording.")
        sources = [scan.provenance for scan in self.scans]
        yield from (Check("imported", WARNING, source.importing) for source in sources if source.imported)
        if judged := [source for source in sources if source.judges]:
            # A replayed judgement is of the very text that was answered, so it holds. The verdict still says so.
            status: Status = WARNING if any(True in source.judges.values() for source in judged) else PASSED
            yield Check("judge", status, " ".join(dict.fromkeys(source.judging for source in judged)))

    def _temperature_checks(self) -> list[Check]:
        """A function that takes no temperature is usual, and matters only if one was wanted."""
        unapplied = [(case.trace, case.drift.key) for case in self.cases if not case.drift.temperature_applied]
        if all(key.model.startswith(PYTHON) and not key.temperature for _, key in unapplied):
            return []
        asked = listed(f"{one:g}" for one in sorted({key.temperature or 0 for _, key in unapplied}))
        models = listed(dict.fromkeys(key.model for _, key in unapplied))
        reason = f"Temperature {asked} was not applied: {models} answered at its own."
        distinct = {(trace, key.model, key.task, key.case_id) for trace, key in unapplied}
        is_compared = len(distinct) < len(unapplied)  # the same thing was measured twice, under two names
        return [Check("settings", NOT_ASSESSED if is_compared else WARNING, reason)]

    @cached_property
    def task_checks(self) -> list[Check]:
        change = [self.against.check] if self.against else []
        return change + [check for accuracy in self.accuracies for check in accuracy.checks(self.thresholds)]

    @cached_property
    def _statuses(self) -> dict[str, Counter[Status]]:
        """For each check, how many cases have each status."""
        counts: dict[str, Counter[Status]] = {name: Counter() for name in CHECKS}
        for case in self.cases:
            for check in case.result.checks:
                counts[check.name][check.status] += 1
        return counts

    @cached_property
    def result(self) -> Result:
        """The checks of the traces, each check of a case at its worst over all cases, then those of whole tasks."""
        checks, lacking = list(self.trace_checks), []
        for name, statuses in self._statuses.items():
            if statuses:
                status = worst(statuses)
                tally = f"{statuses[status]:,} of {counted(statuses.total(), 'case')}"
                checks.append(Check(name, status, f"{status.capitalize()} in {tally}."))
            elif name in SHARES and name not in _RARE_CHECKS and self.thresholds.share(name) != 0:
                lacking.append(name)
        return Result((*checks, *self.task_checks), () if self.against else tuple(lacking))

    @cached_property
    def failing(self) -> list[CaseVerdict]:
        """The cases that did not pass, the most harmful first."""
        return sorted((case for case in self.cases if not case.result.passed), key=lambda case: case.rank)

    @property
    def headline(self) -> str:
        return headline_of(self.result, bool(self.imported), bool(self.recorded))

    @property
    def reason(self) -> str:
        sentences = [check.reason for check in self.trace_checks if _is_worth_telling(check)][:_MOST_REASONS]
        short = [check for check in self.task_checks if not check.passed]
        sentences += [check.reason for check in (short or self.task_checks)[:_MOST_REASONS]]
        cases = counted(len(self.cases), "case")
        if self.failing:
            sentences.append(f"{len(self.failing):,} of {cases} fell short: {', '.join(self._faults())}.")
        elif self.cases and not self.against:
            met = "every other threshold" if self.task_checks else "every threshold"
            sentences.append(f"{len(self.cases):,} of {cases} met {met}.")
        sentences += dict.fromkeys(scan.provenance.voting for scan in self.scans if scan.provenance.voting)
        if self.thresholds.switched_off:
            sentences.append(f"Switched off, so not judged: {', '.join(self.thresholds.switched_off)}.")
        return " ".join(sentences)

    def _faults(self) -> Iterator[str]:
        for name in sorted(CHECKS, key=lambda name: CHECKS[name].told):
            for status in (FAILED, NOT_ASSESSED):
                if count := self._statuses[name][status]:
                    yield f"{fault_name(name, status)} in {count:,}"

    def check_table(self) -> Table:
        needs = {
            "seal": "finished and unaltered",
            "live": "live or recorded" if self.thresholds.allow_recorded else "live answers",
            "imported": "a log's own word",
            "judge": "named, if there was one",
            "settings": "applied as asked",
            "against": f"no worse, within {self.thresholds.margin * 100:g} points",
            "flip rate": f"at most {(self.thresholds.max_flip_rate or 0) * 100:g}% of all answers",
            "calls": "no failed call",
            "answers": f"{self.thresholds.min_answers} or more",
            "referrals": "none, or within a threshold",
            "refusals": "at most half",
            "overall accuracy": f"{(self.thresholds.min_overall_accuracy or 0) * 100:g}% over all cases",
            "label accuracy": f"{(self.thresholds.min_label_accuracy or 0) * 100:g}% for each label",
        }
        for name in SHARES:
            needs[name] = f"{(self.thresholds.share(name) or 1) * 100:g}% {self.thresholds.phrase(name)}"
        rows = [(check.name, check.status, needs[check.name], check.reason) for check in self.result.checks]
        return Table(("check", "status", "needs", "finding"), rows)

    def terms(self) -> str:
        """What else the verdict has to be read with."""
        old = self.thresholds.against
        flags = self.thresholds.flags(old and shown_path(Path(old)))
        sentences = [f"Thresholds: {' '.join(flags)}; the rest are the defaults." if flags else "Default thresholds."]
        if any(0 < (self.thresholds.share(name) or 0) < 1 for name in SHARES if name != "identity"):
            sentences.append("Answers that a lowered threshold lets through may differ from the rest of their case.")
        if self.thresholds.pools_flips and not self.against:
            sentences.append(
                "Answers that flip count towards the flip rate, and may differ in their case's other checks."
            )
        if self.cases and self.result.not_applicable:
            sentences.append(f"Skipped, with nothing to measure: {', '.join(self.result.not_applicable)}.")
        return " ".join(sentences)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [f"Gate: {self.headline}. {self.reason}", self.check_table()]
        for accuracy in self.accuracies:
            if self.thresholds.pools_accuracy and accuracy.labels:
                blocks += accuracy.blocks()
        if self.against:
            blocks += self.against.blocks()
        for accuracy in self.accuracies:
            if not self.against and any(has_right_fields(case.answers) for case in accuracy.cases):
                blocks += field_tables(measure_models(accuracy.cases))
        return [*blocks, *self._shortfalls(), self.terms()]

    def _shortfalls(self) -> list[Block]:
        """Cases that fell short in the same words share a row."""
        alike = defaultdict(list)
        for case in self.failing:
            alike[describe(case.faults)].append(case.label)
        rows = [(listed(labels), why) for why, labels in alike.items()]
        blocks: list[Block] = [Table(("case", "why it fell short"), rows[:MOST_SHOWN_CASES])] if rows else []
        if len(rows) > MOST_SHOWN_CASES:
            blocks.append("These are the gravest. --json and --junit list every case.")
        wrong = self._statuses["accuracy"][FAILED]
        if wrong and not self.thresholds.pools_accuracy and any(len(one.graded) > 1 for one in self.accuracies):
            blocks.append("Accuracy was judged case by case. To let some cases be wrong, give --min-overall-accuracy.")
        if not self.passed and any(len(case.drift.groups) > 1 for case in self.cases):
            blocks.append("To learn why answers differ, and what would contain it, run driftlab explain on the trace.")
        return blocks

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {
            "verdict": self.headline,
            "reason": self.reason,
            "recorded": bool(self.recorded),
            "imported": bool(self.imported),
            "thresholds": asdict(self.thresholds),
            "against": self.against and self.against.to_dict(),
            "accuracy": [accuracy.to_dict() for accuracy in self.accuracies if accuracy.graded],
            "cases": [case.to_dict() for case in self.cases],
        }

    def junit(self) -> str:
        """JUnit XML, with a test for each case and for each check of a trace or a whole task."""
        tests = [("trace", check.name, [check]) for check in self.trace_checks]
        tests += [("change", "against", [self.against.check])] if self.against else []
        for cohort in self.cohorts:
            checks = cohort.accuracy.checks(self.thresholds)
            tests += [(cohort.key.task, check.name + cohort.accuracy.where, [check]) for check in checks]
        tests += [(case.drift.key.task, case.label, list(case.result.checks)) for case in self.cases]
        return junit_xml(tests, {"verdict": self.headline, "thresholds": self.terms()})

    def markdown(self) -> str:
        """The verdict for a CI job summary."""
        return markdown(f"Drift gate: {self.headline}", [self.reason, *self.blocks()[1:]])


def headline_of(result: Result, is_imported: bool, is_recorded: bool) -> str:
    headline = "Passed" if result.passed else result.status.capitalize()
    if is_imported:
        headline += ", on imported answers"
    if is_recorded:
        headline += ", on recorded answers"
    return headline


def _is_worth_telling(check: Check) -> bool:
    """The headline already says that a recording was allowed."""
    if check.name == "live":
        return not check.passed
    return check.name == "judge" or check.status != PASSED


def describe(checks: Iterable[Check]) -> str:
    return "\n".join(f"{one.reason} ({' '.join(one.evidence)})" if any(one.evidence) else one.reason for one in checks)
