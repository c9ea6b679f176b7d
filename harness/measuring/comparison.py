"""`compare`: the same cases on several models, with differences set against each side's own noise."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from harness.core.evidence import source_paths
from harness.core.stats import ALPHA, percent
from harness.display import Block, Shown, Table, counted, listed, quote
from harness.errors import InputError
from harness.measuring.drift import (
    MOST_SHOWN_CASES,
    TIER_NOTE,
    Drift,
    ModelDrift,
    field_tables,
    measure_scans,
    model_tables,
)
from harness.measuring.pairs import KINDS, MOST_FULLY_PAIRED, CaseDifference, Pair, PairedTest, answered, pairs_of
from harness.measuring.scan import Scan, scan_file
from harness.paths import Source
from harness.text.diffs import Diff, diff

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN_PARTINGS = 5
_USAGE_TITLES = {
    "median_latency_s": "median seconds a call",
    "prompt_tokens": "tokens in, a call",
    "completion_tokens": "tokens out, a call",
    "cost": "cost, a call",
}


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Each model's `figures` and `usage`, and for each of the `pairs` the cases that differ and the paired tests."""

    figures: Drift
    usage: dict[str, dict[str, float]]
    pairs: list[Pair]
    paths: list[Path]

    def diff(self, case_id: str, first: int = 0, second: int = 1) -> Diff:
        """The commonest answers of two of the models to a case, side by side."""
        models = [self.figures.models[first], self.figures.models[second]]
        cases = [Drift(model.cases, [model], 0, []).case(case_id) for model in models]
        left, right = (case.groups[0][0] if case.groups else "" for case in cases)
        return diff(left, right, (models[0].label, models[1].label))

    def to_dict(self) -> dict[str, Any]:
        models = [model.to_dict() | self.usage.get(model.label, {}) for model in self.figures.models]
        pairs = []
        for pair in self.pairs:
            tests = [asdict(test) | {"verdict": test.verdict} for test in pair.tests]
            pairs.append(asdict(pair) | {"tests": tests})
        return {"models": models, "pairs": pairs, "notes": self._notes}

    @property
    def _notes(self) -> list[str]:
        fewer = "With so many models, each is set only against the first that answered one of its cases."
        return [*self.figures.notes, fewer] if len(self.figures.models) > MOST_FULLY_PAIRED else self.figures.notes

    def to_frame(self) -> "pd.DataFrame":
        """One row per pair of models and case."""
        import pandas as pd

        return pd.DataFrame(
            {"first": pair.first, "second": pair.second} | asdict(case) for pair in self.pairs for case in pair.cases
        )

    def blocks(self) -> list[Block]:
        models, materiality = self.figures.models, self.figures.materiality
        usage = {}
        for name, title in _USAGE_TITLES.items():
            amounts = [self.usage.get(model.label, {}).get(name) for model in models]
            if any(amounts):
                usage[title] = amounts
        blocks: list[Block] = [*model_tables(models, materiality, usage), *field_tables(models)]
        for pair in self.pairs:
            blocks += _pair_blocks(pair, materiality)
        method = f"Tests are paired over cases, at p < {ALPHA}. 'Not shown' is no proof of equality."
        return [*blocks, "\n".join([method, TIER_NOTE, *self._notes])]


