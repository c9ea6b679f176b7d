"""Send an audit's stored requests again, to see whether the judge itself drifts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result, Status
from harness.core.evidence import Evidence
from harness.core.judge import NO, Judge, Judgement, choose_judge
from harness.core.model import ModelChoice
from harness.core.stats import grouped
from harness.core.trace import Record
from harness.display import Block, Table
from harness.errors import InputError
from harness.judging.asking import Asker
from harness.judging.audit import Audit, load_audit
from harness.judging.labelling import with_call
from harness.judging.layout import AuditRow
from harness.judging.scoring import score
from harness.options import check_ranges
from harness.paths import Source

_COUNTS = ("replies", "not_assessed", "same_text", "same_scores", "same_adherence")


class _JudgeReply(NamedTuple):
    text: str
    scores: object
    adheres: bool


@dataclass(frozen=True, repr=False)
class JudgeDrift(Evidence):
    """`rows` count the new replies that agree with the stored one. Scores are the model's own, before any rule."""

    title = "Judge audit"

    source: str
    rows: list[dict[str, Any]]

    @property
    def result(self) -> Result:
        total = {name: sum(row[name] for row in self.rows) for name in _COUNTS}
        compared = total["replies"] - total["not_assessed"]
        status: Status = PASSED
        reason = f"{total['same_scores']} of {compared} new replies give the stored scores."
        if total["not_assessed"]:
            status = NOT_ASSESSED
            reason += f" {total['not_assessed']} more could not be compared."
        if total["same_scores"] < compared:
            status = FAILED
        return Result((Check("judge drift", status, reason),))

    def to_dict(self) -> dict[str, Any]:
        return {"source": self.source, "rows": self.rows} | self.result.to_dict()

    def blocks(self) -> list[Block]:
        columns = ("query_id", *_COUNTS)
        cells = [[row[name] for name in columns] for row in self.rows]
        return [self.source, Table([name.replace("_", " ") for name in columns], cells), *self.result.blocks()]


def resend(
    audit: Audit | Source,
    model: ModelChoice | None = None,
    query_ids: int | Sequence[int] = (),
    repeats: int = 3,
    **options: Any,
) -> JudgeDrift:
    """Send the requests of `query_ids`, or of all rows, `repeats` times each. `options` are those of `judge`."""
    check_ranges(repeats=repeats)
    audit = audit if isinstance(audit, Audit) else load_audit(audit)
    chosen = dict.fromkeys([query_ids] if isinstance(query_ids, int) else query_ids)
    rows = list(map(audit.row, chosen)) or audit.rows
    rows = [row for row in rows if row.llm_request]
    if not rows:
        raise InputError("There is no stored request to send: no model was asked about these rows.")
    if model is None:
        # A file does not get to choose where its documents are sent.
        raise InputError(f"Name the judge with --model. This audit's was {audit.metadata['model']}.")
    if rows[0].judgements:
        return _question_again(rows, choose_judge(model, options), repeats)
    return _label_again(rows, Asker(model, options), repeats)


def _question_again(rows: list[AuditRow], judge: Judge, repeats: int) -> JudgeDrift:
    """A hybrid's closed questions. Its scores are the judge's yes or no on each."""
    questions = list(dict.fromkeys(one.question for row in rows for one in row.judgements or ()))
    rounds = [{one.question: one for one in judge.send(questions)} for _ in range(repeats)]
    counts = []
    for row in rows:
        stored = row.judgements or []
        again = [[judgements[one.question] for one in stored] for judgements in rounds]
        # A recording would only give the stored reply back.
        fresh = [new for new in again if not any(one.recorded for one in new)]
        counts.append(_counts(row, repeats, _of_judgements(stored), list(map(_of_judgements, fresh))))
    return JudgeDrift(f"Sent again to {judge.name}.", counts)


def _of_judgements(judgements: list[Judgement]) -> _JudgeReply | None:
    answers = [one.answer for one in judgements]
    text = "\n".join(one.reply for one in judgements)
    return _JudgeReply(text, answers, NO not in answers) if all(answers) else None


def _label_again(rows: list[AuditRow], asker: Asker, repeats: int) -> JudgeDrift:
    requests = {row.query_id: row.llm_request or {} for row in rows}
    calls = list(asker.ask([_stored_case(asker, *item) for item in requests.items()], repeats))
    by_row = grouped(calls, lambda call: int(call.case_id))
    counts = []
    for row in rows:
        own, stored_at = by_row.get(row.query_id, []), requests[row.query_id]["started_at"]
        # A recording's first reply can be the stored one itself, which would agree for nothing.
        fresh = [call for call in own if not (call.recorded and call.started_at == stored_at)]
        sent = max(1, repeats - len(own) + len(fresh))
        replies = [_of_labelling(with_call(row, call)) for call in fresh]
        counts.append(_counts(row, sent, _of_labelling(row), replies) | {"responses": [one.response for one in fresh]})
    how = "REPLAYED from a recording of" if calls[0].recorded else "LIVE, to"
    source = f"Sent again {how} {calls[0].model_identity['name']}, at temperature {calls[0].temperature:g}."
    return JudgeDrift(source, counts)


def _stored_case(asker: Asker, query_id: int, request: Record) -> Record:
    settings = {name: request[name] for name in ("temperature", "max_tokens", "seed")}
    schema = request["response_format"]["json_schema"]["schema"]
    return asker.case(query_id, request["system_prompt"], request["labeling_prompt"], output_schema=schema, **settings)


def _of_labelling(row: AuditRow) -> _JudgeReply | None:
    scored = score(row, "llm")
    if not (scored.labels and row.llm_request):
        return None
    return _JudgeReply(row.llm_request["full_llm_response"], scored.metrics, scored.adherence == 1)


def _counts(row: AuditRow, sent: int, stored: _JudgeReply | None, replies: list[_JudgeReply | None]) -> Record:
    """A reply that could not be read, old or new, is compared with nothing."""
    pairs = [(stored, reply) for reply in replies if stored and reply]
    return {
        "query_id": row.query_id,
        "replies": sent,
        "not_assessed": sent - len(pairs),
        "same_text": sum(old.text == new.text for old, new in pairs),
        "same_scores": sum(old.scores == new.scores for old, new in pairs),
        "same_adherence": sum(old.adheres == new.adheres for old, new in pairs),
    }
