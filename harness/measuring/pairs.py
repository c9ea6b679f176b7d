"""Two models on the same cases: where they differ, and whether that is more than each one's own noise."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from operator import ne
from statistics import fmean
from typing import Any

from harness.core.stats import ALPHA, commonest, paired_p_value
from harness.measuring.answers import Answer, any_moved, figures_by_turn, first_parting
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import ModelDrift
from harness.measuring.fields import has_right_fields, values_by_field

KINDS = ("words", "figures", "decision", "path", "arguments", "fields")
MOST_FULLY_PAIRED = 12  # models
MOST_PAIRED_ANSWERS = 32
FEWEST_CASES = 6  # with fewer, a two-sided test cannot reach p < 0.05
Differ = Callable[[Any, Any], bool]


@dataclass(frozen=True)
class Parting:
    """The first `step`, from 1, at which two models' commonest episodes differ, and what each did there."""

    step: int
    first: str
    second: str


@dataclass(frozen=True)
class CaseDifference:
    """How the commonest answers of two models to one case differ. None where the case has no such thing."""

    task: str
    case_id: str
    words: bool | None
    figures: bool | None
    decision: bool | None
    first_decision: str | None
    second_decision: str | None
    path: bool | None  # the tools that were called, in order
    arguments: bool | None  # the same, with their arguments
    fields: bool | None  # any field that has a right value
    differing_fields: list[str]
    parts_at: Parting | None


@dataclass(frozen=True)
class PairedTest:
    """For accuracy, `observed` is the second model's and `reference` the first's.

    For any other measure, `observed` is how often an answer of one model differs from an answer of the
    other, and `reference` how often two answers of the same model do.
    """

    measure: str
    cases: int
    observed: float
    reference: float
    p_value: float

    @classmethod
    def of(cls, measure: str, shares: Sequence[tuple[float, float]], either_way: bool) -> "PairedTest":
        """From each case's observed share and its reference."""
        observed, reference = map(fmean, zip(*shares, strict=True))
        p_value = paired_p_value([one - other for one, other in shares], either_way)
        return cls(measure, len(shares), observed, reference, p_value)

    @property
    def verdict(self) -> str:
        if self.p_value < ALPHA:
            return "beyond noise"
        return "too few cases" if self.cases < FEWEST_CASES else "not shown"


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    cases: list[CaseDifference]
    tests: list[PairedTest]
    left_out: int  # cases that only one side answered
    other_prompts: int  # cases that share an id, but were not asked in the same words


class _Values:
    """What one model's answers to one case give for one kind of difference."""

    def __init__(self, values: Sequence[Hashable], differ: Differ = ne) -> None:
        self.all, self.differ = values, differ
        self.usual = commonest(values)

    @cached_property
    def noise(self) -> float:
        return _disagreement(self.all, None, self.differ)


class _SideAnswers:
    """One model's answers to one case, worked out once for all the pairs that it is in."""

    def __init__(self, case: CaseDrift, materiality: float) -> None:
        self.case = case
        decisions = list(case.decisions.elements())
        self.usual_decision = commonest(decisions) or None
        self.fields = _graded_fields(case)
        readings = [answer.reading for answer in case.answers]
        by_answer = {answer: figures_by_turn(answer.reading) for answer in set(case.answers)}
        figures = [by_answer[answer] for answer in case.answers if answer.text]
        self.values = {
            "words": _Values([answer.text for answer in case.answers if answer.text is not None]),
            "figures": _Values(figures, lambda ours, theirs: any_moved(theirs, ours, materiality)),
            "decision": _Values([decision.casefold() for decision in decisions]),  # a log's are in lower case
            "path": _Values([reading.path for reading in readings]),
            # A log may name its tools without their arguments.
            "arguments": _Values([reading.arguments for reading in readings if reading.arguments or not reading.path]),
            "fields": _Values(list(zip(*self.fields.values(), strict=True))),
        }

    @cached_property
    def usual_episode(self) -> Answer:
        """The commonest of those that make the commonest calls."""
        calls = commonest(answer.reading.arguments for answer in self.case.answers)
        usual = Counter(answer for answer in self.case.answers if answer.reading.arguments == calls)
        return usual.most_common(1)[0][0]


_Side = dict[tuple[str, str], _SideAnswers]


