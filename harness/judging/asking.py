"""Judge rows through the runner, and keep each request exactly as it went and came back."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from harness.core.call import OK, Call
from harness.core.judge import Judge, Judgement
from harness.core.model import ModelChoice
from harness.core.trace import Record, Trace
from harness.errors import RunStopped
from harness.judging.hybrid import ask_about
from harness.judging.prompt import labeling_prompt, reply_schema, template
from harness.judging.rows import Row
from harness.judging.rules import read_claims
from harness.judging.scoring import not_assessed, score_judgements
from harness.models.choose import choose_model
from harness.models.function import FunctionModel
from harness.running.run import run

_CALL_FIELDS = (
    *("status", "error", "finish_reason", "reasoning", "attempts", "ignored", "reported_model", "system_fingerprint"),
    *("prompt_tokens", "completion_tokens", "started_at", "latency_s", "concurrency", "engine", "recorded"),
    *("model_identity", "response_hash"),
)


def ask(cases: Sequence[Mapping[str, Any]], model: ModelChoice, repeats: int, **options: Any) -> list[Call]:
    """The calls that were made. If the run stops early, the failure that stopped it is among them."""
    if str(model).lower().partition(":")[0] == "local":
        # Each slot of the engine would read the shared instructions for itself.
        options = {"concurrency": 1} | options
    try:
        return list(run({"name": "judge", "prompts": list(cases)}, model, repeats, judge=False, **options).calls())
    except RunStopped as stop:
        calls = list(Trace(stop.path).calls()) if stop.path.is_file() else []
        if all(call.status == OK for call in calls):
            raise  # the disk failed, not the judge
        return calls


def label(rows: list[Row], model: ModelChoice, options: dict[str, Any]) -> list[Call | None]:
    """Each row's labelling call. Identical rows, as a trace's repeats often are, share one."""
    prompts = ["" if row.problem else labeling_prompt(row) for row in rows]
    cases: dict[str, Record] = {}
    for number, (row, prompt) in enumerate(zip(rows, prompts, strict=True), 1):
        if prompt and prompt not in cases:
            cases[prompt] = as_case(str(number), template()["system_prompt"], prompt, reply_schema(row))
    # In this order, prompts on the same documents are neighbours, and a server's cache serves what they share.
    ordered = [cases[prompt] for prompt in sorted(cases)]
    calls = {call.case_id: call for call in ask(deliverable(ordered, model), model, 1, **options)} if cases else {}
    return [calls.get(cases[prompt]["id"]) if prompt else None for prompt in prompts]


def as_case(case_id: str, system_prompt: str, prompt: str, schema: Mapping[str, Any], **settings: Any) -> Record:
    settings |= {"system_prompt": system_prompt, "output_schema": schema}
    return {"id": case_id, "question": prompt, "settings": settings}


def deliverable(cases: list[Record], choice: ModelChoice) -> list[Record]:
    """For a function that takes only a prompt, the system prompt opens it."""
    model = choose_model(choice) if callable(choice) or str(choice).startswith("python:") else choice
    if not isinstance(model, FunctionModel) or model.wanted & {"system_prompt", "messages"}:
        return cases
    for case in cases:
        case["question"] = f"{case['settings'].pop('system_prompt')}\n\n{case['question']}".lstrip()
    return cases


def call_request(row: Row, call: Call) -> Record:
    """The audit's record of a labelling call. `attempts` are the earlier tries that failed."""
    trail = _trail(row, call.model_identity["name"], call.request, call.response)
    sent = {name: call.request[name] for name in ("seed", "response_format")}
    return trail | sent | {name: msgspec.to_builtins(getattr(call, name)) for name in _CALL_FIELDS}


def judgement_request(row: Row, judgement: Judgement) -> Record:
    return _trail(row, judgement.model, judgement.request, judgement.reply) | {"recorded": judgement.recorded}


def _trail(row: Row, model: str, request: Record, reply: str) -> Record:
    """The nine fields of the audit trail."""
    messages = request["messages"]
    return {
        "system_prompt": "".join(message["content"] for message in messages if message["role"] == "system"),
        "query": row.question,
        "context_documents": row.documents,
        "llm_response": row.response,
        "labeling_prompt": messages[-1]["content"],
        "model": model,
        "temperature": request["temperature"],
        "max_tokens": request.get("max_tokens"),
        "full_llm_response": reply,
    }


def question_claims(rows: Sequence[Row], judge: Judge, claims: int | None) -> list[Record]:
    """Each row's hybrid result, with its `judgements`."""
    readings = [None if row.problem else read_claims(row) for row in rows]
    pairs = list(zip(rows, readings, strict=True))
    asked = judge.settle(lambda: [ask_about(row, reading, judge, claims) if reading else {} for row, reading in pairs])
    results = []
    for (row, reading), judgements in zip(pairs, asked, strict=True):
        result = score_judgements(row, reading, judgements) if reading else not_assessed(str(row.problem))
        kept = [judgement for judgement in judgements.values() if judgement]
        lowest = min((it for it in kept if it.request), key=lambda it: it.chance or 0, default=None)
        result["llm_request"] = lowest and judgement_request(row, lowest)
        results.append(result | {"judgements": msgspec.json.decode(msgspec.json.encode(kept))})
    return results


def stored_judgements(results: Sequence[Record]) -> list[Judgement]:
    return msgspec.convert([it for result in results for it in result.get("judgements", ())], list[Judgement])
