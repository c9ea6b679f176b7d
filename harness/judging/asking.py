"""Send labelling requests through the runner, and keep each exactly as it went and came back."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from harness.core import run as workflow
from harness.core.model import ModelChoice
from harness.core.trace import Record, Trace
from harness.errors import RunStopped
from harness.judging.rows import Row

_CALL_FIELDS = (
    *("status", "error", "finish_reason", "reasoning", "attempts", "ignored", "reported_model", "system_fingerprint"),
    *("prompt_tokens", "completion_tokens", "started_at", "latency_s", "concurrency", "engine", "recorded"),
    *("model_identity", "response_hash"),
)


def ask(cases: Sequence[Mapping[str, Any]], model: ModelChoice | None, repeats: int, **options: Any) -> list[Record]:
    """The calls that were made. If the run stops early, the failure that stopped it is among them."""
    model = model or os.environ.get("DRIFTLAB_MODEL") or "local"
    if str(model).lower().partition(":")[0] == "local":
        # Each slot of the engine would read the shared instructions for itself.
        options = {"concurrency": 1} | options
    try:
        return workflow.run({"name": "judge", "prompts": list(cases)}, model, repeats, **options).records
    except RunStopped as stop:
        calls = Trace(stop.path).records if stop.path.is_file() else []
        if all(call["status"] == "ok" for call in calls):
            raise  # the disk failed, not the judge
        return calls


def as_case(case_id: str, system_prompt: str, prompt: str, schema: Mapping[str, Any], **settings: Any) -> Record:
    settings |= {"system_prompt": system_prompt, "output_schema": schema}
    return {"id": case_id, "question": prompt, "settings": settings}


def llm_request(row: Row, call: Record) -> Record:
    """The audit's record of a call. `attempts` are the earlier tries that failed."""
    request = call["request"]
    *system, user = request["messages"]
    return {
        "system_prompt": "".join(message["content"] for message in system),
        "query": row.question,
        "context_documents": row.documents,
        "llm_response": row.response,
        "labeling_prompt": user["content"],
        "model": call["model_identity"]["name"],
        "temperature": request["temperature"],
        "max_tokens": request["max_tokens"],
        "full_llm_response": call["response"],
        "seed": request["seed"],
        "response_format": request["response_format"],
    } | {name: call[name] for name in _CALL_FIELDS}
