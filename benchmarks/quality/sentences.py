"""Answers whose reference is a sentence, against FinanceBench's labels: by the rules, and with the judge."""

from pathlib import Path
from typing import Any
from zlib import crc32

from benchmarks.quality._judged import named_judge, with_interval
from benchmarks.quality.refusals import labelled_answers
from harness.core.judge import NO_JUDGE, Judge
from harness.graders.meaning import scoring_for

LABELS = {"right": "Correct Answer", "wrong": "Incorrect Answer"}
# Of each label, for the judge: a small model on a laptop takes seconds over each.
SAMPLE = 20

Rows = list[dict[str, Any]]


def in_sentences(rows: Rows, most: int | None = None) -> dict[str, Rows]:
    """The right answers and the wrong ones. A sample goes by a hash of the text, so it is the same each time."""
    shuffled = sorted((row for row in rows if not row["numeric"]), key=lambda row: crc32(row["answer"].encode()))
    return {name: [row for row in shuffled if row["label"] == label][:most] for name, label in LABELS.items()}


def accepted(answers: dict[str, Rows], judge: Judge = NO_JUDGE) -> str:
    def is_accepted(row: dict[str, Any]) -> bool:
        return bool(scoring_for(row["reference"], row["question"]).of_text(row["answer"], judge).correct)

    counts = judge.settle(lambda: {name: sum(map(is_accepted, rows)) for name, rows in answers.items()})
    return ", ".join(f"{name} accepted {with_interval(count, len(answers[name]))}" for name, count in counts.items())


def measure(data: Path) -> dict[str, str]:
    parts = labelled_answers(data)
    figures = {f"{part}, rules alone": accepted(in_sentences(rows)) for part, rows in parts.items()}
    if judge := named_judge():
        sample = in_sentences(parts["held-out companies"], SAMPLE)
        figures[f"held-out sample, with {judge.name}"] = f"{accepted(sample, judge)}; {judge.cost()}"
    return figures
