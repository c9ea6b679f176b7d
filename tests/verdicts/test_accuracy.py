import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import InputError, gate
from harness.cli import main


def routed(cases, **options):
    """Each case is its expected label and its answers, one a repeat."""
    prompts = [{"question": str(n), "expected_decision": label} for n, (label, _) in enumerate(cases)]
    task = {"name": "t", "labels": ["card", "loan", "wire"], "prompts": prompts}
    return harness.run(task, lambda prompt, repeat: cases[int(prompt)][1][repeat], len(cases[0][1]), **options)


def faults(verdict):
    return {check.name: check.status for check in verdict.result.checks if not check.passed}


LOPSIDED = [("card", ["card"] * 16)] * 8 + [("loan", ["card"] * 16), ("wire", ["wire"] * 16)]


@pytest.mark.parametrize(
    ("thresholds", "failed"),
    [
        ({"min_accuracy": 0.9}, {"accuracy"}),
        ({"min_overall_accuracy": 0.9}, set()),
        ({"min_overall_accuracy": 0.91}, {"overall accuracy"}),
        ({"min_overall_accuracy": 0.9, "min_label_accuracy": 0.1}, {"label accuracy"}),
        ({"min_overall_accuracy": 0.9, "min_accuracy": 0.5}, {"accuracy"}),
        ({"min_overall_accuracy": 0.9, "min_accuracy": 0}, set()),
    ],
)
def test_some_cases_may_be_wrong(thresholds, failed):
    verdict = gate(routed(LOPSIDED), **thresholds)
    assert set(faults(verdict)) == failed and verdict.passed == (not failed)
    assert (ElementTree.fromstring(verdict.junit().encode()).get("failures") == "0") == verdict.passed
    assert "Switched off" not in verdict.reason


def test_a_wrong_case_may_still_not_drift():
    verdict = gate(routed([*LOPSIDED, ("loan", ["card"] * 15 + ["wire"])]), min_overall_accuracy=0.5)
    assert set(faults(verdict)) == {"identity", "decisions"}


def test_a_threshold_for_labels_does_not_excuse_a_case_without_one():
    prompts = [{"question": "a", "expected_decision": "card"}, {"question": "b", "expected_number": "$9"}]
    trace = harness.run(
        {"labels": ["card", "loan"], "prompts": prompts}, lambda prompt: "Decision: card. The fee is $5."
    )
    assert faults(gate(trace, min_label_accuracy=0.5)) == {"accuracy": "failed"}


def test_a_good_trace_does_not_carry_a_bad_one():
    good, bad = routed(LOPSIDED[:8]), routed(LOPSIDED[-2:])
    verdict = gate(good, bad, min_overall_accuracy=0.8)
    assert not verdict and bad.path.name in verdict.reason and good.path.name not in verdict.reason


@pytest.mark.parametrize("name", ["overall", "label"])
def test_without_right_answers_it_is_not_assessed(trace_of, name):
    verdict = gate(trace_of(["Fine."] * 16), **{f"min_{name}_accuracy": 0.5})
    assert faults(verdict) == {f"{name} accuracy": "not assessed"}
    with pytest.raises(InputError, match=f"min_{name}_accuracy must be a number from 0 to 1"):
        gate(trace_of(["Fine."]), **{f"min_{name}_accuracy": 80})


def test_an_early_stop_leaves_wrong_cases_to_run():
    assert gate(routed(LOPSIDED, stop_early={"min_overall_accuracy": 0.9}, concurrency=1), min_overall_accuracy=0.9)


@settings(max_examples=20)
@given(st.lists(st.tuples(*[st.sampled_from(["card", "loan", "wire"])] * 2), min_size=1, max_size=8))
def test_the_figures_are_those_of_a_plain_count(pairs):
    share = sum(expected == answer for expected, answer in pairs) / len(pairs)
    trace = routed([(expected, [answer]) for expected, answer in pairs], output="t.jsonl", overwrite=True)
    verdict = gate(trace, min_answers=1, min_overall_accuracy=share)
    assert verdict
    assert {label.name: (label.right.count, label.right.total) for label in verdict.accuracies[0].labels} == {
        name: (pairs.count((name, name)), sum(expected == name for expected, _ in pairs)) for name, _ in pairs
    }


def test_the_command_and_the_report_show_each_label(capsys):
    trace = routed(LOPSIDED)
    assert main(["gate", str(trace.path), "--min-label-accuracy", "0.5", "--json"]) == 1
    worst = json.loads(capsys.readouterr().out)["accuracy"][0]["labels"][0]
    assert (worst["label"], worst["value"], worst["decisions"]) == ("loan", 0, {"card": 1})
    page = harness.report(trace, min_overall_accuracy=0.9).html()
    # One case that is right 16 times says little about its label.
    for wanted in ("wire (1 case)", "100.0% (20.7-100.0%)", "would score 80.0%", "card (100.0%)", "loan was expected"):
        assert wanted in page


def test_cases_that_fall_short_alike_share_a_row():
    text = str(gate(routed([("loan", ["card"] * 16)] * 30)))
    assert text.count("0 of 16 answers are right") == 1 and "and 25 more" in text
    assert "--min-overall-accuracy" in text
