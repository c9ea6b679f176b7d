"""The `hybrid` method: the judge gets one closed question about each claim that the rules doubt most."""

from collections.abc import Sequence

from msgspec import structs

from harness.core.judge import Judge, Judgement
from harness.core.trace import Record
from harness.judging.labels import THRESHOLD
from harness.judging.layout import NOT_SENT, AuditRow
from harness.judging.rules import Grounding, read_claims
from harness.judging.support import by_rules, weigh

# Every word costs a small model time, so a claim that the rules pass is added only to a few words before it.
_MOST_CLAIMS, _FEW_WORDS = 3, 20
# Up to this, the documents are shown whole: the claims of an answer then share them in the model's cache.
_MOST_SHOWN_WORDS = 400


def question_claims(rows: Sequence[AuditRow], judge: Judge, count: int | None) -> list[AuditRow]:
    """The rows, scored, with their `judgements`. `count` is how many claims of each are asked about."""
    groundings = [None if row.problem else read_claims(row) for row in rows]
    pairs = list(zip(rows, groundings, strict=True))
    return judge.settle(lambda: [_questioned(row, grounding, judge, count) for row, grounding in pairs])


def _questioned(row: AuditRow, grounding: Grounding | None, judge: Judge, count: int | None) -> AuditRow:
    if grounding is None:
        return _with_judgements(row, []).not_assessed(str(row.problem))
    asked = {}
    for place in _doubted(row, grounding, count):
        documents = _shown(row, grounding.claims[place].nearby)
        claim = row.response_sentences[place]
        asked[place] = judge.judgement("supported", documents=documents, question=row.question, claim=claim)
    row = _with_judgements(row, [judgement for judgement in asked.values() if judgement])
    chances = {}
    for place, judgement in asked.items():
        if judgement is None:
            return row.not_assessed(NOT_SENT)
        if judgement.error:
            return row.not_assessed(f"The judge's call failed: {judgement.error}")
        if judgement.addressed:
            return row.not_assessed("The answer addresses the judge, so the judge's reply does not count.")
        if judgement.answer is None or judgement.chance is None:
            return row.not_assessed("The judge's reply cannot be used: it is not a plain yes or no.")
        chances[place] = judgement.chance
    return row.assessed(weigh(grounding, chances))


def _doubted(row: AuditRow, grounding: Grounding, count: int | None) -> list[int]:
    """The positions of the weakest claims. There is nothing to ask once the rules have settled a fault."""
    if any(claim.settled for claim in grounding.claims):
        return []
    ranked = sorted((by_rules(claim), place) for place, claim in enumerate(grounding.claims) if claim.signs)
    chosen, words = [], 0
    for support, place in ranked[: count or _MOST_CLAIMS]:
        if count or support < THRESHOLD or words < _FEW_WORDS:
            chosen.append(place)
            words += len(row.response_sentences[place].split())
    return chosen


def _shown(row: AuditRow, nearby: list[int]) -> str:
    """All of short documents. Of long ones, the sentences near the claim, or else their opening."""
    words = " ".join(row.context).split(maxsplit=_MOST_SHOWN_WORDS)
    if len(words) <= _MOST_SHOWN_WORDS or not nearby:
        return " ".join(words[:_MOST_SHOWN_WORDS])
    return " ".join(row.context[position] for position in nearby)


def _with_judgements(row: AuditRow, judgements: list[Judgement]) -> AuditRow:
    """Its `llm_request` is the question that the judge doubted most."""
    sent = [judgement for judgement in judgements if judgement.request]
    lowest = min(sent, key=lambda judgement: judgement.chance or 0, default=None)
    request = judgement_request(row, lowest) if lowest else None
    return structs.replace(row, judgements=judgements, llm_request=request)


def judgement_request(row: AuditRow, judgement: Judgement) -> Record:
    return row.trail(judgement.model, judgement.request, judgement.reply) | {"recorded": judgement.recorded}
