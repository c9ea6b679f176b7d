"""Send an audit's stored requests again, to see whether the judge itself drifts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result, Status
from harness.core.call import Call
from harness.core.evidence import Evidence, Source
from harness.core.judge import NO, Judgement, choose_judge
from harness.core.model import ModelChoice
from harness.core.trace import Record
from harness.display import Block, Table
from harness.errors import InputError
from harness.judging.asking import as_case, ask, call_request, deliverable, stored_judgements
from harness.judging.audit import Audit, load_audit
from harness.judging.rows import Row, stored_row
from harness.judging.scoring import score
from harness.options import check_ranges

_COUNTS = ("replies", "not_assessed", "same_text", "same_scores", "same_adherence")


class _Reply(NamedTuple):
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
        reason = f"{total['same_scores']} of {compared} new replies give the stored scores."
        if total["not_assessed"]:
            reason += f" {total['not_assessed']} more could not be compared."
        unless_moved: Status = NOT_ASSESSED if total["not_assessed"] else PASSED
        return Result((Check("judge drift", FAILED if total["same_scores"] < compared else unless_moved, reason),))

    def to_dict(self) -> dict[str, Any]:
        return {"source": self.source, "rows": self.rows} | self.result.to_dict()

    def blocks(self) -> list[Block]:
        columns = ("query_id", *_COUNTS)
        table = Table([name.replace("_", " ") for name in columns], [[row[n] for n in columns] for row in self.rows])
        return [self.source, table, *self.result.blocks()]


def resend(
    audit: Audit | Source,
    model: ModelChoice | None = None,
    query_ids: int | Sequence[int] = (),
    repeats: int = 3,
    **options: Any,
) -> JudgeDrift:
    """Send the requests of `query_ids`, or of all rows, `repeats` times each. `options` go to `harness.run`."""
    audit = audit if isinstance(audit, Audit) else load_audit(audit)
    chosen = dict.fromkeys([query_ids] if isinstance(query_ids, int) else query_ids)
    results = [result for result in (map(audit.find, chosen) if chosen else audit.results) if result["llm_request"]]
    if not results:
        raise InputError("There is no stored request to send: no model was asked about these rows.")
    if model is None:
        # A file does not get to choose where its documents are sent.
        raise InputError(f"Name the judge with --model. This audit's was {audit.metadata['model']}.")
    if any(result.get("judgements") for result in results):
        return _question_again(results, model, repeats, options)
    by_case: dict[str, list[Call]] = {}
    calls = ask(deliverable([_stored_case(result) for result in results], model), model, repeats, **options)
    for call in calls:
        by_case.setdefault(call.case_id, []).append(call)
    how = "REPLAYED from a recording of" if calls[0].recorded else "LIVE, to"
    source = f"Sent again {how} {calls[0].model_identity['name']}, at temperature {calls[0].temperature:g}."
    return JudgeDrift(source, [_compare(it, by_case.get(str(it["query_id"]), []), repeats) for it in results])


def _question_again(results: list[Record], model: ModelChoice, repeats: int, options: dict[str, Any]) -> JudgeDrift:
    """A hybrid's closed questions. Its scores are the judge's yes or no on each."""
    check_ranges(repeats=repeats)
    judge = choose_judge(model, options)
    questions = list(dict.fromkeys(it.question for it in stored_judgements(results)))
    rounds = [{it.question: it for it in judge.send(questions)} for _ in range(repeats)]
    rows = []
    for result in results:
        stored = stored_judgements([result])
        again = ([judgements[it.question] for it in stored] for judgements in rounds)
        # A recording would only give the stored reply back.
        compared = [new for new in again if all(it.answer and not it.recorded for it in new)]
        replies = [_of_judgements(new) for new in compared if all(it.answer for it in stored)]
        rows.append(_counted(result, repeats, _of_judgements(stored), replies))
    return JudgeDrift(f"Sent again to {judge.name}.", rows)


def _of_judgements(judgements: list[Judgement]) -> _Reply:
    answers = [it.answer for it in judgements]
    return _Reply("\n".join(it.reply for it in judgements), answers, NO not in answers)


def _of_labelling(row: Row, request: Record) -> _Reply | None:
    metrics = score(row, "llm", request)["metrics"]
    if metrics["adherence"] is None:
        return None
    return _Reply(request["full_llm_response"], metrics, metrics["adherence"] == 1)


def _stored_case(result: Record) -> Record:
    request = result["llm_request"]
    schema = request["response_format"]["json_schema"]["schema"]
    settings = {name: request[name] for name in ("temperature", "max_tokens", "seed")}
    return as_case(str(result["query_id"]), request["system_prompt"], request["labeling_prompt"], schema, **settings)


def _compare(result: Record, calls: list[Call], repeats: int) -> dict[str, Any]:
    row, stored = stored_row(result), result["llm_request"]
    # A recording's first reply can be the stored one itself, which would agree for nothing.
    fresh = [call for call in calls if not (call.recorded and call.started_at == stored["started_at"])]
    replies = filter(None, (_of_labelling(row, call_request(row, call)) for call in fresh))
    before = _of_labelling(row, stored)
    counts = _counted(result, max(1, repeats - len(calls) + len(fresh)), before, list(replies) if before else [])
    return counts | {"responses": [call.response for call in fresh]}


def _counted(result: Record, sent: int, stored: _Reply | None, replies: list[_Reply]) -> dict[str, Any]:
    same = [sum(getattr(reply, part) == getattr(stored, part) for reply in replies) for part in _Reply._fields]
    return {"query_id": result["query_id"]} | dict(zip(_COUNTS, (sent, sent - len(replies), *same), strict=True))
