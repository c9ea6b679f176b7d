"""The gate: every case of every trace, and the verdict on them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, WORST_FIRST, Check, Result, Status
from harness.core.call import Call
from harness.core.evidence import Evidence, Source, source_paths
from harness.core.plugins import PYTHON
from harness.core.trace import is_trace
from harness.display import Block, Table, counted, listed
from harness.errors import InputError
from harness.gating.accuracy import MOST_SHOWN_LABELS, Accuracy
from harness.gating.cases import CHECKS, judge_case, share_rates
from harness.gating.change import Change, common_cases, graded_cases
from harness.gating.formats import junit_xml, markdown
from harness.gating.thresholds import SHARES, Thresholds
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import MOST_SHOWN_CASES, field_tables, measure_models, shown_temperature
from harness.measuring.fields import has_right_fields
from harness.measuring.scan import Scan, measure_cases, scan_trace
from harness.paths import replacing, shown_path, shown_paths

# What a reviewer would want to hear of first.
_GRAVEST_FIRST = (
    "refusals",
    "rules",
    "decisions",
    "paths",
    "fields",
    "calls",
    "referrals",
    "answers",
    "schema",
    "facts",
    "identity",
    "accuracy",
)
# What one answer with the fault costs, where a wrong answer costs 1. At most half the answers can depart from the
# commoner of two decisions, so an even split weighs as much as being always wrong.
_HARM = {
    "rules": 3,
    "decisions": 2,
    "accuracy": 1,
    "refusals": 1,
    "fields": 0.8,
    "schema": 0.8,
    "facts": 0.8,
    "calls": 0.5,
    "paths": 0.3,
    "identity": 0.01,
}
FAULTS = {
    "calls": "failed calls",
    "answers": "too few answers",
    "referrals": "referrals to a person",
    "refusals": "mostly refusals",
    "identity": "changed wording",
    "facts": "changed facts",
    "decisions": "flipped decisions",
    "paths": "changed tools",
    "fields": "wrong or changed fields",
    "schema": "schema violations",
    "accuracy": "wrong answers",
    "rules": "broken rules",
}


@dataclass(frozen=True)
class CaseVerdict:
    label: str
    trace: Path
    drift: CaseDrift
    set_up: Call  # its first
    result: Result

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.result.checks if not check.passed]

    @property
    def rank(self) -> tuple[int, float, float]:
        """Lowest for the worst: by status, by the harm of its faults, then by the harm that the thresholds allow."""
        drift = self.drift
        affected = {name: 1 - found.value for name, found in share_rates(drift, Thresholds()).items() if found}
        affected["calls"] = len(drift.failures) / drift.calls
        affected["refusals"] = sum(one.reading.refusal and not one.correct for one in drift.answers) / drift.calls
        harms = {name: _HARM[name] * share for name, share in affected.items()}
        harm = sum(harms.get(check.name, 0) for check in self.faults)
        return WORST_FIRST.index(self.result.status), -harm, -sum(harms.values())

    def to_dict(self) -> dict[str, Any]:
        return {"trace": shown_path(self.trace)} | self.drift.to_dict() | self.result.to_dict()


@dataclass(frozen=True, repr=False)
class Gate(Evidence):
    """The gate's verdict, which is true only if it passed. `failing` holds the cases that fell short."""

    title = "Drift gate"

    scans: list[Scan]
    thresholds: Thresholds
    cases: list[CaseVerdict]
    accuracies: list[Accuracy]
    names: dict[Path, str]  # how each trace is shown
    against: Change | None = None

    @property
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
        if self.recorded:
            replayed = f"Answers were replayed from a recording of {', '.join(self.recorded)}"
            if self.thresholds.allow_recorded:
                checks.append(Check("live", WARNING, f"{replayed}, as allowed. They do not show how it answers now."))
            else:
                checks.append(Check("live", FAILED, f"{replayed}. Run it live, or pass --allow-recorded."))
        elif any(case.drift.copies for case in self.cases):
            checks.append(Check("live", NOT_ASSESSED, "Some answers came from a cache, and not from the model."))
        elif self.cases and not self.imported:
            checks.append(Check("live", PASSED, "No answer was replayed from a recording."))
        checks += [
            Check("imported", WARNING, one.provenance.importing) for one in self.scans if one.provenance.imported
        ]
        return checks + self._judge_checks() + self._temperature_checks()

    def _judge_checks(self) -> list[Check]:
        """A replayed judgement is of the very text that was answered, so it holds. The verdict still says so."""
        judged = [scan.provenance for scan in self.scans if scan.provenance.judges]
        status: Status = WARNING if any(True in one.judges.values() for one in judged) else PASSED
        return [Check("judge", status, " ".join(dict.fromkeys(one.judging for one in judged)))] if judged else []

    def _temperature_checks(self) -> list[Check]:
        """A function that takes no temperature is usual, and matters only if one was wanted."""
        unapplied = [case for case in self.cases if not case.drift.temperature_applied]
        asked = sorted({case.set_up.temperature for case in unapplied})
        if not unapplied or (asked == [0] and all(case.set_up.model.startswith(PYTHON) for case in unapplied)):
            return []
        models = listed(dict.fromkeys(case.set_up.model for case in unapplied))
        reason = f"Temperature {listed(f'{one:g}' for one in asked)} was not applied: {models} answered at its own."
        settings = Counter((case.trace, case.set_up.model, case.set_up.task, case.set_up.case_id) for case in unapplied)
        is_compared = max(settings.values()) > 1  # the same thing was measured twice, under two names
        return [Check("settings", NOT_ASSESSED if is_compared else WARNING, reason)]

    @cached_property
    def task_checks(self) -> list[Check]:
        change = [self.against.check] if self.against else []
        return change + [check for accuracy in self.accuracies for check in accuracy.checks(self.thresholds)]

    @cached_property
    def _by_check(self) -> dict[str, list[Check]]:
        made = defaultdict(list)
        for case in self.cases:
            for check in case.result.checks:
                made[check.name].append(check)
        return {name: made[name] for name in CHECKS if name in made}

    @cached_property
    def result(self) -> Result:
        """The checks of the traces, each check of a case at its worst over all cases, then those of whole tasks."""
        checks = list(self.trace_checks)
        for name, made in self._by_check.items():
            status = Result(tuple(made)).status
            tally = f"{sum(check.status == status for check in made):,} of {counted(len(made), 'case')}"
            checks.append(Check(name, status, f"{status.capitalize()} in {tally}."))
        lacking = [name for name in SHARES if name not in self._by_check and self.thresholds.share(name) != 0]
        lacking = [name for name in lacking if name not in ("paths", "fields")]  # few tasks have them
        return Result((*checks, *self.task_checks), () if self.against else tuple(lacking))

    @cached_property
    def failing(self) -> list[CaseVerdict]:
        """The cases that did not pass, the most harmful first."""
        return sorted((case for case in self.cases if not case.result.passed), key=lambda case: case.rank)

    @property
    def headline(self) -> str:
        verdict = "Passed" if self.passed else self.result.status.capitalize()
        verdict = f"{verdict}, on imported answers" if self.imported else verdict
        return f"{verdict}, on recorded answers" if self.recorded else verdict

    @property
    def reason(self) -> str:
        sentences = [
            check.reason
            for check in self.trace_checks
            if check.name == "judge" or (check.status != PASSED and (check.name != "live" or not check.passed))
        ][:3]
        short = [check for check in self.task_checks if not check.passed]
        sentences += [check.reason for check in (short or self.task_checks)[:3]]
        if self.failing:
            faults = [
                f"{FAULTS[name] if status == FAILED else f'{name} not assessed'} in {count:,}"
                for name in _GRAVEST_FIRST
                for status in (FAILED, NOT_ASSESSED)
                if (count := sum(check.status == status for check in self._by_check.get(name, ())))
            ]
            sentences.append(
                f"{len(self.failing):,} of {counted(len(self.cases), 'case')} fell short: {', '.join(faults)}."
            )
        elif self.cases and not self.against:
            met = "every other threshold" if self.task_checks else "every threshold"
            sentences.append(f"{len(self.cases):,} of {counted(len(self.cases), 'case')} met {met}.")
        sentences += dict.fromkeys(scan.provenance.voting for scan in self.scans if scan.provenance.voting)
        if self.thresholds.switched_off:
            sentences.append(f"Switched off, so not judged: {', '.join(self.thresholds.switched_off)}.")
        return " ".join(sentences)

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
            phrase = self.thresholds.phrase(name)
            needs[name] = f"{(self.thresholds.share(name) or 1) * 100:g}% {phrase}"
        rows = [(check.name, check.status, needs[check.name], check.reason) for check in self.result.checks]
        return Table(("check", "status", "needs", "finding"), rows)

    def terms(self) -> str:
        """What else the verdict has to be read with."""
        old = self.thresholds.against
        flags = replace(self.thresholds, against=old and shown_path(Path(old))).flags()
        sentences = [f"Thresholds: {' '.join(flags)}; the rest are the defaults." if flags else "Default thresholds."]
        if any(0 < (self.thresholds.share(name) or 0) < 1 for name in SHARES if name != "identity"):
            sentences.append("Answers that a lowered threshold lets through may differ from the rest of their case.")
        if self.cases and self.result.not_applicable:
            sentences.append(f"Skipped, with nothing to measure: {', '.join(self.result.not_applicable)}.")
        return " ".join(sentences)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [f"Gate: {self.headline}. {self.reason}", self.check_table()]
        if self.thresholds.pools_accuracy:
            for accuracy in filter(lambda one: one.labels, self.accuracies):
                blocks.append(accuracy.table())
                if len(accuracy.labels) > MOST_SHOWN_LABELS:
                    blocks.append(f"These are the {MOST_SHOWN_LABELS} least accurate labels. --json lists them all.")
        if self.against:
            blocks += self.against.blocks()
        else:
            with_fields = (one for one in self.accuracies if any(has_right_fields(case.answers) for case in one.cases))
            blocks += field_tables(model for one in with_fields for model in measure_models(one.cases))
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
        wrong = any(check.status == FAILED for check in self._by_check.get("accuracy", ()))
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
        for one in self.accuracies:
            task = one.cases[0].key.task
            tests += [(task, check.name + one.where, [check]) for check in one.checks(self.thresholds)]
        tests += [(case.drift.key.task, case.label, list(case.result.checks)) for case in self.cases]
        return junit_xml(tests, {"verdict": self.headline, "thresholds": self.terms()})

    def markdown(self) -> str:
        """The verdict for a CI job summary."""
        return markdown(f"Drift gate: {self.headline}", [self.reason, *self.blocks()[1:]])


