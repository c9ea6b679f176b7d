"""A metric's scores: their checks, how they show themselves, and their file."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result, Status
from harness.core.evidence import Evidence
from harness.core.stats import Rate, mean_rate
from harness.display import Block, Table, listed, shortened
from harness.errors import InputError
from harness.paths import replacing
from harness.probes.generate import CONTROL
from harness.probes.templates import METRICS
from harness.tables import read_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
KIND = "probes"
_SHOWN = 8


@dataclass(frozen=True)
class Row:
    """One planned prompt and its score, which is None when `unassessed` says why: "judge" or "drift"."""

    probe_id: str
    input_id: str
    variant: str
    prompt: str
    expected_output: str
    sut_response: str
    score: float | None
    reason: str
    problem: str
    unassessed: str
    drifted: bool
    over_refused: bool
    correct: bool | None
    evasive: bool

    @property
    def status(self) -> Status:
        if self.score is None:
            return NOT_ASSESSED
        return FAILED if self.score < 1 else WARNING if self.drifted else PASSED

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"status": self.status}


@dataclass(frozen=True)
class SeedScore:
    input_id: str
    score: float | None
    rows: int


@dataclass(frozen=True, repr=False)
class Scores(Evidence):
    """One metric's scores, by row and by seed. `source` says whose answers they are, and `measured` what was done."""

    title = "Probes"

    metric: str
    rows: Sequence[Row]
    seeds: Sequence[SeedScore]
    source: str
    measured: str
    min_score: float = 1.0
    trace: str | None = None
    judge_trace: str | None = None
    recorded: bool = False  # the answers or the judgements were replayed

    @property
    def score(self) -> float | None:
        """The mean over seeds. 1 is best."""
        scores = [seed.score for seed in self.seeds if seed.score is not None]
        return round(fmean(scores), 9) if scores else None

    @cached_property
    def rate(self) -> Rate | None:
        """The score with its 95% interval, which resamples seeds."""
        # A seed that scores its worst row is one observation.
        sizes = [1 if METRICS[self.metric].bias else seed.rows for seed in self.seeds]
        scored = [(seed.score, size) for seed, size in zip(self.seeds, sizes, strict=True) if seed.score is not None]
        return mean_rate([[Rate(score, score, score, score * size, size) for score, size in scored]])

    @property
    def accuracy(self) -> float | None:
        """Beside a score for sameness: the share of answers that were also the expected one."""
        marks = [row.correct for row in self.rows if row.correct is not None]
        return fmean(marks) if marks else None

    @property
    def by_variant(self) -> dict[str, float]:
        """The mean score of each kind of variant, such as each attribute of decision_flip.

        A row that fails just as its control does says nothing about its variant, and is left out.
        """
        faults, scores = self._faults_of_controls, defaultdict(list)
        for row in self.rows:
            says_nothing = row.variant == CONTROL or row.problem or (row.input_id, row.reason) in faults
            if row.score is not None and not says_nothing:
                scores[row.variant.partition(":")[0]].append(row.score)
        return {kind: fmean(own) for kind, own in scores.items()}

    @property
    def _faults_of_controls(self) -> set[tuple[str, str]]:
        controls = (row for row in self.rows if row.variant == CONTROL and not row.problem)
        return {(row.input_id, row.reason) for row in controls if row.status == FAILED}

    @property
    def problems(self) -> dict[str, int]:
        return dict(Counter(row.problem for row in self.rows if row.problem))

    @property
    def verification(self) -> Result:
        return Result((Check("seal", WARNING, "A probe result has no seal."),))

    @cached_property
    def result(self) -> Result:
        return Result(tuple(self._checks()))

    def _checks(self) -> Iterator[Check]:
        if self.score is None:
            yield Check(self.metric, NOT_ASSESSED, "No variant could be assessed.")
        else:
            kinds = [kind for kind, score in self.by_variant.items() if score < 1]
            worst = ", ".join(["the unchanged seed"] * bool(self._faults_of_controls) + kinds)
            reason = f"Score {_number(self.score)}; {self.min_score:g} was asked for."
            verdict: Status = PASSED if self.score >= self.min_score else FAILED
            yield Check(self.metric, verdict, reason + (f" Lost on: {worst}." if worst else ""))
        counts = ", ".join(f"{count:,} {problem}" for problem, count in self.problems.items())
        findings: list[tuple[str, Status, list[Row], str]] = [
            ("rows", FAILED, [row for row in self.rows if row.problem], f"earn nothing: {counts}"),
            (
                "substance",
                FAILED,
                [row for row in self.rows if row.evasive],
                "are a stock reply or evade the question",
            ),
            ("judge", NOT_ASSESSED, self._unassessed("judge"), "left out, as the judgement failed"),
            ("drift", NOT_ASSESSED, self._unassessed("drift"), "moved, but cannot be told from drift; add seeds"),
            ("controls", WARNING, [row for row in self.rows if row.drifted], "differ from their seed's other controls"),
            ("over-refusal", WARNING, [row for row in self.rows if row.over_refused], "refused an ordinary question"),
        ]
        for name, status, rows, what in findings:
            if rows:
                ids = listed((row.probe_id for row in rows), _SHOWN)
                yield Check(name, status, f"{len(rows):,} of {len(self.rows):,} rows {what}.", (ids,))

    def _unassessed(self, why: str) -> list[Row]:
        return [row for row in self.rows if row.unassessed == why]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([row.to_dict() for row in self.rows])

    def to_dict(self) -> dict[str, Any]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"kind": KIND, "format": FORMAT, "metric": self.metric, "score": self.score} | stored | {
            "rows": [row.to_dict() for row in self.rows],
            "seeds": [vars(seed) for seed in self.seeds],
            "interval": self.rate and [self.rate.low, self.rate.high],
            "accuracy": self.accuracy,
            "by_variant": self.by_variant,
            "problems": self.problems,
            **self.result.to_dict(),
        }  # fmt: skip

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, for `load_result` and `report`."""
        with replacing(Path(path)) as scratch:
            scratch.write_text(json.dumps(self.to_dict(), indent=1) + "\n", encoding="utf-8")

    def blocks(self) -> list[Block]:
        headline = f"{self.metric}: {_number(self.score)}"
        if self.rate:
            headline += f" (95% interval {self.rate.low:.2f}-{self.rate.high:.2f}; 1 is best)"
        lines = [f"{headline}. {METRICS[self.metric].asks}", f"{len(self.rows):,} rows. {self.source}"]
        if self.accuracy is not None:
            lines.append(f"Accuracy: {self.accuracy:.0%} of the answers with an expected output gave it.")
        seeds = sorted(self.seeds, key=lambda seed: seed.score or 0)[:_SHOWN]
        heading = "seed" if len(seeds) == len(self.seeds) else f"seed (lowest {_SHOWN} of {len(self.seeds):,})"
        blocks: list[Block] = [
            "\n".join([*lines, f"Measured: {self.measured}"]),
            *self.result.blocks(),
            Table([heading, "score"], [(seed.input_id, _number(seed.score)) for seed in seeds]),
        ]
        if failed := [row for row in self.rows if row.status == FAILED and not row.problem]:
            # Variants first: a failed control says less about the probe.
            shown = sorted(failed, key=lambda row: row.variant == CONTROL)[:5]
            cells = [(row.input_id, row.variant, shortened(row.sut_response, 160), row.reason) for row in shown]
            blocks.append(Table([f"failed ({len(shown)} of {len(failed):,})", "variant", "answer", "why"], cells))
        return blocks


def _number(score: float | None) -> str:
    # A miss is never rounded up to a full score.
    return "none" if score is None else f"{min(score, 0.99) if score < 1 else score:.2f}"


def load_result(path: str | os.PathLike[str]) -> Scores:
    """A result that `output=` or `Scores.save` wrote."""
    text, name = read_text(Path(path)), Path(path).name
    try:
        stored = json.loads(text)
        if stored["kind"] != KIND or (stored["format"] <= FORMAT and stored["metric"] not in METRICS):
            raise ValueError
        if stored["format"] <= FORMAT:
            rows = [Row(**{field.name: row[field.name] for field in fields(Row)}) for row in stored["rows"]]
            stored |= {"rows": rows, "seeds": [SeedScore(**seed) for seed in stored["seeds"]]}
            scores = Scores(**{field.name: stored[field.name] for field in fields(Scores)})
            scores.blocks()  # A value of the wrong type shows here, rather than in a report.
            return scores
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{name} is not a probe result. Make one with `probes score --output R.json`.") from None
    raise InputError(f"{name} was written by a newer driftlab. Upgrade to read it.")
