import pytest

import harness
from harness.core.stats import percent
from harness.notebook.selfcheck import check

POLICY = {"min_identity": 0.0, "min_facts": 3 / 4, "min_decisions": 1, "min_accuracy": 0}


@pytest.mark.parametrize(
    ("exercise", "answer", "state"),
    [
        ("every_case", lambda shares, least: ..., "not attempted"),
        ("every_case", lambda shares, least: min(shares, default=-1) >= least, "correct"),
        ("every_case", lambda shares, least: all(share >= least for share in shares), "not yet"),
        ("every_case", lambda shares, least: min(shares, default=-1) > least, "not yet"),
        ("every_case", lambda shares, least: sum(shares) / len(shares) >= least, "not yet"),
        ("policy", ..., "not attempted"),
        ("policy", POLICY, "correct"),
        ("policy", POLICY | {"min_facts": 75}, "not yet"),
        ("policy", POLICY | {"min_decisions": 0}, "not yet"),
        ("policy", POLICY | {"min_answers": 4}, "not yet"),
        ("policy", {}, "not yet"),
        ("blocks_merge", lambda code: ..., "not attempted"),
        ("blocks_merge", bool, "correct"),
        ("blocks_merge", lambda code: code == 1, "not yet"),
        ("blocks_merge", lambda code: code in (1, 2, 130), "not yet"),
        ("blocks_merge", lambda code: True, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert check(f"08.{exercise}", answer).state == state


def test_the_prose_matches_the_recording():
    trace = harness.run("summary", "recorded:135m")
    figures = harness.drift(trace)
    assert percent(figures.models[0].rates["decision_agreement"].value) == "97.9%"
    assert sorted(case.flips for case in figures.cases) == [0] * 10 + [2, 2]
    faults = {case.label: [check.name for check in case.faults] for case in harness.gate(trace).failing}
    assert faults["office_refinance"] == ["accuracy"] and "identity" in faults["college_fund"]
    wording, facts, decisions = (sum(name in f for f in faults.values()) for name in ("identity", "facts", "decisions"))
    assert (wording, facts, decisions) == (9, 7, 2)

    clients = ["inheritance", "stock_options", "college_fund", "fee_complaint"]
    steady = harness.run("summary", "recorded:135m", 8, only=clients, max_tokens=200, concurrency=1, prompt_cache=False)
    assert harness.gate(steady, min_answers=8, min_accuracy=0, allow_recorded=True)
    assert sorted(case.rates["accuracy"].value for case in harness.drift(steady).cases) == [0, 0, 1, 1]