def _pair_blocks(pair: Pair, materiality: float) -> Iterator[Block]:
    measured = [kind for kind in KINDS if any(getattr(case, kind) is not None for case in pair.cases)]
    differing = {kind: [case for case in pair.cases if getattr(case, kind)] for kind in measured}
    titles = {"figures": f"figures (over {materiality * 100:g}%)", "arguments": "path or arguments"}
    counts = ", ".join(f"{titles.get(kind, kind)} in {len(cases)}" for kind, cases in differing.items())
    text = f"{pair.first} against {pair.second}: of {counted(len(pair.cases), 'case')}, "
    text += f"they differ on {counts}." if counts else "none has words or a decision on both sides."
    if pair.left_out:
        text += f" Left out, as only one side answered: {counted(pair.left_out, 'case')}."
    if pair.other_prompts:
        text += f" The prompts differ in {counted(pair.other_prompts, 'case')}."
    yield text
    if pair.tests:
        yield Table(["measure", "finding", "cases", "p", "difference"], list(map(_test_row, pair.tests)))
    for kind, cases in reversed(differing.items()):
        if kind == "arguments":
            cases = [case for case in cases if not case.path]
        goes_without_saying = kind == "words" and len(cases) == len(pair.cases)
        if cases and not goes_without_saying:
            yield f"Differ in {kind}: {listed((_named(case, kind) for case in cases), MOST_SHOWN_CASES)}."
    if rows := _parting_rows(pair):
        yield Table(["case", "parts at step", pair.first, pair.second], rows[:_MOST_SHOWN_PARTINGS])


def _test_row(test: PairedTest) -> list[object]:
    observed, reference = percent(test.observed), percent(test.reference)
    between = f"differ {observed} between models, {reference} within"
    finding = f"{reference} against {observed}" if test.measure == "accuracy" else between
    p_value = "<0.001" if test.p_value < 0.001 else f"{test.p_value:.3f}"
    return [test.measure, finding, test.cases, p_value, test.verdict]


def _named(case: CaseDifference, kind: str) -> str:
    if kind == "decision":
        return f"{case.case_id} ({case.first_decision} / {case.second_decision})"
    return f"{case.case_id} ({listed(case.differing_fields, 6)})" if kind == "fields" else case.case_id


def _parting_rows(pair: Pair) -> list[list[object]]:
    """Cases that differ in more than words come first."""
    rows: list[list[object]] = []
    for case in sorted(pair.cases, key=lambda case: not (case.decision or case.arguments or case.path or case.figures)):
        if case.parts_at:
            parting = case.parts_at
            rows.append([case.case_id, parting.step, quote(parting.first, 120), quote(parting.second, 120)])
    return rows


def compare(*sources: Source | Iterable[Source], materiality: float = 0.05) -> Comparison:
    """Compare each pair of models in these traces or logs, on the cases that both answered.

    If one model is in several files, as before and after a change, each file is a side of its own. With more than
    12 sides, each is set only against the first that answered one of its cases.
    """
    paths = source_paths(sources)
    scans = [scan_file(path) for path in paths]
    measured = [measure_scans([scan], materiality) for scan in scans]
    files_with = Counter(model.label for figures in measured for model in figures.models)
    models, usage = [], {}
    for number, (scan, figures) in enumerate(zip(scans, measured, strict=True), 1):
        for model in figures.models:
            side = replace(model, model=f"{model.model} (file {number})") if files_with[model.label] > 1 else model
            models.append(side)
            usage[side.label] = _usage(scan, model)
    if len(models) < 2:
        raise InputError("A comparison needs two models, two temperatures or two traces.")
    pairs = pairs_of(models, materiality)
    if not pairs:
        raise InputError("No case was answered by two models. Their tasks and case ids must match.")
    notes = list(dict.fromkeys(note for figures in measured for note in figures.notes))
    if len({frozenset(answered(model)) for model in models}) > 1:
        notes.append("The models did not all answer the same cases, so only the paired tests compare like with like.")
    cases = [case for model in models for case in model.cases]
    intact = all(figures.intact for figures in measured)
    return Comparison(Drift(cases, models, materiality, notes, intact), usage, pairs, paths)


def _usage(scan: Scan, model: ModelDrift) -> dict[str, float]:
    usage = {}
    for name, amounts in scan.usage.get((model.model, model.temperature), {}).items():
        if name == "latency_s":
            usage["median_latency_s"] = round(median(amounts), 2)
        else:
            usage[name] = round(fmean(amounts), 6 if name == "cost" else 1)
    return usage
