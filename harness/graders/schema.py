"""Validate a JSON answer against a schema."""

from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from harness.checks import FAILED, PASSED, Check
from harness.text.answers import parse_json


def schema_rule(schema: Any) -> Callable[[str], Check]:
    validator = Draft202012Validator(schema, registry=Registry())

    def check(text: str) -> Check:
        try:
            problems = [error.message for error in validator.iter_errors(parse_json(text))]
        except ValueError as error:
            problems = [str(error)]
        return Check("schema", FAILED if problems else PASSED, "; ".join(problems))

    return check
