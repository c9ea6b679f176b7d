"""Accuracy and agreement, field by field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from harness.core.scoring import FIELD
from harness.core.stats import Rate, mean_rate
from harness.measuring.answers import Answer, agreement, share
from harness.text.leaves import with_parents

MOST_FIELDS = 200
FieldRates = dict[str, dict[str, Rate | None]]


def has_right_fields(answers: Sequence[Answer]) -> bool:
    return bool(answers) and any(check.name.startswith(FIELD) for check in answers[0].checks)


def field_rates(answers: Sequence[Answer]) -> FieldRates:
    verdicts = _verdicts(answers)
    return {
        name: {"accuracy": share(verdicts.get(name, [])), "agreement": agreement(values)}
        for name, values in values_by_field(answers).items()
    }


def _verdicts(answers: Sequence[Answer]) -> dict[str, list[bool | None]]:
    right: dict[str, list[bool | None]] = defaultdict(list)
    for answer, count in Counter(answers).items():
        for check in answer.checks:
            if check.accuracy and check.name.startswith(FIELD):
                right[check.name.removeprefix(FIELD)] += [check.passed] * count
            elif check.name == "decision" and answer.reading.fields and answer.decision_field:
                right[answer.decision_field] += [check.passed] * count
    return right


def values_by_field(answers: Sequence[Answer]) -> dict[str, list[tuple[str, ...]]]:
    """What each answer gives for each field. Those with a right value come first, and take in their own parts."""
    graded = _verdicts(answers)
    values: dict[str, dict[Answer, list[str]]] = {name: {} for name in graded}
    for answer in dict.fromkeys(answers):
        for key, value in answer.reading.fields:
            name = next((whole for whole in with_parents(key) if whole in graded), key)
            if value != "null":
                values.setdefault(name, {}).setdefault(answer, []).append(f"{key}={value}")
    kept = islice(values.items(), MOST_FIELDS)
    return {name: [tuple(given.get(answer, ())) for answer in answers] for name, given in kept}


def mean_field_rates(cases: Iterable[FieldRates]) -> FieldRates:
    found: dict[str, dict[str, list[Rate]]] = defaultdict(lambda: {"accuracy": [], "agreement": []})
    for fields in cases:
        for name, rates in fields.items():
            for measure, one in rates.items():
                if one:
                    found[name][measure].append(one)
    return {name: {measure: mean_rate([of]) for measure, of in rates.items()} for name, rates in found.items()}
