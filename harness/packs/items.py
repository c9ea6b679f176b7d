"""An item: one request, fixed word for word, and what is needed to read its answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.core.case import Case
from harness.errors import InputError
from harness.tasks.fields import Row
from harness.tasks.preparing import prepare_task
from harness.tasks.taskfile import Spec

SECTIONS = ("cases", "fairness", "drafts", "golden", "sampling")
_SENT = ("temperature", "max_tokens", "top_p", "output_schema", "opening_only")
_OPENINGS = {"opening_only": True, "top_logprobs": 5}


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
    unchecked: Sequence[str] = ()  # what its task checks in a run, and a pack does not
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


def freeze(section: str, spec: Spec, rows: list[Row]) -> list[Item]:
    return [_item(section, case) for case in prepare_task(spec, rows, {}).cases]


def _item(section: str, case: Case) -> Item:
    question, settings = as_case(case.messages)
    settings |= {name: case.settings[name] for name in _SENT if name in case.settings}
    item = Item(f"{section}/{case.id}", section, question, settings, case.decision_field, case.labels)
    if section in ("golden", "sampling"):
        return replace(item, settings=settings | _OPENINGS)
    if section != "cases":
        return item
    rules = case.expected | ({"schema": settings["output_schema"]} if "output_schema" in settings else {})
    try:
        json.dumps(rules)
        portable = "sql" not in rules
    except TypeError:
        portable = False
    if not portable:
        raise InputError(f"case {case.id!r}: a pack is graded from its file alone, so no rule may need SQL or Python.")
    unchecked = (*case.compliance_requirements, *["citations"] * bool(case.retrieval))
    return replace(item, expected_decision=case.expected_decision, rules=rules, unchecked=unchecked)


def as_case(messages: Sequence[dict[str, str]]) -> tuple[str, dict[str, Any]]:
    """The question and settings that make the runner send these messages."""
    system = messages[0]["content"] if messages[0]["role"] == "system" else ""
    *turns, question = (message["content"] for message in messages[bool(system) :])
    examples = [{"question": asked, "answer": answer} for asked, answer in zip(turns[::2], turns[1::2], strict=False)]
    return question, {"system_prompt": system, "examples": examples}
