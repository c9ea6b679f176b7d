"""Read what an OpenAI-compatible server sent back: an answer, or the kind of failure."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import inf
from typing import Any

import orjson

from harness.core.call import Reply, ToolCall, is_at_token_limit
from harness.core.model import Request
from harness.core.plugins import plugin
from harness.text.thinking import visible

# A model can stop inside an emoji. The first group holds what must stay: an escaped backslash, or a whole pair.
_HALF_A_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|_usage_limit_exceeded"  # OpenAI
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"  # Anthropic
    r"|quotaId\W+\w+PerDay"  # Gemini
)
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_RAN_OUT = re.compile("model output limit was reached|max completion tokens reached")
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long|too many tokens", re.IGNORECASE)
_HIT = re.compile(r"(?<![a-z])hit(?![a-z])", re.IGNORECASE)
_ABOUT_THE_PROMPT_CACHE = re.compile("prompt|prefix|kv|token")
_SPECIAL_TOKENS = 8  # that a server may count and not show
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid)|valid api key", re.IGNORECASE)


def read_reply(body: str) -> tuple[Reply, float]:
    """The reply, and the tokens of thinking if it was cut off. Raises ValueError unless it is a chat completion."""
    try:
        completion = orjson.loads(_HALF_A_CHARACTER.sub(lambda found: found[1] or "\ufffd", body))
        choice = completion["choices"][0]
        message = choice["message"]
        usage = completion.get("usage") or {}
        refusal = message.get("refusal")
        reply = Reply(
            response=_text(refusal or message.get("content") or ""),
            finish_reason="refusal" if refusal else _finish_reason(choice),
            reasoning=message.get("reasoning") or message.get("reasoning_content"),
            tool_calls=[_tool_call(entry) for entry in _tool_entries(message)],
            completion_id=str(completion.get("id") or "") or None,
            prompt_tokens=_count(usage.get("prompt_tokens")),
            completion_tokens=_count(usage.get("completion_tokens")),
            logprobs=[_token(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()] or None,
            reported_model=completion.get("model_id") or completion.get("model"),
            system_fingerprint=completion.get("system_fingerprint") or completion.get("model_version"),
        )
        return reply, _thinking_tokens(reply, usage) if is_at_token_limit(reply) else 0
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError from error


def _thinking_tokens(reply: Reply, usage: dict[str, Any]) -> float:
    """Providers count thinking, show it, leave it out of the completion's count, or hide it."""
    answer, spent = visible(reply.response), reply.completion_tokens or 0
    shown = len(str(reply.reasoning or "")) + len(reply.response.strip()) - len(answer)
    written = answer + "".join(map(str, reply.tool_calls))
    if not written and (shown or not reply.response):
        return inf
    if counted := _count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")):
        return counted
    if shown:
        return spent * shown / (shown + len(written)) if spent else shown / 4
    left_out = (_count(usage.get("total_tokens")) or 0) - (reply.prompt_tokens or inf) - spent
    hidden = spent - len((reply.response + written.removeprefix(answer)).encode())  # a token is at least one byte
    return max(left_out, hidden if hidden > _SPECIAL_TOKENS else 0)


def spoilt_reply(body: str, request: Request) -> tuple[Reply, float]:
    """OpenAI may report thinking that met the cap as an error, and Groq so reports an answer that missed its schema."""
    try:
        written = "" if _RAN_OUT.search(body) else str(orjson.loads(body)["error"].get("failed_generation") or "")
        fits = written and plugin("schema")(request["response_format"]["json_schema"]["schema"])(written).passed
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError from error
    if not written:
        return Reply(finish_reason="length"), inf
    # What the provider turned down must not pass because we read it more kindly.
    return Reply(response=written, finish_reason="json_validate_failed" if fits else "stop"), 0


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _finish_reason(choice: dict[str, Any]) -> str | None:
    return str(choice["finish_reason"]) if choice.get("finish_reason") else None


def _tool_entries(message: dict[str, Any]) -> list[dict[str, Any]]:
    if message.get("function_call"):  # the protocol's older form
        return [{"function": message["function_call"]}]
    return message.get("tool_calls") or []


def _tool_call(entry: dict[str, Any]) -> ToolCall:
    called = entry.get("function") or entry["custom"]
    arguments: Any = called.get("arguments", called.get("input")) or {}
    with suppress(orjson.JSONDecodeError):
        arguments = orjson.loads(arguments)
    echo = {key: entry[key] for key in ("extra_content",) if key in entry}  # Gemini refuses a next step without it
    return ToolCall(str(called["name"]), arguments, id=str(entry.get("id") or "") or None, echo=echo)


def came_from_cache(headers: Mapping[str, str]) -> bool:
    """Gateways each name their own header, such as x-cache, cf-aig-cache-status or helicone-cache."""
    for name, value in headers.items():
        name = name.lower()
        if "cache" in name and not _ABOUT_THE_PROMPT_CACHE.search(name):
            if _HIT.search(value) or (name.endswith("hit") and value.lower() in ("true", "1")):
                return True
            if name == "x-litellm-cache-key":  # sent only with a stored copy
                return True
    return False


def _count(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _token(entry: dict[str, Any]) -> dict[str, Any]:
    rivals = [[rival["token"], rival["logprob"]] for rival in entry.get("top_logprobs") or ()]
    return {"token": entry["token"], "logprob": entry["logprob"], "top": rivals}


def failure_status(http_status: int, body: str) -> str:
    if http_status == 400 and ("json_validate_failed" in body or _RAN_OUT.search(body)):
        return "spoilt"
    if http_status == 402 or _QUOTA.search(body):
        return "quota_exhausted"
    if http_status == 429:
        return "rate_limited"
    if _TOO_LONG.search(body):
        return "prompt_too_long"
    if http_status in (408, 409) or http_status >= 500:
        return "server_error"
    if http_status == 403 and "logprobs" in body:
        return "rejected"
    if http_status in (401, 403, 407) or _BAD_KEY.search(body):
        return "unauthorized"
    if http_status == 404 or http_status < 400:
        return "not_found"
    return "content_filter" if "content_filter" in body else "rejected"


def requested_wait(headers: Mapping[str, str], body: str = "") -> float | None:
    """The seconds that a server asks a client to wait before it tries again."""
    if in_body := _RETRY_DELAY.search(body):
        return float(in_body[1])
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        after = headers["retry-after"]
        return float(after) if after[0].isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
    except (LookupError, ValueError):
        return None
