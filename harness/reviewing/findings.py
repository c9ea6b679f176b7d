"""How far a person's labels bear out the machine's verdicts."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.evidence import Evidence
from harness.core.stats import Rate, kappa, percent, rate
from harness.display import Block, Table, counted, listed, printable, shortened
from harness.reviewing.answers import FAIL, PASS

FEWEST_LABELS = 10
LEAST_KAPPA = 0.6
MOST_DISPUTED = 0.2  # of all calls: kappa counts an answer once, however often it was given
# Where nearly every answer has one verdict, a single slip takes kappa to 0.
_MOST_SLIPS, _LABELS_PER_SLIP = 2, 20
_MOST_SHOWN, _LONGEST = 20, 300


@dataclass(frozen=True)
class Labelled:
    """One answer, with the `machine`'s verdict and the `person`'s, and the `share` of all calls that gave it."""

    review_id: str
    question: str
    answer: str
    machine: str
    person: str
    note: str
    reviewer: str
    share: float


@dataclass(frozen=True, repr=False)
class Review(Evidence):
    """A sheet read back. It is true only if the labels bear the machine out, whether or not the answers are good.

    `machine_rate` and `corrected` are shares of all the source's calls; `corrected` is None with too few labels.
    """

    title = "Review by a person"

    path: Path
    source: str
    labelled: tuple[Labelled, ...]
    drawn: int
    needed: int
    machine_rate: float
    corrected: Rate | None

    @property
    def reviewers(self) -> list[str]:
        """The names on the sheet."""
        return sorted({one.reviewer for one in self.labelled if one.reviewer})

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Counts of distinct answers, by the machine's verdict and then the person's."""
        counts = Counter((one.machine, one.person) for one in self.labelled)
        return {machine: {it: counts[machine, it] for it in (PASS, FAIL)} for machine in (PASS, FAIL, NOT_ASSESSED)}

    @property
    def disagreements(self) -> list[Labelled]:
        """The answers that one passed and the other failed."""
        return [one for one in self._compared if one.machine != one.person]

    @property
    def agreement(self) -> Rate | None:
        """The share of the answers that both judged on which they agree."""
        return rate(len(self._compared) - len(self.disagreements), len(self._compared))

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. None if both gave one and the same verdict throughout."""
        return kappa([(one.machine == PASS, one.person == PASS) for one in self._compared])

    @property
    def _compared(self) -> list[Labelled]:
        return [one for one in self.labelled if one.machine != NOT_ASSESSED]

    @property
    def result(self) -> Result:
        checks = [self._agreement_check()]
        if 0 < len(self.labelled) < self.drawn:
            reason = "Some rows have no label. If they were skipped for being hard, the figures flatter the machine."
            checks.append(Check("labels", WARNING, reason))
        if self.labelled and not self.reviewers:
            checks.append(Check("reviewer", WARNING, "Nobody is named. Type your name under reviewer, on any row."))
        return Result(tuple(checks))

    @property
    def verification(self) -> Result:
        """A sheet whose source or answers were changed is refused when it is read."""
        reason = f"The rows are as they were drawn from {self.source}, which is unchanged. Labels are not sealed."
        return Result((Check("sheet", PASSED, reason),))

    def _agreement_check(self) -> Check:
        agreement, score = self.agreement, self.kappa
        if agreement is None or agreement.total < self.needed:
            reason = f"{counted(len(self._compared), 'answer')} with a label and a verdict; it takes {self.needed}."
            return Check("agreement", NOT_ASSESSED, reason)
        found = f"The labels agree with {agreement.count:,} of {counted(agreement.total, 'verdict')}: {agreement}."
        if score is None:
            untested = "a bad" if self._compared[0].person == PASS else "a good"
            reason = f"{found} All are alike, so kappa is undefined, and the machine is untested on {untested} answer."
            return Check("agreement", WARNING, reason)
        found += f" Kappa is {score:.2f}; it takes {LEAST_KAPPA}."
        disputed = round(sum(one.share for one in self.disagreements), 9)
        if disputed > MOST_DISPUTED:
            reason = f"The labels contradict the machine on {percent(disputed)} of all calls. {found}"
            return Check("agreement", FAILED, reason)
        if score >= LEAST_KAPPA:
            return Check("agreement", PASSED, found)
        if len(self.disagreements) <= min(_MOST_SLIPS, agreement.total // _LABELS_PER_SLIP):
            return Check("agreement", WARNING, f"{found} That rests on too few disagreements to tell. Label more.")
        return Check("agreement", FAILED, f"The labels contradict the machine. {found}")

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {
            "sheet": str(self.path),
            "source": self.source,
            "reviewers": self.reviewers,
            "drawn": self.drawn,
            "labelled": len(self.labelled),
            "confusion": self.confusion,
            "agreement": self.agreement and asdict(self.agreement),
            "kappa": self.kappa,
            "machine_rate": self.machine_rate,
            "corrected": self.corrected and asdict(self.corrected),
            "disagreements": list(map(asdict, self.disagreements)),
        }

    def blocks(self) -> list[Block]:
        who = listed(self.reviewers) or "An unnamed reviewer"
        counts = [(machine, *by_person.values()) for machine, by_person in self.confusion.items()]
        blocks: list[Block] = [
            f"{who} labelled {len(self.labelled):,} of {counted(self.drawn, 'answer')} drawn from {self.source}.",
            Table(("machine", "person: pass", "person: fail"), counts),
            f"Pass rate of all calls, by the machine: {percent(self.machine_rate)}. "
            f"Corrected by the labels, with its 95% interval: {self.corrected or NOT_ASSESSED}.",
        ]
        if differing := self.disagreements[:_MOST_SHOWN]:
            blocks.append(f"Disagreements ({len(differing)} of {len(self.disagreements):,}):")
            blocks.append(
                Table(("id", "question", "answer", "machine", "person", "note"), list(map(_cells, differing)))
            )
        return [*blocks, *self.result.blocks()]


def _cells(one: Labelled) -> tuple[str, ...]:
    # Masked before it is cut, as half a card number would not be recognised.
    question, answer, note = map(printable, (one.question, one.answer, one.note))
    if len(question) > _LONGEST:
        question = "..." + question[-_LONGEST:]  # instructions and passages come first
    return one.review_id, question, shortened(answer, _LONGEST), one.machine, one.person, shortened(note, _LONGEST)
