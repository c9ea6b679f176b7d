"""From a baseline's calls and a pack's calls to verdicts. A pure function, so that a reviewer can recompute it.

Round 1 asks everything. Round 2 asks a flagged measure again, and any lone unit that moved. One that moved twice is
followed up, since a bias may touch a single case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from textwrap import shorten
from typing import Any, Literal

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Status
from harness.packs.calls import Call, Rounds, Turn, is_lost
from harness.packs.items import Item
from harness.packs.measures import LANES, Measure, Unit, measures
from harness.packs.noise import chance_of_departures, chance_of_standing_out
from harness.packs.policy import Policy

Verdict = Literal["PASS", "WATCH", "ALERT"]
VERDICTS: dict[str, Verdict] = {PASSED: "PASS", WARNING: "WATCH", NOT_ASSESSED: "WATCH", FAILED: "ALERT"}
_BEST_FIRST: tuple[Status, ...] = (PASSED, WARNING, NOT_ASSESSED, FAILED)
_FEWEST_VALUES = 3
_MOST_FOLLOWED = 3
_LOOKS = (7, 12, 17, 22)  # a followed unit is judged after this many rounds, though never proven at the first
_LASTING = 0.75  # the share of rounds in which it must depart
_MOST_EVIDENCE = 6


@dataclass(frozen=True, eq=False)
class Norm:
    """What one unit gave in the baseline's rounds."""

    measure: Measure
    unit: Unit
    values: list[Any]

    @cached_property
    def gaps(self) -> list[float]:
        """Of each value from all the others."""
        return [sum(self.measure.gap(value, other) for other in self.values) for value in self.values]

    @cached_property
    def usual(self) -> Any:
        both_ways = [sum(self.measure.gap(other, value) for other in self.values) for value in self.values]
        return self.values[min(range(len(self.values)), key=lambda n: self.gaps[n] + both_ways[n])]

    @cached_property
    def departures(self) -> int:
        return sum(map(self.departs, self.values))

    def departs(self, value: Any) -> bool:
        return value is not None and self.measure.gap(value, self.usual) > 0

    def scores(self, new: Any) -> list[float]:
        """How far each round stands out from the others, with the new one last."""
        old = [gaps + self.measure.gap(value, new) for gaps, value in zip(self.gaps, self.values, strict=True)]
        return [score / len(old) for score in (*old, sum(self.measure.gap(new, value) for value in self.values))]

    def chance(self, departed: int, asked: int) -> float:
        return chance_of_departures(self.departures, len(self.values), departed, asked)

    def read(self, rounds: Rounds, number: int) -> Any:
        calls = rounds.of(self.unit.items, number)
        return calls and self.measure.read(calls, self.unit)


def norms(measure: Measure, baseline: Rounds, policy: Policy) -> list[Norm]:
    """For the units that the baseline could read."""
    found = []
    for unit in measure.units:
        values = (Norm(measure, unit, []).read(baseline, number) for number in range(1, policy.rounds + 1))
        found.append(Norm(measure, unit, [value for value in values if value is not None]))
    return [norm for norm in found if len(norm.values) >= _FEWEST_VALUES]


