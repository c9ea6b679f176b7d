"""Bring retrieval, graders and validators to a task, so that the core need not know them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness import graders
from harness.checks import FAILED, PASSED, Check, Result
from harness.core.case import Case, build_cases
from harness.core.runner import Task
from harness.core.trace import Record
from harness.errors import InputError
from harness.paths import locate
from harness.tasks.fields import Row
from harness.tasks.taskfile import Spec, at, check_types
from harness.text.answers import read_decision

Grader = Callable[[str], Result]
# The checks that say whether an answer is right, rather than well formed.
CORRECTNESS = frozenset(("decision", "number", "sql", "reference"))
_RETRIEVAL_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "corpus": ((str, Path), "a folder"),
    **dict.fromkeys(("top_k", "chunk_size", "overlap"), ((int,), "a whole number")),
}


def prepare_task(spec: Spec, rows: list[Row], overrides: Spec) -> Task:
    """Raises InputError for any mistake in the task, before a model is called."""
    folder = Path(spec.get("folder", ""))
    if "database" in spec:
        from harness.graders.sql import describe_database

        schema = describe_database(locate(spec["database"], folder))
        rows = [row | {"schema": schema} for row in rows]
    if "retrieval" in spec:
        rows = _with_context(rows, spec["retrieval"], folder)
        spec = {"template": "{context}\n\nQuestion: {question}"} | spec
    cases = build_cases(spec, rows, overrides)
    rules: dict[str, Grader] = {}  # most cases share theirs, so each set is prepared once
    validators: dict[str, Any] = {}
    grade, validate = {}, {}
    for case in cases:
        with at(f"case {case.id!r}"):
            if case.expected:
                if (key := repr(case.expected)) not in rules:
                    rules[key] = graders.prepare(case.expected, folder)
                grade[case] = rules[key]
            if case.compliance_requirements:
                from harness import compliance

                if (key := repr((case.compliance_requirements, case.compliance_context))) not in validators:
                    validators[key] = compliance.prepare(case.compliance_requirements, case.compliance_context, folder)
                validate[case] = validators[key]
    database = spec.get("database")

    @lru_cache(maxsize=512)  # most repeats are the same text
    def assess(case: Case, response: str | None) -> Record:
        source = case.expected.get("database", database)
        return _assess(case, response, grade.get(case), validate.get(case), source and locate(source, folder))

    version = str(spec["version"]) if "version" in spec else None
    return Task(spec["name"], version, cases, assess, [validator.fingerprint for validator in validators.values()])


def _with_context(rows: list[Row], retrieval: dict[str, Any], folder: Path) -> list[Row]:
    from harness.rag import retrieve_contexts

    check_types(retrieval, _RETRIEVAL_TYPES)
    if "corpus" not in retrieval or not all(row.get("question") for row in rows):
        raise InputError('Retrieval needs a "corpus", and a "question" in every case.')
    settings: dict[str, Any] = retrieval | {"corpus": locate(retrieval["corpus"], folder)}
    found = retrieve_contexts([str(row["question"]) for row in rows], **settings)
    return [row | {"context": text, "retrieval": source} for row, (text, source) in zip(rows, found, strict=True)]


def _assess(
    case: Case, response: str | None, grade: Grader | None, validate: Grader | None, database: Path | None
) -> Record:
    checks: list[Check] = []
    decision = None
    if response is not None:
        if grade:
            checks += grade(response).checks
        if case.decision_field:
            decision = read_decision(response, case.decision_field, case.labels)
        elif database:
            from harness.graders.sql import result_key

            decision = result_key(response, database)
        if (right := case.expected_decision) is not None:
            reason = f"The decision is {decision or 'unreadable'}; {right} was expected."
            checks.append(Check("decision", PASSED if decision == right else FAILED, reason))
        if case.retrieval:
            from harness.rag import check_citations

            checks += check_citations(response, case.retrieval)
        if validate:
            checks += validate(response).checks
    return {
        "decision": decision,
        "decision_field": case.decision_field or ("sql_result" if database else None),
        "expected_decision": case.expected_decision,
        "correct": _all_passed([check for check in checks if check.name in CORRECTNESS]),
        "passed": False if response is None else _all_passed(checks),
        "checks": [check.to_dict() for check in checks],
        "compliance_metrics": {
            "schema_valid": _all_passed([check for check in checks if check.name == "schema"]),
            "decision_flip": None,
            "factual_drift": None,
        },
        "expected": case.expected,
        "compliance_requirements": case.compliance_requirements,
    }


def _all_passed(checks: list[Check]) -> bool | None:
    return all(check.passed for check in checks) if checks else None
