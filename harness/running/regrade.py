"""`regrade`: read and score stored answers again, so that a changed rule costs no model calls."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from harness.core.call import OK, Call, status_of
from harness.core.judge import NO_JUDGE, Judge, choose_judge
from harness.core.model import JudgeChoice
from harness.core.plugins import plugin
from harness.core.scoring import Task
from harness.core.trace import Trace, open_trace
from harness.errors import InputError
from harness.hashing import digest
from harness.paths import Source, output_path
from harness.running.rescoring import ready_for, rescore, stored_judgements


def regrade(
    trace: Source,
    task: Any = None,
    *,
    output: Source,
    cases: Any = None,
    corpus: Source | None = None,
    database: Source | None = None,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Trace:
    """Read and score a finished trace's answers by `task`, into a new trace that names the old.

    No model is asked, but for a `judge`. The task must send the same prompts. By default it is the built-in one
    that the trace names. For an imported trace, its cases are matched by id or by question, and it may have none.
    """
    old = open_trace(trace)
    path = output_path(output, overwrite, inputs=[old])
    seal = old.require_seal("be regraded")  # a new seal would hide an edit

    choices = {"cases": cases, "corpus": corpus, "database": database}
    if next(old.calls()).imported:
        tasks = plugin("tasks for logs")(old.calls(), task, **choices)
    else:
        asked: dict[str, dict[str, None]] = defaultdict(dict)
        for record in old:
            asked[record["task"]][record["case_id"]] = None
        tasks = plugin("tasks as asked")(asked, task, **choices)
    origin = {"file": old.path.name, "seal": seal}
    reader = choose_judge(judge, judge_options, stored_judgements(old.path))
    tasks = dict(zip(tasks, ready_for(reader, list(tasks.values())), strict=True))
    return rescore(old.path, path, lambda call: _regraded(call, tasks[call.task], origin, reader), reader, overwrite)


def _regraded(call: Call, task: Task, origin: dict[str, str], judge: Judge) -> Call:
    score = task.scoring[call.case_id]
    judge = judge if judge.name else NO_JUDGE
    call = structs.replace(call, task_version=task.version, task_hash=task.hash, regraded_from=origin)
    if call.imported:
        return plugin("regraded import")(call, score, judge)
    request = score.case.request(call.temperature, call.repeat, False)
    if score.case.prompt_hash != call.prompt_hash or digest(request.get("episode")) != digest(
        call.request.get("episode")
    ):
        raise InputError(
            f"Case {call.case_id!r} was asked in other words than this task would send, so its answers say nothing "
            "about it. Change only the rules and the right answers, or run the task."
        )
    if call.status == OK:
        call.status, call.error = status_of(call, score.case.settings.get("opening_only", False))
    return score(call, judge)