def describe(checks: Iterable[Check]) -> str:
    return "\n".join(f"{one.reason} ({' '.join(one.evidence)})" if any(one.evidence) else one.reason for one in checks)


def judge_traces(paths: list[Path], thresholds: Thresholds, names: dict[Path, str], materiality: float = 0.05) -> Gate:
    """Traces are never pooled: two runs of 8 answers are not one of 16."""
    scans = [_scan(path) for path in paths]
    runs: list[tuple[Scan, list[CaseDrift]]] = []
    for scan in scans:
        by_run = defaultdict(list)
        for case in measure_cases([scan], materiality):
            by_run[case.key.task, case.key.model, case.key.temperature].append(case)
        runs += [(scan, cases) for cases in by_run.values()]

    verdicts, accuracies = [], []
    for (scan, cases), where in zip(runs, _distinctions(runs, names), strict=True):
        expected = {case.key.case_id: scan.set_ups[case.key].expected_decision for case in cases}
        has_facts = any(case.rates["fact_agreement"] for case in cases)
        accuracies.append(Accuracy(where, cases, expected))
        for case in cases:
            result = judge_case(case, thresholds, expected[case.key.case_id] is not None, has_facts)
            verdicts.append(CaseVerdict(case.key.case_id + where, scan.path, case, scan.set_ups[case.key], result))
    return Gate(scans, thresholds, verdicts, accuracies, names, _change(scans, thresholds))


