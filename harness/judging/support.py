"""Turn the rules' signs, and a judge's chances, into support from 0 to 1."""

import json
from collections.abc import Mapping
from functools import cache
from math import exp, log

from harness.judging.labels import THRESHOLD, Labels, SentenceLabel, answer_key, document_keys
from harness.judging.layout import Weights
from harness.judging.rules import Claim, Grounding
from harness.paths import resource

# What is left of a claim's support after a fault, so that it falls below the threshold whatever its words.
_AFTER_A_FAULT, _AFTER_A_SETTLED_FAULT = 0.45, 0.05
_SUREST = 0.999999
# Of the log odds. An embedded judge's range about three times as widely as the rules', so the two count alike.
WEIGHTS = Weights(rules=1.0, judge=0.3)


@cache
def coefficients() -> dict[str, float]:
    """`python -m tools.fit_grounding` fits them."""
    return json.loads(resource("prompts", "judge", "coefficients.json").read_bytes())


def by_rules(claim: Claim) -> float:
    if not claim.signs:
        return 1.0
    weights = coefficients()
    chance = _chance(weights["constant"] + sum(weights[name] * value for name, value in claim.signs.items()))
    if claim.fault:
        chance *= _AFTER_A_SETTLED_FAULT if claim.settled else _AFTER_A_FAULT
    return round(chance, 6)


def combined(rules: float, judge: float, weights: Weights) -> float:
    return round(_chance(weights.rules * _odds(rules) + weights.judge * _odds(judge)), 6)


def weigh(grounding: Grounding, chances: Mapping[int, float]) -> Labels:
    """`chances` are a judge's, by position, that a claim is supported. The other claims have the rules' word alone."""
    labels = {answer_key(place): _label(claim, chances.get(place)) for place, claim in enumerate(grounding.claims)}
    return Labels(document_keys(grounding.relevant), labels)


def _label(claim: Claim, chance: float | None) -> SentenceLabel:
    rules, uses = by_rules(claim), document_keys(claim.sources)
    if chance is None:
        return SentenceLabel(rules >= THRESHOLD, uses, "rules", claim.reason, rules)
    support = combined(rules, chance, WEIGHTS)
    reason = f"The judge says {'yes' if chance >= THRESHOLD else 'no'}. {claim.reason}"
    return SentenceLabel(support >= THRESHOLD, uses, "hybrid", reason, support, rules, chance)


def _odds(chance: float) -> float:
    """As a logarithm, and never infinite."""
    chance = min(max(chance, 1 - _SUREST), _SUREST)
    return log(chance / (1 - chance))


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))
