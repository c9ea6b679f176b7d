"""Play a call of several steps to its end: the user's turns, the model's replies, and the tools that it calls."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import orjson
from msgspec import structs

from harness.core.call import OK, STEP_LIMIT, Reply, Step, ToolCall, status_of
from harness.core.case import MOST_RESULT_CHARACTERS
from harness.core.loop import call_in_thread
from harness.core.model import CallError, Request
from harness.core.plugins import plugin
from harness.errors import InputError
from harness.hashing import as_text, to_json
from harness.text.keys import safe_error
from harness.text.strict_json import MAX_NESTING, is_too_deep
from harness.text.thinking import visible

MOST_TOOL_CALLS_A_STEP = 64
MOST_EPISODE_CHARACTERS = 10_000_000  # of all that its steps add to the conversation


class Episode:
    """One repeat. It has its own messages, and each tool its own copy of the arguments."""

    def __init__(self, request: Request, functions: Mapping[str, Callable[..., Any]], timeout: float) -> None:
        self.script = request["episode"]
        self.request = {name: value for name, value in request.items() if name != "episode"}
        self.messages = list(request["messages"])
        declared = [tool["function"] for tool in request.get("tools", ())]
        self.parameters = {tool["name"]: tool["parameters"] for tool in declared}
        self.functions = functions
        self.timeout = timeout
        self.steps: list[Step] = []
        self.replies: list[Reply] = []
        self.characters = 0

    async def play(self, ask: Callable[[Request], Awaitable[Reply]]) -> Reply:
        """The last reply, with the cost of them all. Raises CallError if the episode cannot go on."""
        for next_turn in (*self.script["turns"], None):
            reply = await self._answer_turn(ask)
            if next_turn is None or status_of(reply)[0] != OK:
                break
            said = [{"role": "assistant", "content": visible(reply.response)}, {"role": "user", "content": next_turn}]
            self._add(Step(reply.response, reply.tool_calls, next_turn), said)
        return structs.replace(
            reply,
            prompt_tokens=sum(one.prompt_tokens or 0 for one in self.replies) or None,
            completion_tokens=sum(one.completion_tokens or 0 for one in self.replies) or None,
            sources=[source for one in self.replies for source in one.sources],
            cached=any(one.cached for one in self.replies),
        )

    async def _answer_turn(self, ask: Callable[[Request], Awaitable[Reply]]) -> Reply:
        for _ in range(self.script["max_steps"]):
            reply = await ask(self.request | {"messages": list(self.messages)})
            self.replies.append(reply)
            if not self._waits_for_tools(reply):
                return reply
            if len(reply.tool_calls) > MOST_TOOL_CALLS_A_STEP:
                raise CallError(STEP_LIMIT, f"One step called more than {MOST_TOOL_CALLS_A_STEP} tools.")
            for number, tool in enumerate(reply.tool_calls):
                tool.id = tool.id or f"call_{len(self.steps)}_{number}"
                await self._run(tool)
            self._add(Step(reply.response, reply.tool_calls), _as_messages(reply))
        raise CallError(STEP_LIMIT, f"There was no answer within max_steps, which is {self.script['max_steps']}.")

    def _add(self, step: Step, messages: list[dict[str, Any]]) -> None:
        self.characters += len(str(messages))
        if self.characters > MOST_EPISODE_CHARACTERS:
            raise CallError(STEP_LIMIT, f"Its steps are over the limit of {MOST_EPISODE_CHARACTERS:,} characters.")
        self.steps.append(step)
        self.messages += messages

    def _waits_for_tools(self, reply: Reply) -> bool:
        """A system that gives results has run its own tools. A reply that was cut off may hold half a call."""
        has_run_them = any(tool.result is not None or tool.error for tool in reply.tool_calls)
        is_whole = status_of(reply)[0] in (OK, "empty")
        return bool(self.parameters and reply.tool_calls) and is_whole and not has_run_them

    async def _run(self, tool: ToolCall) -> None:
        """A fault is recorded and told to the model, as a real agent would be told."""
        if tool.name not in self.parameters:
            tool.error = f"There is no tool named {tool.name!r:.80}."
        elif not isinstance(tool.arguments, dict):
            tool.error = "The arguments are not a JSON object."
        elif fault := self._fault_in_arguments(tool):
            tool.error = f"Bad arguments: {fault}"
        elif tool.name in self.script["results"]:
            tool.result = self.script["results"][tool.name]
        else:
            try:
                tool.result = await self._call(self.functions[tool.name], deepcopy(tool.arguments))
            except Exception as error:
                tool.error = safe_error(f"{type(error).__name__}: {error}")

    def _fault_in_arguments(self, tool: ToolCall) -> str | None:
        fits = plugin("schema")(self.parameters[tool.name])
        check = fits(as_text(tool.arguments))
        return None if check.passed else check.reason

    async def _call(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        async with asyncio.timeout(self.timeout):
            written = to_json(await call_in_thread(partial(function, **arguments)))
        if len(written) > MOST_RESULT_CHARACTERS:
            raise ValueError(f"the result is over the limit of {MOST_RESULT_CHARACTERS:,} characters")
        result = orjson.loads(written)  # a copy, which the tool cannot change later
        if is_too_deep(result):
            raise ValueError(f"the result is nested more than {MAX_NESTING} levels deep")
        return result


def check_tool_calls(tools: list[ToolCall]) -> None:
    """What cannot be written as JSON fails this call, and not the whole run."""
    parts = [part for tool in tools for part in (tool.name, tool.id, tool.arguments, tool.result, tool.echo)]
    if any(map(is_too_deep, parts)):
        raise CallError("error", f"A tool call is nested more than {MAX_NESTING} levels deep.")
    try:
        to_json(parts)
    except InputError as error:
        raise CallError("error", f"A tool call is unusable. {error}") from None


def _as_messages(reply: Reply) -> list[dict[str, Any]]:
    """The step as OpenAI's protocol writes it."""
    calls, results = [], []
    for tool in reply.tool_calls:
        function = {"name": tool.name, "arguments": as_text(tool.arguments if isinstance(tool.arguments, dict) else {})}
        calls.append({"id": tool.id, "type": "function", "function": function} | tool.echo)
        outcome = {"error": tool.error} if tool.error else tool.result
        results.append({"role": "tool", "tool_call_id": tool.id, "content": as_text(outcome) or "null"})
    return [{"role": "assistant", "content": visible(reply.response) or None, "tool_calls": calls}, *results]
