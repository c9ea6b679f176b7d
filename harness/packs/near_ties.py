"""Find the prompts on which a change of temperature shows most."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import exp
from os.path import commonprefix
from statistics import fmean

from harness.packs.calls import Asked, Asking
from harness.packs.items import Item
from harness.text.diffs import words

_USUAL, _WARM = 1, 2  # the two rounds of a screening
_DRAWS = {_USUAL: 2, _WARM: 4}
WARMER_BY = 0.3
_FAINT_TEMPERATURE = 0.1
CALLS_PER_CANDIDATE = sum(_DRAWS.values())


def parting(first: str, second: str) -> float:
    """0 for equal texts, 1 for those that differ from the first word. What follows a parting says nothing more."""
    if first == second:
        return 0.0
    shared = len(commonprefix([words(first), words(second)]))
    return max(0.2, 1 - shared / 8)


def spread(calls: Sequence[Asked]) -> float:
    """How far repeats of one prompt differ from each other. A new model moves them all alike, so it adds none."""
    partings = [parting(first.text, second.text) for first, second in combinations(calls, 2)]
    return round(fmean(partings or [0]), 4)


def screening_of(candidates: Sequence[Item]) -> list[Asking]:
    def warmer(item: Item) -> Item:
        temperature = min(2, round(item.settings["temperature"] + WARMER_BY, 3))
        return replace(item, settings=item.settings | {"temperature": temperature, "top_logprobs": 0})

    usual = [Asking(_USUAL, item, _DRAWS[_USUAL]) for item in candidates]
    return usual + [Asking(_WARM, warmer(item), _DRAWS[_WARM]) for item in candidates]


def sensitivity(calls: Sequence[Asked]) -> dict[str, float]:
    """For each candidate, how readily its answer moves: above 0 for a near-tie."""
    by_item: dict[str, dict[int, list[Asked]]] = defaultdict(lambda: {_USUAL: [], _WARM: []})
    for call in calls:
        if not call.is_lost:
            by_item[call.case_id][call.round].append(call)
    # One that varies already has less room to vary more.
    return {
        item: spread(found[_WARM] + found[_USUAL][:1]) - spread(found[_USUAL]) / 2 + _tie_chance(found[_USUAL])
        for item, found in by_item.items()
    }


def _tie_chance(calls: Sequence[Asked]) -> float:
    """By the logprobs, if there are any, the chance that a faint temperature would change the opening."""
    if not calls:
        return 0
    stays = 1.0
    for token in calls[0].logprobs or ():
        logprobs = [logprob for _, logprob in token["top"] if logprob is not None]
        stays /= sum(exp((logprob - max(logprobs)) / _FAINT_TEMPERATURE) for logprob in logprobs) or 1
    return round(1 - stays, 2)


def near_ties(candidates: Sequence[Item], calls: Sequence[Asked], count: int) -> list[Item]:
    scores = sensitivity(calls)
    best = sorted(candidates, key=lambda item: -scores.get(item.id, -1))[:count]
    return [replace(item, settings=item.settings | {"top_logprobs": 0}) for item in best]
