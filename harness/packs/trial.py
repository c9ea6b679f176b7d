"""One measure, put to a pack's calls.

Round 1 asks everything. Round 2 asks a flagged measure again, and any lone unit that moved. One that moved twice is
followed up, since a bias may touch a single case.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Status
from harness.display import listed, shortened
from harness.packs.calls import Rounds
from harness.packs.measures import Measure
from harness.packs.noise import Norm, chance_of_standing_out
from harness.packs.policy import Policy

_MOST_FOLLOWED = 3
_LOOKS = (7, 12, 17, 22)  # a followed unit is judged after this many rounds, though never proven at the first
_LASTING = 0.75  # the share of rounds in which it must depart


@dataclass
class Trial:
    measure: Measure
    norms: list[Norm]
    rounds: Rounds
    policy: Policy
    seen: dict[int, dict[Norm, Any]] = field(default_factory=dict)

    def values(self, number: int) -> dict[Norm, Any]:
        if number not in self.seen:
            read = ((norm, self.measure.value(norm.unit, self.rounds, number)) for norm in self.norms)
            self.seen[number] = {norm: value for norm, value in read if value is not None}
        return self.seen[number]

    def moved(self, number: int) -> list[Norm]:
        return [norm for norm, value in self.values(number).items() if norm.departs(value)]

    @cached_property
    def quiet(self) -> bool:
        """The baseline had no noise, so any change stands out."""
        return not any(gap for norm in self.norms for gap in norm.gaps)

    def chance(self, number: int) -> float:
        """That the baseline's own noise would make a round stand out so far."""
        # One slip on a fairness base flips all its pairs at once, so they count as one.
        groups: dict[tuple[str, int], list[list[float]]] = {}
        for norm, value in self.values(number).items():
            groups.setdefault((norm.unit.items[0].id, len(norm.values)), []).append(norm.scores(value))
        scores = [[sum(column) for column in zip(*rows, strict=True)] for rows in groups.values()]
        noise = sum(norm.disagreement for norm in self.values(number))
        too_small = sum(row[-1] for row in scores) < self.measure.noise_ratio * noise
        return 1.0 if too_small else chance_of_standing_out(scores)

    @cached_property
    def flagged(self) -> bool:
        """The first round alone is worth a WATCH."""
        return bool(self.moved(1)) if self.quiet else self.chance(1) <= self.policy.watch_alpha

    @cached_property
    def rerun(self) -> bool:
        return self.flagged or self.chance(1) <= self.policy.rerun_alpha

    @cached_property
    def repeated(self) -> bool:
        """The two rounds together are worth an ALERT."""
        if not self.rerun or self.chance(2) > self.policy.rerun_alpha:
            return False
        return self.quiet or self.chance(1) * self.chance(2) <= self.policy.alert_alpha

    @cached_property
    def suspects(self) -> list[Norm]:
        """Units that moved, and that were steady enough in the baseline for that to be provable on its own."""
        if self.measure.volatile and not self.quiet:
            return []
        return [norm for norm in self.moved(1) if norm.chance(_LOOKS[-1], _LOOKS[-1]) <= self.policy.case_alpha]

    @cached_property
    def followed(self) -> dict[Norm, tuple[int, float]]:
        steadiest = sorted(self._moving_again(self.suspects), key=lambda norm: norm.departures)
        most = _MOST_FOLLOWED + len(self.norms) // 100
        return {norm: self._follow(norm) for norm in steadiest[:most]}

    def _moving_again(self, norms: list[Norm]) -> list[Norm]:
        return [norm for norm in norms if norm.departs(self.values(2).get(norm))]

    def _follow(self, norm: Norm) -> tuple[int, float]:
        """How many rounds it takes to settle one unit, and the chance of its departures in them."""
        for look in _LOOKS:
            if not all(self.rounds.of(norm.unit.items, number) for number in range(1, look + 1)):
                return look, 1.0
            departed = sum(norm.departs(self.measure.value(norm.unit, self.rounds, n)) for n in range(1, look + 1))
            if departed < _LASTING * look:
                return look, 1.0
            chance = norm.chance(departed, look)
            if look > _LOOKS[0] and chance <= self.policy.case_alpha:
                break
        return look, chance

    def needs(self, follow_up: bool) -> Iterator[tuple[Norm, int]]:
        """Each unit and round that the verdict rests on."""
        yield from ((norm, 1) for norm in self.norms if not self.measure.optional)
        yield from ((norm, 2) for norm in (self.norms if self.rerun else self.suspects))
        if follow_up:
            yield from ((norm, n) for norm, (look, _) in self.followed.items() for n in range(3, look + 1))

    def change(self) -> Check:
        def lasting(alpha: float) -> list[Norm]:
            return [norm for norm, (_, chance) in self.followed.items() if chance <= alpha]

        moved = self.moved(1)
        if self.repeated:
            return self._complaint(FAILED, self._moving_again(moved) or moved, "and again on the rerun")
        if proven := lasting(self.policy.case_alpha):
            return self._complaint(FAILED, proven, "and again when asked many more times")
        doubtful = lasting(self.policy.rerun_alpha)
        if doubtful or (self.flagged and moved):
            outcome = "but asking again did not confirm it" if self.values(2) else "but there is no rerun to confirm it"
            return self._complaint(WARNING, doubtful or moved, outcome)
        return Check(self.measure.name, PASSED)

    def finding(self) -> Check:
        name, change = self.measure.name, self.change()
        if change.status != PASSED:
            return change
        if not self.measure.optional and not self.values(1):
            return Check(name, NOT_ASSESSED, f"Could not be run: no {name} could be read from the answers.")
        always_shown = [norm for norm in self.norms if len(norm.values) >= self.policy.rounds]
        unseen = [norm for norm in always_shown if norm not in self.values(1) and self.rounds.of(norm.unit.items, 1)]
        if unseen:
            return Check(name, WARNING, f"The baseline could read {name}, but {len(unseen)} answers now show none.")
        return Check(name, PASSED)

    def unread(self) -> Check:
        """Answers that may or may not have changed: unlike any in the baseline, or like one that was rare in it."""
        unread, gap = self.measure.unread, self.measure.gap
        if unread is None:
            return Check("unread", PASSED)
        answers = [(norm, new) for number in (2, 1) for norm, new in self.values(number).items()]
        doubtful = [(norm, new) for norm, new in answers if any(unread(new, old) for old in norm.values)]
        found = {norm: new for norm, new in doubtful if all(unread(new, old) or gap(new, old) for old in norm.values)}
        if doubtful and not found:
            wording = replace(self.measure, gap=unread)
            norms = [Norm(wording, norm.unit, norm.values) for norm in self.norms]
            shift = Trial(wording, norms, self.rounds, self.policy)
            found = {norm: shift.values(1)[norm] for norm in shift.moved(1) if shift.flagged}
        if not found:
            return Check("unread", PASSED)
        reason = f"Answers changed in a way that could not be read ({len(found)} of {len(self.norms)})."
        advice = "Read them yourself, or name a model that can with --judge."
        return Check("unread", NOT_ASSESSED, f"{reason} {advice}", self.changes(found))

    def _complaint(self, status: Status, moved: list[Norm], outcome: str) -> Check:
        attributes = dict.fromkeys(norm.unit.items[1].attribute or "" for norm in moved if len(norm.unit.items) > 1)
        what = f"{self.measure.complaint} on {', '.join(attributes)}" if attributes else self.measure.complaint
        evidence = self.changes({norm: self.values(1)[norm] for norm in moved})
        return Check(self.measure.name, status, f"{what} ({len(moved)} of {len(self.norms)}), {outcome}.", evidence)

    def changes(self, moved: dict[Norm, Any]) -> tuple[str, ...]:
        labels: dict[str, list[str]] = {}
        for norm, new in moved.items():
            change = f"{self._shown(norm.usual)} -> {self._shown(new)}"
            why = self.measure.why and self.measure.why(norm.usual, new)
            labels.setdefault(f"{change} ({shortened(why, 120)})" if why else change, []).append(norm.unit.label)
        return tuple(f"{listed(its_labels, 3)}: {change}" for change, its_labels in labels.items())

    def _shown(self, value: Any) -> str:
        return shortened(" ".join(self.measure.show(value).split()), 120)
