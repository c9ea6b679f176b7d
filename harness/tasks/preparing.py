"""From a user's choices to tasks that are ready to run. Any mistake is an InputError, before a model is called."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.core.case import Case
from harness.core.plugins import plugin, with_users_functions
from harness.core.scoring import Scorer, Scoring, Task
from harness.errors import InputError, at, unknown
from harness.options import MOST_CALLS, check_ranges, several
from harness.paths import locate
from harness.tables.json_files import check_types
from harness.tasks.cases import build_cases
from harness.tasks.fields import Row
from harness.tasks.rows import select_rows
from harness.tasks.taskfile import SETTING_TYPES, Spec, load_tasks

_RETRIEVAL_TYPES = {"corpus": Path, "top_k": int, "chunk_size": int, "overlap": int}


def chosen_tasks(
    task: Any,
    calls_each: int,
    overrides: Spec,
    *,
    cases: Any = None,
    sample: int | None = None,
    balanced: bool = False,
    only: Sequence[str] | None = None,
    corpus: Any = None,
    database: Any = None,
) -> list[Task]:
    """`overrides` are the caller's settings, which beat those of a task and of its cases."""
    overrides = {name: value for name, value in overrides.items() if value is not None}
    check_types(overrides, SETTING_TYPES)
    specs = _specs(task, cases, corpus, database)
    rows = []
    for spec in specs:
        with at(f"task {spec['name']!r}"):
            rows.append(select_rows(spec, cases, sample, only, balanced))
    planned = calls_each * sum(map(len, rows))
    if planned > MOST_CALLS:
        raise InputError(f"That is {planned:,} calls; the limit for one run is {MOST_CALLS:,}. Use --sample.")
    tasks = []
    for spec, its_rows in zip(specs, rows, strict=True):
        with at(f"task {spec['name']!r}"):
            tasks.append(prepare_task(spec, its_rows, overrides))
    return tasks


def tasks_as_asked(asked: Mapping[str, Collection[str]], task: Any, **choices: Any) -> dict[str, Task]:
    """For each task's name in a trace, and the ids of its cases there, the task to grade them by."""
    tasks = {}
    for name, spec in specs_for(asked, task, **choices).items():
        with at(f"task {name!r}"):
            tasks[name] = prepare_task(spec, select_rows(spec, choices["cases"], None, list(asked[name])), {})
    return tasks


def specs_for(names: Collection[str], task: Any, **choices: Any) -> dict[str, Spec]:
    """The task that is meant for each task's name in a trace."""
    specs = _specs(list(names) if task is None else task, choices["cases"], choices["corpus"], choices["database"])
    by_name = dict.fromkeys(names, specs[0]) if len(specs) == len(names) == 1 else {one["name"]: one for one in specs}
    for name in names:
        if name not in by_name:
            raise unknown("task", name, by_name)
    return {name: by_name[name] for name in names}


def _specs(task: Any, cases: Any, corpus: Any, database: Any) -> list[Spec]:
    specs = [spec for choice in several(task) for spec in load_tasks(choice)]
    if len(specs) > 1 and cases is not None:
        raise InputError("--cases needs one task. Choose it with FILE:NAME.")
    return [_with_own_scorers(_pointed_at(spec, corpus, database)) for spec in specs]


def _pointed_at(spec: Spec, corpus: Any, database: Any) -> Spec:
    if corpus:
        spec = spec | {"retrieval": spec.get("retrieval", {}) | {"corpus": Path(corpus).absolute()}}
    if database:
        # The path as typed goes into the trace, so it has to be found from the working folder.
        beside_task = "folder" in spec and Path(spec["folder"], database).exists()
        spec = spec | {"database": str(Path(database).absolute() if beside_task else database)}
    return spec


def _with_own_scorers(spec: Spec) -> Spec:
    """Only a task may name code to run. A sheet of cases is data, and may have come from anyone."""
    folder = Path(spec.get("folder", ""))

    def resolved(holder: Any) -> Any:
        if not (isinstance(holder, dict) and isinstance(holder.get("expected"), dict)):
            return holder
        return holder | {"expected": with_users_functions(holder["expected"], folder)}

    with at(f"task {spec['name']!r}"):
        spec = resolved(spec)
        return spec | {"prompts": list(map(resolved, spec["prompts"]))} if "prompts" in spec else spec


def prepare_task(spec: Spec, rows: list[Row], overrides: Spec) -> Task:
    folder = Path(spec.get("folder", ""))
    if "database" in spec:
        from harness.graders.sql import describe_database

        schema = describe_database(locate(spec["database"], folder))
        rows = [row | {"schema": schema} for row in rows]
    if "retrieval" in spec:
        rows = _with_context(rows, spec["retrieval"], folder)
        spec = {"template": "{context}\n\nQuestion: {question}"} | spec

    prepared: dict[str, list[Scorer]] = {}  # most cases share their rules, so each set is prepared once
    scoring = {}
    for case in build_cases(spec, rows, overrides):
        check_ranges(**case.settings)
        with at(f"case {case.id!r}"):
            rules = _rules_of(case)
            if rules not in prepared:
                prepared[rules] = plugin("scorers")(case, folder)
            database = case.expected.get("database", spec.get("database"))
            if database and not case.decision_field:
                case = replace(case, database=locate(database, folder))
            scoring[case.id] = Scoring(case, prepared[rules])
    return Task(spec["name"], str(spec["version"]) if "version" in spec else None, scoring)


def _rules_of(case: Case) -> str:
    has_decision, has_passages = case.expected_decision is not None, bool(case.retrieval)
    return repr((case.expected, has_decision, has_passages, case.compliance_requirements, case.compliance_context))


def _with_context(rows: list[Row], retrieval: dict[str, Any], folder: Path) -> list[Row]:
    from harness.rag import retrieve_contexts

    check_types(retrieval, _RETRIEVAL_TYPES)
    if "corpus" not in retrieval or not all(row.get("question") for row in rows):
        raise InputError('Retrieval needs a "corpus", and a "question" in every case.')
    settings: dict[str, Any] = retrieval | {"corpus": locate(retrieval["corpus"], folder)}
    found = retrieve_contexts([str(row["question"]) for row in rows], **settings)
    return [row | {"context": text, "retrieval": source} for row, (text, source) in zip(rows, found, strict=True)]
