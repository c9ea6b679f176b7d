"""Write a finished trace again, with its answers read and scored afresh."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks import Check
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge, Judgement, check_rubrics
from harness.core.scoring import Scorer, Scoring, Task
from harness.core.trace import Trace, read_lines
from harness.paths import replacing
from harness.running.journal import open_journal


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
