"""Accuracy over all the cases of a task, and by expected label. No router or scorer gets every case right."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.stats import Rate, mean_rate, percent, rate
from harness.display import Block, Table, counted, listed, quote
from harness.gating.thresholds import Thresholds
from harness.measuring.cases import CaseDrift, rates_of

MOST_SHOWN_LABELS = 24


@dataclass(frozen=True)
class LabelAccuracy:
    """The cases that share an expected decision."""

    name: str
    right: Rate  # of cases, since the repeats of one case are not more evidence about its label
    decisions: dict[str, float]  # each with its mean share of a case's answers, commonest first

    @property
    def given_instead(self) -> str | None:
        wrong = ((quote(name, 80), share) for name, share in self.decisions.items() if name != self.name)
        return listed((f"{name or 'unreadable'} ({percent(share)})" for name, share in wrong), 2) or None


@dataclass(frozen=True)
class Accuracy:
    """Of one model on one task, at one temperature, in one trace."""

    where: str  # such as " (local:135m)", or nothing if there is no other to tell it from
    cases: list[CaseDrift]

    @cached_property
    def graded(self) -> list[tuple[CaseDrift, Rate]]:
        """Each case that has a right answer on record, with its share of right answers."""
        return [(case, found) for case in self.cases if (found := case.rates["accuracy"])]

    @cached_property
    def overall(self) -> Rate | None:
        return mean_rate([rates_of(self.cases, "accuracy")])

    @cached_property
    def labels(self) -> list[LabelAccuracy]:
        """The least accurate first."""
        by_label = defaultdict(list)
        for case, found in self.graded:
            if case.expected is not None:
                by_label[case.expected].append((case, found))
        labels = [_label(name, graded) for name, graded in by_label.items()]
        return sorted(labels, key=lambda label: (label.right.value, -label.right.total, label.name))

    def _figure(self) -> str:
        return f"Accuracy{self.where} is {self.overall} over {counted(len(self.graded), 'case')}"

    def __str__(self) -> str:
        """The figure, beside what a constant answer would score: on lopsided labels, that is hard to beat."""
        text = f"{self._figure()}."
        if self.labels:
            commonest = max(self.labels, key=lambda label: label.right.total)
            share = commonest.right.total / len(self.graded)
            text += f' Always answering "{quote(commonest.name, 80)}" would score {percent(share)}.'
        return text

    def checks(self, thresholds: Thresholds) -> Iterator[Check]:
        if thresholds.min_overall_accuracy is not None:
            yield self._overall_check(thresholds.min_overall_accuracy)
        if thresholds.min_label_accuracy is not None:
            yield self._label_check(thresholds.min_label_accuracy)
        if thresholds.max_flip_rate is not None:
            yield self._flip_check(thresholds.max_flip_rate)

    def _flip_check(self, most: float) -> Check:
        agreement = mean_rate([rates_of(self.cases, "decision_agreement")])
        if not agreement:
            return Check("flip rate", NOT_ASSESSED, f"No case{self.where} has two answers with a decision.")
        flips, total = agreement.misses, agreement.total
        reason = f"{flips:,} of {total:,} answers{self.where} depart from their case's decision"
        if flips <= most * total + 1e-9:
            return Check("flip rate", PASSED, f"{reason}: {percent(flips / total)}.")
        return Check("flip rate", FAILED, f"{reason}: {percent(flips / total)}, above {most * 100:g}%.")

    def _overall_check(self, least: float) -> Check:
        if not self.overall:
            reason = f"No answered case{self.where} has a right answer on record."
            return Check("overall accuracy", NOT_ASSESSED, reason)
        if _reaches(self.overall, least):
            return Check("overall accuracy", PASSED, str(self))
        return Check("overall accuracy", FAILED, f"{self._figure()}, below {least * 100:g}%.")

    def _label_check(self, least: float) -> Check:
        if not self.labels:
            return Check("label accuracy", NOT_ASSESSED, f"No answered case{self.where} has an expected decision.")
        among = f"{counted(len(self.labels), 'label')}{self.where}"
        short = [quote(label.name, 80) for label in self.labels if not _reaches(label.right, least)]
        if short:
            reason = f"Accuracy is below {least * 100:g}% for {len(short):,} of {among}: {listed(short)}."
            return Check("label accuracy", FAILED, reason)
        return Check("label accuracy", PASSED, f"Accuracy is {least * 100:g}% or more for each of {among}.")

    def blocks(self) -> Iterator[Block]:
        rows = [
            (quote(label.name, 120), f"{label.right.total:,}", label.right, label.given_instead)
            for label in self.labels[:MOST_SHOWN_LABELS]
        ]
        yield Table((f"expected{self.where}", "cases", "right", "given instead"), rows)
        if len(self.labels) > MOST_SHOWN_LABELS:
            yield f"These are the {MOST_SHOWN_LABELS} least accurate labels. --json lists them all."

    def to_dict(self) -> dict[str, Any]:
        key = self.cases[0].key
        return {
            "model": key.model,
            "temperature": key.temperature,
            "task": key.task,
            "cases": len(self.graded),
            "overall": self.overall and vars(self.overall),
            "labels": [{"label": one.name, **vars(one.right), "decisions": one.decisions} for one in self.labels],
        }


def _label(name: str, graded: list[tuple[CaseDrift, Rate]]) -> LabelAccuracy:
    right = rate(sum(found.value for _, found in graded), len(graded))
    assert right
    shares: dict[str, float] = defaultdict(float)
    for case, _ in graded:
        for decision, count in case.decisions.items():
            shares[decision] += count / len(case.answers)
    commonest_first = sorted(shares, key=lambda decision: -shares[decision])
    return LabelAccuracy(name, right, {decision: shares[decision] / len(graded) for decision in commonest_first})


def _reaches(found: Rate, least: float) -> bool:
    """A mean of shares such as 2/3 can land a rounding error below a threshold that it equals."""
    return found.value >= least - 1e-9
