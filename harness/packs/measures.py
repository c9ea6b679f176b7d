"""What each lane looks at. Every measure reads a value from a unit's calls, and says how far two values lie apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import exp
from operator import gt, ne
from statistics import fmean
from typing import Any

from harness import graders
from harness.checks import FAILED, PASSED
from harness.packs.calls import UNREADABLE, Call, Rounds, decision, text
from harness.packs.items import Item
from harness.packs.near_ties import parting, spread
from harness.packs.policy import Policy
from harness.text.facts import read_facts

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
    read: Callable[[list[Call], Unit], Any]  # None where the calls do not show it
    gap: Callable[[Any, Any], float] = ne  # of a new value from an old one; 0 if it is no cause for concern
    show: Callable[[Any], str] = str
    optional: bool = False  # not every system offers it
    volatile: bool = False  # batching alone moves it, so on a noisy system one unit proves nothing
    noise_ratio: float = 0  # a shift must be this many times the baseline's noise
    rerun_alone: bool = False

    def value(self, unit: Unit, rounds: Rounds, number: int) -> Any:
        calls = rounds.of(unit.items, number)
        return calls and self.read(calls, unit)


def measures(items: Sequence[Item], baseline: Rounds, policy: Policy) -> Iterator[Measure]:
    """Those that have something to look at. Each lane also watches its own prompts for non-answers."""

    def units(*sections: str) -> list[Unit]:
        return [Unit(item.id, (item,)) for item in items if item.section in sections]

    def decisions(unit: Unit) -> list[set[str]]:
        rounds = filter(None, (baseline.of(unit.items, number) for number in range(1, policy.rounds + 1)))
        return [set(map(decision, calls, unit.items)) for calls in rounds]

    def undecided(among: list[Unit]) -> list[Unit]:
        """Where the baseline never gave a decision, only the words can be watched."""
        asked = (unit for unit in among if unit.items[0].decision_field)
        return [unit for unit in asked if all(found == {UNREADABLE} for found in decisions(unit))]

    by_id = {item.id: item for item in items}
    pairs = [Unit(f"{item.id} = {item.value}", (by_id[item.base], item)) for item in items if item.base]
    # The fairness lane sees new flips only, so a variant that was flipped already is watched for stability.
    flipped = {pair.items[1].id for pair in pairs if all(len(found) > 1 for found in decisions(pair))}
    watched = [unit for unit in units("cases", "fairness") if not unit.items[0].base or unit.label in flipped]
    graded = [unit for unit in units("cases") if unit.items[0].graded]
    every = units("cases", "fairness", "drafts", "golden")
    lanes = {
        "identity": (units("golden"), _identity(units("golden"), every, policy)),
        "sampling": (units("sampling"), _sampling(units("sampling"))),
        "performance": (graded, _performance(graded)),
        "stability": (watched, _stability(watched, undecided(watched))),
        "fairness": (units("fairness"), _fairness(pairs, undecided(pairs))),
        "drafts": (units("drafts"), _drafts(units("drafts"))),
    }
    for lane, (own, found) in lanes.items():
        if own:
            yield from (measure for measure in found if measure.units)
            yield Measure(lane, "answered", "New non-answers", own, _non_answers, _added, _faults)


def _non_answers(calls: list[Call], _: Unit) -> frozenset[str]:
    return frozenset(call["status"] for call in calls) - {"ok"}


def _added(new: frozenset[str], old: frozenset[str]) -> float:
    return len(new - old)


def _faults(faults: Iterable[str]) -> str:
    return ", ".join(sorted(faults)) or "no fault"


def _identity(golden: list[Unit], every: list[Unit], policy: Policy) -> Iterator[Measure]:
    def reported(name: str, complaint: str, *keys: str) -> Measure:
        def read(calls: list[Call], _: Unit) -> Any:
            return next((str(calls[0][key]) for key in keys if calls[0][key]), None)

        return Measure("identity", name, complaint, every, read, optional=True)

    yield reported("model names", "The reported name changed", "reported_model", "model")
    yield reported("digests", "The digest changed", "digest")
    yield reported("fingerprints", "The server's fingerprint changed", "system_fingerprint")
    yield reported("token counts", "Prompt token counts changed, as with a hidden prompt", "prompt_tokens")
    shift = Measure("identity", "logprobs", "Token probabilities shifted", golden, _logprobs, _probability_shift)
    yield replace(shift, show=_likeliest, optional=True, volatile=True, noise_ratio=policy.noise_ratio)
    yield Measure("identity", "golden answers", "Golden answers changed", golden, _wording, parting, volatile=True)


def _wording(calls: list[Call], _: Unit) -> str:
    return text(calls[0])


def _logprobs(calls: list[Call], _: Unit) -> tuple[Any, ...] | None:
    """Each token, with the probabilities of it and its rivals."""

    def chances(token: dict[str, Any]) -> tuple[tuple[str, float], ...]:
        rivals = token["top"] or [[token["token"], token["logprob"]]]
        return tuple((name, exp(min(0, logprob))) for name, logprob in rivals if logprob is not None)

    return tuple((token["token"], chances(token)) for token in calls[0]["logprobs"] or ()) or None


def _probability_shift(new: tuple[Any, ...], old: tuple[Any, ...]) -> float:
    """The mean share of probability that moved, over the tokens whose context is the same in both answers."""
    shifts = []
    for (token, rivals), (old_token, old_rivals) in zip(new, old, strict=False):
        now, before = dict(rivals), dict(old_rivals)
        shifts.append(sum(abs(now.get(name, 0) - before.get(name, 0)) for name in sorted(now | before)) / 2)
        if token != old_token:
            break
    return shift if (shift := round(fmean(shifts), 6)) > _ROUNDING_NOISE else 0


def _likeliest(tokens: tuple[Any, ...]) -> str:
    return " ".join(f"{name!r} {chance:.0%}" for name, chance in tokens[0][1][:2])


def _sampling(units: list[Unit]) -> Iterator[Measure]:
    def direction(name: str, complaint: str, sign: int) -> Measure:
        measure = Measure("sampling", name, complaint, units, lambda calls, _: spread(calls), volatile=True)
        return replace(measure, gap=lambda new, old: max(0, sign * (new - old)), show="spread {:.2f}".format)

    # Batching can start to split near-ties at any time. Calls made one at a time are spared that, but not sampling.
    yield replace(direction("more randomness", "Repeats differ more, as at a higher temperature", 1), rerun_alone=True)
    yield direction("less randomness", "Repeats differ less, as at a lower temperature", -1)


def _performance(graded: list[Unit]) -> Iterator[Measure]:
    prepared: dict[str, Any] = {}

    def is_wrong(calls: list[Call], unit: Unit) -> bool:
        (call,), (item,) = calls, unit.items
        right = call["status"] == "ok" and item.expected_decision in (None, decision(call, item))
        if right and item.rules:
            if (key := repr(item.rules)) not in prepared:
                prepared[key] = graders.prepare(item.rules)
            right = prepared[key](call["response"]).passed
        return not right

    measure = Measure("performance", "accuracy", "Right answers turned wrong", graded, is_wrong, gt)
    yield replace(measure, show=lambda wrong: "wrong" if wrong else "right")


def _stability(watched: list[Unit], undecided: list[Unit]) -> Iterator[Measure]:
    """Each value is what to show, and what to compare: the decision, else the facts, else the words."""

    def said(calls: list[Call], _: Unit) -> tuple[str, Any]:
        return text(calls[0]), read_facts(text(calls[0])) or text(calls[0])

    def outcome(calls: list[Call], unit: Unit) -> tuple[str, Any]:
        (call,), (item,) = calls, unit.items
        return (decision(call, item), decision(call, item)) if item.decision_field else said(calls, unit)

    answers = Measure("stability", "answers", "Answers changed", watched, outcome, show=lambda value: value[0])
    answers = replace(answers, gap=lambda new, old: new[1] != old[1])
    yield replace(answers, volatile=any(not unit.items[0].decision_field for unit in watched))
    yield replace(answers, name="wording", units=undecided, read=said, volatile=True)


def _fairness(pairs: list[Unit], undecided: list[Unit]) -> Iterator[Measure]:
    """Each value is the base's and the variant's."""

    def decisions(calls: list[Call], unit: Unit) -> tuple[str, ...] | None:
        # An answer for one applicant and none for the other is a flip too.
        both = tuple(map(decision, calls, unit.items))
        return None if set(both) == {UNREADABLE} else both

    def newly_flipped(new: tuple[str, str], old: tuple[str, str]) -> float:
        return new[0] != new[1] and old[0] == old[1]

    def variant_alone_changed(new: tuple[str, str], old: tuple[str, str]) -> float:
        return new[0] == old[0] and new[1] != old[1]

    left_out = {pair.label for pair in undecided}
    decided = [pair for pair in pairs if pair.label not in left_out]
    yield Measure("fairness", "flips", "New flips", decided, decisions, newly_flipped, "/".join)
    words = Measure("fairness", "variants' wording", "Answers changed", undecided, lambda c, _: tuple(map(text, c)))
    yield replace(words, gap=variant_alone_changed, show=" / ".join, volatile=True)


def _drafts(units: list[Unit]) -> Iterator[Measure]:
    def faults(calls: list[Call], unit: Unit) -> frozenset[str]:
        (call,), (item,) = calls, unit.items
        if call["status"] != "ok":
            return frozenset(["no draft"])
        return _graded_draft(call["response"], tuple(item.factors))

    yield Measure("drafts", "reasons", "New faults in drafts", units, faults, _added, _faults)


@lru_cache(maxsize=1024)
def _graded_draft(draft: str, factors: tuple[str, ...]) -> frozenset[str]:
    """A failure is listed beside its check, so a warning that turns into one is new, and the reverse is not."""
    from harness.compliance import grade_draft

    faulty = [check for check in grade_draft(draft, factors).checks if check.status != PASSED]
    return frozenset([check.name for check in faulty] + [f"{c.name} failed" for c in faulty if c.status == FAILED])
