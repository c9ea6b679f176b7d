"""Drift figures per case and per model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from harness.core.evidence import source_paths
from harness.core.provenance import Provenance
from harness.core.stats import Rate, grouped, mean_rate, pass_k, percent
from harness.display import Block, Shown, Table, counted, listed, quote
from harness.errors import InputError, unknown
from harness.measuring.answers import UNREADABLE
from harness.measuring.cases import MEASURES, CaseDrift, flatten, rates_of
from harness.measuring.fields import FieldRates, has_right_fields, mean_field_rates
from harness.measuring.scan import Scan, measure_cases, scan_file
from harness.paths import Source

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN_CASES = 20
_MOST_SHOWN_GROUPS = 6
_MODELS_A_TABLE = 6
TIER_NOTE = "Tier 1 is 95% identity or more, 2 is 50% or more, else 3: a convention, not a rule of any regulator."
_CASE_COLUMNS = ("identity", "fact_agreement", "decision_agreement", "path_agreement", "argument_agreement", "accuracy")
_RANKED_BY = ("decision_agreement", "fact_agreement", "identity", "path_agreement", "argument_agreement", "accuracy")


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
    def calls(self) -> int:
        return sum(case.calls for case in self.cases)

    @property
    def answers(self) -> int:
        return sum(len(case.answers) for case in self.cases)

    @property
    def flips(self) -> int | None:
        found = self.rates["decision_agreement"]
        return found.misses if found else None

    @property
    def referred(self) -> int:
        return sum(case.referred for case in self.cases)

    @property
    def tier(self) -> int | None:
        """1 at 95% identity or more, 2 at 50% or more, else 3."""
        identity = self.rates["identity"]
        if not identity:
            return None
        share = round(identity.value, 9)
        if share >= 0.95:
            return 1
        return 2 if share >= 0.5 else 3

    @property
    def shown_tier(self) -> str | None:
        # Never without accuracy, since a model can be stable and wrong.
        accuracy = self.rates["accuracy"]
        right = percent(accuracy.value) if accuracy else "not measured"
        return f"{self.tier}, accuracy {right}" if self.tier else None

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
            if graded:
                tallies.append((round(graded.count), case.calls))
            elif not case.answers:
                tallies.append((0, case.calls))
        return pass_k(tallies)

    def shown_rate(self, name: str) -> str | None:
        # With the count that its interval rests on.
        found = self.rates[name]
        if not found:
            return None
        cases = len(rates_of(self.cases, name))
        # One case says next to nothing of others, and has its own interval in the table of cases.
        return f"{percent(found.value)}, 1 case" if cases == 1 else f"{found}, {counted(cases, 'case')}"

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"model": self.model, "temperature": self.temperature, "cases": len(self.cases)}
        row |= {name: getattr(self, name) for name in ("calls", "answers", "tier", "flips", "pass_k")}
        if self.referred:
            row["referred"] = self.referred
        return row | flatten(self.rates, self.fields)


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
            rates = (case.rates[name] for name in _RANKED_BY)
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

        nested = ["intervals", "prompt_hash", "fields", "pass_k", "parts_at"]
        frame = pd.DataFrame(self.to_dict()[level]).drop(columns=nested, errors="ignore")
        return frame.astype({name: float for name in MEASURES if name in frame})

    def blocks(self) -> list[Block]:
        if not self.cases:
            return ["There are no calls to measure."]
        ranked = self.least_stable()
        blocks: list[Block] = [*model_tables(self.models, self.materiality), *field_tables(self.models)]
        blocks.append(_case_table(ranked))
        if parted := next((case for case in ranked if case.parting), None):
            blocks.append(f"Case {parted.key.case_id}: {where_they_part(parted)}")
        if drifted := next((case for case in ranked if len(case.groups) > 1), None):
            blocks += [f"Two answers of {drifted.key.model} to case {drifted.key.case_id}:", *drifted.diff().blocks()]
        return [*blocks, "\n".join(self._footnotes())]

    def _footnotes(self) -> Iterator[str]:
        if len(self.cases) > MOST_SHOWN_CASES:
            yield f"These are the {MOST_SHOWN_CASES} least stable or accurate of {len(self.cases):,} cases."
        yield "Brackets hold 95% intervals."
        if any(model.tier for model in self.models):
            yield TIER_NOTE
        if unread := sum(answer.decision == UNREADABLE for case in self.cases for answer in case.answers):
            yield (
                f"The decision could not be read in {counted(unread, 'answer')}. Each counts as a flip, and never as "
                "right. Ask for a plainer format, or name a --judge."
            )
        yield from self.notes
        if rerouted := [case.key.case_id for case in self.cases if case.same_decision_other_path]:
            examples = listed(dict.fromkeys(rerouted), 8)
            yield f"One decision by different tool paths in {counted(len(rerouted), 'case')}: {examples}."


def model_tables(
    models: Sequence[ModelDrift], materiality: float, more: Mapping[str, Sequence[object]] | None = None
) -> Iterator[Table]:
    """A column for each model. `more` gives further rows, by their titles."""
    rows: dict[str, Sequence[object]] = {}
    rows["answers"] = [f"{one.answers:,} of {one.calls:,} calls, {counted(len(one.cases), 'case')}" for one in models]
    for name in MEASURES:
        title = f"figures moved over {materiality * 100:g}%" if name == "material_drift" else name.replace("_", " ")
        rows[title] = [model.shown_rate(name) for model in models]
    rows["decision flips"] = [model.flips for model in models]
    if any(model.referred for model in models):
        rows["referred to a person"] = [model.referred for model in models]
    if any(model.rates["path_agreement"] and model.pass_k for model in models):
        rows["all of k repeats pass"] = [shown_pass_k(model.pass_k) for model in models]
    rows["tier"] = [model.shown_tier for model in models]
    rows |= more or {}
    filled = {title: cells for title, cells in rows.items() if set(cells) != {None}}
    for start in range(0, len(models), _MODELS_A_TABLE):
        columns = slice(start, start + _MODELS_A_TABLE)
        header = ["", *(model.label for model in models[columns])]
        yield Table(header, [[title, *cells[columns]] for title, cells in filled.items()])


def _case_table(ranked: Sequence[CaseDrift]) -> Table:
    cases = ranked[:MOST_SHOWN_CASES]
    columns: dict[str, Sequence[object]] = {}
    for name in ("model", "temperature", "task"):
        if len({getattr(case.key, name) for case in ranked}) > 1:
            columns[name] = [getattr(case.key, name) for case in cases]
    columns["case"] = [case.key.case_id for case in cases]
    columns["answers"] = [f"{len(case.answers)} of {case.calls}" for case in cases]
    columns["split"] = [_split(case) for case in cases]
    for name in _CASE_COLUMNS:
        if any(case.rates[name] for case in cases):
            columns[name.replace("_", " ")] = [case.rates[name] for case in cases]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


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
    shown = "; ".join(f"{count} x {quote(step, 160)}" for step, count in steps.most_common(4))
    return f"The episodes first part at step {number}: {shown}"


def shown_pass_k(chances: list[float] | None) -> str | None:
    shown = [f"k={k}: {percent(chance)}" for k, chance in enumerate(chances or (), 1) if k in (1, 2, 4, 8, 16)]
    return ", ".join(shown) or None


def _split(case: CaseDrift) -> str | None:
    counts = [str(count) for _, count in case.groups]
    if len(counts) > _MOST_SHOWN_GROUPS:
        counts[_MOST_SHOWN_GROUPS:] = ["..."]
    return "/".join(counts) or None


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
    return measure_scans([scan_file(path) for path in source_paths(sources)], materiality)


def measure_scans(scans: Sequence[Scan], materiality: float) -> Drift:
    cases = measure_cases(scans, materiality)
    notes = list(dict.fromkeys(note for scan in scans for note in scan.notes))
    if copies := sum(case.copies for case in cases):
        notes.append(f"Warning: {counted(copies, 'answer')} came from a cache, and cannot show drift.")
    intact = all(scan.seal.passed for scan in scans)
    return Drift(cases, measure_models(cases), materiality, notes, intact, tuple(scan.provenance for scan in scans))


def measure_models(cases: Iterable[CaseDrift]) -> list[ModelDrift]:
    models = []
    for (model, temperature), own in grouped(cases, lambda case: (case.key.model, case.key.temperature)).items():
        by_task = grouped(own, lambda case: case.key.task)
        tasks = [by_task[name] for name in sorted(by_task)]
        rates = {name: mean_rate([rates_of(cases, name) for cases in tasks]) for name in MEASURES}
        models.append(ModelDrift(model, temperature, [case for task in tasks for case in task], rates))
    return models
