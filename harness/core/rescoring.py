"""Write a finished trace again, with its answers read and scored afresh."""

from collections.abc import Callable, Iterator
from pathlib import Path

from harness.core.call import Call
from harness.core.journal import open_journal
from harness.core.judge import Judge, Judgement
from harness.core.trace import Trace, read_lines
from harness.paths import replacing


def stored_judgements(path: Path) -> Iterator[Judgement]:
    return (judgement for line in read_lines(path) for judgement in line.call.judgements)


def rescore(source: Path, target: Path, score: Callable[[Call], Call], judge: Judge, overwrite: bool = True) -> Trace:
    """The judge is asked only once the answers are in, so two embedded models never run at once."""
    if judge.name:
        judge.settle(lambda: sum(1 for line in read_lines(source) if score(line.call)))
    with replacing(target, overwrite) as scratch, open_journal(scratch) as journal:
        for line in read_lines(source):
            judge.asked = {}
            call = score(line.call)
            call.judgements = judge.used()
            journal.append(call)
        journal.seal(journal.offsets)
    return Trace(target)
