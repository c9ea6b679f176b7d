from itertools import combinations, product
from statistics import fmean

import pytest

import harness
from harness.core.stats import paired_p_value
from harness.notebook.selfcheck import check


def first_by(key, candidates, floor):
    return next((name for name in sorted(candidates, key=key) if candidates[name][0] >= floor), None)


@pytest.mark.parametrize(
    ("exercise", "answer", "state"),
    [
        ("choose", lambda candidates, floor: ..., "not attempted"),
        ("choose", lambda c, floor: first_by(lambda name: c[name][1], c, floor), "correct"),
        ("choose", lambda c, floor: first_by(lambda name: c[name][1], c, floor + 0.01), "not yet"),
        ("choose", lambda c, floor: first_by(c.get, c, floor), "not yet"),
        ("choose", lambda c, floor: first_by(str, c, floor), "not yet"),
        ("choose", lambda c, floor: max(c, key=c.get), "not yet"),
        ("between", lambda ours, theirs: ..., "not attempted"),
        ("between", lambda ours, theirs: fmean(a != b for a, b in product(ours, theirs)), "correct"),
        ("between", lambda ours, theirs: fmean(a != b for a, b in zip(ours, theirs, strict=False)), "not yet"),
        ("within", lambda answers: ..., "not attempted"),
        ("within", lambda answers: fmean(a != b for a, b in combinations(answers, 2)), "correct"),
        ("within", lambda answers: fmean(a != b for a, b in product(answers, answers)), "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert check(f"09.{exercise}", answer).state == state


def test_the_three_sizes_match_the_prose():
    small, medium, large = (harness.run("credit_risk", f"recorded:{size}", 3) for size in ("135m", "360m", "1.7b"))
    assert [{call["decision"] for call in trace} for trace in (small, medium)] == [{"HIGH"}, {"LOW"}]
    assert {harness.drift(trace).models[0].rates["identity"].value for trace in (small, medium, large)} == {1}
    right_medium, right_large = ({call["case_id"] for call in trace if call["correct"]} for trace in (medium, large))
    assert (len(right_large - right_medium), len(right_medium - right_large)) == (11, 0)
    assert paired_p_value([1, 1] * 3 + [0] * 66) < 0.05 < paired_p_value([1, 1] + [0] * 22)


def test_the_two_providers_match_the_prose():
    (pair,) = harness.compare(harness.run("summary", ["recorded:135m", "recorded:ollama-135m"], 4)).pairs
    assert [test.verdict for test in pair.tests[:3]] == ["beyond noise", "beyond noise", "not shown"]
    assert sum(case.decision for case in pair.cases) == 1
