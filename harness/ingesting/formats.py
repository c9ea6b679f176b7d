"""The logs that need no map. Each format is one function, from a record to its rows in our own names."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from harness.ingesting.chats import first
from harness.ingesting.records import MISSHAPEN, NotUnderstood, opened
from harness.tables.files import MAX_LINE_LENGTH
from harness.text.leaves import leaves, with_strings

LogRow = dict[str, Any]
# The part of the record that --map looks into, and its row or why it has none.
LogRows = Iterable[tuple[Any, LogRow | Exception]]
BATCH_INPUT, BATCH_OUTPUT = "OpenAI batch input", "OpenAI batch output"
_ANSWERING = ("chat", "text_completion", "generate_content")
_PROMPTFOO_ERROR = 2  # its `failureReason`; 1 is a failed assertion
_POINTER = "attachment://"
_OTLP_ERROR = (2, "STATUS_CODE_ERROR")


class Format(NamedTuple):
    paths: tuple[str, ...]  # a record is of this format if it has them all
    rows: Callable[[Any], LogRows]


def _picked(content: Any, **paths: str) -> LogRow:
    """A path may have others to fall back on, after a space."""
    return {name: first(content, *choices.split()) for name, choices in paths.items()}


def _batch_input(line: LogRow) -> LogRows:
    row = _picked(line["body"], prompt="messages input prompt", system="instructions", model="model")
    yield line, row | _picked(line, temperature="body.temperature", request_id="custom_id")


def _batch_output(line: LogRow) -> LogRows:
    yield line, _picked(line, request_id="custom_id", response="response", error="error.message error")


def _completion(envelope: LogRow) -> LogRows:
    yield envelope, {"response": envelope}


def _each(parts: Iterable[Any], read: Callable[[Any], tuple[Any, LogRow]]) -> LogRows:
    """One bad part of a record does not block those after it."""
    for part in parts:
        try:
            yield read(part)
        except MISSHAPEN as error:
            yield part, error


def _opentelemetry(export: LogRow) -> LogRows:
    for resource in export["resourceSpans"]:
        for scope in resource.get("scopeSpans", ()):
            yield from _each(scope.get("spans", ()), _span)


def _span(span: LogRow) -> tuple[LogRow, LogRow]:
    attributes = _otlp_value({"kvlistValue": {"values": span.get("attributes", ())}})
    row = _picked(
        attributes,
        model="gen_ai.request.model gen_ai.response.model",
        reported_model="gen_ai.response.model",
        temperature="gen_ai.request.temperature",
        system="gen_ai.system_instructions",
        prompt="gen_ai.input.messages",
        prompt_tokens="gen_ai.usage.input_tokens",
        completion_tokens="gen_ai.usage.output_tokens",
        error="error.type",
    )
    if first(span, "status.code") in _OTLP_ERROR:
        row["error"] = first(span, "status.message") or row["error"] or "The span ended in an error."
    choices = opened(attributes.get("gen_ai.output.messages"))
    if attributes.get("gen_ai.operation.name") not in _ANSWERING:
        raise NotUnderstood("a span that is not a model's answer")
    if choices is None and not (row["error"] and row["prompt"]):
        raise NotUnderstood("a span without its messages; have the instrumentation capture them")
    if not isinstance(choices, list | None):
        raise NotUnderstood("a span whose messages were cut short, or are not JSON")
    started, ended = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
    row["finish_reason"] = first(attributes.get("gen_ai.response.finish_reasons"), "0")
    row["response"] = choices[:1] if choices else None
    return attributes, row | {"time": started, "latency_ms": (ended - started) / 1e6}


def _otlp_value(value: LogRow) -> Any:
    if "arrayValue" in value:
        return [_otlp_value(one) for one in value["arrayValue"].get("values", ())]
    if "kvlistValue" in value:
        return {one["key"]: _otlp_value(one.get("value", {})) for one in value["kvlistValue"].get("values", ())}
    return next(iter(value.values()), None)


def _promptfoo(file: LogRow) -> LogRows:
    providers = first(file, "config.providers")
    settings = {first(one, "label", "id"): one for one in providers} if isinstance(providers, list) else {}

    def read(result: LogRow) -> tuple[LogRow, LogRow]:
        row = _promptfoo_result(result) | {"time": first(file, "results.timestamp")}
        return result, row | {"temperature": first(settings.get(row["model"]), "config.temperature")}

    return _each(file["results"]["results"], read)


def _promptfoo_result(result: LogRow) -> LogRow:
    row = _picked(
        result,
        prompt="prompt.raw",
        response="response.output",
        finish_reason="response.finishReason",
        cached="response.cached",
        prompt_tokens="response.tokenUsage.prompt",
        completion_tokens="response.tokenUsage.completion",
        latency_ms="latencyMs",
        error="response.error",
    )
    if result.get("failureReason") == _PROMPTFOO_ERROR or row["response"] is None:
        row["error"] = result.get("error")
    if first(result, "gradingResult.componentResults"):  # with no assertions, everything is a success
        row |= _picked(result, passed="success", why="gradingResult.reason")
    if isinstance(row["response"], list) and first(row, "response.0.function"):
        row["response"] = {"role": "assistant", "tool_calls": row["response"]}
    return row | {"model": first(result, "provider.label") or first(result, "provider.id")}


def _inspect(log: LogRow) -> LogRows:
    return _each(log["samples"], lambda sample: (sample, _inspect_sample(sample, log)))


def _inspect_sample(sample: LogRow, log: LogRow) -> LogRow:
    row = _picked(log, task="eval.task", model="eval.model")
    row |= _picked(log, temperature="plan.config.temperature eval.model_generate_config.temperature")
    row |= _picked(
        sample,
        case_id="id",
        error="error.message output.error",
        finish_reason="output.choices.0.stop_reason",
        reported_model="output.model",
        latency_s="total_time",
        target="target",
    )
    usage = sample.get("model_usage", {}).get(row["model"]) or first(sample, "output.usage")
    row |= _picked(usage, prompt_tokens="input_tokens", completion_tokens="output_tokens")
    row["time"] = first(sample, "started_at", "events.0.timestamp") or first(log, "eval.created")
    row["messages"] = _attached(sample.get("messages"), sample.get("attachments") or {})
    row["grades"] = {name: score["value"] for name, score in (sample.get("scores") or {}).items()}
    if sample.get("limit"):
        row["finish_reason"] = f"{sample['limit']['type']} limit"
    return row | {"repeat": sample["epoch"] - 1}


def _attached(messages: Any, attachments: LogRow) -> Any:
    """Inspect stores a long text once, and points to it."""

    def in_full(text: str) -> str:
        return attachments[text.removeprefix(_POINTER)] if text.startswith(_POINTER) else text

    messages = with_strings(messages, in_full)
    if sum(len(leaf) for _, leaf in leaves(messages) if isinstance(leaf, str)) > MAX_LINE_LENGTH:
        raise NotUnderstood(f"its messages are over the limit of {MAX_LINE_LENGTH // 10**6} MB")
    return messages


def _ibm_audit_trail(line: LogRow) -> LogRows:
    names = ("model", "task", "temperature", "prompt", "response", "latency_ms", "error")
    row = {name: line.get(name) for name in names}
    verdicts = {name: value for name, value in line["compliance_metrics"].items() if isinstance(value, bool)}
    # The kit's flip and drift flags compare calls, which driftlab does for itself.
    rules = {name: value for name, value in verdicts.items() if name not in ("decision_flip", "factual_drift")}
    rules = {"schema" if name == "schema_valid" else name: value for name, value in rules.items()}
    yield line, row | {"time": line["timestamp"], "rules": rules}


def _ibm_runner(line: LogRow) -> LogRows:
    row = _picked(line, time="ts", temperature="temp", case_id="prompt_id", response="output", latency_s="latency")
    rules = {"schema": not line["schema_violation"]} if "schema_violation" in line else {}
    row |= _picked(line, task="task", model="model", prompt="prompt", passed="decision_ok")
    yield line, row | {"rules": rules}


FORMATS = {
    BATCH_INPUT: Format(("custom_id", "url", "body"), _batch_input),
    BATCH_OUTPUT: Format(("custom_id", "id", "response"), _batch_output),
    "OpenTelemetry spans": Format(("resourceSpans",), _opentelemetry),
    "promptfoo results": Format(("results.results", "results.version"), _promptfoo),
    "promptfoo lines": Format(("promptIdx", "testIdx", "provider"), lambda line: [(line, _promptfoo_result(line))]),
    "Inspect log": Format(("eval.task", "samples"), _inspect),
    "IBM audit trail": Format(("compliance_metrics", "response_hash", "timestamp"), _ibm_audit_trail),
    "IBM runner trace": Format(("ts", "ts_end", "temp", "prompt_id", "output"), _ibm_runner),
    "chat completions": Format(("choices", "object"), _completion),
}
