"""Labs 00, 01 and 02: their self-checks, and what their prose says of the recordings."""

from itertools import count
from statistics import mode

import pytest

import harness
from harness import notebook as lab
from harness.core.stats import rate

STEADY = {"temperature": 0, "concurrency": 8, "flash_attention": False, "prompt_cache": False}


def fastest(options, floor):
    return next((name for name, (score, _) in sorted(options.items(), key=lambda it: it[1][1]) if score >= floor), None)


# exercise -> a right answer unlike the solution, then plausible wrong ones
ANSWERS = {
    "00.unlike_the_first": [lambda a: sum(x != a[0] for x in a), lambda a: len(set(a)) - 1, lambda a: 1],
    "01.identity": [
        lambda a: a.count(mode(a)) / len(a),
        lambda a: a.count(a[0]) / len(a),
        lambda a: 1 / len(set(a)),
        lambda a: 100 * a.count(mode(a)) / len(a),
    ],
    "01.repeats_needed": [
        lambda t: next(n for n in count(1) if rate(n, n).low >= t),
        lambda t: next((n for n in range(1, 100) if rate(n, n).low >= t), None),
        lambda t: 16,
        lambda t: 1 / 0,
    ],
    "01.is_material": [
        lambda v, r, t: abs(v / r - 1) > t if r else v != 0,
        lambda v, r, t: abs(v / r - 1) > t,
        lambda v, r, t: abs(v - r) > t * r,
        lambda v, r, t: abs(abs(v) - abs(r)) > t * abs(r),
    ],
    "02.near_ties": [
        lambda g, m: [n for n in range(len(g)) if g[n] < m],
        lambda g, m: [x for x in g if x < m],
        lambda g, m: [g.index(x) for x in g if x < m],
    ],
    "02.steady_settings": [
        STEADY,
        STEADY | {"temperature": 0.7},
        STEADY | {"flash_attention": True},
        STEADY | {"concurrency": 1, "prompt_cache": True},
        {"temperature": 0},
    ],
    "02.cheapest_steady": [lambda r: fastest(r, 1), lambda r: fastest(r, 0), lambda r: max(r, key=r.get)],
}


@pytest.mark.parametrize("exercise", ANSWERS)
def test_a_check_tells_right_from_wrong(exercise):
    right, *wrong = ANSWERS[exercise]
    assert lab.check(exercise, (lambda *_: ...) if callable(right) else ...).state == "not attempted"
    assert lab.check(exercise, right).state == "correct"
    assert [lab.check(exercise, answer).state for answer in wrong] == ["not yet"] * len(wrong)


def test_labs_00_and_01_find_flips_steady_cases_and_stable_wrong_ones():
    figures = harness.drift(harness.run("summary", "recorded:135m"))
    assert figures.case("college_fund").flips > 0
    (first, _), (second, _), *_ = figures.case("stock_options").groups
    assert "18 months" in first and "eight months" in second
    assert figures.case("college_fund").rates["accuracy"].count == 0
    assert figures.case("inheritance").rates["fact_agreement"].value == 1
    assert figures.case("stock_options").rates["material_drift"].value > 0.5
    assert any(len(case.groups) == 1 for case in figures.cases)
    assert any(case.flips == 0 and case.rates["accuracy"].value == 0 for case in figures.cases)


def test_lab_02s_answers_part_at_one_of_the_closest_races():
    def run(task="summary", repeats=8, **settings):
        return harness.run(task, "recorded:135m", repeats, only=["inheritance"], **settings)

    (call,) = run(harness.load_task("summary") | {"top_logprobs": 2}, 1, concurrency=1)
    races = sorted((step["top"] for step in call["logprobs"]), key=lambda top: top[0][1] - top[1][1])
    assert [" an", " her"] in [[token for token, _ in top] for top in races[:3]]
    (first, _), (second, _) = harness.drift(run(seed=7, concurrency=8, max_tokens=200)).cases[0].groups
    assert first.partition(" an aunt")[0] == second.partition(" her aunt, who has a mortgage")[0]
    alone = run(concurrency=1, prompt_cache=False, max_tokens=200)
    assert alone.answers() != run(concurrency=8, prompt_cache=False, flash_attention=False, max_tokens=200).answers()


def test_lab_02_needs_two_switches():
    def identity(**settings):
        cases = ["inheritance", "stock_options", "college_fund", "fee_complaint"]
        trace = harness.run("summary", "recorded:135m", 8, only=cases, max_tokens=200, **{"concurrency": 8} | settings)
        return harness.drift(trace).models[0].rates["identity"].value

    assert identity(temperature=0.7) < identity(temperature=0.7, fixed_seed=True)
    assert max(identity(), identity(seed=7), identity(prompt_cache=False), identity(flash_attention=False)) < 1
    assert identity(concurrency=1) == 30 / 32
    assert identity(concurrency=1, prompt_cache=False) == identity(flash_attention=False, prompt_cache=False) == 1
