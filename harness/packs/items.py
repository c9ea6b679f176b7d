"""An item: one request, fixed word for word, and what is needed to read and score its answer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from msgspec import convert

from harness.checks import Check
from harness.core.call import Call
from harness.core.case import Case, Tool
from harness.core.judge import Judge
from harness.core.scoring import Scorer, Scoring
from harness.errors import InputError
from harness.tasks.fields import Row
from harness.tasks.preparing import prepare_task
from harness.tasks.taskfile import Spec

SECTIONS = ("cases", "fairness", "drafts", "golden", "sampling")
OPENINGS = {"golden": 20, "sampling": 6}  # only so many tokens are asked for, and compared as they are written
_SENT = ("temperature", "max_tokens", "top_p", "output_schema", "opening_only", "max_steps", "extra_body")
_NO_CODE = "a pack runs from its file alone, so no rule may need SQL or Python, and a tool needs a fixed `result`."


@dataclass(frozen=True)
class Item:
    """A baseline stores these, so a later check depends on no template, corpus or version of the suite."""

    id: str
    section: str
    messages: list[dict[str, str]]
    settings: dict[str, Any]
    decision_field: str | None = None
    labels: Sequence[str] = ()
    expected_decision: str | None = None
    rules: dict[str, Any] = field(default_factory=dict)
    unchecked: Sequence[str] = ()  # what its task checks in a run, and a pack does not
    factors: Sequence[str] = ()
    turns: Sequence[str] = ()
    tools: Sequence[dict[str, Any]] = ()
    # A fairness variant: the item that it differs from, and how.
    base: str | None = None
    attribute: str | None = None
    value: str | None = None
    traits: dict[str, str] = field(default_factory=dict)  # of a base or a variant: its slots' values, where known

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Item":
        fields = dict(stored)
        if "question" in fields:  # format 1 kept the earlier messages among the settings
            turns = [("system", stored["settings"]["system_prompt"])]
            for example in stored["settings"]["examples"]:
                turns += [("user", example["question"]), ("assistant", example["answer"])]
            turns.append(("user", fields.pop("question")))
            fields["messages"] = [{"role": role, "content": text} for role, text in turns if text]
        return convert(fields, cls)

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {name: value for name, value in fields.items() if value not in (None, (), [], {})}

    @property
    def question(self) -> str:
        return self.messages[-1]["content"]

    @property
    def graded(self) -> bool:
        return self.expected_decision is not None or bool(self.rules.keys() - {"schema"})

    def draws(self, of_a_near_tie: int) -> int:
        """How often it is asked in a round."""
        return of_a_near_tie if self.section == "sampling" else 1

    @cached_property
    def scoring(self) -> Scoring:
        decision = self.decision_field, tuple(self.labels), self.expected_decision
        tools = tuple(Tool(**tool)._replace(function=None) for tool in self.tools)
        case = Case(self.id, self.messages, self.settings, self.rules, *decision, turns=tuple(self.turns), tools=tools)
        if self.factors:
            return Scoring(case, [Scorer(self._grade_draft)])
        return Scoring(case, _scorers(json.dumps(self.rules), self.expected_decision))

    def _grade_draft(self, case: Case, call: Call, judge: Judge) -> Sequence[Check]:
        from harness.compliance.validation import draft_validator

        return draft_validator(self.factors).checks(call.response, judge)


def section_of(call: Call) -> str:
    return call.case_id.partition("/")[0]


@lru_cache(maxsize=256)
def _scorers(rules: str, expected_decision: str | None) -> Sequence[Scorer]:
    """Most items share their rules, so each set is prepared once."""
    expected = json.loads(rules)
    if expected.keys() & {"sql", "custom"}:
        raise InputError(f"The baseline cannot be used: {_NO_CODE}")
    return Scoring.of(Case(expected=expected, expected_decision=expected_decision)).scorers


def freeze(section: str, spec: Spec, rows: list[Row]) -> list[Item]:
    for holder in (spec, *rows):
        if isinstance(holder.get("expected"), dict) and "custom" in holder["expected"]:
            raise InputError(f"`custom`: {_NO_CODE}")
    return [_item(section, case) for case in prepare_task(spec, rows, {}).cases]


def _item(section: str, case: Case) -> Item:
    settings = {name: case.settings[name] for name in _SENT if name in case.settings}
    item = Item(f"{section}/{case.id}", section, case.messages, settings, case.decision_field, case.labels)
    if section != "cases" and (case.turns or case.tools):
        raise InputError(f'case {case.id!r}: only the cases section may have "turns" or "tools".')
    if section in OPENINGS:
        return replace(item, settings=settings | {"opening_only": True, "top_logprobs": 5})
    if section != "cases":
        return item
    rules = dict(case.expected)
    if "output_schema" in settings:
        rules["schema"] = settings["output_schema"]
    tools = [tool._asdict() for tool in case.tools]
    try:
        json.dumps([rules, tools])
        portable = "sql" not in rules
    except TypeError:
        portable = False
    if not portable:
        raise InputError(f"case {case.id!r}: {_NO_CODE}")
    unchecked = (*case.compliance_requirements, *(["citations"] if case.retrieval else []))
    item = replace(item, turns=case.turns, tools=tools)
    return replace(item, expected_decision=case.expected_decision, rules=rules, unchecked=unchecked)
