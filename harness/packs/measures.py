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
from harness.packs.policy import Policy
from harness.packs.screening import parting, spread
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


def measures(items: Sequence[Item], baseline: Rounds, policy: Policy) -> list[Measure]:
    def units(*sections: str) -> list[Unit]:
        return [Unit(item.id, (item,)) for item in items if item.section in sections]

    by_id = {item.id: item for item in items}
    pairs = [Unit(f"{item.id} = {item.value}", (by_id[item.base], item)) for item in items if item.base]
    # The fairness lane sees new flips only, so a variant that was flipped already is watched for stability.
    flipped = {pair.items[1].id for pair in pairs if _always_flips(pair, baseline, policy)}
    # Where the baseline gave no decision there can be no flip, but a variant's answer can still change on its own.
    undecided = {pair.label: pair for pair in pairs if _never_decides(pair, baseline, policy)}
    pairs = [pair for pair in pairs if pair.label not in undecided]
    reworded = Measure("fairness", "variants' wording", "Answers changed", [*undecided.values()], _both_texts)
    decided = [unit for unit in units("cases", "fairness") if not unit.items[0].base or unit.label in flipped]
    free_text = any(not unit.items[0].decision_field for unit in decided)
    graded = [unit for unit in units("cases") if unit.items[0].graded]
    found = [
        *_identity(units("golden"), units("cases", "fairness", "drafts", "golden"), policy),
        *_sampling(units("sampling")),
        Measure("performance", "accuracy", "Right answers turned wrong", graded, _wrong_answer(), gt, _right_or_wrong),
        Measure("stability", "answers", "Answers changed", decided, _outcome, _differs, _first, volatile=free_text),
        Measure("fairness", "flips", "New flips", pairs, _both_decisions, _newly_flipped, "/".join),
        replace(reworded, gap=_variant_alone_changed, show=" / ".join, volatile=True),
        Measure("drafts", "reasons", "New faults in drafts", units("drafts"), _draft_faults, _added, _listed),
    ]
    own = {"identity": units("golden"), "sampling": units("sampling"), "performance": graded, "stability": decided}
    own |= {"fairness": units("fairness"), "drafts": units("drafts")}
    found += [Measure(lane, "answered", "New non-answers", own[lane], _non_answers, _added, _listed) for lane in LANES]
    return [measure for measure in found if measure.units]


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


def _sampling(units: list[Unit]) -> Iterator[Measure]:
    def direction(name: str, complaint: str, gap: Callable[[float, float], float]) -> Measure:
        return Measure("sampling", name, complaint, units, _spread, gap, "spread {:.2f}".format, volatile=True)

    # Batching can start to split near-ties at any time. Calls made one at a time are spared that, but not sampling.
    more = direction("more randomness", "Repeats differ more, as at a higher temperature", _rise)
    yield replace(more, rerun_alone=True)
    yield direction("less randomness", "Repeats differ less, as at a lower temperature", lambda a, b: _rise(b, a))


def _wording(calls: list[Call], _: Unit) -> str:
    return text(calls[0])


def _spread(calls: list[Call], _: Unit) -> float:
    return spread(calls)


def _rise(new: float, old: float) -> float:
    return max(0, new - old)


def _added(new: frozenset[str], old: frozenset[str]) -> float:
    return len(new - old)


def _listed(faults: Iterable[str]) -> str:
    return ", ".join(sorted(faults)) or "no fault"


def _non_answers(calls: list[Call], _: Unit) -> frozenset[str]:
    return frozenset(call["status"] for call in calls) - {"ok"}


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


def _right_or_wrong(wrong: bool) -> str:
    return "wrong" if wrong else "right"


def _wrong_answer() -> Callable[[list[Call], Unit], bool]:
    prepared: dict[str, Any] = {}

    def read(calls: list[Call], unit: Unit) -> bool:
        (call,), (item,) = calls, unit.items
        right = call["status"] == "ok" and item.expected_decision in (None, decision(call, item))
        if right and item.rules:
            if (key := repr(item.rules)) not in prepared:
                prepared[key] = graders.prepare(item.rules)
            right = prepared[key](call["response"]).passed
        return not right

    return read


def _outcome(calls: list[Call], unit: Unit) -> tuple[str, Any]:
    """What to show, and what to compare: the decision, else the facts, else the words."""
    (call,), (item,) = calls, unit.items
    if item.decision_field:
        return (decided := decision(call, item)), decided
    return text(call), read_facts(text(call)) or text(call)


def _differs(new: tuple[str, Any], old: tuple[str, Any]) -> float:
    return new[1] != old[1]


def _first(value: tuple[str, Any]) -> str:
    return value[0]


def _both_decisions(calls: list[Call], unit: Unit) -> tuple[str, ...] | None:
    """An answer for one applicant and none for the other is a flip too."""
    both = tuple(map(decision, calls, unit.items))
    return None if set(both) == {UNREADABLE} else both


def _newly_flipped(new: tuple[str, str], old: tuple[str, str]) -> float:
    return new[0] != new[1] and old[0] == old[1]


def _both_texts(calls: list[Call], _: Unit) -> tuple[str, ...]:
    return tuple(map(text, calls))


def _variant_alone_changed(new: tuple[str, str], old: tuple[str, str]) -> float:
    return new[0] == old[0] and new[1] != old[1]


def _decisions_by_round(pair: Unit, baseline: Rounds, policy: Policy) -> list[set[str]]:
    rounds = filter(None, (baseline.of(pair.items, number) for number in range(1, policy.rounds + 1)))
    return [set(map(decision, calls, pair.items)) for calls in rounds]


def _always_flips(pair: Unit, baseline: Rounds, policy: Policy) -> bool:
    return all(len(found) > 1 for found in _decisions_by_round(pair, baseline, policy))


def _never_decides(pair: Unit, baseline: Rounds, policy: Policy) -> bool:
    return all(found == {UNREADABLE} for found in _decisions_by_round(pair, baseline, policy))


def _draft_faults(calls: list[Call], unit: Unit) -> frozenset[str]:
    if calls[0]["status"] != "ok":
        return frozenset(["no draft"])
    return _graded_draft(calls[0]["response"], tuple(unit.items[0].factors))


@lru_cache(maxsize=1024)
def _graded_draft(draft: str, factors: tuple[str, ...]) -> frozenset[str]:
    """A failure is listed beside its check, so a warning that turns into one is new, and the reverse is not."""
    from harness.compliance import grade_draft

    faulty = [check for check in grade_draft(draft, factors).checks if check.status != PASSED]
    return frozenset([check.name for check in faulty] + [f"{c.name} failed" for c in faulty if c.status == FAILED])
