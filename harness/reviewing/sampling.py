"""Which answers are drawn, and what their labels say of the rest. docs/review.md gives the method and its sources."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, floor, hypot

from harness.core.stats import Rate, wilson
from harness.hashing import text_sha256
from harness.reviewing.answers import PASS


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
    passes: float = sum(repeats[key] for key, label in labels.items() if label)
    below, above = [], []
    for verdict, rest in sorted(unlabelled.items()):
        # A labelled answer stands for the calls that were as likely to be labelled, and were not.
        weights = {key: repeats[key] * (1 / (chances[key] * filled) - 1) for key in labels if verdicts[key] == verdict}
        if any(weights.values()):
            share = sum(weight for key, weight in weights.items() if labels[key]) / sum(weights.values())
            low, high = _bounds(share, list(weights.values()), rest)
        else:
            share, low, high = float(verdict == PASS), 0.0, 1.0
        passes += share * sum(rest)
        below.append((share - low) * sum(rest))
        above.append((high - share) * sum(rest))
    fewest, most = floor(passes - hypot(*below)), ceil(passes + hypot(*above))
    return Rate(passes / calls, max(0, fewest) / calls, min(calls, most) / calls, passes, calls)


def _bounds(share: float, labelled: Sequence[float], rest: Sequence[float]) -> tuple[float, float]:
    """Wilson's interval with continuity correction, for the share in `rest`, which varies by chance as well."""
    size = 1 / (1 / _effective_size(labelled) + 1 / _effective_size(rest))
    low, _ = wilson(max(0, share - 0.5 / size), size)
    _, high = wilson(min(1, share + 0.5 / size), size)
    return low, high


def _effective_size(weights: Sequence[float]) -> float:
    """Kish's: how many answers of equal weight would tell as much."""
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's. None if both gave one and the same verdict throughout, as chance then explains all agreement."""
    total = len(pairs)
    first, second = sum(one for one, _ in pairs), sum(other for _, other in pairs)
    by_chance = first * second + (total - first) * (total - second)
    agreed = total * sum(one == other for one, other in pairs)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None
