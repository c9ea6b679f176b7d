"""An item: one request, fixed word for word, and what is needed to read its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

SECTIONS = ("cases", "fairness", "drafts", "golden", "sampling")


@dataclass(frozen=True)
class Item:
    """A baseline stores these, so a later check depends on no template, corpus or version of the suite."""

    id: str
    section: str
    question: str
    settings: dict[str, Any]
    decision_field: str | None = None
    labels: Sequence[str] = ()
    expected_decision: str | None = None
    rules: dict[str, Any] = field(default_factory=dict)
    factors: Sequence[str] = ()
    # A fairness variant: the item that it differs from, and how.
    base: str | None = None
    attribute: str | None = None
    value: str | None = None

    @property
    def graded(self) -> bool:
        return self.expected_decision is not None or bool(self.rules.keys() - {"schema"})

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, (), [], {})}


def as_case(messages: Sequence[dict[str, str]]) -> tuple[str, dict[str, Any]]:
    """The question and settings that make the runner send these messages."""
    system = messages[0]["content"] if messages[0]["role"] == "system" else ""
    *turns, question = (message["content"] for message in messages[bool(system) :])
    examples = [{"question": asked, "answer": answer} for asked, answer in zip(turns[::2], turns[1::2], strict=False)]
    return question, {"system_prompt": system, "examples": examples}
