"""A task's possible decisions, and each row's right one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.display import listed
from harness.errors import InputError, at, near_match, unknown
from harness.hashing import as_text
from harness.tables import column_key
from harness.tasks.fields import Row, holds_object
from harness.tasks.prompts import placeholders
from harness.tasks.taskfile import Spec

RULE_COLUMNS = {f"expected_{rule}": rule for rule in ("number", "sql", "regex", "reference", "rubric")}


def schema_of(settings: Spec) -> dict[str, Any]:
    schema: Any = settings.get("output_schema") or {}
    if not (isinstance(schema, dict) or hasattr(schema, "model_json_schema")):
        raise InputError('"output_schema" must be a JSON Schema or a pydantic model.')
    return schema if isinstance(schema, dict) else schema.model_json_schema()


def decisions(settings: Spec) -> tuple[str | None, tuple[str, ...]]:
    """The field that holds the decision, and the values that it may take."""
    schema = schema_of(settings)
    properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    enums = {name: _enum(schema, rules) for name, rules in properties.items()}
    field = settings.get("decision") or next((name for name, values in enums.items() if values), None)
    if field and properties and field not in properties:
        raise unknown("decision field", field, properties)
    labels = tuple(map(as_text, settings.get("labels") or enums.get(field) or ()))
    return field or ("decision" if labels else None), labels


def _enum(schema: dict[str, Any], rules: object) -> list[Any]:
    if isinstance(rules, dict) and "$ref" in rules:  # as pydantic writes an Enum
        rules = schema.get("$defs", {}).get(str(rules["$ref"]).rpartition("/")[2])
    return rules["enum"] if isinstance(rules, dict) and isinstance(rules.get("enum"), list) else []


def _right_value(spec: Spec, row: Row) -> str | None:
    """The row's right decision as it is written, or as the task's `label_map` renames it."""
    given = {key: row[key] for key in _right_columns(spec, row) if row[key] not in (None, "")}
    if len(given) > 1:
        raise InputError(
            f"{' and '.join(given)} could each be the right decision, and only one is graded. To grade them all, "
            "give the task an output_schema with a property for each. Otherwise rename the others."
        )
    for column in given:
        _refuse_misspelt_field(spec, row, column)
    text = as_text(next(iter(given.values()), None)).strip()
    renamed = (new for old, new in spec.get("label_map", {}).items() if as_text(old).casefold() == text.casefold())
    return as_text(next(renamed, text)) or None


def _refuse_misspelt_field(spec: Spec, row: Row, column: str) -> None:
    """In a task that grades fields and decides nothing, a stray column was meant for a field that has none."""
    if "expected_column" in spec or column in ("expected", "expected_decision"):
        return
    fields = _field_columns(spec)
    lacking = [one for one in fields if one not in row]
    if 0 < len(lacking) < len(fields) and decisions(spec)[0] is None:
        raise unknown("column", column, lacking)


def _right_columns(spec: Spec, row: Row) -> list[str]:
    """The columns that a user would take to hold the right decision."""
    if "expected_column" in spec:
        return [key for key in row if key == column_key(spec["expected_column"])]
    columns = [key for key in row if key.partition("_")[0] == "expected" and key not in RULE_COLUMNS]
    columns = [key for key in columns if not (key == "expected" and holds_object(row[key]))]
    columns = [key for key in columns if key not in _field_columns(spec)] if columns else []
    if len(columns) > 1:  # one that is sent, such as an applicant's expected_income, is data
        return [key for key in columns if key not in placeholders(spec.get("template", ""))]
    return columns


def _field_columns(spec: Spec) -> dict[str, str]:
    """The schema's properties, but for the decision, by the column that would hold each one's right value."""
    properties = schema_of(spec).get("properties")
    decision, _ = decisions(spec)
    names = [name for name in properties if name != decision] if isinstance(properties, dict) else []
    return {f"expected_{column_key(name)}": name for name in names}


def right_fields(spec: Spec, row: Row) -> dict[str, Any]:
    """A blank cell means that the field should be absent, if the schema lets it be. Otherwise it is not graded."""
    if not any(key.startswith("expected_") for key in row):
        return {}
    columns = {column: name for column, name in _field_columns(spec).items() if column in row}
    sent = columns.keys() & placeholders(spec.get("template", ""))
    if sent:
        raise InputError(f"The template sends {min(sent)!r}, which is a right value. Take it out of the template.")
    cells = {name: row[column] for column, name in columns.items()}
    blank = [name for name, cell in cells.items() if not as_text(cell).strip()]
    if len(blank) == len(cells):
        return {}
    schema = schema_of(spec)
    needed = [name for name in schema.get("required", ()) if not _may_be_empty(schema["properties"].get(name))]
    ungraded = set(blank).intersection(needed)
    return {name: None if name in blank else cell for name, cell in cells.items() if name not in ungraded}


def _may_be_empty(rules: Any) -> bool:
    is_list = isinstance(rules, dict) and rules.get("type") == "array" and not rules.get("minItems")
    return is_list or '"null"' in as_text(rules)


def right_values(spec: Spec, rows: Sequence[Row]) -> list[str | None]:
    column = spec.get("expected_column")
    if column and not any(column_key(column) in row for row in rows):
        raise unknown("expected_column", column, rows[0])
    values = []
    for row in rows:
        with at(f"case {row['id']!r}"):
            values.append(_right_value(spec, row))
    return values


def labels_among(values: Iterable[str | None]) -> dict[str, str]:
    """The distinct labels by their folded form, since letter case makes no new one."""
    return {value.casefold(): value for value in sorted(filter(None, values), reverse=True)}


def check_known(right: Mapping[str, str | None], labels: Sequence[str]) -> None:
    """Names every right decision that no answer could match, so that a sheet is mended in one go."""
    known, strays = labels_among(labels), defaultdict(list)
    for case_id, value in right.items():
        if value and value.casefold() not in known:
            strays[value[:80]].append(case_id)
    if strays:
        found = (f"{value!r} in case {listed(map(repr, ids), 1)}" for value, ids in strays.items())
        hint = near_match(next(iter(strays)), labels)
        raise InputError(
            f"Unknown right decision: {listed(found, 20)}.{hint} Choose from: {listed(labels, 30)}. "
            'To rename labels without editing the cases, give the task a "label_map": {"OLD": "NEW"}.'
        )
