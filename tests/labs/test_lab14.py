from collections import Counter

import pytest

import harness


@pytest.fixture(scope="module")
def today():
    return harness.run("routing", "recorded:360m", 7)


def test_the_estimate_and_the_voted_run_match_the_prose(today):
    right = Counter(case.rates["accuracy"].count for case in harness.drift(today).cases)
    assert (right[4] + right[5] + right[6], right[1] + right[2] + right[3]) == (14, 15)
    explanation = harness.explain(today)
    assert [found.cause for found in explanation.causes] == ["sampling"]
    (estimate,) = (one for one in explanation.remedies if one.votes == 5)

    voted = harness.run("routing", "recorded:360m", 2, votes=5, seed=1000)
    assert {vote.seed for call in voted.calls() for vote in call.votes}.isdisjoint(call.seed for call in today.calls())
    assert estimate.accuracy == pytest.approx(harness.drift(voted).models[0].rates["accuracy"].value, abs=0.04)
    assert estimate.calls == pytest.approx(voted.summary["votes"] / 96, abs=0.15)
    assert estimate.referred == pytest.approx(3 * voted.summary["referred"] / 96, abs=0.01)
    votes = [vote for call in voted.calls() for vote in call.votes]
    assert [sum(call.decision is None for call in calls) for calls in (today.calls(), votes)] == [20, 6]

    policy = {"min_answers": 2, "max_flip_rate": 0.1, "min_overall_accuracy": 0.5, "min_identity": 0}
    assert [harness.gate(one, allow_recorded=True, **policy).passed for one in (today, voted)] == [False, True]
    change = harness.gate(voted, against=today).against
    assert (change.verdict, change.steadier) == ("undecided", "steadier")


def test_the_successor_matches_the_total_and_loses_a_label(today):
    change = harness.gate(harness.run("routing", "recorded:135m", 2, temperature=0), against=today).against
    assert abs(change.overall.value) < 0.01 and change.worse_parts == [("label", "card")]
