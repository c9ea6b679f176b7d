"""Send an audit's stored requests again, to see whether the judge itself drifts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result, Status
from harness.core.evidence import Evidence
from harness.core.model import ModelChoice
from harness.core.trace import Record
from harness.display import Block, Table
from harness.errors import InputError
from harness.judging.asking import as_case, ask, llm_request
from harness.judging.audit import Audit, load_audit
from harness.judging.rows import stored_row
from harness.judging.scoring import ASSESSED, score

_COUNTS = ("replies", "not_assessed", "same_text", "same_scores", "same_adherence")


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
    audit: Audit | str | os.PathLike[str],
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
    by_case: dict[str, list[Record]] = {}
    calls = ask([_stored_case(result) for result in results], model, repeats, **options)
    for call in calls:
        by_case.setdefault(call["case_id"], []).append(call)
    how = "REPLAYED from a recording of" if calls[0]["recorded"] else "LIVE, to"
    source = f"Sent again {how} {calls[0]['model_identity']['name']}, at temperature {calls[0]['temperature']:g}."
    return JudgeDrift(source, [_compare(it, by_case.get(str(it["query_id"]), []), repeats) for it in results])


def _stored_case(result: Record) -> Record:
    request = result["llm_request"]
    schema = request["response_format"]["json_schema"]["schema"]
    settings = {name: request[name] for name in ("temperature", "max_tokens", "seed")}
    return as_case(str(result["query_id"]), request["system_prompt"], request["labeling_prompt"], schema, **settings)


def _compare(result: Record, calls: list[Record], repeats: int) -> dict[str, Any]:
    row, stored = stored_row(result), result["llm_request"]
    before = score(row, "llm", stored)
    # A recording's first reply can be the stored one itself, which would agree for nothing.
    fresh = [llm_request(row, it) for it in calls if not (it["recorded"] and it["started_at"] == stored["started_at"])]
    scored = [(request["full_llm_response"], score(row, "llm", request)) for request in fresh]
    compared = [(text, it["metrics"]) for text, it in scored if it["status"] == before["status"] == ASSESSED]
    replies = max(1, repeats - len(calls) + len(fresh))
    return {
        "query_id": result["query_id"],
        "replies": replies,
        "not_assessed": replies - len(compared),
        "same_text": sum(text == stored["full_llm_response"] for text, _ in compared),
        "same_scores": sum(metrics == before["metrics"] for _, metrics in compared),
        "same_adherence": sum(metrics["adherence"] == before["metrics"]["adherence"] for _, metrics in compared),
        "responses": [text for text, _ in scored],
    }
