"""Grounding on held-out answers: by the rules, and by the hybrid if DRIFTLAB_JUDGE names a model.

The judge's replies quote the data, so they are kept in driftlab's cache folder. A run that was stopped takes them up.
"""

import hashlib
import json
import os
import random
import time
from pathlib import Path
from statistics import quantiles

import harness
from harness.core.trace import Record
from harness.hashing import digest
from harness.judging import load_audit
from harness.judging.closed import wording
from harness.judging.totals import ScorePairs, auc, balanced_accuracy
from harness.paths import cache

_FILES = {"QA": "qa", "summaries": "summary", "JSON": "data2txt"}
_RESAMPLES = 1000


def answer_sets(data: Path, held_out: bool) -> dict[str, list[Record]]:
    """RAGTruth's answers are parted by source, so that no document is on both sides."""
    sets = {}
    for name, ending in _FILES.items():
        rows = _read(data / "labelled" / f"grounding_{ending}.jsonl")
        chosen = [row for row in rows if hashlib.sha256(str(row["source_id"]).encode()).digest()[0] % 2 == held_out]
        sets[name] = sorted(chosen, key=lambda row: row["source_id"])
    constructed = harness.resource("data", "judge", "answers.jsonl" if held_out else "development.jsonl")
    return sets | {"constructed": _read(constructed)}


def _read(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _judged(rows: list[Record]) -> tuple[list[Record], float]:
    """The hybrid's results, and the seconds that all the runs towards them took."""
    asked = [os.environ["DRIFTLAB_JUDGE"], wording()["system_prompt"], wording()["supported"], rows]
    output = cache("benchmarks") / f"grounding-{digest(asked)[:16]}.json"
    timing, began = output.with_suffix(".seconds"), time.perf_counter()
    is_finished = output.exists() and load_audit(output).complete
    try:
        results = harness.judge(rows, output=output, resume=True, progress=False).results
    finally:
        if not is_finished:
            with timing.open("a", encoding="utf-8") as file:
                print(time.perf_counter() - began, file=file)
    return results, sum(map(float, timing.read_text(encoding="utf-8").split()))


def measure(data: Path) -> dict[str, str]:
    figures = {}
    sets = answer_sets(data, held_out=True)
    for name, rows in sets.items():
        began = time.perf_counter()
        results = harness.judge(rows, method="rules").results
        figures |= _figures(f"rules, {name}", rows, results, time.perf_counter() - began)
    for method, model, whose in (("llm", "recorded:1.7b", "the 1.7B's"), ("hybrid", "recorded:granite", "Granite's")):
        area = harness.judge(sets["constructed"], model, method).content["auc_metrics"]["adherence"]
        figures[f"{method}, constructed, {whose} recording: AUC"] = f"{area:.3f}"
    for name in ("constructed", "QA") if os.environ.get("DRIFTLAB_JUDGE") else ():
        figures |= _figures(f"hybrid, {name}", sets[name], *_judged(sets[name]))
    return figures


def _figures(name: str, rows: list[Record], results: list[Record], seconds: float) -> dict[str, str]:
    """An answer that was not assessed counts as one with no support."""
    sources: dict[object, list[tuple[float, float]]] = {}
    for row, result in zip(rows, results, strict=True):
        pair = float(row["adherence_score"]), result["support"] or 0.0
        sources.setdefault(row.get("source_id", row["question"]), []).append(pair)
    pairs = [pair for group in sources.values() for pair in group]
    # Answers to one source are alike, so whole sources are resampled.
    generator = random.Random(0)
    draws = (generator.choices(list(sources.values()), k=len(sources)) for _ in range(_RESAMPLES))
    resampled = [_scores([pair for group in draw for pair in group]) for draw in draws]
    figures = {}
    for label, value in _scores(pairs).items():
        low, *_, high = quantiles((scores[label] for scores in resampled), n=40)
        figures[f"{name}: {label}"] = f"{value:.3f} ({low:.2f}-{high:.2f})"
    good = [support >= 0.5 for truth, support in pairs if truth]
    unassessed = sum(result["support"] is None for result in results)
    return figures | {
        f"{name}: good answers passed": f"{sum(good)} of {len(good)}",
        f"{name}: seconds an answer": f"{seconds / len(rows):.3f}, over {len(rows)} answers, {unassessed} not assessed",
    }


def _scores(pairs: ScorePairs) -> dict[str, float]:
    verdicts = [(truth, float(support >= 0.5)) for truth, support in pairs]
    return {"AUC": auc(pairs)[0] or 0.0, "balanced accuracy": balanced_accuracy(verdicts) or 0.0}
