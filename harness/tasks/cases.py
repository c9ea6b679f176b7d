"""Turn a task and its rows into cases."""

from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Any

from harness.core.case import Case
from harness.errors import InputError, at
from harness.tables import cell_list, column_key
from harness.tables.json_files import check_types
from harness.tasks.fields import Row, holds_object, object_in
from harness.tasks.labels import (
    RULE_COLUMNS,
    check_known,
    decisions,
    labels_among,
    right_fields,
    right_values,
    schema_of,
)
from harness.tasks.prompts import cut_to_size, messages, placeholders
from harness.tasks.taskfile import SETTING_TYPES, Spec
from harness.tasks.tools import case_tools, case_turns, task_tools

_ADDED_UP = ("must_contain", "must_not_contain", "regex", "schema", "rubric", "custom", "must_call", "must_not_call")

_NOT_EXTRA = {
    *("model", "messages", "tools", "response_format", "stream", "n", "temperature", "seed", "top_p"),
    *("max_tokens", "max_completion_tokens", "logprobs", "top_logprobs"),
}


def build_cases(spec: Spec, rows: list[Row], overrides: Spec) -> list[Case]:
    """`overrides` are the caller's settings, which beat those of the task and of its cases."""
    column = spec.get("expected_column")
    if column and column_key(column) in placeholders(spec.get("template", "")):
        raise InputError(f"The template sends {column!r}, which is the right decision. Take it out of the template.")
    right = right_values(spec, rows)
    spellings = labels_among(right)
    seen_labels = tuple(sorted(spellings.values()))
    tools = task_tools(spec)
    cases = []
    for row, value in zip(rows, right, strict=True):
        with at(f"case {row['id']!r}"):
            spelt = value and spellings[value.casefold()]
            case = _build(spec, cut_to_size(spec, row), overrides, spelt, seen_labels)
            if tools or row.get("tool_results"):
                case = replace(case, tools=case_tools(tools, row))
            cases.append(case)
    return cases


def _build(spec: Spec, row: Row, overrides: Spec, right: str | None, seen_labels: tuple[str, ...]) -> Case:
    sent = placeholders(spec.get("template", ""))
    _refuse_misplaced_keys(row, sent)
    own = _own_settings(row)
    settings = {key: value for key, value in spec.items() if key in SETTING_TYPES} | own | overrides
    reserved = _NOT_EXTRA.intersection(settings.get("extra_body") or ())
    if reserved:
        raise InputError(
            f'"extra_body" cannot set {min(reserved)!r}: driftlab sets it, and the trace must show what was sent.'
        )
    expected = _expected(spec, settings, row)
    if settings.get("output_schema"):
        settings["output_schema"] = schema_of(settings)
    field, labels = decisions(settings)
    if right and labels:
        check_known({row["id"]: right}, labels)
        right = labels_among(labels)[right.casefold()]
    elif right:  # with no schema to list the possible decisions, the right answers do
        field, labels = field or "decision", seen_labels
    requirements = [*spec.get("compliance_requirements", ()), *cell_list(row.get("compliance_requirements") or [])]
    turns = [] if "turns" in sent else case_turns(row)
    if turns and not (row.get("question") or spec.get("template")):
        row = row | {"question": turns.pop(0)}
    return Case(
        id=row["id"],
        messages=messages(spec.get("template"), settings, row),
        settings=settings,
        shares_seed="seed" in overrides or "seed" not in own,
        expected=expected,
        decision_field=field,
        labels=labels,
        expected_decision=right,
        compliance_requirements=tuple(dict.fromkeys(map(str, requirements))),
        compliance_context=spec.get("compliance_context", {}) | object_in(row, "compliance_context") or None,
        retrieval=row.get("retrieval") if "retrieval" in spec else None,
        turns=tuple(turns),
        meta=object_in(row, "meta"),
    )


def _refuse_misplaced_keys(row: Row, sent: list[str]) -> None:
    for key in row:
        if meant := _misspelt_rule_key(key):
            raise InputError(f"Unknown key {key!r}. Did you mean {meant!r}?")
        if key in ("system_prompt", "output_schema"):
            raise InputError(f'A case sets its own "{key}" inside "settings": {{"settings": {{"{key}": ...}}}}.')
    if isinstance(row.get("tools"), list) and "tools" not in sent:
        raise InputError('"tools" belong to the task. A case gives its own results for them in "tool_results".')


def _own_settings(row: Row) -> Spec:
    """They have an object of their own, so that a column named "temperature" or "decision" stays data."""
    own = object_in(row, "settings")
    check_types(own, SETTING_TYPES)
    return {key: value for key, value in own.items() if value is not None}


def _expected(spec: Spec, settings: Spec, row: Row) -> dict[str, Any]:
    """The rules of the task, of the case and of its columns together."""
    expected = dict(spec.get("expected", {}))
    if holds_object(row.get("expected")):
        expected = _joined(expected, object_in(row, "expected"))
    fields = right_fields(spec | settings, row)
    taken = {f"expected_{column_key(name)}" for name in fields}  # a form may have a field named number or reference
    filled = [column for column in RULE_COLUMNS if row.get(column) not in (None, "") and column not in taken]
    expected = _joined(expected, {RULE_COLUMNS[column]: row[column] for column in filled})
    if fields:
        expected = _joined(expected, {"fields": fields})
    if schema := settings.get("output_schema"):
        expected = _joined({"schema": schema}, expected)
    if "sql" in expected and "database" in spec:
        expected = {"database": spec["database"]} | expected
    return expected


def _joined(general: dict[str, Any], specific: dict[str, Any]) -> dict[str, Any]:
    """Both sets of rules, so that a case's own ban cannot lift its task's. Only a single value is replaced."""
    joined = general | specific
    for key in general.keys() & specific.keys():
        sides = general[key], specific[key]
        if key in ("length", "fields") and all(isinstance(side, dict) for side in sides):
            joined[key] = sides[0] | sides[1]
        elif key == "tools" and all(isinstance(side, dict) for side in sides):
            joined[key] = _joined(*sides)
        elif key in _ADDED_UP and sides[0] != sides[1]:
            joined[key] = [*_as_list(sides[0]), *_as_list(sides[1])]
    return joined


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


@cache
def _misspelt_rule_key(key: str) -> str | None:
    """Any other key is data, but a slip in one of these would switch checks off unseen."""
    near = get_close_matches(key, ("expected", "compliance_requirements", "compliance_context"), 1, 0.87)
    if near and key != near[0] and not key.startswith("expected_"):
        return near[0]
    first, _, rest = key.partition("_")
    return f"expected_{rest}" if rest and _misspelt_rule_key(first) == "expected" else None
