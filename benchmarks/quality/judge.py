"""Each judging method against the constructed answers, with the 1.7B model's recorded replies."""

from pathlib import Path

import harness
from harness.judging.scoring import METHODS


def measure(data: Path) -> dict[str, str]:
    figures = {}
    for method in METHODS:
        audit = harness.judge(harness.resource("data", "judge", "answers.jsonl"), "recorded:1.7b", method)
        totals, frame = audit.to_dict(), audit.to_frame()
        right = (frame["adherence"] == frame["true_adherence"]).groupby(frame["kind"], sort=False)
        figures |= {
            f"{method}: adherence AUC": f"{totals['auc_metrics']['adherence']:.3f}",
            f"{method}: RMSE": ", ".join(f"{name} {value:.2f}" for name, value in totals["rmse_metrics"].items()),
            f"{method}: not assessed": f"{audit.metadata['not_assessed_samples']} of {len(frame)}",
            f"{method}: right": ", ".join(f"{kind} {group.sum()}/{len(group)}" for kind, group in right),
        }
    return figures