def _graded_fields(case: CaseDrift) -> dict[str, list[tuple[str, ...]]]:
    if not has_right_fields(case.answers):
        return {}
    values = values_by_field(case.answers)
    return {name: values[name] for name in sorted(values) if case.fields[name]["accuracy"]}


def answered(model: ModelDrift) -> dict[tuple[str, str], CaseDrift]:
    """By task and case id."""
    return {(case.key.task, case.key.case_id): case for case in model.cases if case.answers}


def pairs_of(models: Sequence[ModelDrift], materiality: float) -> list[Pair]:
    sides = [{name: _SideAnswers(case, materiality) for name, case in answered(model).items()} for model in models]
    return [_pair(models[one].label, models[other].label, sides[one], sides[other]) for one, other in _meetings(sides)]


def _meetings(sides: Sequence[_Side]) -> Iterator[tuple[int, int]]:
    """Those that have a case in common. Of many, each meets only the first: all pairs would grow with the square."""
    if len(sides) <= MOST_FULLY_PAIRED:
        everyone = combinations(range(len(sides)), 2)
        yield from ((one, other) for one, other in everyone if sides[one].keys() & sides[other])
        return
    first_with: dict[tuple[str, str], int] = {}
    for number, side in enumerate(sides):
        first = min((first_with.setdefault(name, number) for name in side), default=number)
        if first < number:
            yield first, number


def _pair(first: str, second: str, left: _Side, right: _Side) -> Pair:
    both = [(left[name], right[name]) for name in left if name in right]
    shares: dict[str, list[tuple[float, float]]] = {name: [] for name in (*KINDS, "accuracy")}
    other_prompts = 0
    for one, other in both:
        for kind in KINDS:
            ours, theirs = one.values[kind], other.values[kind]
            if _applies(ours, theirs) and min(len(ours.all), len(theirs.all)) > 1:
                between = _disagreement(ours.all, theirs.all, ours.differ)
                shares[kind].append((between, (ours.noise + theirs.noise) / 2))
        before, after = one.case.rates["accuracy"], other.case.rates["accuracy"]
        if before and after:
            shares["accuracy"].append((after.value, before.value))
        prompts = {one.case.key.prompt_hash, other.case.key.prompt_hash} - {None}  # a log has none
        other_prompts += len(prompts) > 1
    tests = [PairedTest.of(name, own, either_way=name == "accuracy") for name, own in shares.items() if own]
    cases = [_difference(one, other) for one, other in both]
    return Pair(first, second, cases, tests, len(left.keys() ^ right.keys()), other_prompts)


def _applies(ours: _Values, theirs: _Values) -> bool:
    return bool(ours.all and theirs.all) and (any(ours.all) or any(theirs.all))


def _difference(first: _SideAnswers, second: _SideAnswers) -> CaseDifference:
    differs: dict[str, bool | None] = {}
    for kind in KINDS:
        ours, theirs = first.values[kind], second.values[kind]
        differs[kind] = ours.differ(ours.usual, theirs.usual) if _applies(ours, theirs) else None
    common = [name for name in first.fields if name in second.fields]
    fields = [name for name in common if commonest(first.fields[name]) != commonest(second.fields[name])]
    differs["fields"] = bool(fields) if first.fields and second.fields else None
    parting = first_parting([first.usual_episode, second.usual_episode])
    return CaseDifference(
        task=first.case.key.task,
        case_id=first.case.key.case_id,
        first_decision=first.usual_decision,
        second_decision=second.usual_decision,
        differing_fields=fields,
        parts_at=Parting(parting[0], *parting[1]) if parting else None,
        **differs,
    )


def _disagreement(ours: Sequence[Hashable], theirs: Sequence[Hashable] | None, differ: Differ) -> float:
    """The share of pairs that differ: one of ours with one of theirs, or with another of ours."""
    left, right = Counter(ours), Counter(theirs or ours)
    if differ is ne:
        differing = left.total() * right.total() - sum(count * right[value] for value, count in left.items())
    elif max(len(left), len(right)) > MOST_PAIRED_ANSWERS:  # every pair has to be looked at, so thin them out
        return _disagreement(_halved(ours), theirs and _halved(theirs), differ)
    else:
        differing = sum(left[one] * right[other] for one, other in product(left, right) if differ(one, other))
    partners = len(theirs) if theirs else len(ours) - 1
    return differing / (len(ours) * partners)


def _halved(values: Sequence[Hashable]) -> Sequence[Hashable]:
    return values[: max(2, len(values) // 2)]
