"""From a baseline's noise and a pack's calls to verdicts. A pure function, so that a reviewer can recompute it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, WORST_FIRST, Check, worst
from harness.core.stats import stratified_p_value
from harness.packs.calls import Asked, Asking, Rounds
from harness.packs.limits import drowned_out
from harness.packs.measures import LANES, Measure, grade
from harness.packs.noise import Noise, Norm
from harness.packs.pooling import CountingTrial, Marks, PoolingTrial
from harness.packs.trial import Trial

Verdict = Literal["PASS", "WATCH", "ALERT"]
VERDICTS: dict[str, Verdict] = {PASSED: "PASS", WARNING: "WATCH", NOT_ASSESSED: "WATCH", FAILED: "ALERT"}
Earlier = Mapping[str, Sequence[Marks]]  # by lane, the tallies of earlier packs, oldest first
_MOST_EVIDENCE = 6
_CACHED = ("cached", "A cache answered in place of the system. Switch it off for these calls.")


@dataclass(frozen=True)
class Assessment:
    lanes: tuple[Check, ...]
    pending: list[Asking]  # what still has to be asked
    tallies: dict[str, Marks]  # by lane, for later packs to add to


def claims(lanes: Sequence[Check], calls: Sequence[Asked]) -> dict[str, Any]:
    """What a pack states at its top."""
    verdict = VERDICTS[worst(lane.status for lane in lanes)]
    complete = not any(call.is_lost for call in calls) and all(lane.status != NOT_ASSESSED for lane in lanes)
    verdicts = {lane.name: VERDICTS[lane.status] for lane in lanes}
    return {"verdict": verdict, "lanes": verdicts, "complete": complete}


def compare(noise: Noise, calls: Sequence[Asked], earlier: Earlier | None = None) -> Assessment:
    rounds = Rounds(calls, noise.policy.draws)
    trials = [_trial(measure, norms, rounds, noise) for measure, norms in noise.norms]
    counting = {trial.measure.lane: trial for trial in trials if isinstance(trial, CountingTrial)}
    warmer = any(trial.measure.name == "more randomness" and trial.repeated for trial in trials)
    unseen = drowned_out(noise)
    wanted = {(item.id, 1): Asking(1, item, item.draws(rounds.draws)) for item in noise.items}
    lanes = []
    for lane in LANES:
        own = [trial for trial in trials if trial.measure.lane == lane]
        if not own:
            continue
        needed = _needed(own, follow_up=not warmer and not any(trial.repeated for trial in own))
        wanted |= needed
        findings = [_given_sampling(trial.finding(), lane, warmer) for trial in own]
        if earlier and lane in counting and all(found.status != FAILED for found in findings):
            findings.append(counting[lane].over_packs(earlier.get(lane, ())))
        if own[0].measure.name == "accuracy":
            findings = _given_gains(findings, own[0])
        if lane in unseen:
            findings.append(Check("noise", WARNING, f"Could not see {unseen[lane]}"))
        findings = _given_losses(findings, list(needed.values()), rounds)
        lanes.append(_lane(lane, findings + [trial.unread() for trial in own], own))
    pending = [asking for asked, asking in wanted.items() if asked not in rounds.calls]
    return Assessment(tuple(lanes), pending, {lane: trial.tally for lane, trial in counting.items()})


def _trial(measure: Measure, norms: list[Norm], rounds: Rounds, noise: Noise) -> Trial:
    if not measure.countable:
        return Trial(measure, norms, rounds, noise.policy)
    trial = CountingTrial(measure, norms, rounds, noise.policy)
    is_long = noise.rounds > noise.policy.rounds or noise.rounds >= noise.policy.noisy_rounds
    return PoolingTrial(measure, norms, rounds, noise.policy) if is_long and not trial.quiet else trial


def _needed(trials: list[Trial], follow_up: bool) -> dict[tuple[str, int], Asking]:
    """By item and round, all that a lane's verdict rests on. Where two trials ask for one, the first says how."""
    needed = {}
    for trial in reversed(trials):
        for norm, number in trial.needs(follow_up):
            alone = trial.measure.rerun_alone and number > 1
            for item in norm.unit.items:
                needed[item.id, number] = Asking(number, item, item.draws(trial.policy.draws), alone)
    return needed


def _given_gains(findings: list[Check], accuracy: Trial) -> list[Check]:
    """Where accuracy is shown to have risen, the few answers that turned wrong are listed, and raise no ALERT here."""
    now = accuracy.values(1)
    chance = stratified_p_value((_rights(norm.values), _rights([call])) for norm, call in now.items())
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


def _given_losses(findings: list[Check], needed: list[Asking], rounds: Rounds) -> list[Check]:
    """Lost calls are the cause of whatever else could not be run, and so are named in its place."""
    missing = [asking for asking in needed if not rounds.of([asking.item], asking.round)]
    if not missing:
        return findings
    calls = (call for asking in missing for call in rounds.calls.get((asking.item.id, asking.round), ()))
    errors = dict(_CACHED if call.cached else (call.status, call.error) for call in calls if call.is_lost)
    reason = f"Could not be run in full: {len(missing)} of its {len(needed)} requests got no live answer."
    lost = Check("calls", NOT_ASSESSED, reason, tuple(f"{kind}: {error:.200}" for kind, error in errors.items()))
    return [*(found for found in findings if found.status != NOT_ASSESSED), lost]


def _lane(name: str, findings: list[Check], trials: list[Trial]) -> Check:
    """A lane's findings as one check, the worst first."""
    notable = [found for found in findings if found.status != PASSED]
    notable.sort(key=lambda found: WORST_FIRST.index(found.status))
    reasons = [found.reason for found in notable]
    if not notable:
        compared = [trial.measure.name for trial in trials if trial.values(1) and trial.measure.name != "answered"]
        reasons.append(f"No change beyond the baseline's noise. Looked at: {', '.join(compared)}.")
    now = trials[0].values(1)
    if trials[0].measure.name == "accuracy" and now:
        right = sum(_rights(now.values()))
        before = round(sum(fmean(_rights(norm.values)) for norm in now))
        reasons.append(f"{right} of {len(now)} right, against {before} in the baseline.")
    shown = [found.evidence for found in notable if found.evidence]
    evidence = [line for lines in shown for line in lines[: _MOST_EVIDENCE // len(shown) or 1]]
    return Check(name, notable[0].status if notable else PASSED, " ".join(reasons), tuple(evidence))


def _rights(calls: Iterable[Asked]) -> list[int]:
    return [grade(call) == "right" for call in calls]
