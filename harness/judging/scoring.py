"""From a row and the judge's replies to a result."""

from collections.abc import Mapping

import msgspec

from harness.checks import NOT_ASSESSED
from harness.core.judge import Judgement
from harness.core.trace import Record
from harness.judging.labels import MEASURES, Labels
from harness.judging.prompt import read_reply
from harness.judging.rows import Row
from harness.judging.rules import Reading, read_claims
from harness.judging.support import weigh
from harness.text.language import is_foreign

METHODS = ("rules", "llm", "hybrid")
ASSESSED = "assessed"
_NOT_SENT = "The run stopped before this row was sent."


def score(row: Row, method: str, request: Record | None) -> Record:
    """The `status`, `reason`, `support`, `metrics` and `labels` of a result, from the reply to a labelling request."""
    if row.problem:
        return not_assessed(row.problem)
    if method == "rules":
        return _by_rules(row)
    try:
        labels = model_labels(row, request)
    except ValueError as error:
        return not_assessed(str(error))
    if method == "llm":
        return assessed(row, labels)
    reading = read_claims(row)
    pairs = enumerate(zip(reading.claims, labels.answer.values(), strict=True))
    chances = {place: float(label.supported) for place, (claim, label) in pairs if claim.signs and not claim.settled}
    return assessed(row, weigh(reading, chances))


def _by_rules(row: Row) -> Record:
    reading = read_claims(row)
    is_settled = any(claim.settled for claim in reading.claims) or not any(claim.signs for claim in reading.claims)
    if not is_settled and is_foreign(row.response):
        return not_assessed("The rules read only English. Use --method hybrid, with a model.")
    return assessed(row, weigh(reading, {}))


def score_judgements(row: Row, reading: Reading, judgements: Mapping[int, Judgement | None]) -> Record:
    """The same, from closed questions about some of the claims, by position."""
    chances = {}
    for place, judgement in judgements.items():
        if judgement is None:
            return not_assessed(_NOT_SENT)
        if judgement.error:
            return not_assessed(f"The judge's call failed: {judgement.error}")
        if judgement.addressed:
            return not_assessed("The answer addresses the judge, so the judge's reply does not count.")
        if judgement.answer is None or judgement.chance is None:
            return not_assessed("The judge's reply cannot be used: it is not a plain yes or no.")
        chances[place] = judgement.chance
    return assessed(row, weigh(reading, chances))


def model_labels(row: Row, request: Record | None) -> Labels:
    if request is None:
        raise ValueError(_NOT_SENT)
    if request["status"] != "ok":
        raise ValueError(f"The judge's call failed, {request['status']}: {request['error']}")
    try:
        return read_reply(request["full_llm_response"], row)
    except ValueError as error:
        raise ValueError(f"The judge's reply cannot be used: {error}.") from None


def assessed(row: Row, labels: Labels) -> Record:
    scores = {"support": labels.support, "metrics": labels.scores(len(row.context))}
    return {"status": ASSESSED, "reason": None, **scores, "labels": msgspec.to_builtins(labels)}


def not_assessed(reason: str) -> Record:
    scores = {"support": None, "metrics": dict.fromkeys(MEASURES)}
    return {"status": NOT_ASSESSED, "reason": reason, **scores, "labels": None}
