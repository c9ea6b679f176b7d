"""Score a row by the rules, or from the replies that it stores. No model is asked."""

from msgspec import UNSET

from harness.core.judge import Judge
from harness.judging.hybrid import question_claims
from harness.judging.labelling import model_labels
from harness.judging.labels import Labels
from harness.judging.layout import AuditRow
from harness.judging.rules import read_claims
from harness.judging.support import weigh
from harness.text.language import is_foreign


def score(row: AuditRow, method: str, claims: int | None = None) -> AuditRow:
    if row.judgements is not UNSET:
        return question_claims([row], Judge(row.judgements), claims)[0]
    if row.problem:
        return row.not_assessed(row.problem)
    if method == "rules":
        return _by_rules(row)
    try:
        labels = model_labels(row)
    except ValueError as error:
        return row.not_assessed(str(error))
    return row.assessed(labels if method == "llm" else _with_rules(row, labels))


def _by_rules(row: AuditRow) -> AuditRow:
    grounding = read_claims(row)
    has_a_settled_fault = any(claim.settled for claim in grounding.claims)
    rests_on_words = any(claim.signs for claim in grounding.claims) and not has_a_settled_fault
    if rests_on_words and is_foreign(row.response):
        return row.not_assessed("The rules read only English. Use --method hybrid, with a model.")
    return row.assessed(weigh(grounding, {}))


def _with_rules(row: AuditRow, labels: Labels) -> Labels:
    """A hybrid in which a model's labels stand in for the closed questions."""
    grounding = read_claims(row)
    chances = {}
    for place, label in enumerate(labels.answer.values()):
        claim = grounding.claims[place]
        if claim.signs and not claim.settled:
            chances[place] = float(label.supported)
    return weigh(grounding, chances)
