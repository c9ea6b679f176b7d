"""What to ask, and what is right."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.model import Request
from harness.hashing import digest
from harness.paths import Source

DEFAULT_SEED = 42
DEFAULT_MAX_STEPS = 10
MOST_RESULT_CHARACTERS = 1_000_000
_SENT_AS_GIVEN = ("max_tokens", "top_p", "extra_body")

TaskChoice = Source | Mapping[str, Any]


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema
    function: Callable[..., Any] | None
    result: Any  # what it gives, if it has no function

    def declaration(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


@dataclass(frozen=True, eq=False)
class Case:
    """The `messages` to send, the rules that are `expected` to hold, and any `expected_decision` among `labels`."""

    id: str = ""
    messages: list[dict[str, str]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # the task's, under the case's own
    expected: dict[str, Any] = field(default_factory=dict)
    decision_field: str | None = None
    labels: tuple[str, ...] = ()
    expected_decision: str | None = None
    compliance_requirements: tuple[str, ...] = ()
    compliance_context: dict[str, Any] | None = None
    retrieval: dict[str, Any] | None = None
    database: Path | None = None  # set if the answer is a query, whose rows are its decision
    turns: tuple[str, ...] = ()  # what the user says after the model has answered `messages`
    tools: tuple[Tool, ...] = ()
    meta: dict[str, Any] = field(default_factory=dict)
    shares_seed: bool = False  # with the other cases of its task

    @property
    def question(self) -> str:
        """The last thing that the user says."""
        if self.turns:
            return self.turns[-1]
        return self.messages[-1]["content"] if self.messages else ""

    @cached_property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return {tool.name: tool.function for tool in self.tools if tool.function}

    @cached_property
    def prompt_hash(self) -> str:
        return digest(self.messages)

    @property
    def hash(self) -> str:
        """Changes with anything that is sent or expected."""
        sent = [self.id, self.messages, self.settings]
        expected = [self.expected, self.expected_decision, self.compliance_requirements, self.compliance_context]
        return digest(sent + expected + [*self.turns, *map(tuple, self.tools)])

    def request(self, temperature: float, repeat: int, fixed_seed: bool) -> Request:
        seed = self.settings.get("seed", DEFAULT_SEED)
        if temperature and not fixed_seed:
            seed += repeat  # a fixed seed would make sampling look stable
            if self.shares_seed:
                seed = own_seed(seed, self.prompt_hash, self._sent_settings.get("episode"))
        return {"messages": self.messages, "temperature": temperature, "seed": seed} | self._sent_settings

    @cached_property
    def _sent_settings(self) -> Request:
        sent: Request = {name: self.settings[name] for name in _SENT_AS_GIVEN if name in self.settings}
        if self.settings.get("top_logprobs"):
            sent |= {"logprobs": True, "top_logprobs": self.settings["top_logprobs"]}
        if self.settings.get("output_schema"):
            schema = rewritten(self.settings["output_schema"], _without_max_length)
            sent["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        if self.tools:
            sent["tools"] = [tool.declaration() for tool in self.tools]
        if self.tools or self.turns:  # this part is played by the runner, and not sent
            results = {tool.name: tool.result for tool in self.tools if tool.function is None}
            max_steps = self.settings.get("max_steps", DEFAULT_MAX_STEPS)
            sent["episode"] = {"turns": list(self.turns), "max_steps": max_steps, "results": results}
        return sent


def own_seed(shared: int, prompt_hash: str, episode: object = None) -> int:
    """Cases that rolled the same dice would stray together, and intervals over cases would be too narrow."""
    offset = int(digest([prompt_hash, episode])[:8], 16)
    return (shared + offset) % 2**31


def rewritten(schema: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """A copy of a JSON Schema, with `change` made to each object in it."""
    if isinstance(schema, list):
        return [rewritten(part, change) for part in schema]
    if isinstance(schema, dict):
        return change({key: rewritten(part, change) for key, part in schema.items()})
    return schema


def _without_max_length(part: dict[str, Any]) -> dict[str, Any]:
    """An engine meets maxLength by ending the text in mid-word, and that cut-off answer would pass as valid."""
    if isinstance(part.get("maxLength"), int):
        del part["maxLength"]
    return part
