"""Two or more models: a verdict for each, which is better, and how sure that is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb
from statistics import fmean
from typing import NamedTuple

from harness.checks import PASSED
from harness.core.stats import paired_p_value, percent
from harness.display import Table, counted
from harness.gating.verdict import CaseVerdict, Gate
from harness.measuring.comparison import SIGNIFICANCE, Comparison, paired
from harness.measuring.drift import Drift, ModelDrift, measure_models
from harness.reporting.document import Part

# measure -> its column. After accuracy, the first that the models have is the test of steadiness.
_COLUMNS = {
    "accuracy": "right answers",
    "decision_agreement": "same decision",
    "fact_agreement": "same facts",
    "identity": "same wording",
}
_MOST_PAIRS = 10


class Side(NamedTuple):
    model: ModelDrift
    verdict: Gate


def sides(verdict: Gate) -> list[Side]:
    """Each model at each temperature, with its own verdict. One that repeats a case in another file is two."""
    by_model: dict[tuple[object, ...], list[CaseVerdict]] = defaultdict(list)
    for case in verdict.cases:
        by_model[case.drift.key.model, case.drift.key.temperature].append(case)
    found = []
    for cases in by_model.values():
        is_rerun = len({case.set_up.case_key for case in cases}) < len(cases)
        by_file = defaultdict(list)
        for case in cases:
            by_file[f" ({verdict.names[case.trace]})" if is_rerun else ""].append(case)
        for where, own in by_file.items():
            (model,) = measure_models(case.drift for case in own)
            found.append(Side(replace(model, model=model.model + where), gate_of(verdict, own)))
    return found


def gate_of(verdict: Gate, cases: list[CaseVerdict]) -> Gate:
    traces, drifts = {case.trace for case in cases}, {id(case.drift) for case in cases}
    scans = [scan for scan in verdict.scans if scan.path in traces]
    accuracies = [one for one in verdict.accuracies if id(one.cases[0]) in drifts]
    return replace(verdict, scans=scans, cases=cases, accuracies=accuracies)


def comparison(models: Sequence[ModelDrift], verdicts: Sequence[Gate] = ()) -> Iterator[Part]:
    measures = [name for name in _COLUMNS if any(model.rates[name] for model in models)]
    measures = measures[:2] if "accuracy" in measures else measures[:1]
    columns: dict[str, list[object]] = {"model": [model.label for model in models]}
    if verdicts:
        columns["verdict"] = [PASSED if one.passed else one.result.status for one in verdicts]
        columns["cases that fell short"] = [f"{len(one.failing):,} of {len(one.cases):,}" for one in verdicts]
    columns |= {f"{_COLUMNS[name]} (95% interval)": [model.rates[name] for model in models] for name in measures}
    yield Table(list(columns), list(zip(*columns.values(), strict=True)))
    yield "\n".join(_who_leads(models, name) for name in measures) or "There is too little to compare them by."


def _who_leads(models: Sequence[ModelDrift], measure: str) -> str:
    """The best against the next best, on the cases that both answered."""
    quality = "accurate" if measure == "accuracy" else "consistent"
    scores = {model.label: _by_case(model, measure) for model in models}
    ranked = sorted(filter(scores.get, scores), key=lambda name: -fmean(scores[name].values()))
    for pair in combinations(ranked, 2):
        shared = [key for key in scores[pair[0]] if key in scores[pair[1]]]
        if shared:
            break
    else:
        return f"No two models share a case that could show which is more {quality}."
    means = {name: fmean(scores[name][key] for key in shared) for name in pair}
    best, second = sorted(pair, key=lambda name: -means[name])
    figures = f"{percent(means[best])} against {percent(means[second])} on {counted(len(shared), 'shared case')}"
    if means[best] == means[second]:
        return f"{best} and {second} are equally {quality}: {figures}."
    chance = paired_p_value([scores[best][key] - scores[second][key] for key in shared])
    odds = "less than 1 time in 1,000" if chance < 0.001 else f"about {chance * 1000:,.0f} times in 1,000"
    # The best two were picked from many pairs, each of which had its chance of a fluke.
    if chance * comb(len(ranked), 2) < SIGNIFICANCE:
        return f"{best} is more {quality} than {second}: {figures}. Chance alone would give such a gap {odds}."
    return f"{best} is not shown to be more {quality} than {second}: {figures}, a gap that chance gives {odds}."


def _by_case(model: ModelDrift, measure: str) -> dict[tuple[str, str], float]:
    return {(case.key.task, case.key.case_id): found.value for case in model.cases if (found := case.rates[measure])}


def pair_by_pair(models: list[ModelDrift], materiality: float) -> list[Part]:
    """What `compare` shows. Of many models, each is set against the first."""
    pairs = list(combinations(models, 2))
    if not pairs:
        return []
    if len(pairs) > _MOST_PAIRS:
        pairs = [(models[0], other) for other in models[1:]]
    found = [paired(first, second, materiality) for first, second in pairs]
    return [*Comparison(Drift([], models, materiality, []), {}, [pair for pair in found if pair.cases], []).blocks()]
