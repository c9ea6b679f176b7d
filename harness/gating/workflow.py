"""`gate`: from traces to a verdict."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

from harness.core.evidence import source_paths
from harness.display import listed
from harness.errors import InputError
from harness.gating.accuracy import Accuracy
from harness.gating.cases import CaseVerdict, judge_case
from harness.gating.change import Change, common_cases, graded_cases, scan_old
from harness.gating.thresholds import Thresholds
from harness.gating.verdict import Cohort, Gate
from harness.measuring.answers import one_copy
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import shown_temperature
from harness.measuring.scan import Scan, SeeSetUp, measure_cases, scan_trace
from harness.paths import Source, output_path, replacing, shown_paths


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
    outputs = {}
    for output, render in ((junit, Gate.junit), (summary, Gate.markdown)):
        if output:
            # `--junit a.jsonl b.jsonl` is a slip that would cost a trace.
            if Path(output).suffix.lower() == ".jsonl":
                raise InputError(f"{output} is the name of a trace. Choose another, such as gate.xml or gate.md.")
            outputs[render] = output_path(output, may_exist=True, inputs=[*paths, chosen.against])
    verdict = judge_traces(paths, chosen, shown_paths(paths))
    for render, path in outputs.items():
        with replacing(path) as scratch:
            scratch.write_bytes(render(verdict).encode(errors="replace"))
    return verdict


def assert_gate(*traces: Source | Iterable[Source], **options: Any) -> Gate:
    """`gate` for a test: raises AssertionError, with the reasons, unless it passes."""
    __tracebackhide__ = True  # pytest then points at the caller
    verdict = gate(*traces, **options)
    if not verdict.passed:
        raise AssertionError(str(verdict))
    return verdict


def judge_traces(
    paths: list[Path],
    thresholds: Thresholds,
    names: dict[Path, str],
    materiality: float = 0.05,
    see_set_up: SeeSetUp | None = None,
) -> Gate:
    """Traces are never pooled: two runs of 8 answers are not one of 16."""
    if thresholds.against and len(paths) > 1:
        raise InputError("--against judges one new trace at a time.")
    scans = [scan_trace(path, see_set_up) for path in paths]
    groups: dict[tuple[Scan, str, str, float | None], list[CaseDrift]] = defaultdict(list)
    for scan in scans:
        for case in measure_cases([scan], materiality):
            groups[scan, case.key.task, case.key.model, case.key.temperature].append(case)
    distinctions = _distinctions([(names[scan.path], cases[0]) for (scan, *_), cases in groups.items()])

    cohorts = []
    for ((scan, *_), cases), where in zip(groups.items(), distinctions, strict=True):
        has_facts = any(case.rates["fact_agreement"] for case in cases)
        verdicts = []
        for case in cases:
            result = one_copy(judge_case(case, thresholds, has_facts))
            verdicts.append(CaseVerdict(case.key.case_id + where, scan.path, case, result))
        cohorts.append(Cohort(scan, Accuracy(where, cases), verdicts))
    change = _change(scan_old(thresholds.against), scans[0], thresholds.margin) if thresholds.against else None
    return Gate(scans, cohorts, thresholds, names, change)


def _distinctions(examples: list[tuple[str, CaseDrift]]) -> list[str]:
    """From the file and a case of each cohort: what tells it from the others, such as " (local:135m)"."""
    names = [(case.key.task, case.key.model, shown_temperature(case)) for _, case in examples]
    varying = [len(set(column)) > 1 for column in zip(*names, strict=True)]
    in_several_traces = len(set(names)) < len(names)
    distinctions = []
    for (file, _), own in zip(examples, names, strict=True):
        shown = list(compress(own, varying))
        if in_several_traces:
            shown.append(file)
        distinctions.append(f" ({', '.join(shown)})" if shown else "")
    return distinctions


def _change(old: Scan, new: Scan, margin: float) -> Change:
    if old.path.resolve() == new.path.resolve():
        raise InputError(f"{old.path.name} would be judged against itself. Name the old trace after --against.")
    before, after = graded_cases(old), graded_cases(new)
    if after and not common_cases(before, after):
        raise InputError(f"{old.path.name} and {new.path.name} have no case in common. Their case ids must match.")
    recordings = [f"a recording of {name}" for name in old.provenance.recorded.values()]
    source = f"{old.path.name} ({listed(recordings or old.provenance.identities)})"
    return Change(before, after, margin, new.provenance.sequential, source)
