"""From a row and the judge's raw reply to a result. Judging and verifying both come through here."""

from harness.checks import NOT_ASSESSED
from harness.core.trace import Record
from harness.judging.labels import MEASURES, Labels
from harness.judging.prompt import read_reply
from harness.judging.rows import Row
from harness.judging.rules import label_by_rules

METHODS = ("rules", "llm", "hybrid")
ASSESSED = "assessed"


def score(row: Row, method: str, request: Record | None) -> Record:
    """The `status`, `reason`, `metrics` and `labels` of a result."""
    if row.problem:
        return _not_assessed(row.problem)
    if method == "rules":
        return _assessed(row, label_by_rules(row))
    rules = label_by_rules(row) if method == "hybrid" else None
    try:
        labels = _model_labels(row, request)
    except ValueError as error:
        result = _not_assessed(str(error))
        # What the rules proved wrong stays wrong, but nothing passes without the judge.
        if rules and (faults := [it.reason for it in rules.verdicts if it.settled and not it.supported]):
            result["metrics"]["adherence"] = 0.0
            result["reason"] += f" The rules found a fault all the same: {faults[0]}"
        return result
    return _assessed(row, labels.overruled_by(rules) if rules else labels)


def _model_labels(row: Row, request: Record | None) -> Labels:
    if request is None:
        raise ValueError("The run stopped before this row was sent.")
    if request["status"] != "ok":
        raise ValueError(f"The judge's call failed, {request['status']}: {request['error']}")
    try:
        return read_reply(request["full_llm_response"], row)
    except ValueError as error:
        raise ValueError(f"The judge's reply cannot be used: {error}.") from None


def _assessed(row: Row, labels: Labels) -> Record:
    return {"status": ASSESSED, "reason": None, "metrics": labels.scores(len(row.context)), "labels": labels.to_dict()}


def _not_assessed(reason: str) -> Record:
    return {"status": NOT_ASSESSED, "reason": reason, "metrics": dict.fromkeys(MEASURES), "labels": None}
