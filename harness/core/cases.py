"""Turn a task and its rows into cases: exactly what to send, and what a right answer is."""

import json
import os
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Any

from harness.core.taskfile import SETTING_TYPES, Spec, at, check_types
from harness.errors import InputError, unknown
from harness.hashing import digest
from harness.models.base import Request
from harness.tables import cell_list, column_key, read_table

Row = dict[str, Any]
PLACEHOLDER = re.compile(r"\{\{\s*(\w[\w .-]*?)\s*\}\}|\{(\w[\w .-]*)\}")
_RULE_COLUMNS = {f"expected_{rule}": rule for rule in ("number", "sql", "regex", "reference")}


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    messages: list[dict[str, str]]
    settings: Spec  # the task's, under the case's own
    expected: dict[str, Any]
    decision_field: str | None
    labels: tuple[str, ...]
    expected_decision: str | None
    compliance_requirements: tuple[str, ...]
    compliance_context: dict[str, Any] | None
    retrieval: dict[str, Any] | None
    meta: dict[str, Any]

    @cached_property
    def prompt_hash(self) -> str:
        return digest(self.messages)

    def request(self, temperature: float, repeat: int, fixed_seed: bool) -> Request:
        # A fixed seed would make sampling look stable.
        seed = self.settings.get("seed", 42) + (0 if fixed_seed or temperature == 0 else repeat)
        request = {"messages": self.messages, "temperature": temperature, "seed": seed}
        request |= {name: self.settings[name] for name in ("max_tokens", "top_p") if name in self.settings}
        if self.settings.get("top_logprobs"):
            request |= {"logprobs": True, "top_logprobs": self.settings["top_logprobs"]}
        if self.settings.get("output_schema"):
            request["response_format"] = self._response_format
        return request

    @cached_property
    def _response_format(self) -> dict[str, Any]:
        schema = _without_max_length(self.settings["output_schema"])
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def _without_max_length(schema: Any) -> Any:
    """An engine meets maxLength by ending the text in mid-word, and that cut-off answer would pass as valid."""
    if isinstance(schema, dict):
        kept = {key: value for key, value in schema.items() if not (key == "maxLength" and isinstance(value, int))}
        return {key: _without_max_length(value) for key, value in kept.items()}
    return [_without_max_length(part) for part in schema] if isinstance(schema, list) else schema


def select_rows(spec: Spec, cases: Any, sample: int | None, only: Sequence[str] | None) -> list[Row]:
    """The task's own rows, or those of a file, list or DataFrame, each with a unique id."""
    if isinstance(cases, str | os.PathLike):
        rows = _read_cases(spec, cases)
    elif hasattr(cases, "to_json"):
        rows = json.loads(cases.to_json(orient="records", date_format="iso"))
    else:
        rows = spec.get("prompts", []) if cases is None else cases
    if not rows:
        raise InputError('There are no cases. List them under "prompts", or give a file with --cases.')
    rows = [_with_id(row, number) for number, row in enumerate(rows, 1)]
    commonest, count = Counter(row["id"] for row in rows).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} cases have the id {commonest!r}. Give each its own.")
    if only is not None:
        by_id = {row["id"]: row for row in rows}
        wanted = dict.fromkeys(map(str, [only] if isinstance(only, str) else only))
        if missing := [case_id for case_id in wanted if case_id not in by_id]:
            raise unknown("case", missing[0], by_id)
        rows = [by_id[case_id] for case_id in wanted]
    if sample is not None and sample < len(rows):
        rows = [rows[index] for index in sorted(random.Random(spec.get("seed", 42)).sample(range(len(rows)), sample))]
    return rows


def _read_cases(spec: Spec, path: str | os.PathLike[str]) -> list[Row]:
    supplied = {"context"} if "retrieval" in spec else {"schema"} if "database" in spec else set()
    needed = [name for name in placeholders(spec.get("template", "{question}")) if name not in supplied]
    # Fields of a JSON row may sit inside its profile, where the reader would not see them.
    is_json = str(path).lower().endswith((".json", ".jsonl"))
    return read_table(os.fspath(path), required=() if is_json else needed)


