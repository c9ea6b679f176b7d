"""Rules for an imported trace. No task sent its prompts, so a task's cases are matched to them by id or by question."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.reading import LOG
from harness.core.scoring import LOGGED, Scoring, Task
from harness.display import counted
from harness.errors import InputError, at
from harness.hashing import as_text
from harness.ingesting.calls import Logged, scored
from harness.tasks.fields import Row
from harness.tasks.preparing import prepare_task, specs_for
from harness.tasks.rows import select_rows

_ONLY_FOR_ASKING = {"template", "retrieval", "examples", "max_chars", "tools"}
_ONLY_FOR_ASKING |= {"messages", "turns", "tool_results", "profile"}


def tasks_for_logs(calls: Iterable[Call], task: Any, **choices: Any) -> dict[str, Task]:
    """For each task's name in the trace, the task to grade its cases by. With none, they keep the log's rules."""
    asked: dict[str, dict[str, str]] = {}  # what the user said in each case
    as_logged: dict[str, dict[str, Scoring]] = {}
    for call in calls:
        if call.case_id not in asked.setdefault(call.task, {}):
            said = [message["content"] for message in call.request["messages"] if message["role"] == "user"]
            asked[call.task][call.case_id] = "\n".join(dict.fromkeys([*said, call.prompt]))
            if task is None:
                as_logged.setdefault(call.task, {})[call.case_id] = _as_logged(call)
    if task is None:
        if any(choices.values()):
            raise InputError("An imported trace names no task. Give one with --task.")
        return {name: Task(name, None, scoring) for name, scoring in as_logged.items()}
    tasks = {}
    for name, spec in specs_for(asked, task, **choices).items():
        with at(f"task {spec['name']!r}"):
            has_cases = "prompts" in spec or choices["cases"] is not None
            rows = _matched(asked[name], select_rows(spec, choices["cases"], None, None) if has_cases else [])
            tasks[name] = prepare_task(_without_asking(spec), rows, {})
    return tasks


def _as_logged(call: Call) -> Scoring:
    messages = [{"role": "user", "content": call.prompt}]
    rules: dict[str, Any] = {"expected": call.expected, "expected_decision": call.expected_decision}
    return Scoring.of(Case(call.case_id, messages, labels=call.labels, **rules))


def _without_asking(holder: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in holder.items() if key not in _ONLY_FOR_ASKING}


def _matched(asked: Mapping[str, str], given: list[Row]) -> list[Row]:
    """A row for each logged case: the task's own, or else one that has only the rules of the whole task."""
    by_id = {row["id"]: row for row in given}
    by_question = {_question(row): row for row in given if _question(row)}
    rows, unmatched = [], 0
    for case_id, said in asked.items():
        row = by_id.get(case_id)
        if row is None or (said and _question(row) not in _plain(said)):  # an id such as "1" may be a coincidence
            row = by_question.get(_plain(said))
        unmatched += row is None
        rows.append(_without_asking(row or {}) | {"id": case_id, "question": said or "(not logged)"})
    if given and unmatched == len(asked):
        raise InputError("None of its cases has the id and the question, or just the question, of a logged one.")
    if given and unmatched:
        warnings.warn(f"The task has no case for {counted(unmatched, 'logged case')}.", stacklevel=2)
    return rows


def _question(row: Row) -> str:
    return _plain(as_text(row.get("question")))


def _plain(text: str) -> str:
    return " ".join(text.split())


def regraded(call: Call, scoring: Scoring, judge: Judge) -> Call:
    """What the log itself said stays: its decision, its list of tools and its grades."""
    if call.reading is None:
        return scoring(call, judge)
    logged = Logged(
        decision=(call.reading.decision or "") if call.reading.reader == LOG else None,
        has_bare_path=call.reading.path is not None and not call.reading.arguments,
        checks=[check for check in call.checks if check.rule == LOGGED],
    )
    return scored(call, scoring, logged, judge)
