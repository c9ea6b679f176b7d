"""`regrade`: read and score stored answers again, so that a changed rule costs no model calls."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from harness.core.call import OK, Call, status_of
from harness.core.evidence import Source
from harness.core.judge import NO_JUDGE, Judge, choose_judge
from harness.core.model import ModelChoice
from harness.core.plugins import plugin
from harness.core.scoring import Task
from harness.core.trace import Trace, open_trace
from harness.errors import InputError
from harness.hashing import digest
from harness.running.rescoring import check_rubrics, remembering, rescore, stored_judgements
from harness.running.run import check_output


def regrade(
    trace: Source,
    task: Any = None,
    *,
    output: Source,
    cases: Any = None,
    corpus: Source | None = None,
    database: Source | None = None,
    judge: ModelChoice | None = None,
    judge_options: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Trace:
    """Read and score a finished trace's answers by `task`, into a new trace that names the old.

    No model is asked, but for a `judge`. The task must send the same prompts. By default it is the built-in one
    that the trace names. For an imported trace, its cases are matched by id or by question, and it may have none.
    """
    old, path = open_trace(trace), Path(output)
    seal = old.require_seal("be regraded")  # a new seal would hide an edit
    if path.resolve() == old.path.resolve():
        raise InputError(f"{output} is the trace to regrade. Choose another --output, so that it is kept.")
    check_output(path, overwrite)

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
    check_rubrics(reader, tasks.values())
    if reader.name:
        tasks = {name: remembering(one) for name, one in tasks.items()}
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
