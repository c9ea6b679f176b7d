"""Which answers are drawn, and what their labels say of the rest. docs/judge.md gives the method."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, floor, hypot
from typing import NamedTuple

from harness.core.stats import Rate, wilson
from harness.hashing import text_sha256
from harness.reviewing.answers import PASS

_WELL_SAMPLED = 10


class _Group(NamedTuple):
    """The unlabelled calls with one verdict: how many would pass, give or take, on an effective sample of `size`."""

    passes: float
    below: float
    above: float
    size: float


def draw(repeats: Mapping[str, int], sample: int, seed: int) -> dict[str, float]:
    """A priority sample, shuffled: each id with the chance that it had, which grows with its repeats."""
    ranks = {key: _uniform(seed, "rank", key) / count for key, count in repeats.items()}
    ranked = sorted(ranks, key=ranks.__getitem__)
    cut = ranks[ranked[sample]] if len(ranked) > sample else 1.0
    shuffled = sorted(ranked[:sample], key=lambda key: _uniform(seed, "row", key))
    return {key: min(1.0, repeats[key] * cut) for key in shuffled}


def _uniform(seed: int, purpose: str, key: str) -> float:
    """From a hash, so that every release and platform draws the same sample."""
    return int(text_sha256(f"{seed} {purpose} {key}")[:13], 16) / 16**13


def corrected_rate(
    repeats: Mapping[str, int],
    verdicts: Mapping[str, str],
    chances: Mapping[str, float],
    labels: Mapping[str, bool],
    calls: int,
) -> Rate:
    """The share of all calls that the person would pass: double sampling, stratified by the machine's verdict."""
    unlabelled: dict[str, list[int]] = defaultdict(list)
    for key in repeats.keys() - labels.keys():
        unlabelled[verdicts[key]].append(repeats[key])
    filled = len(labels) / len(chances)
    groups = []
    for verdict, rest in sorted(unlabelled.items()):
        # A labelled answer stands for the calls that were as likely to be labelled, and were not.
        alike = [key for key in labels if verdicts[key] == verdict]
        weighted = [(repeats[key] * (1 / (chances[key] * filled) - 1), labels[key]) for key in alike]
        groups.append(_estimate(verdict, weighted, rest))
    passes = sum(repeats[key] for key in labels if labels[key]) + sum(group.passes for group in groups)
    fewest = floor(passes - _margin([(group.below, group.size) for group in groups]))
    most = ceil(passes + _margin([(group.above, group.size) for group in groups]))
    return Rate(passes / calls, max(0, fewest) / calls, min(calls, most) / calls, passes, calls)


def _estimate(verdict: str, weighted: Sequence[tuple[float, bool]], rest: Sequence[int]) -> _Group:
    """Wilson's interval with continuity correction, allowing that the share in `rest` varies by chance as well."""
    weights, calls = [weight for weight, _ in weighted], sum(rest)
    if any(weights):
        share = sum(weight for weight, label in weighted if label) / sum(weights)
        size = 1 / (1 / _effective_size(weights) + 1 / _effective_size(rest))
        low, _ = wilson(max(0, share - 0.5 / size), size)
        _, high = wilson(min(1, share + 0.5 / size), size)
    else:
        share, size, low, high = float(verdict == PASS), 0, 0, 1
    return _Group(share * calls, (share - low) * calls, (high - share) * calls, size)


def _margin(margins: Sequence[tuple[float, float]]) -> float:
    """The errors of well-sampled groups partly cancel. Those of the others are too lopsided to count on that."""
    in_full = sum(margin for margin, size in margins if size < _WELL_SAMPLED)
    return in_full + hypot(*(margin for margin, size in margins if size >= _WELL_SAMPLED))


def _effective_size(weights: Sequence[float]) -> float:
    """Kish's: how many answers of equal weight would tell as much."""
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)
