"""From a baseline's noise and a pack's calls to verdicts. A pure function, so that a reviewer can recompute it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Status
from harness.core.stats import stratified_p_value
from harness.packs.calls import Asked, Rounds, Turn
from harness.packs.limits import drowned_out
from harness.packs.measures import LANES, Measure, grade
from harness.packs.noise import Noise, Norm
from harness.packs.pooling import Counted, Pooled, Tally
from harness.packs.trial import Trial

Verdict = Literal["PASS", "WATCH", "ALERT"]
VERDICTS: dict[str, Verdict] = {PASSED: "PASS", WARNING: "WATCH", NOT_ASSESSED: "WATCH", FAILED: "ALERT"}
Earlier = Mapping[str, Sequence[Tally]]  # by lane, the tallies of earlier packs, oldest first
_BEST_FIRST: tuple[Status, ...] = (PASSED, WARNING, NOT_ASSESSED, FAILED)
_MOST_EVIDENCE = 6
_CACHED = ("cached", "A cache answered in place of the system. Switch it off for these calls.")


@dataclass(frozen=True)
class Comparison:
    lanes: tuple[Check, ...]
    pending: list[Turn]  # what still has to be asked
    tallies: dict[str, Tally]  # by lane, for later packs to add to


def claims(lanes: Sequence[Check], calls: Sequence[Asked]) -> dict[str, Any]:
    """What a pack states at its top."""
    worst = max((lane.status for lane in lanes), key=_BEST_FIRST.index)
    complete = not any(call.is_lost for call in calls) and all(lane.status != NOT_ASSESSED for lane in lanes)
    verdicts = {lane.name: VERDICTS[lane.status] for lane in lanes}
    return {"verdict": VERDICTS[worst], "lanes": verdicts, "complete": complete}


def compare(noise: Noise, calls: Sequence[Asked], earlier: Earlier | None = None) -> Comparison:
    rounds = Rounds(calls, noise.policy.draws)
    trials = [_trial(measure, norms, rounds, noise) for measure, norms in noise.norms]
    counted = {trial.measure.lane: trial for trial in trials if isinstance(trial, Counted)}
    warmer = any(trial.measure.name == "more randomness" and trial.repeated for trial in trials)
    unseen = drowned_out(noise)
    wanted = {(item.id, 1): rounds.turn(item, 1) for item in noise.items}
    lanes = []
    for lane in LANES:
        if not (own := [trial for trial in trials if trial.measure.lane == lane]):
            continue
        follow_up = not warmer and not any(trial.repeated for trial in own)
        turns = {
            (item.id, number): rounds.turn(item, number)._replace(alone=trial.measure.rerun_alone and number > 1)
            for trial in reversed(own)
            for norm, number in trial.needs(follow_up)
            for item in norm.unit.items
        }
        wanted |= turns
        findings = [_given_sampling(trial.finding(), lane, warmer) for trial in own]
        if earlier and lane in counted and all(found.status != FAILED for found in findings):
            findings.append(counted[lane].over_packs(earlier.get(lane, ())))
        if own[0].measure.name == "accuracy":
            findings = _given_gains(findings, own[0])
        if lane in unseen:
            findings.append(Check("noise", WARNING, f"Could not see {unseen[lane]}"))
        if (lost := _lost(list(turns.values()), rounds)) is not None:
            # It is the cause of whatever else could not be run.
            findings = [found for found in findings if found.status != NOT_ASSESSED] + [lost]
        lanes.append(_lane(lane, findings + [trial.unread() for trial in own], own))
    pending = [turn for asked, turn in wanted.items() if asked not in rounds.calls]
    return Comparison(tuple(lanes), pending, {lane: trial.tally for lane, trial in counted.items()})


def _trial(measure: Measure, norms: list[Norm], rounds: Rounds, noise: Noise) -> Trial:
    if not measure.countable:
        return Trial(measure, norms, rounds, noise.policy)
    trial = Counted(measure, norms, rounds, noise.policy)
    is_long = noise.rounds > noise.policy.rounds or noise.rounds >= noise.policy.noisy_rounds
    return Pooled(measure, norms, rounds, noise.policy) if is_long and not trial.quiet else trial


def _given_gains(findings: list[Check], accuracy: Trial) -> list[Check]:
    """Where accuracy is shown to have risen, the few answers that turned wrong are listed, and raise no ALERT here."""

    def rights(calls: Sequence[Asked]) -> list[int]:
        return [grade(call) == "right" for call in calls]

    now = accuracy.values(1)
    chance = stratified_p_value((rights(norm.values), rights([call])) for norm, call in now.items())
    if chance > accuracy.policy.case_alpha:
        return findings
    eased = [replace(f, status=WARNING) if (f.name, f.status) == ("accuracy", FAILED) else f for f in findings]
    return [Check("gains", WARNING, "Changed, and for the better."), *eased]


def _given_sampling(finding: Check, lane: str, warmer: bool) -> Check:
    """More randomness rewords answers and flips close decisions, with no new model or bias behind it."""
    if not warmer or finding.status != FAILED or finding.name not in ("golden answers", "flips"):
        return finding
    reason = f"{finding.reason} The change in sampling could cause this by itself."
    return replace(finding, status=WARNING if lane == "identity" else FAILED, reason=reason)


def _lost(turns: list[Turn], rounds: Rounds) -> Check | None:
    if not (missing := [turn for turn in turns if not rounds.of([turn.item], turn.round)]):
        return None
    calls = (call for turn in missing for call in rounds.calls.get((turn.item.id, turn.round), ()))
    errors = dict(_CACHED if call.cached else (call.status, call.error) for call in calls if call.is_lost)
    reason = f"Could not be run in full: {len(missing)} of its {len(turns)} requests got no live answer."
    return Check("calls", NOT_ASSESSED, reason, tuple(f"{kind}: {error:.200}" for kind, error in errors.items()))


def _lane(name: str, findings: list[Check], trials: list[Trial]) -> Check:
    """A lane's findings as one check, the worst first."""
    notable = sorted((f for f in findings if f.status != PASSED), key=lambda f: -_BEST_FIRST.index(f.status))
    compared = [trial.measure.name for trial in trials if trial.values(1) and trial.measure.name != "answered"]
    reasons = [found.reason for found in notable] or [
        f"No change beyond the baseline's noise. Looked at: {', '.join(compared)}."
    ]
    if (accuracy := trials[0]).measure.name == "accuracy" and (now := accuracy.values(1)):
        right = sum(grade(call) == "right" for call in now.values())
        before = round(sum(fmean(grade(call) == "right" for call in norm.values) for norm in now))
        reasons.append(f"{right} of {len(now)} right, against {before} in the baseline.")
    shown = [found.evidence for found in notable if found.evidence]
    evidence = [line for lines in shown for line in lines[: _MOST_EVIDENCE // len(shown) or 1]]
    return Check(name, notable[0].status if notable else PASSED, " ".join(reasons), tuple(evidence))
