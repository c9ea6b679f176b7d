"""Tool calls for the embedded engine, where each step is one JSON object: a tool with its arguments, or the answer.

Small models' own templates write calls as loose text, or drop the earlier ones. A schema leaves no room for either.
"""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from harness.core.call import OK, Reply, ToolCall, status_of
from harness.core.case import rewritten
from harness.core.model import CallError, Request
from harness.hashing import as_text

ANSWER = "final answer"  # no tool's name holds a space


def as_step(request: Request) -> Request:
    """A request with tools, as one that needs only a schema."""
    tools = [tool["function"] for tool in request["tools"]]
    answer = request["response_format"]["json_schema"]["schema"] if "response_format" in request else {"type": "string"}
    schema = _one_of({tool["name"]: tool["parameters"] for tool in tools} | {ANSWER: answer})
    return {name: value for name, value in request.items() if name != "tools"} | {
        "messages": _messages(request["messages"], _instructions(tools, answer), "response_format" in request),
        "response_format": {"type": "json_schema", "json_schema": {"name": "step", "schema": schema}},
    }


def from_step(reply: Reply) -> Reply:
    """The reply as a model with tool calls of its own would give it."""
    if status_of(reply)[0] != OK:
        return reply
    try:
        ((name, content),) = json.loads(reply.response).items()
    except (ValueError, AttributeError):
        raise CallError("bad_reply", f"Neither a tool call nor an answer: {reply.response!r:.200}") from None
    if name == ANSWER:
        return structs.replace(reply, response=as_text(content))
    return structs.replace(reply, response="", tool_calls=[ToolCall(name, content)], finish_reason="tool_calls")


def _one_of(schemas: dict[str, Any]) -> dict[str, Any]:
    parts, choices = {}, []
    for number, (name, schema) in enumerate(schemas.items()):
        place = f"#/$defs/part{number}"
        parts[f"part{number}"] = rewritten(schema, partial(_moved, place=place))
        properties = {name: {"$ref": place}}
        choices.append({"type": "object", "properties": properties, "required": [name], "additionalProperties": False})
    return {"$defs": parts, "anyOf": choices}


def _moved(part: dict[str, Any], place: str) -> dict[str, Any]:
    """A schema's references start from its own root, which is now at `place`."""
    if str(part.get("$ref")).startswith("#"):
        part["$ref"] = place + part["$ref"].removeprefix("#")
    return part


def _instructions(tools: list[dict[str, Any]], answer: dict[str, Any]) -> str:
    lines = [f'{{"{tool["name"]}": {_outline(tool["parameters"])}}} {tool["description"]}'.strip() for tool in tools]
    opening = "Reply with one line of JSON. Call one tool at a time, and wait for its result:"
    return "\n".join([opening, *lines, f'When you have all that you need: {{"{ANSWER}": {_outline(answer)}}}'])


def _outline(schema: Any) -> str:
    """The shape of a value, in far fewer tokens than its schema."""
    if not isinstance(schema, dict):
        return "..."
    if "properties" in schema:
        fields = (f"{json.dumps(name)}: {_outline(part)}" for name, part in schema["properties"].items())
        return "{" + ", ".join(fields) + "}"
    if "enum" in schema:
        return " or ".join(map(json.dumps, schema["enum"]))
    return f"<{schema.get('description') or schema.get('type') or 'value'}>"


def _messages(messages: list[dict[str, Any]], instructions: str, answers_in_json: bool) -> list[dict[str, str]]:
    system = [message["content"] for message in messages if message["role"] == "system"]
    turns = [("system", "\n\n".join([*system, instructions]))]
    for message in messages:
        role, content = message["role"], message["content"]
        if message.get("tool_calls"):
            called = message["tool_calls"][0]["function"]
            turns.append((role, f'{{"{called["name"]}": {called["arguments"]}}}'))
        elif role == "assistant":
            with suppress(ValueError):
                content = json.loads(content) if answers_in_json else content
            turns.append((role, as_text({ANSWER: content})))
        elif role != "system":
            turns.append(("user", f"Result: {content}" if role == "tool" else content))
    return [{"role": role, "content": content} for role, content in turns]
