"""What each lane looks at. Every measure reads a value from a unit's calls, and says how far two values lie apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp
from operator import ne
from statistics import fmean
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, WARNING
from harness.core.agreement import DIFFERENT, SAME, UNREAD, agree
from harness.core.call import OK
from harness.packs.calls import Asked, Rounds
from harness.packs.items import Item
from harness.packs.near_ties import parting, spread
from harness.packs.policy import Policy
from harness.packs.readings import Agreements, identical, lacks_decision

FlipPair = tuple[Asked, Asked]  # a fairness base and its variant
LANES = ("identity", "sampling", "performance", "stability", "fairness", "drafts")
_ROUNDING_NOISE = 0.001  # in a token's probability


@dataclass(frozen=True)
class Unit:
    """The items whose calls give one value: a single item, or a fairness base and its variant."""

    label: str
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Measure:
    lane: str
    name: str
    complaint: str
    units: list[Unit]
    read: Callable[[list[Asked]], Any]  # None where the calls do not show it
    gap: Callable[[Any, Any], float] = ne  # of a new value from an old one; 0 if it is no cause for concern
    show: Callable[[Any], str] = str
    unread: Callable[[Any, Any], bool] | None = None  # whether it cannot be told if there is a gap
    why: Callable[[Any, Any], str] | None = None  # what `show` leaves out of a change from an old value
    optional: bool = False  # not every system offers it
    volatile: bool = False  # batching alone moves it, so on a noisy system one unit proves nothing
    noise_ratio: float = 0  # a shift must be this many times the baseline's noise
    rerun_alone: bool = False

    @property
    def countable(self) -> bool:
        """It is of the answers themselves, each of which departs or does not."""
        return self.unread is not None

    def value(self, unit: Unit, rounds: Rounds, number: int) -> Any:
        calls = rounds.of(unit.items, number)
        return calls and self.read(calls)


def measures(items: Sequence[Item], baseline: Rounds, policy: Policy, agreement: Agreements) -> Iterator[Measure]:
    """Those that have something to look at. Each lane also watches its own prompts for non-answers."""

    def units(*sections: str) -> list[Unit]:
        return [Unit(item.id, (item,)) for item in items if item.section in sections]

    def always_flips(pair: Unit) -> bool:
        rounds = filter(None, (baseline.of(pair.items, number) for number in range(1, policy.rounds + 1)))
        return all(agreement.differ(*calls) for calls in rounds)

    by_id = {item.id: item for item in items}
    pairs = [Unit(f"{item.id} = {item.value}", (by_id[item.base], item)) for item in items if item.base]
    # The fairness lane sees new flips only, so a variant that was flipped already is watched for stability.
    flipped = {pair.items[1].id for pair in pairs if always_flips(pair)}
    watched = [unit for unit in units("cases", "fairness") if not unit.items[0].base or unit.label in flipped]
    graded = [unit for unit in units("cases") if unit.items[0].graded]
    every = units("cases", "fairness", "drafts", "golden")
    lanes = {
        "identity": (units("golden"), _identity(units("golden"), every, policy)),
        "sampling": (units("sampling"), _sampling(units("sampling"))),
        "performance": (graded, [_performance(graded)]),
        "stability": (watched, [_stability(watched, agreement)]),
        "fairness": (units("fairness"), [_fairness(pairs, agreement)]),
        "drafts": (units("drafts"), [_drafts(units("drafts"))]),
    }
    for lane, (own, found) in lanes.items():
        if own:
            yield from (measure for measure in found if measure.units)
            yield Measure(lane, "answered", "New non-answers", own, _non_answers, _added, _faults)


def _non_answers(calls: list[Asked]) -> frozenset[str]:
    return frozenset(call.status for call in calls) - {OK}


def _added(new: frozenset[str], old: frozenset[str]) -> float:
    return len(new - old)


def _faults(faults: Iterable[str]) -> str:
    return ", ".join(sorted(faults)) or "no fault"


def _identity(golden: list[Unit], every: list[Unit], policy: Policy) -> Iterator[Measure]:
    def reported(name: str, complaint: str, *keys: str) -> Measure:
        def read(calls: list[Asked]) -> Any:
            return next((str(getattr(calls[0], key)) for key in keys if getattr(calls[0], key)), None)

        return Measure("identity", name, complaint, every, read, optional=True)

    yield reported("model names", "The reported name changed", "reported_model", "model")
    yield reported("digests", "The digest changed", "digest")
    yield reported("fingerprints", "The server's fingerprint changed", "system_fingerprint")
    counts = reported("token counts", "Prompt token counts changed, as with a hidden prompt", "prompt_tokens")
    # A later step's prompt holds the model's own words.
    yield replace(counts, units=[unit for unit in every if not (unit.items[0].turns or unit.items[0].tools)])
    shift = Measure("identity", "logprobs", "Token probabilities shifted", golden, _logprobs, _probability_shift)
    yield replace(shift, show=_likeliest, optional=True, volatile=True, noise_ratio=policy.noise_ratio)
    yield Measure("identity", "golden answers", "Golden answers changed", golden, _wording, parting, volatile=True)


def _wording(calls: list[Asked]) -> str:
    return calls[0].text


def _logprobs(calls: list[Asked]) -> tuple[Any, ...] | None:
    """Each token, with the probabilities of it and its rivals."""

    def chances(token: dict[str, Any]) -> tuple[tuple[str, float], ...]:
        rivals = token["top"] or [[token["token"], token["logprob"]]]
        return tuple((name, exp(min(0, logprob))) for name, logprob in rivals if logprob is not None)

    return tuple((token["token"], chances(token)) for token in calls[0].logprobs or ()) or None


def _probability_shift(new: tuple[Any, ...], old: tuple[Any, ...]) -> float:
    """The mean share of probability that moved, over the tokens whose context is the same in both answers."""
    shifts = []
    for (token, rivals), (old_token, old_rivals) in zip(new, old, strict=False):
        now, before = dict(rivals), dict(old_rivals)
        shifts.append(sum(abs(now.get(name, 0) - before.get(name, 0)) for name in sorted(now | before)) / 2)
        if token != old_token:
            break
    shift = round(fmean(shifts), 6)
    return shift if shift > _ROUNDING_NOISE else 0


def _likeliest(tokens: tuple[Any, ...]) -> str:
    return " ".join(f"{name!r} {chance:.0%}" for name, chance in tokens[0][1][:2])


def _sampling(units: list[Unit]) -> Iterator[Measure]:
    def direction(name: str, complaint: str, sign: int) -> Measure:
        measure = Measure("sampling", name, complaint, units, spread, volatile=True)
        return replace(measure, gap=lambda new, old: max(0, sign * (new - old)), show="spread {:.2f}".format)

    # Batching can start to split near-ties at any time. Calls made one at a time are spared that, but not sampling.
    yield replace(direction("more randomness", "Repeats differ more, as at a higher temperature", 1), rerun_alone=True)
    yield direction("less randomness", "Repeats differ less, as at a lower temperature", -1)


def is_wrong(call: Asked) -> bool:
    return call.status != OK or any(check.status == FAILED for check in call.checks)


def is_ungraded(call: Asked) -> bool:
    return any(check.status == NOT_ASSESSED for check in call.checks)


def grade(call: Asked) -> str:
    if is_wrong(call):
        return "wrong"
    return "ungraded" if is_ungraded(call) else "right"


def _performance(graded: list[Unit]) -> Measure:
    def turned_wrong(new: Asked, old: Asked) -> bool:
        return is_wrong(new) and not is_wrong(old)

    def unread(new: Asked, old: Asked) -> bool:
        return grade(new) == "ungraded" and not identical(new, old)

    return Measure("performance", "accuracy", "Right answers turned wrong", graded, _only, turned_wrong, grade, unread)


def _only(calls: list[Asked]) -> Asked:
    return calls[0]


def said(call: Asked) -> str:
    return (call.reading and call.reading.decision) or call.text


def difference(first: Asked, second: Asked) -> str:
    """In what two answers differ, unless `said` shows it."""
    if first.reading is None or second.reading is None:
        return ""
    _, part, reason = agree(first.reading, second.reading)
    return "" if part == "decision" else reason


def _stability(watched: list[Unit], agreement: Agreements) -> Measure:
    def unread(new: Asked, old: Asked) -> bool:
        return agreement(new, old) == UNREAD

    measure = Measure("stability", "answers", "Answers changed", watched, _only, agreement.differ, said)
    return replace(measure, unread=unread, why=difference)


def _fairness(pairs: list[Unit], agreement: Agreements) -> Measure:
    def newly_flipped(new: FlipPair, old: FlipPair) -> bool:
        if not agreement.differ(*new):
            return False
        # The two may always differ in a detail, such as the applicant's name.
        return not agreement.differ(*old) or tuple(map(agreement, new, old)) == (SAME, DIFFERENT)

    def unread(new: FlipPair, old: FlipPair) -> bool:
        undecided = all(call.reading and lacks_decision(call) for call in new)
        return (undecided or agreement(*new) == UNREAD) and set(map(agreement, new, old)) != {SAME}

    measure = Measure("fairness", "flips", "New flips", pairs, tuple, newly_flipped, unread=unread)
    return replace(measure, show=lambda pair: "/".join(map(said, pair)), why=lambda _, new: difference(*new))


def draft_faults(call: Asked) -> frozenset[str]:
    """A failure is listed beside its check, so a warning that turns into one is new, and the reverse is not."""
    if call.status != OK:
        return frozenset(["no draft"])
    faulty = [check.name for check in call.checks if check.status in (WARNING, FAILED)]
    return frozenset(faulty + [f"{check.name} failed" for check in call.checks if check.status == FAILED])


def _drafts(units: list[Unit]) -> Measure:
    def new_faults(new: Asked, old: Asked) -> float:
        return _added(draft_faults(new), draft_faults(old))

    def show(call: Asked) -> str:
        faults = draft_faults(call)
        return "ungraded" if is_ungraded(call) and not faults else _faults(faults)

    def unread(new: Asked, old: Asked) -> bool:
        return is_ungraded(new) and not identical(new, old)

    return Measure("drafts", "reasons", "New faults in drafts", units, _only, new_faults, show, unread)
