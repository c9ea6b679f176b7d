"""Grade an answer against `expected`, a set of rules. docs/graders.md lists them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, Check, Result
from harness.errors import InputError, unknown
from harness.graders import wording
from harness.graders.custom import custom_rules
from harness.graders.evidence import masking
from harness.graders.patterns import regex_rule
from harness.graders.reference import reference_rule
from harness.paths import locate
from harness.tasks.fields import as_text
from harness.text.answers import visible

__all__ = ["grade", "prepare"]

Rule = Callable[[str], Check]

RULES = (
    "schema",
    "length",
    "must_contain",
    "must_not_contain",
    "regex",
    "no_pii",
    "no_refusal",
    "reference",
    "number",
    "sql",
    "custom",
)
OPTIONS = {"metric": "reference", "threshold": "reference", "tolerance": "number", "database": "sql"}


def grade(output: str, expected: Mapping[str, Any]) -> Result:
    """Check an answer against `expected`, such as {"number": "$5m", "no_pii": True}: one check per rule.

    To grade many answers by the same rules, use `prepare`.
    """
    return prepare(expected)(output)


def prepare(expected: Mapping[str, Any], base: Path | None = None) -> Callable[[str], Result]:
    """Validate the rules once, and return a function that grades an answer. `database` is relative to `base`."""
    _check_keys(expected)
    rules = [(key, rule) for key in RULES if key in expected for rule in _build(key, expected, base)]

    def grade_output(output: str) -> Result:
        if isinstance(output, dict):
            output = as_text(output)
        if not isinstance(output, str | None):
            raise InputError(f"The output to grade must be text, not {type(output).__name__}.")
        if not rules:
            return Result((Check("expected", NOT_ASSESSED, "There are no rules to grade by."),))
        text = visible(output or "")
        if not text:
            return Result(tuple(Check(key, FAILED, "The answer is empty.") for key, _ in rules))
        return Result(tuple(rule(text) for _, rule in rules))

    return grade_output


def _check_keys(expected: Mapping[str, Any]) -> None:
    if not isinstance(expected, Mapping):
        raise InputError(f'`expected` must be a set of rules, such as {{"no_pii": true}}, not {expected!r:.80}.')
    for key in expected:
        if key not in RULES and key not in OPTIONS:
            raise unknown("rule", key, (*RULES, *OPTIONS))
    for option, rule in OPTIONS.items():
        if option in expected and rule not in expected:
            raise InputError(f"`{option}` is an option of the `{rule}` rule. Add `{rule}` beside it, or remove it.")


def _build(key: str, expected: Mapping[str, Any], base: Path | None) -> list[Rule]:
    value = expected[key]
    match key:
        case "schema":
            from harness.graders.schema import schema_rule

            return [schema_rule(schema) for schema in _each(value)]
        case "length":
            return [wording.length_rule(value)]
        case "must_contain" | "must_not_contain":
            return [wording.terms_rule(key, value)]
        case "regex":
            return [regex_rule(pattern) for pattern in _each(value)]
        case "no_pii" | "no_refusal":
            if not isinstance(value, bool):
                raise InputError(f"`{key}` must be true or false, without quotes, not {value!r:.80}.")
            # False lets one case switch off a rule of its task.
            return [wording.no_pii if key == "no_pii" else wording.no_refusal] if value else []
        case "reference":
            return [reference_rule(value, expected.get("metric"), expected.get("threshold"))]
        case "number":
            from harness.graders.number import number_rule

            return [masking(number_rule(value, expected.get("tolerance")))]
        case "sql":
            from harness.graders.sql import sql_rule

            return [masking(sql_rule(value, _find_database(expected.get("database"), base)))]
        case _:
            return [masking(rule) for rule in custom_rules(value)]


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) and value else [value]


def _find_database(name: object, base: Path | None) -> Path:
    if not isinstance(name, str | Path) or not str(name).strip():
        raise InputError('The `sql` rule needs the path of a SQLite file beside it: "database": "toy_finance.sqlite".')
    return locate(name, base).resolve()
