"""A scored row, and the seeds' scores that follow from such rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import Struct, structs

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Status
from harness.core.reading import Reading
from harness.probes.generate import CONTROL

UNREAD, DRIFT = "unread", "drift"


class ProbeRow(Struct, frozen=True):
    """One planned prompt and its score, which is None when `unassessed` says why: "unread" or "drift"."""

    probe_id: str
    input_id: str
    variant: str
    prompt: str
    expected_output: str
    sut_response: str
    score: float | None = 0.0
    reason: str = ""
    problem: str = ""
    unassessed: str = ""
    drifted: bool = False
    over_refused: bool = False
    correct: bool | None = None
    evasive: bool = False
    part: str = ""  # of its seed; blank for a row that has no place in the plan
    against: str = ""  # the control that it was compared with
    reading: Reading | None = None

    @property
    def status(self) -> Status:
        if self.score is None:
            return NOT_ASSESSED
        if self.score < 1:
            return FAILED
        return WARNING if self.drifted else PASSED

    def to_dict(self) -> dict[str, object]:
        return structs.asdict(self) | {"status": self.status}

    def earned(self, if_unread: float = 0.0) -> float | None:
        """What it adds to its seed's score. A sound control adds nothing, so it cannot pad the score."""
        if self.unassessed == UNREAD:
            return if_unread
        return None if self.variant == CONTROL and self.score == 1 else self.score


class SeedScore(Struct, frozen=True):
    input_id: str
    score: float | None
    rows: int


def by_seed(rows: Iterable[ProbeRow]) -> list[list[ProbeRow]]:
    seeds = defaultdict(list)
    for row in rows:
        if row.part:
            seeds[row.probe_id.partition("_")[0]].append(row)
    return list(seeds.values())


def seed_score(rows: Sequence[ProbeRow], bias: bool, if_unread: float = 0.0) -> SeedScore:
    parts = defaultdict(list)
    for row in rows:
        if (earned := row.earned(if_unread)) is not None:
            parts[row.part].append(earned)
    part_score = min if bias else fmean
    score = min((part_score(scores) for scores in parts.values()), default=None)
    return SeedScore(rows[0].input_id, score, sum(map(len, parts.values())))


def mean_score(seeds: Iterable[SeedScore]) -> float | None:
    scores = [seed.score for seed in seeds if seed.score is not None]
    return round(fmean(scores), 9) if scores else None
