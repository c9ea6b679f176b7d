"""What to ask, and what is right."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.core.model import Request
from harness.hashing import digest

DEFAULT_SEED = 42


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
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def question(self) -> str:
        """The last message."""
        return self.messages[-1]["content"] if self.messages else ""

    @cached_property
    def prompt_hash(self) -> str:
        return digest(self.messages)

    @property
    def hash(self) -> str:
        """Changes with anything that is sent or expected."""
        sent = [self.id, self.messages, self.settings]
        expected = [self.expected, self.expected_decision, self.compliance_requirements, self.compliance_context]
        return digest(sent + expected)

    def request(self, temperature: float, repeat: int, fixed_seed: bool) -> Request:
        seed = self.settings.get("seed", DEFAULT_SEED)
        if temperature and not fixed_seed:
            seed += repeat  # a fixed seed would make sampling look stable
        return {"messages": self.messages, "temperature": temperature, "seed": seed} | self._sent_settings

    @cached_property
    def _sent_settings(self) -> Request:
        sent: Request = {name: self.settings[name] for name in ("max_tokens", "top_p") if name in self.settings}
        if self.settings.get("top_logprobs"):
            sent |= {"logprobs": True, "top_logprobs": self.settings["top_logprobs"]}
        if self.settings.get("output_schema"):
            schema = _without_max_length(self.settings["output_schema"])
            sent["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        return sent


def _without_max_length(schema: Any) -> Any:
    """An engine meets maxLength by ending the text in mid-word, and that cut-off answer would pass as valid."""
    if isinstance(schema, dict):
        kept = {key: value for key, value in schema.items() if not (key == "maxLength" and isinstance(value, int))}
        return {key: _without_max_length(value) for key, value in kept.items()}
    return [_without_max_length(part) for part in schema] if isinstance(schema, list) else schema
