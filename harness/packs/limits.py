"""What was wrong already in a baseline, and what its packs cannot see."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.packs.calls import UNREADABLE, Call
from harness.packs.coverage import gaps
from harness.packs.lanes import Judge, Norm
from harness.packs.screening import sensitivity

_ALWAYS = (
    "Requests unlike the suite's, changes that come and go between packs, and a system that recognises the suite.",
    "Whether the calls were really made: a signature shows who vouches for them, and that they were not edited since.",
)


def known_faults(judge: Judge) -> Iterator[tuple[str, str]]:
    """Each with its lane. They raise no alert, since a pack asks only what has changed."""

    def how_often(norm: Norm, count: int) -> str:
        return f"in {count} of {len(norm.values)} rounds"

    for norm in judge.of("accuracy"):
        if wrong := sum(map(bool, norm.values)):
            yield "performance", f"{norm.unit.label} is wrong {how_often(norm, wrong)}."
    for norm in judge.of("answers"):
        if unreadable := sum(shown == UNREADABLE for shown, _ in norm.values):
            yield "stability", f"{norm.unit.label} gives no readable decision {how_often(norm, unreadable)}."
        elif norm.departures:
            yield "stability", f"{norm.unit.label} departs from its usual answer {how_often(norm, norm.departures)}."
    for norm in judge.of("flips"):
        for (base, variant), count in Counter(norm.values).items():
            if base != variant:
                yield "fairness", f"{norm.unit.label} turns {base} into {variant} {how_often(norm, count)}."
    if undecided := judge.of("variants' wording"):
        yield "fairness", f"{len(undecided)} pairs give no readable decision, so only their wording is watched."
    for norm in judge.of("reasons"):
        if faults := sorted({fault.removesuffix(" failed") for faults in norm.values for fault in faults}):
            yield "drafts", f"{norm.unit.label}: {', '.join(faults)}, {how_often(norm, sum(map(bool, norm.values)))}."


def blind_spots(judge: Judge, screening: Sequence[Call]) -> Iterator[str]:
    tried: dict[str, dict[str, None]] = {}
    for item in judge.items:
        if item.attribute:
            tried.setdefault(item.attribute, {})[str(item.value)] = None
    if tried:
        listed = "; ".join(f"{attribute} {', '.join(list(values)[:20])}" for attribute, values in tried.items())
        yield f"A bias on a value that was not probed, or on attributes in combination. Probed: {listed}."
    if len(decided := {decision for norm in judge.of("flips") for decision in norm.usual}) == 1:
        yield f"A bias towards {decided.pop()}: every fairness case gets that decision already."
    if not judge.of("logprobs"):
        yield "A small change of weights or quantisation that leaves the wording alone: the system gives no logprobs."
    if not judge.of("token counts"):
        yield "A hidden prompt that leaves the answers alone: the system gives no token counts."
    scores = sensitivity(screening)
    if (
        ties := sum(scores.get(norm.unit.label, 0) > 0 for norm in judge.of("more randomness"))
    ) < judge.policy.near_ties:
        yield f"A small change of temperature: only {ties} near-ties were found, of {judge.policy.near_ties} sought."
    if unsteady := [norm for name in ("answers", "flips", "reasons") for norm in judge.of(name) if norm.departures > 1]:
        yield f"A change confined to one of the {len(unsteady)} answers or pairs that already vary from round to round."
    if faulty := [norm for name in ("accuracy", "reasons") for norm in judge.of(name) if norm.usual]:
        yield f"A worse fault of the same kind in one of the {len(faulty)} answers or drafts that are wrong already."
    yield from gaps(judge.items)
    yield from _ALWAYS
