"""An audit's totals: the means of the measures, and how far they are from the ground truth."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Any

from harness.core.trace import Record
from harness.judging.labels import MEASURES
from harness.judging.scoring import ASSESSED

Pairs = Sequence[tuple[float, float]]
"""The true value and the judge's, for each answer."""


def rmse(pairs: Pairs) -> float | None:
    return sqrt(fmean((truth - score) ** 2 for truth, score in pairs)) if pairs else None


def auc(pairs: Pairs) -> tuple[float | None, str | None]:
    """The chance that a supported answer outscores an unsupported one, a tie counting half; and any caveat."""
    if not pairs:
        return None, "No answer has both a verdict and a ground truth."
    if any(truth not in (0, 1) for truth, _ in pairs):
        return None, "AUC needs a ground truth of 0 or 1."
    good, bad = (sorted(score for truth, score in pairs if truth == wanted) for wanted in (1, 0))
    if not (good and bad):
        return None, f"AUC needs both classes, and every judged answer is truly {'' if good else 'un'}supported."
    wins = sum(bisect_left(bad, score) + bisect_right(bad, score) for score in good) / 2
    is_constant = len({*good, *bad}) == 1
    return wins / (len(good) * len(bad)), "The judge gave every answer the same score." if is_constant else None


def balanced_accuracy(pairs: Pairs) -> float | None:
    """The mean of the shares of right verdicts among supported and among unsupported answers, or the one there is."""
    classes = [[verdict == wanted for truth, verdict in pairs if (truth == 1) == wanted] for wanted in (1, 0)]
    return fmean(fmean(right) for right in classes if right) if pairs else None


def sample_totals(results: Sequence[Record]) -> dict[str, int]:
    total, assessed = len(results), sum(result["status"] == ASSESSED for result in results)
    return {"total_samples": total, "assessed_samples": assessed, "not_assessed_samples": total - assessed}


def summarise(results: Sequence[Record]) -> dict[str, Any]:
    """Rows that were not assessed count towards no figure."""
    assessed = [result for result in results if result["status"] == ASSESSED]
    scored = {name: [it for it in assessed if it["metrics"][name] is not None] for name in MEASURES}
    means = {name: fmean(it["metrics"][name] for it in found) if found else None for name, found in scored.items()}
    totals: dict[str, Any] = {"aggregate_metrics": means}
    counts = {"aggregate_metrics": {name: len(found) for name, found in scored.items()}}
    notes = {}
    if any(result["ground_truth_scores"] for result in results):
        pairs = {name: truth_pairs(found, name) for name, found in scored.items()}
        area, note = auc(_supports(scored["adherence"]))
        totals |= {"rmse_metrics": {name: rmse(pairs[name]) for name in MEASURES}, "auc_metrics": {"adherence": area}}
        counts["rmse_metrics"] = {name: len(pairs[name]) for name in MEASURES}
        counts["auc_metrics"] = {"adherence": len(pairs["adherence"])}
        notes = {"auc_metrics": note} if note else {}
    return totals | {"sample_counts": counts, "notes": notes}


def _supports(results: Sequence[Record]) -> Pairs:
    """In an audit of format 1, the verdict is the only score."""
    known = (it for it in results if "adherence" in it["ground_truth_scores"])
    return [(it["ground_truth_scores"]["adherence"], it.get("support") or it["metrics"]["adherence"]) for it in known]


def truth_pairs(results: Sequence[Record], name: str) -> Pairs:
    known = (result for result in results if name in result["ground_truth_scores"])
    return [(result["ground_truth_scores"][name], result["metrics"][name]) for result in known]
