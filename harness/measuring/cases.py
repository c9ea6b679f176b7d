"""How far the answers to one case agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from harness.core.reading import Reading
from harness.core.stats import Rate, rate
from harness.measuring.answers import (
    UNREADABLE,
    Answer,
    Failure,
    agreement,
    any_moved,
    figures_by_turn,
    first_parting,
    share,
)
from harness.measuring.fields import FieldRates, field_rates, flatten_fields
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


@dataclass(frozen=True)
class CaseDrift:
    """One case: its `key`, its distinct answers with their counts in `groups`, and its `rates` by measure."""

    key: CaseKey
    answers: list[Answer]
    failures: list[Failure]
    groups: list[tuple[str, int]]  # each distinct answer with its count, commonest first
    rates: dict[str, Rate | None]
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
        return round(found.total - found.count) if found else None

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
        (first, many), (second, few) = self.groups[0], self.groups[min(group, len(self.groups) - 1)]
        total = len(self.answers)
        other = "the same answer" if first == second else f"{few} of {total} answers"
        return diff(first, second, (f"{many} of {total} answers", other))

    def to_dict(self) -> dict[str, Any]:
        counts = {"calls": self.calls, "answers": len(self.answers), "distinct": len(self.groups), "flips": self.flips}
        flags = {"same_decision_other_path": self.same_decision_other_path}
        if not self.temperature_applied:
            flags["temperature_applied"] = False
        if self.referred:
            counts["referred"] = self.referred
        parting = self.parting
        where = {"parts_at": {"step": parting[0], "steps": dict(parting[1])}} if parting else {}
        return self.key._asdict() | counts | flags | where | flatten(self.rates) | flatten_fields(self.fields)


def flatten(rates: dict[str, Rate | None]) -> dict[str, Any]:
    values = {name: found and found.value for name, found in rates.items()}
    return values | {"intervals": {name: dict(vars(found)) for name, found in rates.items() if found}}


def measure_case(key: CaseKey, calls: Iterable[Answer | Failure], materiality: float = 0.05) -> CaseDrift:
    calls = list(calls)
    answers = [one for one in calls if isinstance(one, Answer)]
    failures = [one for one in calls if isinstance(one, Failure)]
    worded = [answer for answer in answers if answer.text is not None]
    groups = Counter(str(answer.text) for answer in worded).most_common()

    rates: dict[str, Rate | None] = dict.fromkeys(MEASURES)
    if len(worded) > 1:
        usual, identical = groups[0]
        rates["identity"] = rate(identical, len(worded))
        rates["edit_distance"] = rate(sum(count * edit_distance(usual, text) for text, count in groups), len(worded))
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
    if due or (len(set(stated)) < 2 and 2 * len(stated) < len(answers)):
        return due
    return [answer.reading.decision or UNREADABLE for answer in answers]


def _paths(answers: Sequence[Answer]) -> list[tuple[str, ...]]:
    """Once any answer has a path, calling no tool is a path too."""
    paths = [answer.reading.path for answer in answers if not answer.referred]
    return [] if all(path is None for path in paths) else [path or () for path in paths]
