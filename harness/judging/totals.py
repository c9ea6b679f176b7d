"""An audit's totals: the means of the measures, and how far they are from the ground truth."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Any

from harness.core.stats import area_under_curve
from harness.judging.labels import MEASURES
from harness.judging.layout import ASSESSED, AuditRow

ScorePairs = Sequence[tuple[float, float]]
"""The true value and the judge's, for each answer."""


def rmse(pairs: ScorePairs) -> float | None:
    return sqrt(fmean((truth - score) ** 2 for truth, score in pairs)) if pairs else None


def auc(pairs: ScorePairs) -> tuple[float | None, str | None]:
    """The chance that a supported answer outscores an unsupported one, a tie counting half; and any caveat."""
    if not pairs:
        return None, "No answer has both a verdict and a ground truth."
    if any(truth not in (0, 1) for truth, _ in pairs):
        return None, "AUC needs a ground truth of 0 or 1."
    good = [score for truth, score in pairs if truth]
    bad = [score for truth, score in pairs if not truth]
    if not (good and bad):
        return None, f"AUC needs both classes, and every judged answer is truly {'' if good else 'un'}supported."
    is_constant = len({*good, *bad}) == 1
    return area_under_curve(good, bad), "The judge gave every answer the same score." if is_constant else None


def balanced_accuracy(pairs: ScorePairs) -> float | None:
    """The mean of the shares of right verdicts among supported and among unsupported answers, or the one there is."""
    passed = [verdict == 1 for truth, verdict in pairs if truth == 1]
    caught = [verdict == 0 for truth, verdict in pairs if truth != 1]
    return fmean(fmean(right) for right in (passed, caught) if right) if pairs else None


def sample_totals(rows: Sequence[AuditRow]) -> dict[str, int]:
    total, assessed = len(rows), sum(row.status == ASSESSED for row in rows)
    return {"total_samples": total, "assessed_samples": assessed, "not_assessed_samples": total - assessed}


def summarise(rows: Sequence[AuditRow]) -> dict[str, Any]:
    """Rows that were not assessed count towards no figure."""
    assessed = [row for row in rows if row.status == ASSESSED]
    means, counts = {}, {}
    for name in MEASURES:
        values = [value for row in assessed if (value := row.metrics[name]) is not None]
        means[name] = fmean(values) if values else None
        counts[name] = len(values)
    if not any(row.truth for row in rows):
        return {"aggregate_metrics": means, "sample_counts": {"aggregate_metrics": counts}, "notes": {}}
    pairs = {name: truth_pairs(assessed, name) for name in MEASURES}
    labelled = [row for row in assessed if "adherence" in row.truth]
    area, note = auc([(row.truth["adherence"], row.score or 0) for row in labelled])
    return {
        "aggregate_metrics": means,
        "rmse_metrics": {name: rmse(pairs[name]) for name in MEASURES},
        "auc_metrics": {"adherence": area},
        "sample_counts": {
            "aggregate_metrics": counts,
            "rmse_metrics": {name: len(pairs[name]) for name in MEASURES},
            "auc_metrics": {"adherence": len(labelled)},
        },
        "notes": {"auc_metrics": note} if note else {},
    }


def truth_pairs(rows: Sequence[AuditRow], name: str) -> ScorePairs:
    scores = [(row.truth.get(name), row.metrics[name]) for row in rows]
    return [(truth, score) for truth, score in scores if truth is not None and score is not None]
