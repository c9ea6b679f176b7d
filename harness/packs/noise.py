"""A baseline's own noise, and the exact test of a new round against it. Nothing is drawn at random."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from harness.core.judge import Judge
from harness.core.stats import fisher_p_value, stratified_p_value
from harness.packs.calls import Asked, Rounds
from harness.packs.items import Item
from harness.packs.measures import Measure, Unit, measures
from harness.packs.policy import Policy
from harness.packs.readings import Agreements, likeness

_FEWEST_VALUES = 3
_STEPS = 24
_SET_ASIDE = 8  # one round in so many


@dataclass(frozen=True, eq=False)
class Norm:
    """What one unit gave in the baseline's rounds."""

    measure: Measure
    unit: Unit
    values: list[Any]

    @cached_property
    def distinct(self) -> dict[Hashable, Any]:
        """The first of each likeness. Most rounds give the same, so this spares comparing each with every other."""
        firsts: dict[Hashable, Any] = {}
        for value in self.values:
            firsts.setdefault(likeness(value), value)
        return firsts

    def gap_from_all(self, value: Any) -> float:
        return sum(self.measure.gap(value, other) for other in self.values)

    @cached_property
    def gaps(self) -> list[float]:
        """Of each value from all the others."""
        by_likeness = {like: self.gap_from_all(value) for like, value in self.distinct.items()}
        return [by_likeness[likeness(value)] for value in self.values]

    @property
    def disagreement(self) -> float:
        """The mean gap between two of its rounds."""
        return fmean(self.gaps) / (len(self.values) - 1)

    @cached_property
    def usual(self) -> Any:
        def both_ways(value: Any) -> float:
            gap_to_all = sum(self.measure.gap(other, value) for other in self.values)
            # Rounded, so that a tie falls the same way in every version of Python.
            return round(self.gap_from_all(value) + gap_to_all, 9)

        return self.values[0] if len(self.distinct) == 1 else min(self.distinct.values(), key=both_ways)

    @cached_property
    def departures(self) -> int:
        return sum(map(self.departs, self.values))

    @property
    def sample(self) -> list[Any]:
        """The rounds that had no say in the yardstick, and so depart from it as often as a new round would."""
        return self.values[max(1, len(self.values) // _SET_ASIDE) :]

    @cached_property
    def yardstick(self) -> Any:
        return Norm(self.measure, self.unit, self.values[: -len(self.sample)]).usual

    def departs(self, value: Any) -> bool:
        return value is not None and self.measure.gap(value, self.usual) > 0

    def scores(self, new: Any) -> list[float]:
        """How far each round stands out from the others, with the new one last."""
        old = [gaps + self.measure.gap(value, new) for gaps, value in zip(self.gaps, self.values, strict=True)]
        return [score / len(old) for score in (*old, self.gap_from_all(new))]

    def chance(self, departed: int, asked: int) -> float:
        return fisher_p_value(departed, asked, self.departures, len(self.values))


class Noise:
    """Each measure, with a Norm for every unit that the baseline could read."""

    def __init__(
        self,
        items: Sequence[Item],
        calls: Sequence[Asked],
        policy: Policy,
        judge: Judge,
        agreements: Iterable[Sequence[str]] = (),
    ) -> None:
        self.items, self.calls, self.policy = items, calls, policy
        self.agreement = Agreements(items, judge, agreements)
        self.norms: list[tuple[Measure, list[Norm]]] = []
        self.rounds = max(call.round for call in calls)
        baseline, numbers = Rounds(calls, policy.draws), range(1, self.rounds + 1)
        for measure in measures(items, baseline, policy, self.agreement):
            found = []
            for unit in measure.units:
                values = (measure.value(unit, baseline, number) for number in numbers)
                found.append(Norm(measure, unit, [value for value in values if value is not None]))
            self.norms.append((measure, [norm for norm in found if len(norm.values) >= _FEWEST_VALUES]))

    def to_ask_longer(self) -> list[Item]:
        """If any answer that can be counted varies, the items of all that can."""
        counted = [norm for measure, found in self.norms if measure.countable for norm in found]
        ids = {item.id for norm in counted for item in norm.unit.items}
        is_noisy = any(any(norm.gaps) for norm in counted)
        return [item for item in self.items if is_noisy and item.id in ids]

    def of(self, *names: str) -> list[Norm]:
        return [norm for measure, found in self.norms if measure.name in names for norm in found]


def chance_of_standing_out(scores: Sequence[Sequence[float]]) -> float:
    """Each row scores one unit in every round, the new round last.

    If nothing changed, the new round could as well be any other in each row. This is the chance of a total at least
    as high as the new round's. Scores are put on a grid so that the totals can be counted.
    """
    widest = max((max(row) - min(row) for row in scores), default=0)
    if widest < 1e-9:
        return 1.0
    rows = ([round(_STEPS * round((score - min(row)) / widest, 9)) for score in row] for row in scores)
    return stratified_p_value((steps[:-1], steps[-1:]) for steps in rows)
