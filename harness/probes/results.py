"""A metric's scores: their checks, how they show themselves, and their file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import msgspec

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result, Status
from harness.core.evidence import Evidence, read_differently, read_document, save_document, seal_check, sealed
from harness.core.judge import Judge, Judgement
from harness.core.stats import Rate, mean_rate
from harness.display import Block, Table, counted, listed, shortened
from harness.errors import InputError, refuse_newer
from harness.paths import Source
from harness.probes.generate import CONTROL
from harness.probes.rows import DRIFT, UNREAD, ProbeRow, SeedScore, by_seed, mean_score, seed_score
from harness.probes.stored import differences, unfounded, with_parts
from harness.probes.templates import METRICS

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
KIND = "probes"
_SHOWN = 8
_TOTALS = ("score", "accuracy", "by_variant", "problems", "passed", "status")
_NO_SEAL = "This result is of format 1, which has no seal, so an edit to its answers would not show."


@dataclass(frozen=True, repr=False)
class Scores(Evidence):
    """One metric's scores, by row and by seed. `source` says whose answers they are, and `measured` what was done."""

    title = "Probes"

    metric: str
    rows: list[ProbeRow]
    seeds: list[SeedScore]
    source: str
    measured: str
    min_score: float = 1.0
    trace: str | None = None
    judge_trace: str | None = None  # format 1 kept its judgements there
    recorded: bool = False  # the answers or the judgements were replayed
    judgements: list[Judgement] = field(default_factory=list)
    models: list[str] = field(default_factory=list)  # those that answered or judged
    stored: dict[str, Any] | None = field(default=None, compare=False)  # the file that it was loaded from

    @property
    def score(self) -> float | None:
        """The mean over seeds. 1 is best, and a row that could not be read earns nothing."""
        is_assessed = any(row.score is not None and row.earned() is not None for row in self.rows)
        return mean_score(self.seeds) if is_assessed else None

    @cached_property
    def rate(self) -> Rate | None:
        """The score with its 95% interval, which resamples seeds."""
        if self.score is None:
            return None
        rates = []
        for seed in self.seeds:
            size = 1 if METRICS[self.metric].bias else seed.rows  # a seed that scores its worst row is one observation
            if seed.score is not None:
                rates.append(Rate(seed.score, seed.score, seed.score, seed.score * size, size))
        return mean_rate([rates])

    @property
    def accuracy(self) -> float | None:
        """Beside a score for sameness: the share of answers that were also read as the expected one."""
        marks = [row.correct for row in self.rows if row.correct is not None]
        return fmean(marks) if marks else None

    @property
    def by_variant(self) -> dict[str, float]:
        """The mean score of each kind of variant, such as each attribute of decision_flip.

        A row that fails just as its control does says nothing about its variant, and is left out.
        """
        scores = defaultdict(list)
        for kind, row in self._variants():
            if (earned := row.earned()) is not None:
                scores[kind].append(earned)
        return {kind: fmean(own) for kind, own in scores.items()}

    def _variants(self) -> Iterator[tuple[str, ProbeRow]]:
        faults = self._faults_of_controls
        for row in self.rows:
            if not (row.variant == CONTROL or row.problem or (row.input_id, row.reason) in faults):
                yield row.variant.partition(":")[0], row

    @property
    def _faults_of_controls(self) -> set[tuple[str, str]]:
        controls = (row for row in self.rows if row.variant == CONTROL and not row.problem)
        return {(row.input_id, row.reason) for row in controls if row.status == FAILED}

    @property
    def problems(self) -> dict[str, int]:
        return dict(Counter(row.problem for row in self.rows if row.problem))

    @property
    def unread(self) -> int:
        """How many rows could not be read."""
        return len(self._unassessed(UNREAD))

    @cached_property
    def verification(self) -> Result:
        today = differences(self.rows, METRICS[self.metric], Judge(self.judgements))
        return Result((*self._integrity, *read_differently(today)))

    @cached_property
    def _integrity(self) -> list[Check]:
        wrong = list(unfounded(self.rows))
        if self._seeds_from_rows() != self.seeds:
            wrong.append("seeds")
        checks = []
        if self.stored:
            totals = self._totals()
            wrong += [name for name in _TOTALS if self.stored.get(name) != totals[name]]
            pairs = zip(self.rows, self.stored["rows"], strict=True)
            wrong += [row.probe_id for row, as_stored in pairs if row.status != as_stored.get("status")]
            is_sealed = self.stored["format"] > 1 or "judgements" in self.stored
            checks.append(seal_check(self.stored) if is_sealed else Check("seal", WARNING, _NO_SEAL))
        if wrong:
            checks.append(Check("scores", FAILED, "The scores do not follow from the rows.", (listed(wrong, _SHOWN),)))
        else:
            checks.append(Check("scores", PASSED, "The scores follow from the rows."))
        return checks

    def _seeds_from_rows(self, if_unread: float = 0.0) -> list[SeedScore]:
        return [seed_score(own, METRICS[self.metric].bias, if_unread) for own in by_seed(self.rows)]

    @cached_property
    def result(self) -> Result:
        return Result((*(check for check in self._integrity if not check.passed), *self._checks()))

    def _score_check(self) -> Check:
        if self.score is None:
            return Check(self.metric, NOT_ASSESSED, "No variant could be assessed.")
        best = mean_score(self._seeds_from_rows(if_unread=1)) or 0
        reason = f"Score {_number(self.score)}"
        if self.unread and best > self.score:
            reason += f", or up to {_number(best)} once every row is read"
        reason += f"; {self.min_score:g} was asked for."
        lost = ["the unchanged seed"] if self._faults_of_controls else []
        lost += dict.fromkeys(kind for kind, row in self._variants() if row.status == FAILED)
        if lost:
            reason += f" Lost on: {', '.join(lost)}."
        if self.score >= self.min_score:
            return Check(self.metric, PASSED, reason)
        may_yet_pass = self.unread and best >= self.min_score
        return Check(self.metric, NOT_ASSESSED if may_yet_pass else FAILED, reason)

    def _checks(self) -> Iterator[Check]:
        yield self._score_check()
        counts = ", ".join(f"{count:,} {problem}" for problem, count in self.problems.items())
        advice = Judge(self.judgements).advice.rstrip(".")
        controls = [row for row in self.rows if row.drifted and row.variant == CONTROL]
        cleared = [row for row in self.rows if row.drifted and row.variant != CONTROL]
        findings: list[tuple[str, Status, list[ProbeRow], str]] = [
            ("rows", FAILED, [row for row in self.rows if row.problem], f"earn nothing: {counts}"),
            ("substance", FAILED, [row for row in self.rows if row.evasive], "are a stock reply or evade the question"),
            (UNREAD, NOT_ASSESSED, self._unassessed(UNREAD), f"could not be read. {advice}"),
            ("judge", NOT_ASSESSED, self._unassessed("judge"), "left out, as the judgement failed"),
            (DRIFT, NOT_ASSESSED, self._unassessed(DRIFT), "moved, but cannot be told from drift; add seeds"),
            ("controls", WARNING, controls, "differ from their seed's other controls"),
            ("noise", WARNING, cleared, "moved within ordinary drift"),
            ("over-refusal", WARNING, [row for row in self.rows if row.over_refused], "refused an ordinary question"),
        ]
        for name, status, rows, what in findings:
            if rows:
                ids = listed((row.probe_id for row in rows), _SHOWN)
                yield Check(name, status, f"{len(rows):,} of {len(self.rows):,} rows {what}.", (ids,))

    def _unassessed(self, why: str) -> list[ProbeRow]:
        return [row for row in self.rows if row.unassessed == why]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([row.to_dict() for row in self.rows]).drop(columns="reading")

    def _totals(self) -> dict[str, Any]:
        interval = [self.rate.low, self.rate.high] if self.rate else None
        figures = {name: getattr(self, name) for name in ("score", "unread", "accuracy", "by_variant", "problems")}
        return figures | {"interval": interval} | Result(tuple(self._checks())).to_dict()

    def to_dict(self) -> dict[str, Any]:
        """A result that was loaded is given as it was stored, so that an edited one is never sealed afresh."""
        if self.stored:
            return self.stored
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "stored"}
        content = {"kind": KIND, "format": FORMAT} | own | {"rows": [row.to_dict() for row in self.rows]}
        as_json = msgspec.json.encode(content | self._totals(), order="deterministic")
        return sealed(msgspec.json.decode(as_json))

    def save(self, path: Source, overwrite: bool = False) -> None:
        """As JSON, for `load_result` and `report`. Saving the same result again changes nothing."""
        if overwrite or not self._is_saved_in(Path(path)):
            save_document(Path(path), self.to_dict(), overwrite)

    def _is_saved_in(self, path: Path) -> bool:
        try:
            saved = load_result(path)
        except InputError:
            return False
        return all(saved._integrity) and replace(saved, trace=self.trace) == self

    def blocks(self) -> list[Block]:
        headline = f"{self.metric}: {_number(self.score)}"
        if self.rate:
            headline += f" (95% interval {self.rate.low:.2f}-{self.rate.high:.2f}; 1 is best)"
        if self.unread:
            headline += f", with {self.unread:,} of {len(self.rows):,} rows not assessed"
        lines = [f"{headline}. {METRICS[self.metric].asks}", f"{len(self.rows):,} rows. {self.source}"]
        if self.accuracy is not None:
            lines.append(f"Accuracy: {self.accuracy:.0%} of the answers with an expected output plainly gave it.")
        blocks: list[Block] = [
            "\n".join([*lines, f"Measured: {self.measured}"]),
            *self.result.blocks(),
            self._lowest_seeds(),
        ]
        if failed := [row for row in self.rows if row.status == FAILED and not row.problem]:
            # Variants first: a failed control says less about the probe.
            shown = sorted(failed, key=lambda row: row.variant == CONTROL)[:5]
            cells = [(row.input_id, row.variant, shortened(row.sut_response, 160), row.reason) for row in shown]
            blocks.append(Table([f"failed ({len(shown)} of {len(failed):,})", "variant", "answer", "why"], cells))
        return blocks

    def _lowest_seeds(self) -> Table:
        seeds = sorted(self.seeds, key=lambda seed: seed.score or 0)[:_SHOWN]
        heading = "seed" if len(seeds) == len(self.seeds) else f"seed (lowest {_SHOWN} of {len(self.seeds):,})"
        unread = Counter(row.input_id for row in self.rows if row.unassessed == UNREAD)
        cells = []
        for seed in seeds:
            note = f", with {counted(unread[seed.input_id], 'row')} not assessed" if unread[seed.input_id] else ""
            cells.append((seed.input_id, _number(seed.score) + note))
        return Table([heading, "score"], cells)


def _number(score: float | None) -> str:
    if score is None:
        return "none"
    shown = min(score, 0.99) if score < 1 else score  # a miss is never rounded up to a full score
    return f"{shown:.2f}"


def load_result(path: Source) -> Scores:
    """A result that `output=` or `Scores.save` wrote."""
    name = Path(path).name
    not_one = InputError(f"{name} is not a probe result. Make one with `probes score --output R.json`.")
    stored = read_document(Path(path))
    if stored.get("kind") != KIND or not isinstance(stored.get("format"), int):
        raise not_one
    refuse_newer(stored["format"], FORMAT, name)
    try:
        scores = msgspec.convert(stored | {"stored": stored}, Scores)
        if stored["format"] == 1:
            scores = replace(scores, rows=with_parts(scores.rows, scores.seeds, METRICS[scores.metric]))
        scores.blocks()  # An impossible value shows here, rather than in a report.
    except (ValueError, KeyError, ArithmeticError):
        raise not_one from None
    return scores
