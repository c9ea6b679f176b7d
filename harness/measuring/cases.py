"""How far the answers to one case agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from harness.core.call import Call
from harness.core.reading import Reading
from harness.core.stats import Rate, rate
from harness.measuring.answers import (
    UNREADABLE,
    Answer,
    Failure,
    Outcome,
    ToolResults,
    agreement,
    any_moved,
    figures_by_turn,
    first_parting,
    share,
)
from harness.measuring.fields import FieldRates, field_rates
from harness.text.diffs import Diff, diff, edit_distance

MEASURES = (
    "identity",
    "edit_distance",
    "fact_agreement",
    "material_drift",
    "schema_validity",
    "decision_agreement",
    "path_agreement",
    "argument_agreement",
    "accuracy",
    "pass_rate",
)


class CaseKey(NamedTuple):
    model: str
    temperature: float | None
    task: str
    case_id: str
    prompt_hash: str | None  # the same id under another prompt is another case

    @property
    def is_imported(self) -> bool:
        return self.prompt_hash is None


def key_of(call: Call) -> CaseKey:
    """A log's own ids say what a case is, however its prompts vary. It may not give a temperature."""
    if call.imported:
        return CaseKey(call.model, call.request.get("temperature"), call.task, call.case_id, None)
    return CaseKey(call.model, call.temperature, call.task, call.case_id, call.prompt_hash)


@dataclass(frozen=True)
class CaseDrift:
    """One case: its `key`, its distinct answers with their counts in `groups`, and its `rates` by measure."""

    key: CaseKey
    answers: list[Answer]
    failures: list[Failure]
    groups: list[tuple[str, int]]  # each distinct answer with its count, commonest first
    rates: dict[str, Rate | None]
    prompt: str = ""  # on one line, and of a long one its two ends
    expected: str | None = None  # the right decision
    tool_results: ToolResults = field(default_factory=dict)
    copies: int = 0  # answers that a cache gave
    temperature_applied: bool = True

    @property
    def calls(self) -> int:
        return len(self.answers) + len(self.failures)

    @property
    def referred(self) -> int:
        """Answers whose votes had no majority."""
        return sum(answer.referred for answer in self.answers)

    @property
    def decisions(self) -> Counter[str]:
        """How often each decision was given."""
        return Counter(_decisions(self.answers))

    @property
    def flips(self) -> int | None:
        """Answers that did not give the commonest decision."""
        found = self.rates["decision_agreement"]
        return found.misses if found else None

    @property
    def same_decision_other_path(self) -> bool:
        return self.flips == 0 and len(set(_paths(self.answers))) > 1

    @cached_property
    def fields(self) -> FieldRates:
        """The `accuracy` and `agreement` of each field of its JSON answers, by name."""
        return field_rates(self.answers)

    @property
    def parting(self) -> tuple[int, Counter[str]] | None:
        """For episodes: the first step, from 1, at which they differ, and what each did there."""
        return first_parting(self.answers)

    def diff(self, group: int = 1) -> Diff:
        """The commonest answer beside another group's."""
        if not self.groups:
            return diff("", "", ("no call was answered", ""))
        first, many = self.groups[0]
        second, few = self.groups[min(group, len(self.groups) - 1)]
        total = len(self.answers)
        other = "the same answer" if first == second else f"{few} of {total} answers"
        return diff(first, second, (f"{many} of {total} answers", other))

    def to_dict(self) -> dict[str, Any]:
        row = self.key._asdict()
        row |= {"calls": self.calls, "answers": len(self.answers), "distinct": len(self.groups), "flips": self.flips}
        if self.referred:
            row["referred"] = self.referred
        row["same_decision_other_path"] = self.same_decision_other_path
        if not self.temperature_applied:
            row["temperature_applied"] = False
        if self.parting:
            step, steps = self.parting
            row["parts_at"] = {"step": step, "steps": dict(steps)}
        return row | flatten(self.rates, self.fields)


def rates_of(cases: Sequence[CaseDrift], measure: str) -> list[Rate]:
    """Of those that have the measure."""
    return [found for case in cases if (found := case.rates[measure])]


def flatten(rates: dict[str, Rate | None], fields: FieldRates) -> dict[str, Any]:
    def values(of: dict[str, Rate | None]) -> dict[str, float | None]:
        return {name: found.value if found else None for name, found in of.items()}

    intervals = {name: dict(vars(found)) for name, found in rates.items() if found}
    return values(rates) | {"intervals": intervals, "fields": {name: values(of) for name, of in fields.items()}}


def measure_case(key: CaseKey, calls: Sequence[Outcome], materiality: float = 0.05) -> CaseDrift:
    answers = [one for one in calls if isinstance(one, Answer)]
    failures = [one for one in calls if isinstance(one, Failure)]
    worded = [answer for answer in answers if answer.text is not None]
    groups = Counter(str(answer.text) for answer in worded).most_common()

    rates: dict[str, Rate | None] = dict.fromkeys(MEASURES)
    if len(worded) > 1:
        usual, identical = groups[0]
        rates["identity"] = rate(identical, len(worded))
        distances = sum(count * edit_distance(usual, text) for text, count in groups)
        rates["edit_distance"] = rate(distances, len(worded))
        rates |= _fact_rates(Counter(answer.reading for answer in worded), materiality)
    rates["decision_agreement"] = agreement(_decisions(answers))
    rates["path_agreement"] = agreement(_paths(answers))
    if any(answer.reading.arguments for answer in answers):
        rates["argument_agreement"] = agreement([answer.reading.arguments for answer in answers if not answer.referred])
    rates["accuracy"] = share([answer.correct for answer in answers])
    rates["schema_validity"] = share([answer.schema_valid for answer in answers])
    rates["pass_rate"] = share([answer.passed for answer in answers])
    return CaseDrift(key, answers, failures, groups, rates)


def _fact_rates(readings: Counter[Reading], materiality: float) -> dict[str, Rate | None]:
    stated: Counter[Any] = Counter()
    for reading, count in readings.items():
        stated[reading.stated] += count
    if not any(facts or fields for facts, fields in stated):
        return {}
    (usual, agreeing), *_ = stated.most_common(1)
    rates = {"fact_agreement": rate(agreeing, readings.total())}
    figures = {reading: figures_by_turn(reading) for reading in readings}
    if any(figures.values()):
        reference = next(turns for reading, turns in figures.items() if reading.stated == usual)
        far = sum(readings[reading] for reading, turns in figures.items() if any_moved(turns, reference, materiality))
        rates["material_drift"] = rate(far, readings.total())
    return rates


def _decisions(answers: Sequence[Answer]) -> list[str]:
    """Where none was due, those that were stated count once they conflict, or most answers have one."""
    due = [answer.decision for answer in answers if answer.decision is not None]
    stated = [answer.reading.decision for answer in answers if answer.reading.decision]
    stated_ones_count = len(set(stated)) > 1 or 2 * len(stated) >= len(answers)
    if due or not stated_ones_count:
        return due
    return [answer.reading.decision or UNREADABLE for answer in answers]


def _paths(answers: Sequence[Answer]) -> list[tuple[str, ...]]:
    """Once any answer has a path, calling no tool is a path too."""
    paths = [answer.reading.path for answer in answers if not answer.referred]
    if all(path is None for path in paths):
        return []
    return [path or () for path in paths]