def _change(scans: list[Scan], thresholds: Thresholds) -> Change | None:
    if thresholds.against is None:
        return None
    if len(scans) > 1:
        raise InputError("--against judges one new trace at a time.")
    (new,), old = scans, scan_old(thresholds.against)
    if old.path.resolve() == new.path.resolve():
        raise InputError(f"{old.path.name} would be judged against itself. Name the old trace after --against.")
    before, after = graded_cases(old), graded_cases(new)
    if after and not common_cases(before, after):
        raise InputError(f"{old.path.name} and {new.path.name} have no case in common. Their case ids must match.")
    models = (f"a recording of {name}" for name in old.provenance.recorded.values())
    source = f"{old.path.name} ({listed(models) or listed(old.provenance.identities)})"
    return Change(before, after, thresholds.margin, new.provenance.sequential, source)


def scan_old(trace: str) -> Scan:
    scan = _scan(Path(trace))
    if not scan.seal.passed:
        raise InputError(f"{scan.path.name} cannot serve for --against. {scan.seal.reason}")
    return scan


def _scan(path: Path) -> Scan:
    if path.is_file() and not is_trace(path):
        raise InputError(f"{path.name} is not a driftlab trace. To measure a log made elsewhere, use driftlab drift.")
    return scan_trace(path, keep_set_ups=True)


