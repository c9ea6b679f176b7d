"""The `llm` method: a model labels all of a row's sentences in one call. Its wording is in prompts/judge/."""

import json
import re
from functools import cache
from typing import Any

import msgspec
from msgspec import structs
from rapidfuzz.fuzz import partial_ratio

from harness.core.call import OK, Call
from harness.judging.asking import Asker, quoted
from harness.judging.labels import Labels, SentenceLabel, answer_key, document_key, document_keys
from harness.judging.layout import NOT_SENT, AuditRow
from harness.judging.rows import make_row
from harness.paths import resource
from harness.text.answers import parse_json

LABELLING_SETTINGS = {"temperature": 0.0, "max_tokens": 2048}
_CALL_FIELDS = (
    *("status", "error", "finish_reason", "reasoning", "attempts", "ignored", "reported_model", "system_fingerprint"),
    *("prompt_tokens", "completion_tokens", "started_at", "latency_s", "concurrency", "engine", "recorded"),
    *("model_identity", "response_hash"),
)
# How chat templates mark turns: <|im_end|>, </s>, [INST].
_OPENS_A_TAG = re.compile(r"<(?=[^\s\d=$])|\[(?=/?[A-Z_]{3,}\])")
# Above this, providers refuse a schema that lists the keys.
_MOST_LISTED_KEYS = 100
_CLAIM_WORDS = 25
_LEAST_LIKENESS = 70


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


@cache
def template() -> dict[str, Any]:
    return json.loads(resource("prompts", "judge", "labelling.json").read_bytes())


@cache
def _opening() -> str:
    """The instructions and worked examples, which every prompt shares."""
    parts = [template()["instructions"]]
    for example in template()["examples"]:
        row = make_row(example["question"], example["documents"], example["response"])
        parts.append(f"### Example\n{material(row)} {json.dumps(example['labels'], separators=(',', ':'))}")
    return "\n\n".join(parts)


def labeling_prompt(row: AuditRow) -> str:
    return f"{_opening()}\n\n### Task\n{material(row)}"


def material(row: AuditRow) -> str:
    """Each judged sentence is one quoted line, so nothing in it can pass for a key or a heading."""
    lines, keys = [], iter(document_keys(range(len(row.context))))
    for number, sentences in enumerate(row.document_sentences, 1):
        lines += [f"Document {number}", *(f"{next(keys)}: {_quoted(text)}" for text in sentences)]
    lines += [f"Question: {_quoted(row.question)}", "Answer"]
    lines += [f"{answer_key(position)}: {_quoted(text)}" for position, text in enumerate(row.response_sentences)]
    return "\n".join([*lines, "Labels:"])


def _quoted(text: str) -> str:
    return quoted(" ".join(text.split()), _OPENS_A_TAG)


def reply_schema(row: AuditRow) -> dict[str, Any]:
    """For servers that can hold a model to it. `read_reply` does not rely on that."""
    keys: dict[str, Any] = {"type": "array", "items": {"type": "string"}}
    size = len(row.context)
    if size <= _MOST_LISTED_KEYS:
        keys = {"type": "array", "items": {"enum": document_keys(range(size))}, "maxItems": size}
    # A small model does not look up "a1". It judges the sentence only once it has just written it out.
    answer = {}
    for position, text in enumerate(row.response_sentences):
        label = {"claim": {"enum": [_claim(text)]}, "uses": keys, "supported": {"type": "boolean"}}
        answer[answer_key(position)] = _object(label)
    return _object({"relevant": keys, "answer": _object(answer)})


def _claim(sentence: str) -> str:
    """Its opening words, with any tag broken by a space."""
    return _OPENS_A_TAG.sub(r"\g<0> ", " ".join(sentence.split()[:_CLAIM_WORDS]))[:300]


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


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


def read_reply(raw: str, row: AuditRow) -> Labels:
    """Raises ValueError unless the reply labels each answer sentence, and cites only sentences that exist."""
    reply = parse_json(raw)
    if not (isinstance(reply, dict) and isinstance(reply.get("answer"), dict)):
        raise ValueError('it is not an object with "relevant" and "answer"')
    wanted = list(map(answer_key, range(len(row.response_sentences))))
    if odd := reply["answer"].keys() ^ wanted:
        fault = "leaves out" if min(odd) in wanted else "invents"
        raise ValueError(f"it {fault} the answer sentence {min(odd)[:20]}")
    positions = {document_key(position): position for position in range(len(row.context))}
    labels = {}
    for key, sentence in zip(wanted, row.response_sentences, strict=True):
        label = reply["answer"][key]
        if not (isinstance(label, dict) and isinstance(label.get("supported"), bool)):
            raise ValueError(f'"supported" is not true or false for {key}')
        claim = str(label.get("claim") or "")
        if claim and partial_ratio(claim[:300], _claim(sentence)) < _LEAST_LIKENESS:
            raise ValueError(f"it labels {claim[:60]!r}, which is not the sentence {key}")
        labels[key] = SentenceLabel(label["supported"], _cited(label, "uses", positions), "llm", "")
    return Labels(_cited(reply, "relevant", positions), labels)


def _cited(holder: dict[str, Any], name: str, positions: dict[str, int]) -> list[str]:
    keys = holder.get(name)
    if not isinstance(keys, list):
        raise ValueError(f'"{name}" is not a list')
    for key in keys:
        if not isinstance(key, str) or key not in positions:
            raise ValueError(f"it cites {str(key)[:20]}, which is no document sentence")
    return document_keys(positions[key] for key in keys)
