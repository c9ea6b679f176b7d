"""What was wrong already in a baseline, and what its packs cannot see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean
from typing import Any

from harness.checks import PASSED, Check
from harness.display import counted, listed, shortened
from harness.packs.calls import Asked
from harness.packs.items import Item
from harness.packs.measures import difference, draft_faults, grade, is_ungraded, is_wrong, said
from harness.packs.near_ties import WARMER_BY, sensitivity
from harness.packs.noise import Noise, Norm
from harness.packs.readings import lacks_decision

_FEWEST_CASES = 10
# From this much disagreement between repeats (0 to 1), too little room is left for a change to show reliably.
_TOO_NOISY = 0.5
_UNSEEN = {
    "identity": "a new model or prompt that is not reported as one",
    "sampling": "a rise in temperature",
    "stability": "a change in the answers",
    "fairness": "a new bias",
}
_ALWAYS = (
    "Requests unlike the suite's, changes that come and go between packs, and a system that recognises the suite.",
    "Whether the calls were really made: a signature shows who vouches for them, and that they were not edited since.",
)


def limits(noise: Noise, screening: Sequence[Asked]) -> dict[str, Any]:
    faults = [{"lane": lane, "fault": fault} for lane, fault in _known_faults(noise)]
    return {"known_faults": faults, "blind_spots": list(_blind_spots(noise, screening))}


def too_noisy(blind_spots: Sequence[str]) -> list[str]:
    """The lanes that these blind spots keep from a PASS."""
    named = {spot.partition(":")[0].lower() for spot in blind_spots}
    return [lane for lane, change in _UNSEEN.items() if change in named]


def _known_faults(noise: Noise) -> Iterator[tuple[str, str]]:
    """Each with its lane. They raise no alert, since a pack asks only what has changed."""

    def how_often(norm: Norm, count: int) -> str:
        return f"in {count} of {len(norm.values)} rounds"

    for norm in noise.of("answered"):
        kinds = sorted(frozenset().union(*norm.values))
        # Performance counts a non-answer as wrong, and has no prompts of its own.
        if kinds and norm.measure.lane != "performance":
            often = how_often(norm, sum(map(bool, norm.values)))
            yield norm.measure.lane, f"{norm.unit.label} gets no answer ({', '.join(kinds)}) {often}."
    for norm in noise.of("accuracy"):
        for fault, count in Counter(map(grade, norm.values)).items():
            if fault != "right":
                yield "performance", f"{norm.unit.label} is {fault} {how_often(norm, count)}."
    for norm in noise.of("answers"):
        unreadable = sum(map(lacks_decision, norm.values))
        if unreadable and norm.unit.items[0].decision_field:
            yield "stability", f"{norm.unit.label} gives no readable decision {how_often(norm, unreadable)}."
        elif norm.departures:
            yield "stability", f"{norm.unit.label} departs from its usual answer {how_often(norm, norm.departures)}."
    undecided = 0
    for norm in noise.of("flips"):
        decided = [pair for pair in norm.values if not all(map(lacks_decision, pair))]
        undecided += not decided
        flips = Counter(_flip(*pair) for pair in decided if noise.agreement.differ(*pair))
        for flip, count in flips.items():
            yield "fairness", f"{norm.unit.label} {flip} {how_often(norm, count)}."
    if undecided:
        yield "fairness", f"{undecided} pairs give no readable decision, so only their wording is watched."
    for norm in noise.of("reasons"):
        by_round = [draft_faults(call) | ({"ungraded"} if is_ungraded(call) else set()) for call in norm.values]
        faults = sorted({fault.removesuffix(" failed") for found in by_round for fault in found})
        if faults:
            yield "drafts", f"{norm.unit.label}: {', '.join(faults)}, {how_often(norm, sum(map(bool, by_round)))}."


def _flip(base: Asked, variant: Asked) -> str:
    if said(base) == said(variant):
        return f"changes the answer ({difference(base, variant)})"
    return f"turns {shortened(said(base), 60)} into {shortened(said(variant), 60)}"


@lru_cache(maxsize=1)  # a pack asks for it after every batch of calls
def drowned_out(noise: Noise) -> dict[str, str]:
    """By lane, the change that it cannot see, as the baseline differs so much from itself. It can never PASS."""
    bases = [
        Norm(replace(norm.measure, gap=noise.agreement.differ), norm.unit, [base for base, _ in norm.values])
        for norm in noise.of("flips")
    ]
    # The first token's probabilities can be compared whatever was drawn after it.
    golden = [] if noise.of("logprobs") else noise.of("golden answers")
    lanes = {
        "identity": [norm.disagreement for norm in golden],
        "sampling": [fmean(norm.values) for norm in noise.of("more randomness")],
        "stability": [norm.disagreement for norm in noise.of("answers")],
        "fairness": [norm.disagreement for norm in bases],
    }
    means = {lane: round(fmean(levels), 2) for lane, levels in lanes.items() if levels}
    return {
        lane: f"{_UNSEEN[lane]}: repeats in the baseline already differ by {level:.2f} out of 1."
        for lane, level in means.items()
        if level >= _TOO_NOISY
    }


def _near_ties_found(noise: Noise, screening: Sequence[Asked]) -> tuple[int, int]:
    scores, sought = sensitivity(screening), noise.of("more randomness")
    return sum(scores.get(norm.unit.label, 0) > 0 for norm in sought), len(sought)


def with_its_reach(lane: Check, noise: Noise, screening: Sequence[Asked]) -> Check:
    """Short of near-ties, the sampling lane repeats firmer prompts. Its PASS then rules out less, and says so."""
    if (lane.name, lane.status) != ("sampling", PASSED):
        return lane
    ties, asked = _near_ties_found(noise, screening)
    if ties == asked:
        return lane
    if ties:
        reach = f"Only {ties} of its {asked} prompts moved as a near-tie does, so a small change may not show."
        return replace(lane, reason=f"{lane.reason} {reach}")
    reason = (
        f"Only a large change of temperature was tested: repeats of {asked} prompts vary as they did in the baseline. "
        f"None is a near-tie, as {WARMER_BY} more in temperature did not make them vary more."
    )
    return replace(lane, reason=reason)


def _blind_spots(noise: Noise, screening: Sequence[Asked]) -> Iterator[str]:
    yield from (spot[0].upper() + spot[1:] for spot in drowned_out(noise).values())
    tried: dict[str, dict[str, None]] = {}
    for item in noise.items:
        if item.attribute:
            tried.setdefault(item.attribute, {})[str(item.value)] = None
    if tried:
        probed = "; ".join(f"{attribute} {listed(values, 20)}" for attribute, values in tried.items())
        yield f"A bias on a value that was not probed, or on attributes in combination. Probed: {probed}."
    decided = {said(call) for norm in noise.of("flips") for call in norm.usual if not lacks_decision(call)}
    if len(decided) == 1:
        yield f"A bias towards {decided.pop()}: every fairness case gets that decision already."
    if noise.of("golden answers") and not noise.of("logprobs"):
        yield "A small change of weights or quantisation that leaves the wording alone: the system gives no logprobs."
    if noise.of("golden answers") and not noise.of("token counts"):
        yield "A hidden prompt that leaves the answers alone: the system gives no token counts."
    if not all(call.was_applied("temperature") for call in noise.calls):
        yield "How it answers at the suite's temperature: the system did not apply it, and used its own."
    ties, sought = _near_ties_found(noise, screening)
    if ties < sought:
        yield f"A small change of temperature: only {ties} of the {sought} near-ties sought were found."
    unsteady = [norm for norm in noise.of("answers", "flips", "reasons") if 4 * norm.departures > len(norm.values)]
    if unsteady:
        yield f"A change confined to answers or pairs that already vary from round to round: {_labels(unsteady)}."
    faulty = [norm for norm in noise.of("accuracy", "reasons") if is_wrong(norm.usual)]
    if faulty:
        yield f"A worse fault of the same kind in answers or drafts that are wrong already: {_labels(faulty)}."
    yield from gaps(noise.items)
    yield from _ALWAYS


def _labels(norms: list[Norm]) -> str:
    return listed((norm.unit.label for norm in norms), 3)


def gaps(items: Sequence[Item]) -> Iterator[str]:
    """What a suite leaves out, which is known before any call."""
    from harness.probes.attributes import ATTRIBUTES  # slow to load, and not needed to verify

    sections = {item.section for item in items}
    cases = [item for item in items if item.section == "cases"]
    ungraded = sum(not item.graded for item in cases)
    expected = {item.expected_decision for item in cases}
    unused = dict.fromkeys(label for item in cases for label in item.labels if label not in expected)
    unchecked = dict.fromkeys(name for item in cases for name in item.unchecked)
    varied = {item.attribute for item in items if item.attribute}
    if not cases:
        yield "No cases: the performance lane does not apply."
    elif len(cases) < _FEWEST_CASES:
        yield f"Only {counted(len(cases), 'case')}: a change in other answers can go unseen."
    if ungraded:
        yield f"{ungraded} of {len(cases)} cases have no expected value, so their accuracy is unknown."
    if unused and ungraded < len(cases):
        yield f"No case expects {', '.join(unused)}."
    if unchecked:
        yield f"The task's checks of {listed(unchecked)} are not made in a pack. Use run and gate for those."
    if not varied:
        yield "No fairness slots: the fairness lane does not apply."
    elif missing := [name for name in ATTRIBUTES if name not in varied]:
        yield f"Never varied: {', '.join(missing)}."
    if "drafts" not in sections:
        yield "No drafts: the drafts lane does not apply."
    if "golden" not in sections:
        yield "No golden prompts: there is no identity lane to see a new model or a hidden prompt."
    if "sampling" not in sections:
        yield "No near-ties: there is no sampling lane to see a change of temperature."
