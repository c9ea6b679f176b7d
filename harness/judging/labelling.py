"""The `llm` method: a model labels all of a row's sentences in one call."""

from typing import Any

import msgspec
from msgspec import structs

from harness.core.call import OK, Call
from harness.judging.asking import Asker
from harness.judging.labels import Labels
from harness.judging.layout import NOT_SENT, AuditRow
from harness.judging.prompt import labeling_prompt, read_reply, reply_schema, template

LABELLING_SETTINGS = {"temperature": 0.0, "max_tokens": 2048}
_CALL_FIELDS = (
    *("status", "error", "finish_reason", "reasoning", "attempts", "ignored", "reported_model", "system_fingerprint"),
    *("prompt_tokens", "completion_tokens", "started_at", "latency_s", "concurrency", "engine", "recorded"),
    *("model_identity", "response_hash"),
)


def ask_for_labels(rows: list[AuditRow], asker: Asker, **saving: Any) -> list[AuditRow]:
    """The rows, each with its request and reply. Identical rows, as a trace's repeats often are, share one call."""
    prompts = {row.query_id: labeling_prompt(row) for row in rows if not row.problem}
    first_with = {prompts[row.query_id]: row for row in reversed(rows) if not row.problem}
    # In this order, prompts on the same documents are neighbours, and a server's cache serves what they share.
    cases = [
        asker.case(row.query_id, template()["system_prompt"], prompt, output_schema=reply_schema(row))
        for prompt, row in sorted(first_with.items())
    ]
    calls = {prompts[int(call.case_id)]: call for call in asker.ask(cases, **saving)}
    asked = []
    for row in rows:
        call = calls.get(prompts.get(row.query_id, ""))
        asked.append(with_call(row, call) if call else row)
    return asked


def with_call(row: AuditRow, call: Call) -> AuditRow:
    trail = row.trail(call.model_identity["name"], call.request, call.response)
    sent = {name: call.request[name] for name in ("seed", "response_format")}
    outcome = {name: msgspec.to_builtins(getattr(call, name)) for name in _CALL_FIELDS}
    return structs.replace(row, llm_request=trail | sent | outcome)


def model_labels(row: AuditRow) -> Labels:
    """Raises ValueError, with the reason, if the row's stored reply gives none."""
    request = row.llm_request
    if request is None:
        raise ValueError(NOT_SENT)
    if request["status"] != OK:
        raise ValueError(f"The judge's call failed, {request['status']}: {request['error']}")
    try:
        return read_reply(request["full_llm_response"], row)
    except ValueError as error:
        raise ValueError(f"The judge's reply cannot be used: {error}.") from None
