"""Chat messages, and the envelopes that providers put round an answer."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.core.call import Reply, Step, ToolCall
from harness.hashing import as_text
from harness.ingesting.records import NotUnderstood, opened
from harness.text.leaves import at_path

Message = dict[str, Any]
MOST_MESSAGES = 10_000
_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "developer": "system"}
_ROLES |= {"function": "tool", "function_call": "assistant", "function_call_output": "tool", "reasoning": "assistant"}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_use", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "function_call_output")
_THOUGHTS = ("thinking", "reasoning", "redacted_thinking")
# Where the message lies: OpenAI's chat and older completions, Gemini, and Ollama.
_MESSAGES = ("choices.0.message", "choices.0.text", "candidates.0.content", "message")
_FINISHES = ["choices.0.finish_reason", "candidates.0.finishReason", "stop_reason", "done_reason", "finish_reason"]
_FINISHES += ["incomplete_details.reason", "response_metadata.finish_reason"]
_BESIDE_AN_ERROR = {"error", "type", "status", "status_code", "request_id", "code"}
_PRINTED = re.compile(r"""\w*(Completion|Response|Message)\((id|content)=|\{'.*'choices': \[""")


class ChatTurn(NamedTuple):
    role: str
    text: str
    tool_calls: list[ToolCall]


class Chat(NamedTuple):
    request: list[Message]
    steps: list[Step]
    last: ChatTurn | None  # the model's last reply
    ends_unanswered: bool = False


def first(content: Any, *paths: str) -> Any:
    """The value at the first of these dotted paths that has one."""
    if not isinstance(content, dict | list):
        return None
    for path in paths:
        try:
            value = at_path(content, path)
        except LookupError:
            continue
        if value is not None:
            return value
    return None


def turns_of(messages: Any) -> list[ChatTurn]:
    """Messages as OpenAI, Anthropic, Gemini, LangChain, Inspect or OpenTelemetry write them."""
    messages = opened(messages)
    if not (isinstance(messages, list) and all(isinstance(one, dict) for one in messages)):
        raise NotUnderstood("its messages are not a list of objects")
    if len(messages) > MOST_MESSAGES:
        raise NotUnderstood(f"it is over the limit of {MOST_MESSAGES:,} messages")
    turns: list[ChatTurn] = []
    waiting: dict[str | None, ToolCall] = {}
    for message in messages:
        name = str(first(message, "role", "from", "type")).lower()
        role = _ROLES.get(name, name)
        if role not in ("system", "user", "assistant", "tool"):
            raise NotUnderstood(f"a message has the role {name!r:.40}")
        texts, tool_calls = [], []
        for kind, part in _parts(message, role):
            if kind in _CALLS:
                tool_calls.append(tool_call_in(part))
                waiting[tool_calls[-1].id] = tool_calls[-1]
            elif kind in _RESULTS:
                _give_result(part, waiting)
            elif kind in _TEXTS:
                texts.append(as_text(first(part, "text", "content", "refusal")))
            elif kind not in _THOUGHTS:
                texts.append(f"[{kind}]")
        says_something = texts or tool_calls or role == "assistant"
        if says_something and role != "tool" and name not in _THOUGHTS:
            turns.append(ChatTurn(role, "".join(texts), tool_calls))
    return turns


def _parts(message: Message, role: str) -> Iterator[tuple[str, Message]]:
    content = first(message, "content", "parts", "value", "text", "refusal")
    if message.get("type") in (*_CALLS, *_RESULTS):
        yield message["type"], message
    elif role == "tool" and "parts" not in message:
        yield "tool_result", message
    elif content:
        yield from map(_part, content if isinstance(content, list) else [as_text(content)])
    for entry in message.get("tool_calls") or filter(None, [message.get("function_call")]):
        yield "tool_call", entry


def _part(part: Any) -> tuple[str, Message]:
    if isinstance(part, str):
        return "text", {"text": part}
    if "functionCall" in part:
        return "tool_call", part["functionCall"]
    if "functionResponse" in part:
        return "tool_result", part
    return "thinking" if part.get("thought") else part.get("type", "text"), part


def tool_call_in(entry: Message) -> ToolCall:
    name = first(entry, "function.name", "name", "custom.name") or entry["function"]
    arguments = opened(first(entry, "function.arguments", "arguments", "input", "args", "custom.input") or {})
    return ToolCall(as_text(name), arguments, entry.get("result"), id=as_text(first(entry, "call_id", "id")) or None)


def _give_result(part: Message, waiting: dict[str | None, ToolCall]) -> None:
    answered = as_text(first(part, "tool_call_id", "tool_use_id", "call_id", "id"))
    if tool := waiting.pop(answered, None) or waiting.pop(None, None):
        result = first(part, "content", "response", "result", "output", "functionResponse.response")
        tool.result = "" if result is None else result
        tool.error = as_text(result if part.get("is_error") else first(part, "error.message", "error")) or None


def chat_of(turns: list[ChatTurn], is_request: bool) -> Chat:
    """What was asked, and the model's replies. In a request, replies before the user's last turn were given to it."""
    roles = [turn.role for turn in turns]
    by_user = [position for position, role in enumerate(roles) if role == "user"] or [0]
    asked = by_user[-1] if is_request else by_user[0]  # a greeting is no answer
    start = roles.index("assistant", asked) if "assistant" in roles[asked:] else len(turns)
    request = [{"role": turn.role, "content": turn.text} for turn in turns[:start] if turn.text]
    steps: list[Step] = []
    for turn in turns[start:]:
        if turn.role == "assistant":
            steps.append(Step(turn.text, turn.tool_calls))
        elif turn.role == "user":
            steps[-1].next_turn = "\n".join(filter(None, [steps[-1].next_turn, turn.text]))
    if not steps:
        return Chat(request, [], None)
    last = steps.pop()
    return Chat(request, steps, ChatTurn("assistant", last.response, last.tool_calls), last.next_turn is not None)


def reply_in(response: Any) -> tuple[Reply, str | None, Any]:
    """The reply in a response cell, any error that stands in its place, and the time that its envelope gives."""
    content = opened(response)
    if isinstance(content, list) and content and all(isinstance(one, dict) and "role" in one for one in content):
        return _reply(content, content[-1]), None, None
    if not isinstance(content, dict):
        if isinstance(content, str) and _PRINTED.match(content):
            raise NotUnderstood("its response is a printed Python object, and not the answer's text")
        return Reply(response=as_text(response).strip()), None, None
    if "status_code" in content and "body" in content:
        reply, error, time = reply_in(content["body"])
        is_success = str(content["status_code"]).startswith("2")
        return (reply, error, time) if is_success else (Reply(), f"HTTP {content['status_code']}: {error}", time)
    time = first(content, "created", "created_at")
    is_envelope = _is_envelope(content)
    is_only_an_error = content.keys() <= _BESIDE_AN_ERROR and first(content, "error.message")
    if content.get("error") and (is_envelope or is_only_an_error):
        return Reply(), as_text(first(content, "error.message", "error")), time
    if not is_envelope:
        return Reply(response=as_text(response).strip()), None, None
    message = content if "role" in content or content.get("type") == "ai" else first(content, *_MESSAGES)
    if "done" in content and message is None:
        message = content.get("response")
    if isinstance(message, str):
        message = {"content": message}
    if isinstance(message, dict):
        return _reply([{"role": "assistant"} | message], content), None, time
    if isinstance(content.get("output"), list):
        return _reply(content["output"], content), None, time
    if content.get("choices") == [] or "promptFeedback" in content:
        return Reply(), "The provider's reply holds no answer.", time
    raise NotUnderstood("its response is an envelope with no message that driftlab knows; name the text with --map")


def _is_envelope(content: Message) -> bool:
    """An answer in JSON may have a key such as `choices` or `role` too."""
    if isinstance(first(content, "choices.0.message", "choices.0.delta", "candidates.0.content"), dict):
        return True
    if isinstance(first(content, "usage", "usageMetadata", "response_metadata"), dict):
        return not content.keys().isdisjoint({"id", "model", "object", "choices", "candidates", "promptFeedback"})
    is_named = str(content.get("object")).startswith(("chat.completion", "text_completion", "response"))
    return is_named or content.get("role") == "assistant" or content.keys() >= {"model", "done"}


def _reply(messages: list[Message], envelope: Message) -> Reply:
    turns = [turn for turn in turns_of(messages) if turn.role == "assistant"]
    is_refusal = any(message.get("refusal") for message in messages)
    is_unfinished = envelope.get("status") in ("in_progress", "queued", "cancelled", "failed")
    reason = envelope["status"] if is_unfinished else first(envelope, *_FINISHES)
    return Reply(
        response=next((turn.text for turn in reversed(turns) if turn.text), ""),
        tool_calls=[tool for turn in turns for tool in turn.tool_calls],
        finish_reason="refusal" if is_refusal else as_text(reason) or None,
        prompt_tokens=whole(first(envelope, "usage.prompt_tokens", "usage.input_tokens")),
        completion_tokens=whole(first(envelope, "usage.completion_tokens", "usage.output_tokens")),
        reported_model=as_text(first(envelope, "model", "modelVersion")) or None,
        system_fingerprint=as_text(envelope.get("system_fingerprint")) or None,
    )


def whole(value: Any) -> int | None:
    """A count, however the log typed it."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 16 else None
