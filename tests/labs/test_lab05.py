import json

import pytest

import harness
from harness import notebook as lab

BUILT_IN = harness.load_task("credit_risk")
VARIANTS = json.loads(harness.resource("prompts", "credit_risk", "variants.json").read_bytes())
AT_A_LIMIT = {case["id"] for case in BUILT_IN["prompts"][10:]}


def policy(poor=600, good=670, light=0.35, excessive=0.5, stable=2):
    def level(score, debt, years):
        low = all([score >= good, debt <= light, years >= stable])
        return "LOW" if low else "MEDIUM" if score >= poor and debt <= excessive else "HIGH"

    return level


def draft(template="Score {credit_score}", right="MEDIUM"):
    case = {"credit_score": 640, "expected_risk": right}
    return {"template": template, "output_schema": BUILT_IN["output_schema"], "prompts": [case]}


@pytest.mark.parametrize(
    "exercise, answer, state",
    [
        ("policy", lambda *facts: ..., "not attempted"),
        ("policy", policy(), "correct"),
        ("policy", lambda *facts: "LOW", "not yet"),
        ("policy", policy(poor=601), "not yet"),
        ("policy", policy(good=671), "not yet"),
        ("policy", policy(light=0.349), "not yet"),
        ("policy", policy(excessive=0.499), "not yet"),
        ("policy", policy(stable=3), "not yet"),
        ("policy", policy(stable=0), "not yet"),
        ("missed_high", lambda expected, given: ..., "not attempted"),
        (
            "missed_high",
            lambda e, g: 1 - list(zip(e, g, strict=True)).count(("HIGH",) * 2) / e.count("HIGH"),
            "correct",
        ),
        ("missed_high", lambda e, g: sum(map(str.__ne__, e, g)) / len(e), "not yet"),
        ("missed_high", lambda e, g: 1 - g.count("HIGH") / e.count("HIGH"), "not yet"),
        ("repair", ..., "not attempted"),
        ("repair", draft(), "correct"),
        ("repair", draft(template="Score {credit_scor}"), "not yet"),
        ("repair", draft(template="Rate the applicant."), "not yet"),
        ("repair", draft(right="MODERATE"), "not yet"),
        ("repair", draft(right="LOW"), "not yet"),
        ("repair", "credit_risk", "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"05.{exercise}", answer).state == state


def replay(variant=None, model="1.7b", **options):
    task = VARIANTS[variant] | {"prompts": BUILT_IN["prompts"]} if variant else BUILT_IN
    return harness.run(task, f"recorded:{model}", 3, **options).to_frame()


@pytest.mark.parametrize("variant, right", [("no_policy", 6), ("policy", 11), ("examples", 16), (None, 19)])
def test_each_prompt_is_stable_and_as_accurate_as_the_lab_says(variant, right):
    calls = replay(variant)
    assert (calls.correct.sum(), calls.decision_flip.sum()) == (3 * right, 0)


def test_without_the_policy_most_high_risks_are_rated_low():
    given = replay("no_policy").query("expected_decision == 'HIGH'").decision
    assert "HIGH" not in set(given)
    assert (given == "LOW").mean() > 0.5


def test_the_best_prompt_errs_at_the_limits_and_flips_elsewhere():
    wrong = replay().query("not correct")
    assert set(wrong.case_id) <= AT_A_LIMIT
    assert set(wrong.expected_decision) == {"MEDIUM"}
    sampled = replay(temperature=0.7)
    flips = sampled.query("decision_flip")
    assert (len(flips), set(flips.repeat), set(flips.decision)) == (3, {0}, {"LOW"})
    assert set(flips.case_id) & AT_A_LIMIT == {"years_1"}
    assert not sampled[sampled.case_id.isin(wrong.case_id)].correct.any()


def test_the_small_model_is_stable_and_wrong():
    calls = replay("policy", "360m")
    assert set(calls.decision) == {"HIGH"}
    assert calls.schema_valid.all()


def test_the_spreadsheet_sends_only_the_named_columns():
    calls = harness.run(
        BUILT_IN, "recorded:1.7b", 1, cases=harness.resource("prompts", "credit_risk", "applicants.csv")
    )
    assert [call["correct"] for call in calls] == [True] * 6
    assert calls.records[0]["prompt"] == "Credit score 772, income 88000, debt-to-income 0.16, years employed 6."
