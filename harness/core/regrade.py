"""Read and score stored answers again: for a changed rule, at no model call, or with a judge after a run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from harness.checks import Check
from harness.core.call import OK, Call, status_of
from harness.core.case import Case
from harness.core.journal import open_journal
from harness.core.judge import NO_JUDGE, Judge, Judgement, Question, check_rubrics, choose_judge
from harness.core.model import JudgeChoice
from harness.core.plugins import plugin
from harness.core.scoring import Scorer, Scoring, Task
from harness.core.trace import Line, Trace, open_trace, read_lines
from harness.errors import InputError
from harness.hashing import digest
from harness.paths import Source, output_path, replacing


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
    asked: dict[str, dict[str, None]] = defaultdict(dict)  # the ids of each task's cases
    stored: dict[Question, Judgement] = {}

    def note(line: Line) -> None:
        asked[line.call.task][line.call.case_id] = None
        stored.update((judgement.question, judgement) for judgement in line.call.judgements)

    seal = old.require_seal("be regraded", note)  # a new seal would hide an edit

    choices = {"cases": cases, "corpus": corpus, "database": database}
    if next(old.calls()).imported:
        tasks = plugin("tasks for logs")(old.calls(), task, **choices)
    else:
        tasks = plugin("tasks as asked")(asked, task, **choices)
    origin = {"file": old.path.name, "seal": seal}
    reader = choose_judge(judge, judge_options, stored.values())
    tasks = dict(zip(tasks, ready_for(reader, list(tasks.values())), strict=True))
    return rescore(old.path, path, lambda call: _regraded(call, tasks[call.task], origin, reader), reader, overwrite)


def _regraded(call: Call, task: Task, origin: dict[str, str], judge: Judge) -> Call:
    score = task.scoring[call.case_id]
    judge = judge if judge.name else NO_JUDGE
    call = structs.replace(call, task_version=task.version, task_hash=task.hash, regraded_from=origin)
    if call.imported:
        return plugin("regraded import")(call, score, judge)
    request = score.case.request(call.temperature, call.repeat, fixed_seed=False)
    same_script = digest(request.get("episode")) == digest(call.request.get("episode"))
    if score.case.prompt_hash != call.prompt_hash or not same_script:
        raise InputError(
            f"Case {call.case_id!r} was asked in other words than this task would send, so its answers say nothing "
            "about it. Change only the rules and the right answers, or run the task."
        )
    if call.status == OK:
        call.status, call.error = status_of(call, score.case.settings.get("opening_only", False))
    return score(call, judge)


def stored_judgements(path: Path) -> Iterator[Judgement]:
    return (judgement for line in read_lines(path) for judgement in line.call.judgements)


def ready_for(judge: Judge, tasks: Sequence[Task]) -> Sequence[Task]:
    """With a judge, a call is scored several times. In these tasks, a user's scorer still sees each reading once."""
    check_rubrics(judge, (case.expected for task in tasks for case in task.cases))
    return list(map(_remembering, tasks)) if judge.name else tasks


def _remembering(task: Task) -> Task:
    scoring = {}
    for case_id, one in task.scoring.items():
        scorers = [_remembered(scorer) if scorer.users_own else scorer for scorer in one.scorers]
        scoring[case_id] = Scoring(one.case, scorers)
    return replace(task, scoring=scoring)


def _remembered(scorer: Scorer) -> Scorer:
    found: dict[object, list[Check]] = {}

    def score(case: Case, call: Call, judge: Judge) -> list[Check]:
        key = call.case_key, call.repeat, call.response_hash, call.reading
        if key not in found:
            found[key] = list(scorer.score(case, call, judge))
        return found[key]

    return replace(scorer, score=score)


def rescore(source: Path, target: Path, score: Callable[[Call], Call], judge: Judge, overwrite: bool = True) -> Trace:
    """The judge is asked only once the answers are in, so two embedded models never run at once."""

    def rehearse() -> None:
        for line in read_lines(source):
            score(line.call)

    try:
        if judge.name:
            judge.settle(rehearse)
    except KeyboardInterrupt:
        _write(source, target, score, judge, overwrite)
        advice = "To finish, regrade it with the same --judge, or run it again with that --output and --resume."
        raise KeyboardInterrupt(f'"{target}" holds every answer, and the judgements so far. {advice}') from None
    _write(source, target, score, judge, overwrite)
    return Trace(target)


def _write(source: Path, target: Path, score: Callable[[Call], Call], judge: Judge, overwrite: bool) -> None:
    with replacing(target, overwrite) as scratch, open_journal(scratch) as journal:
        for line in read_lines(source):
            judge.begin()
            call = score(line.call)
            call.judgements = judge.used()
            journal.append(call)
        journal.seal(journal.offsets)
