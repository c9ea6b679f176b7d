"""The `schema` rule: is the answer JSON of the right shape?"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind as Kind

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.display import first_few, quote
from harness.errors import InputError, unknown
from harness.graders.patterns import TIMED_OUT, searcher
from harness.text.answers import parse_json

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_KEYWORDS = {
    *_HOLD_NAMED_SCHEMAS,
    *_HOLD_SCHEMAS,
    *("type", "enum", "const", "required", "dependentRequired", "dependencies", "pattern", "format", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties", "$ref", "$schema"),
    *("title", "description", "default", "example", "examples", "id", "$id", "$comment"),
}
_VALID = Check("schema", PASSED, "Valid JSON that fits the schema.")
# `not` and `anyOf` absorb a keyword's error, so a timeout has to be reported around the validator.
_timed_out = ContextVar("timed_out", default=False)


def schema_rule(schema: Any) -> Callable[[str], Check]:
    if isinstance(schema, type) and hasattr(schema, "model_validate_json"):
        problems_of = partial(_model_problems, schema)
    elif isinstance(schema, Mapping):
        try:
            problems_of = partial(_schema_problems, _validator(json.dumps(dict(schema))))
        except (TypeError, RecursionError) as error:
            raise InputError(f"`schema` must hold JSON values only: {error}.") from None
    else:
        raise InputError(f"`schema` must be a JSON Schema object or a pydantic model class, not {schema!r:.80}.")

    def check(text: str) -> Check:
        try:
            content = parse_json(text)
        except ValueError as error:
            return Check("schema", FAILED, f"Not valid JSON: {quote(str(error))}.")
        try:
            problems = problems_of(content)
        except TimeoutError:
            return Check("schema", NOT_ASSESSED, TIMED_OUT)
        except Exception as error:
            # A model's own validators may raise anything, and one odd answer must not end a run.
            return Check("schema", NOT_ASSESSED, quote(f"Validation raised {type(error).__name__}: {error}"))
        return Check("schema", FAILED, "; ".join(map(quote, first_few(problems, 10))) + ".") if problems else _VALID

    return check


class _TimedPattern:
    """The `pattern` keyword under the same time limit as the `regex` rule."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self.pattern, self.search = value, searcher(value)

    def validate(self, instance: Any) -> None:
        if not isinstance(instance, str) or _timed_out.get():
            return
        try:
            found = self.search(instance)
        except TimeoutError:
            _timed_out.set(True)
            return
        if not found:
            raise ValueError(f"does not match {self.pattern}")


@lru_cache(maxsize=256)
def _validator(schema_json: str) -> Any:
    """Cached, since every case of a task usually has the same schema."""
    schema = json.loads(schema_json)
    if schema and not _KEYWORDS & schema.keys():
        raise InputError(
            f"`schema` has no JSON Schema keyword, so any JSON would pass. It has {list(schema)!r:.80}. "
            'Write it as {"type": "object", "required": [...], "properties": {...}}.'
        )
    _check_spelling(schema)
    try:
        return jsonschema_rs.validator_for(
            schema,
            offline=True,
            validate_formats=True,
            keywords={"pattern": _TimedPattern},
            # This engine, which `patternProperties` uses, runs in linear time.
            pattern_options=jsonschema_rs.RegexOptions(),
        )
    except jsonschema_rs.ValidationError as error:
        hint = ""
        if isinstance(error.kind, Kind.Referencing):
            hint = " Nothing is fetched: put what `$ref` points to in `$defs`."
        elif "patternProperties" in error.instance_path:
            hint = " Look-around is not supported here."
        place = _path(error.instance_path) or "its top level"
        raise InputError(f"`schema` is not valid at {place}: {error.message}.{hint}") from None
    except ValueError as error:
        raise InputError(f"`schema` cannot be used: {error}.") from None


def _check_spelling(schema: Any) -> None:
    """JSON Schema ignores a keyword it does not know, so "requird" would check nothing."""
    if isinstance(schema, list):
        for member in schema:
            _check_spelling(member)
    if not isinstance(schema, dict):
        return
    for keyword, value in schema.items():
        if keyword in _HOLD_SCHEMAS:
            _check_spelling(value)
        elif keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            _check_spelling(list(value.values()))
        elif keyword == "type" and isinstance(value, str) and value not in _TYPES:
            raise unknown("schema type", value, _TYPES)
        elif keyword not in _KEYWORDS and not keyword.startswith("x-"):
            near = get_close_matches(keyword, _KEYWORDS, n=1, cutoff=0.75)
            if near:
                raise InputError(f"Unknown schema keyword {keyword!r}. Did you mean {near[0]!r}?")


def _schema_problems(validator: Any, content: Any) -> list[str]:
    _timed_out.set(False)
    errors = list(validator.iter_errors(content))
    if _timed_out.get():
        raise TimeoutError
    return [problem for error in errors for problem in _describe(error)]


def _describe(error: Any) -> Iterator[str]:
    place = error.instance_path
    match error.kind:
        case Kind.Required(name):
            yield f"Missing field {_path([*place, name])}"
        case Kind.AdditionalProperties(names) | Kind.UnevaluatedProperties(names):
            yield from (f"Extra field {_path([*place, name])}" for name in names)
        case Kind.AnyOf(branches) | Kind.OneOfNotValid(branches) if near := _same_type(branches, place):
            yield from (problem for cause in min(near, key=len) for problem in _describe(cause))
        case _:
            yield f"{_path(place) or 'The answer'}: {error.message}"


def _same_type(branches: list[list[Any]], place: list[str | int]) -> list[list[Any]]:
    """The alternatives that the value was probably meant to fit, such as the object in "an object or null"."""
    return [
        causes
        for causes in branches
        if not any(cause.kind.name in ("type", "const") and cause.instance_path == place for cause in causes)
    ]


def _model_problems(model: Any, content: Any) -> list[str]:
    from pydantic import ValidationError

    try:
        model.model_validate_json(json.dumps(content))
    except ValidationError as failure:
        wording = {"missing": "Missing field {place}", "extra_forbidden": "Extra field {place}"}
        return [
            wording.get(error["type"], "{place}: {message}").format(
                place=_path(error["loc"]) or "The answer", message=error["msg"]
            )
            for error in failure.errors()
        ]
    return []


def _path(steps: Iterable[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