@dataclass
class _Trial:
    """One measure, put to a pack's calls."""

    measure: Measure
    norms: list[Norm]
    rounds: Rounds
    policy: Policy
    seen: dict[int, dict[Norm, Any]] = field(default_factory=dict)

    def values(self, number: int) -> dict[Norm, Any]:
        if number not in self.seen:
            read = ((norm, norm.read(self.rounds, number)) for norm in self.norms)
            self.seen[number] = {norm: value for norm, value in read if value is not None}
        return self.seen[number]

    def moved(self, number: int) -> list[Norm]:
        return [norm for norm, value in self.values(number).items() if norm.departs(value)]

    @cached_property
    def quiet(self) -> bool:
        return not any(gap for norm in self.norms for gap in norm.gaps)

    def chance(self, number: int) -> float:
        """That the baseline's own noise would make a round stand out so far."""
        # One slip on a fairness base flips all its pairs at once, so they count as one.
        groups: dict[tuple[str, int], list[list[float]]] = {}
        for norm, value in self.values(number).items():
            groups.setdefault((norm.unit.items[0].id, len(norm.values)), []).append(norm.scores(value))
        scores = [[sum(column) for column in zip(*rows, strict=True)] for rows in groups.values()]
        noise = sum(fmean(norm.gaps) / (len(norm.values) - 1) for norm in self.values(number))
        too_small = sum(row[-1] for row in scores) < self.measure.noise_ratio * noise
        return 1.0 if too_small else chance_of_standing_out(scores)

    @cached_property
    def flagged(self) -> bool:
        return bool(self.moved(1)) if self.quiet else self.chance(1) <= self.policy.watch_alpha

    @cached_property
    def rerun(self) -> bool:
        return self.flagged or self.chance(1) <= self.policy.rerun_alpha

    @cached_property
    def repeated(self) -> bool:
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
        twice = [norm for norm in self.suspects if norm.departs(self.values(2).get(norm))]
        steadiest = sorted(twice, key=lambda norm: norm.departures)[: _MOST_FOLLOWED + len(self.norms) // 100]
        return {norm: self._follow(norm) for norm in steadiest}

    def _follow(self, norm: Norm) -> tuple[int, float]:
        """How many rounds it takes to settle one unit, and the chance of its departures in them."""
        for look in _LOOKS:
            if not all(self.rounds.of(norm.unit.items, number) for number in range(1, look + 1)):
                return look, 1.0
            departed = sum(norm.departs(norm.read(self.rounds, number)) for number in range(1, look + 1))
            chance = norm.chance(departed, look)
            if departed < _LASTING * look or (look > _LOOKS[0] and chance <= self.policy.case_alpha):
                return look, chance if departed >= _LASTING * look else 1.0
        return look, chance

    def needs(self, follow_up: bool) -> Iterator[tuple[Norm, int]]:
        yield from ((norm, 1) for norm in self.norms if not self.measure.optional)
        yield from ((norm, 2) for norm in (self.norms if self.rerun else self.suspects))
        if follow_up:
            yield from ((norm, n) for norm, (look, _) in self.followed.items() for n in range(3, look + 1))

    def finding(self) -> Check:
        def lasting(alpha: float) -> list[Norm]:
            return [norm for norm, (_, chance) in self.followed.items() if chance <= alpha]

        name = self.measure.name
        twice = [norm for norm in self.moved(1) if norm.departs(self.values(2).get(norm))]
        if self.repeated:
            return self._complaint(FAILED, twice or self.moved(1), "and again on the rerun")
        if proven := lasting(self.policy.case_alpha):
            return self._complaint(FAILED, proven, "and again when asked many more times")
        if doubtful := lasting(self.policy.rerun_alpha) or self.moved(1) * self.flagged:
            return self._complaint(WARNING, doubtful, "but asking again did not confirm it")
        if not self.measure.optional and not self.values(1):
            return Check(name, NOT_ASSESSED, f"Could not be run: no {name} could be read from the answers.")
        unseen = [n for n in self.norms if n not in self.values(1) and self.rounds.of(n.unit.items, 1)]
        if unseen := [norm for norm in unseen if len(norm.values) == self.policy.rounds]:
            return Check(name, WARNING, f"The baseline could read {name}, but {len(unseen)} answers now show none.")
        return Check(name, PASSED)

    def _complaint(self, status: Status, moved: list[Norm], outcome: str) -> Check:
        attributes = dict.fromkeys(norm.unit.items[1].attribute or "" for norm in moved if len(norm.unit.items) > 1)
        what = self.measure.complaint + f" on {', '.join(attributes)}" * bool(attributes)
        changes: dict[str, list[str]] = {}
        for norm in moved:
            before, now = (shorten(self.measure.show(v)[:400], 120) for v in (norm.usual, self.values(1)[norm]))
            changes.setdefault(f"{before} -> {now}", []).append(norm.unit.label)
        evidence = [
            f"{'; '.join(labels[:3])}{f' and {len(labels) - 3} more' * (len(labels) > 3)}: {change}"
            for change, labels in changes.items()
        ]
        reason = f"{what} ({len(moved)} of {len(self.norms)}), {outcome}."
        return Check(self.measure.name, status, reason, tuple(evidence[:_MOST_EVIDENCE]))


@dataclass(frozen=True)
class Judgement:
    lanes: tuple[Check, ...]
    pending: list[Turn]  # what still has to be asked

    @property
    def verdict(self) -> Verdict:
        return VERDICTS[max((lane.status for lane in self.lanes), key=_BEST_FIRST.index)]


class Judge:
    """Knows a baseline's noise, and judges any calls against it."""

    def __init__(self, items: Sequence[Item], calls: Sequence[Call], policy: Policy) -> None:
        self.items, self.policy = items, policy
        baseline = Rounds(calls, policy.draws)
        self.norms = [(measure, norms(measure, baseline, policy)) for measure in measures(items, baseline, policy)]

    def of(self, name: str) -> list[Norm]:
        return [norm for measure, found in self.norms if measure.name == name for norm in found]

    def judge(self, calls: Sequence[Call]) -> Judgement:
        rounds = Rounds(calls, self.policy.draws)
        trials = [_Trial(measure, found, rounds, self.policy) for measure, found in self.norms]
        warmer = any(trial.measure.name == "more randomness" and trial.repeated for trial in trials)
        pending = {(item.id, 1): rounds.turn(item, 1) for item in self.items}
        lanes = []
        for lane in LANES:
            if own := [trial for trial in trials if trial.measure.lane == lane]:
                follow_up = not warmer and not any(trial.repeated for trial in own)
                turns = {
                    (item.id, n): rounds.turn(item, n)._replace(alone=trial.measure.rerun_alone and n > 1)
                    for trial in reversed(own)
                    for norm, n in trial.needs(follow_up)
                    for item in norm.unit.items
                }
                pending |= turns
                findings = [_given_sampling(trial.finding(), lane, warmer) for trial in own]
                lanes.append(_lane(lane, [*findings, *_lost(list(turns.values()), rounds)], own))
        return Judgement(tuple(lanes), [t for t in pending.values() if not rounds.was_asked(t.item, t.round)])


def _given_sampling(finding: Check, lane: str, warmer: bool) -> Check:
    """More randomness rewords answers and flips close decisions, with no new model or bias behind it."""
    if not warmer or finding.status != FAILED or finding.name not in ("golden answers", "flips"):
        return finding
    reason = f"{finding.reason} The change in sampling could cause this by itself."
    return Check(finding.name, WARNING if lane == "identity" else FAILED, reason, finding.evidence)


def _lost(turns: list[Turn], rounds: Rounds) -> Iterator[Check]:
    if missing := [turn for turn in turns if not rounds.of([turn.item], turn.round)]:
        calls = (call for turn in missing for call in rounds.calls.get((turn.item.id, turn.round), ()))
        errors = {call["status"]: call["error"] for call in calls if is_lost(call)}
        reason = f"Could not be run in full: {len(missing)} of its {len(turns)} requests went unanswered."
        yield Check("calls", NOT_ASSESSED, reason, tuple(f"{kind}: {error:.200}" for kind, error in errors.items()))


def _lane(name: str, findings: list[Check], trials: list[_Trial]) -> Check:
    if findings[-1].name == "calls":
        findings = [found for found in findings[:-1] if found.status != NOT_ASSESSED] + findings[-1:]
    notable = sorted((f for f in findings if f.status != PASSED), key=lambda f: -_BEST_FIRST.index(f.status))
    compared = [trial.measure.name for trial in trials if trial.values(1) and trial.measure.name != "answered"]
    reasons = [found.reason for found in notable] or [
        f"No change beyond the baseline's noise. Looked at: {', '.join(compared)}."
    ]
    if (accuracy := trials[0]).measure.name == "accuracy" and (now := accuracy.values(1)):
        right, before = sum(not wrong for wrong in now.values()), sum(not norm.usual for norm in now)
        reasons.append(f"{right} of {len(now)} right, against {before} in the baseline.")
    evidence = [line for found in notable for line in found.evidence[: _MOST_EVIDENCE // len(notable) or 1]]
    return Check(name, notable[0].status if notable else PASSED, " ".join(reasons), tuple(evidence))
