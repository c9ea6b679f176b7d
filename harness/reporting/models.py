"""Two or more models: a verdict for each, which is better, and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb
from statistics import fmean
from typing import NamedTuple

from harness.checks import PASSED
from harness.core.stats import ALPHA, grouped, percent
from harness.display import Block, Table, counted
from harness.gating.verdict import Cohort, Gate
from harness.measuring.comparison import Comparison
from harness.measuring.drift import Drift, ModelDrift, measure_models
from harness.measuring.pairs import PairedTest, pairs_of
from harness.reporting.document import Part

# measure -> its column. After accuracy, the first that the models have is the test of steadiness.
_COLUMNS = {
    "accuracy": "right answers",
    "decision_agreement": "same decision",
    "fact_agreement": "same facts",
    "identity": "same wording",
}


class Side(NamedTuple):
    model: ModelDrift
    verdict: Gate


def sides(verdict: Gate) -> list[Side]:
    """Each model at each temperature, with its own verdict. One that repeats a case in another file is two."""
    found = []
    for cohorts in grouped(verdict.cohorts, lambda cohort: (cohort.key.model, cohort.key.temperature)).values():
        names = [(cohort.key.task, case.drift.key.case_id) for cohort in cohorts for case in cohort.cases]
        if len(set(names)) == len(names):
            found.append(_side(verdict, cohorts, ""))
        else:
            by_file = grouped(cohorts, lambda cohort: verdict.names[cohort.scan.path])
            found += [_side(verdict, own, f" ({file})") for file, own in by_file.items()]
    return found


def _side(verdict: Gate, cohorts: list[Cohort], where: str) -> Side:
    own = replace(verdict, scans=list(dict.fromkeys(cohort.scan for cohort in cohorts)), cohorts=cohorts)
    (model,) = measure_models(case.drift for case in own.cases)
    return Side(replace(model, model=model.model + where), own)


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
    pair = next(((one, other) for one, other in combinations(ranked, 2) if scores[one].keys() & scores[other]), None)
    if pair is None:
        return f"No two models share a case that could show which is more {quality}."
    shared = scores[pair[0]].keys() & scores[pair[1]]
    best, second = sorted(pair, key=lambda name: -fmean(scores[name][key] for key in shared))
    test = PairedTest.of(measure, [(scores[best][key], scores[second][key]) for key in sorted(shared)], either_way=True)
    figures = f"{percent(test.observed)} against {percent(test.reference)} on {counted(test.cases, 'shared case')}"
    if test.observed == test.reference:
        return f"{best} and {second} are equally {quality}: {figures}."
    chance = test.p_value
    odds = "less than 1 time in 1,000" if chance < 0.001 else f"about {chance * 1000:,.0f} times in 1,000"
    # The best two were picked from many pairs, each of which had its chance of a fluke.
    if chance * comb(len(ranked), 2) < ALPHA:
        return f"{best} is more {quality} than {second}: {figures}. Chance alone would give such a gap {odds}."
    return f"{best} is not shown to be more {quality} than {second}: {figures}, a gap that chance gives {odds}."


def _by_case(model: ModelDrift, measure: str) -> dict[tuple[str, str], float]:
    return {(case.key.task, case.key.case_id): found.value for case in model.cases if (found := case.rates[measure])}


def pair_by_pair(models: list[ModelDrift], materiality: float) -> list[Block]:
    """What `compare` shows."""
    if len(models) < 2:
        return []
    return Comparison(Drift([], models, materiality, []), {}, pairs_of(models, materiality), []).blocks()