def _with_id(row: object, number: int) -> Row:
    if isinstance(row, str):
        row = {"question": row}
    if not isinstance(row, Mapping):
        raise InputError(f'Case {number} must be an object, such as {{"question": "..."}}.')
    fields = {column_key(str(key)): value for key, value in row.items()}
    given = (str(fields[key]).strip() for key in ("id", "case_id") if fields.get(key) not in (None, ""))
    return fields | {"id": next(given, str(number))}


def placeholders(template: str) -> list[str]:
    return [column_key(doubled or single) for doubled, single in PLACEHOLDER.findall(template)]


def build_cases(spec: Spec, rows: list[Row], overrides: Spec) -> list[Case]:
    """`overrides` are the caller's settings, which beat those of the task and of its cases."""
    if column := spec.get("expected_column"):
        if not any(column_key(column) in row for row in rows):
            raise unknown("expected_column", column, rows[0])
        rows = [row | {"expected_decision": row.get(column_key(column))} for row in rows]
    # With no schema to list the possible decisions, the right answers do.
    seen_labels = sorted({_as_text(value).strip() for row in rows for value in _right_values(row).values()})
    cases = []
    for row in rows:
        with at(f"case {row['id']!r}"):
            cases.append(_build(spec, row, overrides, seen_labels))
    return cases


def _build(spec: Spec, row: Row, overrides: Spec, seen_labels: list[str]) -> Case:
    for key in row:
        if meant := _misspelt_rule_key(key):
            raise InputError(f"Unknown key {key!r}. Did you mean {meant!r}?")
    for key in ("system_prompt", "output_schema"):
        if key in row:
            raise InputError(f'A case sets its own "{key}" inside "settings": {{"settings": {{"{key}": ...}}}}.')
    # Settings have an object of their own, so that a column named "temperature" or "decision" stays data.
    own = _object(row, "settings")
    check_types(own, SETTING_TYPES)
    settings = {key: value for key, value in spec.items() if key in SETTING_TYPES} | own | overrides
    own_rules = _object(row, "expected") if _holds_object(row.get("expected")) else {}
    columns = {rule: row[column] for column, rule in _RULE_COLUMNS.items() if row.get(column) not in (None, "")}
    expected = _joined(_joined(spec.get("expected", {}), own_rules), columns)
    if schema := settings.get("output_schema"):
        expected = _joined({"schema": schema}, expected)
        if isinstance(schema, type):
            settings["output_schema"] = schema.model_json_schema()  # type: ignore[attr-defined]
    if "sql" in expected and "database" in spec:
        expected = {"database": spec["database"]} | expected
    field, labels = _decision(settings)
    right = _right_decision(row, field, labels)
    if right is not None and not labels:
        field, labels = field or "decision", seen_labels
    requirements = [*spec.get("compliance_requirements", ()), *cell_list(row.get("compliance_requirements") or [])]
    return Case(
        id=row["id"],
        messages=_messages(spec.get("template"), settings, row),
        settings=settings,
        expected=expected,
        decision_field=field,
        labels=tuple(labels),
        expected_decision=right,
        compliance_requirements=tuple(dict.fromkeys(map(str, requirements))),
        compliance_context=spec.get("compliance_context", {}) | _object(row, "compliance_context") or None,
        retrieval=row.get("retrieval") if "retrieval" in spec else None,
        meta=_object(row, "meta"),
    )


def _joined(general: dict[str, Any], specific: dict[str, Any]) -> dict[str, Any]:
    """Both sets of rules, so that a case's own ban cannot lift its task's. Only a single value is replaced."""
    joined = general | specific
    for key in general.keys() & specific.keys():
        sides = general[key], specific[key]
        if key == "length" and all(isinstance(side, dict) for side in sides):
            joined[key] = sides[0] | sides[1]
        elif key in ("must_contain", "must_not_contain", "regex", "schema", "custom") and sides[0] != sides[1]:
            joined[key] = [one for side in sides for one in (side if isinstance(side, list | tuple) else [side])]
    return joined


@cache
def _misspelt_rule_key(key: str) -> str | None:
    """Any other key is data, but a slip in one of these would switch checks off unseen."""
    near = get_close_matches(key, ("expected", "compliance_requirements", "compliance_context"), 1, 0.87)
    if near and key != near[0] and not key.startswith("expected_"):
        return near[0]
    first, _, rest = key.partition("_")
    return f"expected_{rest}" if rest and _misspelt_rule_key(first) == "expected" else None


