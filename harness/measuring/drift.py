"""Drift figures per case and per model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from harness.core.evidence import Source, source_paths
from harness.core.provenance import Provenance
from harness.core.stats import Rate, mean_rate, pass_k, percent
from harness.core.trace import is_trace
from harness.display import Block, Shown, Table, counted, listed, shortened
from harness.errors import InputError, unknown
from harness.measuring.cases import MEASURES, CaseDrift, flatten
from harness.measuring.fields import FieldRates, flatten_fields, has_right_fields, mean_field_rates
from harness.measuring.scan import measure_cases, scan_log, scan_trace

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN_CASES = 20
_MOST_SHOWN_GROUPS = 6
TIER_NOTE = "Tier 1 is 95% identity or more, 2 is 50% or more, else 3: a convention, not a rule of any regulator."
_CASE_COLUMNS = ("identity", "fact_agreement", "decision_agreement", "path_agreement", "argument_agreement", "accuracy")


@dataclass(frozen=True)
class ModelDrift:
    """One `model` at one `temperature`: its `cases`, and its `rates` by the name of each measure."""

    model: str
    temperature: float | None
    cases: list[CaseDrift]
    rates: dict[str, Rate | None]

    @property
    def label(self) -> str:
        if not self.temperature:
            return self.model
        return f"{self.model} at {shown_temperature(self.cases[0])}"

    @property
    def referred(self) -> int:
        return sum(case.referred for case in self.cases)

    @property
    def tier(self) -> int | None:
        """1 at 95% identity or more, 2 at 50% or more, else 3."""
        if not (identity := self.rates["identity"]):
            return None
        share = round(identity.value, 9)
        return 1 if share >= 0.95 else 2 if share >= 0.5 else 3

    @property
    def shown_tier(self) -> str | None:
        # Never without accuracy, since a model can be stable and wrong.
        accuracy = self.rates["accuracy"]
        return f"{self.tier}, accuracy {percent(accuracy.value) if accuracy else 'not measured'}" if self.tier else None

    @cached_property
    def fields(self) -> FieldRates:
        """The `accuracy` and `agreement` of each field, by name, as the mean over cases."""
        return mean_field_rates(case.fields for case in self.cases)

    @cached_property
    def pass_k(self) -> list[float] | None:
        """Its k-th item is the chance that k repeats of a case all pass. A failed call does not."""
        if not (self.rates["pass_rate"] or self.rates["accuracy"]):
            return None
        tallies = []
        for case in self.cases:
            graded = case.rates["pass_rate"] or case.rates["accuracy"]
            if graded or not case.answers:
                tallies.append((round(graded.count) if graded else 0, case.calls))
        return pass_k(tallies)

    def shown_rate(self, name: str) -> str | None:
        # With the count that its interval rests on.
        if not (found := self.rates[name]):
            return None
        cases = len(_measured(self.cases, name))
        # One case says next to nothing of others, and has its own interval in the table of cases.
        return f"{percent(found.value)}, 1 case" if cases == 1 else f"{found}, {counted(cases, 'case')}"

    def to_dict(self) -> dict[str, Any]:
        flips = [case.flips for case in self.cases if case.flips is not None]
        return (
            {
                "model": self.model,
                "temperature": self.temperature,
                "cases": len(self.cases),
                "calls": sum(case.calls for case in self.cases),
                "answers": sum(len(case.answers) for case in self.cases),
                "tier": self.tier,
                "flips": sum(flips) if flips else None,
                "pass_k": self.pass_k,
            }
            | ({"referred": self.referred} if self.referred else {})
            | flatten(self.rates)
            | flatten_fields(self.fields)
        )


@dataclass(frozen=True, repr=False)
class Drift(Shown):
    """Figures of `cases` (each a CaseDrift) and of `models` (each a ModelDrift), with `notes` on their source."""

    cases: list[CaseDrift]
    models: list[ModelDrift]
    materiality: float
    notes: list[str]
    intact: bool = True  # every trace is finished and as it was sealed
    provenance: tuple[Provenance, ...] = ()  # of each file

    @property
    def complete(self) -> bool:
        """Whether there were calls, and every one was answered."""
        return bool(self.cases) and not any(case.failures for case in self.cases)

    def case(self, case_id: str) -> CaseDrift:
        """The one case with this id."""
        matches = [case for case in self.cases if case.key.case_id == case_id]
        if not matches:
            raise unknown("case", case_id, (case.key.case_id for case in self.cases))
        if len(matches) > 1:
            raise InputError(f"Case {case_id!r} was run in {len(matches)} ways. Pick one from `.cases` by its `.key`.")
        return matches[0]

    def least_stable(self) -> list[CaseDrift]:
        """All cases: by decision, fact, word and path agreement and by accuracy, then those with no answer."""

        def stability(case: CaseDrift) -> list[float]:
            names = (
                "decision_agreement",
                "fact_agreement",
                "identity",
                "path_agreement",
                "argument_agreement",
                "accuracy",
            )
            rates = (case.rates[name] for name in names)
            return [not case.answers, *(found.value if found else 1 for found in rates)]

        return sorted(self.cases, key=stability)

    def to_dict(self) -> dict[str, Any]:
        return {
            "cases": [case.to_dict() for case in self.cases],
            "models": [model.to_dict() for model in self.models],
            "materiality": self.materiality,
            "notes": self.notes,
        }

    def to_frame(self, level: Literal["cases", "models"] = "cases") -> "pd.DataFrame":
        """One row per case, or with "models", per model."""
        import pandas as pd

        frame = pd.DataFrame(self.to_dict()[level]).drop(
            columns=["intervals", "prompt_hash", "fields", "pass_k", "parts_at"], errors="ignore"
        )
        return frame.astype({name: float for name in MEASURES if name in frame})

    def blocks(self) -> list[Block]:
        if not self.cases:
            return ["There are no calls to measure."]
        blocks: list[Block] = [self.model_table(), *field_tables(self.models), self.case_table()]
        tiers = [TIER_NOTE] if any(model.tier for model in self.models) else []
        notes = ["Brackets hold 95% intervals.", *tiers, *self.notes]
        if len(self.cases) > MOST_SHOWN_CASES:
            notes.insert(0, f"These are the {MOST_SHOWN_CASES} least stable or accurate of {len(self.cases):,} cases.")
        if rerouted := [case.key.case_id for case in self.cases if case.same_decision_other_path]:
            examples = listed(dict.fromkeys(rerouted), 8)
            notes.append(f"One decision by different tool paths in {counted(len(rerouted), 'case')}: {examples}.")
        if parted := next((case for case in self.least_stable() if case.parting), None):
            blocks.append(f"Case {parted.key.case_id}: {where_they_part(parted)}")
        if drifted := next((case for case in self.least_stable() if len(case.groups) > 1), None):
            blocks += [f"Two answers of {drifted.key.model} to case {drifted.key.case_id}:", *drifted.diff().blocks()]
        return [*blocks, "\n".join(notes)]

    def model_table(self) -> Table:
        figures = [model.to_dict() for model in self.models]
        rows: list[list[object]] = [
            [
                "answers",
                *(f"{row['answers']:,} of {row['calls']:,} calls, {counted(row['cases'], 'case')}" for row in figures),
            ]
        ]
        for name in MEASURES:
            rates = [model.shown_rate(name) for model in self.models]
            title = f"figures moved over {self.materiality * 100:g}%" if name == "material_drift" else name
            if any(rates):
                rows.append([title.replace("_", " "), *rates])
        if any(row["flips"] is not None for row in figures):
            rows.append(["decision flips", *(row["flips"] for row in figures)])
        if any(model.referred for model in self.models):
            rows.append(["referred to a person", *(model.referred for model in self.models)])
        if any(model.rates["path_agreement"] and model.pass_k for model in self.models):
            rows.append(["all of k repeats pass", *(shown_pass_k(model.pass_k) for model in self.models)])
        if any(model.tier for model in self.models):
            rows.append(["tier", *(model.shown_tier for model in self.models)])
        return Table(["", *(model.label for model in self.models)], rows)

    def case_table(self) -> Table:
        cases = self.least_stable()[:MOST_SHOWN_CASES]
        keys = [
            name for name in ("model", "temperature", "task") if len({getattr(c.key, name) for c in self.cases}) > 1
        ]
        names = [name for name in _CASE_COLUMNS if any(case.rates[name] for case in cases)]
        rows = [
            [
                *(getattr(case.key, name) for name in (*keys, "case_id")),
                f"{len(case.answers)} of {case.calls}",
                _split(case),
                *(case.rates[name] for name in names),
            ]
            for case in cases
        ]
        return Table([*keys, "case", "answers", "split", *(name.replace("_", " ") for name in names)], rows)


def field_tables(models: Iterable[ModelDrift]) -> list[Table]:
    """Only where a field other than the decision has right values."""
    tables = []
    for model in models:
        if any(has_right_fields(case.answers) for case in model.cases):
            rows = [(name, rates["accuracy"], rates["agreement"]) for name, rates in model.fields.items()]
            tables.append(Table((f"field ({model.label})", "accuracy", "agreement"), rows))
    return tables


def where_they_part(case: CaseDrift) -> str:
    if not case.parting:
        return ""
    number, steps = case.parting
    shown = "; ".join(f"{count} x {shortened(' '.join(step.split()), 160)}" for step, count in steps.most_common(4))
    return f"The episodes first part at step {number}: {shown}"


def shown_pass_k(chances: list[float] | None) -> str | None:
    shown = [f"k={k}: {percent(chance)}" for k, chance in enumerate(chances or (), 1) if k in (1, 2, 4, 8, 16)]
    return ", ".join(shown) or None


def _split(case: CaseDrift) -> str | None:
    counts = [str(count) for _, count in case.groups]
    return "/".join(counts if len(counts) <= _MOST_SHOWN_GROUPS else [*counts[:_MOST_SHOWN_GROUPS], "..."]) or None


def shown_temperature(case: CaseDrift) -> str:
    if case.key.temperature is None:
        return "a temperature that the log does not give"
    if case.temperature_applied:
        return f"temperature {case.key.temperature:g}"
    return f"its own temperature ({case.key.temperature:g} was not applied)"


def drift(*sources: Source | Iterable[Source], materiality: float = 0.05) -> Drift:
    """Drift figures of traces, or of logs that `ingest` reads with no map.

    `materiality` is the relative change beyond which a figure counts as having moved.
    """
    scans, notes, intact = [], [], True
    for path in source_paths(sources):
        if not is_trace(path):
            scan, left_out = scan_log(path)
            scans.append(scan)
            notes += [f"Warning: {note}" for note in left_out]
            continue
        scan = scan_trace(path)
        if scan.damage:
            raise scan.damage
        scans.append(scan)
        notes += [f"{model}: replayed from a recording of {name}." for model, name in scan.provenance.recorded.items()]
        notes += [scan.provenance.importing] if scan.provenance.imported else []
        notes += [f"{setting}: {why}." for setting, why in scan.provenance.ignored.items()]
        notes += filter(None, (scan.provenance.voting, scan.provenance.judging))
        if not scan.seal.passed:
            notes.append(f"Warning: {path.name}: {scan.seal.reason}")
            intact = False
    cases = measure_cases(scans, materiality)
    if copies := sum(case.copies for case in cases):
        notes.append(f"Warning: {counted(copies, 'answer')} came from a cache, and cannot show drift.")
    provenance = tuple(scan.provenance for scan in scans)
    return Drift(cases, measure_models(cases), materiality, list(dict.fromkeys(notes)), intact, provenance)


def _measured(cases: Iterable[CaseDrift], name: str) -> list[Rate]:
    return [found for case in cases if (found := case.rates[name])]


def measure_models(cases: Iterable[CaseDrift]) -> list[ModelDrift]:
    grouped: dict[tuple[str, float | None], dict[str, list[CaseDrift]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        grouped[case.key.model, case.key.temperature][case.key.task].append(case)
    models = []
    for (model, temperature), by_task in grouped.items():
        tasks = [by_task[name] for name in sorted(by_task)]
        rates = {name: mean_rate([_measured(cases, name) for cases in tasks]) for name in MEASURES}
        models.append(ModelDrift(model, temperature, [case for task in tasks for case in task], rates))
    return models