def _distinctions(runs: list[tuple[Scan, list[CaseDrift]]], files: dict[Path, str]) -> list[str]:
    """For each run, what tells it from the others, such as " (local:135m)"."""
    names = [(first.key.task, first.key.model, shown_temperature(first)) for _, (first, *_) in runs]
    varying = [len(set(column)) > 1 for column in zip(*names, strict=True)]
    in_several_traces = len(set(names)) < len(names)
    distinctions = []
    for (scan, _), own in zip(runs, names, strict=True):
        shown = list(compress(own, varying))
        if in_several_traces:
            shown.append(files[scan.path])
        distinctions.append(f" ({', '.join(shown)})" if shown else "")
    return distinctions


def gate(
    *traces: Source | Iterable[Source], junit: Source | None = None, summary: Source | None = None, **thresholds: Any
) -> Gate:
    """Pass or fail traces, case by case. The result is true only if the gate passed.

    The thresholds are `min_answers`; the shares `min_identity`, `min_facts`, `min_decisions`, `min_paths`,
    `min_fields`, `min_schema`, `min_accuracy` and `min_rules`, for each case; `min_overall_accuracy`,
    `min_label_accuracy` and `max_flip_rate`, over many cases; `allow_refusals` and `allow_recorded`. `against` names
    an old trace, to judge the change from it at a `margin`. `junit` and `summary` name files for JUnit and Markdown.
    """
    chosen, paths = Thresholds.of(thresholds), source_paths(traces)
    if not paths:
        raise InputError("Name at least one trace.")
    inputs = [*paths, Path(chosen.against)] if chosen.against else paths
    for output in filter(None, (junit, summary)):
        # `--junit a.jsonl b.jsonl` is a slip that would cost a trace.
        if Path(output).suffix.lower() == ".jsonl" or Path(output).resolve() in map(Path.resolve, inputs):
            raise InputError(f"{output} is the name of a trace. Choose another, such as gate.xml or gate.md.")
        if Path(output).is_dir():
            raise InputError(f"{output} is a folder. Name a file, such as gate.xml or gate.md.")
    verdict = judge_traces(paths, chosen, shown_paths(paths))
    for target, render in ((junit, verdict.junit), (summary, verdict.markdown)):
        if target:
            with replacing(Path(target)) as scratch:
                scratch.write_bytes(render().encode(errors="replace"))
    return verdict


def assert_gate(*traces: Source | Iterable[Source], **options: Any) -> Gate:
    """`gate` for a test: raises AssertionError, with the reasons, unless it passes."""
    __tracebackhide__ = True  # pytest then points at the caller
    verdict = gate(*traces, **options)
    if not verdict.passed:
        raise AssertionError(str(verdict))
    return verdict