def _holds_object(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and value.lstrip().startswith("{"))


def _object(row: Row, key: str) -> dict[str, Any]:
    value = row.get(key) or {}
    try:
        return dict(json.loads(value) if isinstance(value, str) else value)
    except (ValueError, TypeError):
        raise InputError(f'"{key}" must be a JSON object.') from None


def _decision(settings: Spec) -> tuple[str | None, list[str]]:
    schema = settings.get("output_schema") or {}
    properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    enums = {name: _enum(schema, rules) for name, rules in properties.items()}
    field = settings.get("decision") or next((name for name, values in enums.items() if values), None)
    if field and properties and field not in properties:
        raise unknown("decision field", field, properties)
    labels = [_as_text(label) for label in settings.get("labels") or enums.get(field) or ()]
    return field or ("decision" if labels else None), labels


def _enum(schema: dict[str, Any], rules: object) -> list[Any]:
    if isinstance(rules, dict) and "$ref" in rules:  # as pydantic writes an Enum
        rules = schema.get("$defs", {}).get(str(rules["$ref"]).rpartition("/")[2])
    return rules["enum"] if isinstance(rules, dict) and isinstance(rules.get("enum"), list) else []


def _right_values(row: Row) -> Row:
    return {
        key: value
        for key, value in row.items()
        if key.partition("_")[0] == "expected"
        and key not in _RULE_COLUMNS
        and value not in (None, "")
        and not _holds_object(value)
    }


def _right_decision(row: Row, field: str | None, labels: list[str]) -> str | None:
    given = _right_values(row)
    if len(given) > 1:
        own = "expected_decision" if "expected_decision" in given else f"expected_{column_key(field or 'decision')}"
        if own not in given:
            raise InputError(f"{' and '.join(given)} could each be the right decision. Call that one {own}.")
        given = {own: given[own]}
    for key, value in given.items():
        text = _as_text(value).strip()
        label = next((label for label in labels if label.casefold() == text.casefold()), None)
        if labels and label is None:
            raise unknown(f"value of {key}", text, labels)
        return label or text
    return None


def _messages(template: str | None, settings: Spec, row: Row) -> list[dict[str, str]]:
    system = settings.get("system_prompt", "")
    if "schema" in row:
        system = system.replace("{schema}", _as_text(row["schema"]))
    turns = []
    for example in settings.get("examples", ()):
        if not isinstance(example, dict) or "answer" not in example:
            raise InputError('Each of "examples" needs an "answer", and a "question" or the fields of the template.')
        fields = {column_key(key): value for key, value in example.items()}
        is_plain = fields.keys() == {"question", "answer"} and placeholders(template or "") != ["question"]
        turns += [("user", _render(None if is_plain else template, fields)), ("assistant", _as_text(example["answer"]))]
    turns.append(("user", _render(template, row)))
    # Some providers ignore response_format, so the prompt itself has to name the fields.
    schema = settings.get("output_schema") or {}
    instructions = " ".join([system, template or "", *(text for role, text in turns if role == "assistant")])
    if isinstance(schema.get("properties"), dict) and not all(name in instructions for name in schema["properties"]):
        system = f"{system}\nReply with JSON that follows this schema: {_as_text(schema)}".strip()
    return [{"role": role, "content": text} for role, text in [("system", system), *turns] if text]


def _render(template: str | None, row: Row) -> str:
    profile = row.get("profile") if isinstance(row.get("profile"), dict) else None
    if template is None:
        if not _as_text(row.get("question")).strip():
            found = ", ".join(key for key in row if key != "id") or "nothing"
            raise InputError(f'It needs a "question", or the task needs a "template". It has: {found}.')
        facts = "\n".join(f"{name}: {_as_text(value)}" for name, value in (profile or {}).items())
        return f"{_as_text(row['question'])}\n\n{facts}" if facts else _as_text(row["question"])
    fields = {column_key(name): value for name, value in (profile or {}).items()} | row

    def fill(match: re.Match[str]) -> str:
        if (name := column_key(match[1] or match[2])) not in fields:
            raise unknown("template field", name, fields)
        return _as_text(fields[name])

    if not (text := PLACEHOLDER.sub(fill, template)).strip():
        raise InputError("The template gives an empty prompt.")
    return text


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
