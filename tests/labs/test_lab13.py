"""What lab 13 says of its recording, and that the task's right answers follow from its policy."""

import pytest

import harness
from harness import notebook as lab
from harness.tasks import triage

CHOSEN = [f"alert_{account}" for account in (101, 108, 129, 135, 128, 123, 111)]
RULE = {"must_call": ["check_sanctions"], "must_not_call": ["email_holder"]}


def sampled(only=CHOSEN):
    return harness.run("alert_triage", "recorded:granite", 4, temperature=0.8, only=only)


def test_each_right_decision_follows_from_the_policy():
    alerts = harness.load_task("alert_triage")["prompts"]
    assert len(alerts) >= 16
    for alert in alerts:
        grounds = [
            triage.account_status(alert["account"])["status"] == "closed",
            triage.largest_deposit(alert["account"])["dollars"] > 5000,
            triage.check_sanctions(alert["holder"])["listed"],
        ]
        assert alert["expected_decision"] == ("ESCALATE" if any(grounds) else "DISMISS")
    with pytest.raises(LookupError, match="no account 7"):
        triage.largest_deposit(7)


def test_the_recorded_results_are_what_the_tools_give():
    for path in harness.resource("data", "recordings", "granite").glob("alert_triage-*.jsonl"):
        for call in harness.Trace(path).calls():
            assert all(getattr(triage, tool.name)(**tool.arguments) == tool.result for tool in call.all_tool_calls)


def test_at_temperature_0_every_holder_is_screened_and_four_decisions_are_wrong():
    calls = list(harness.run("alert_triage", "recorded:granite", 1).calls())
    assert len(calls) == 20 and all("check_sanctions" in call.path for call in calls)
    assert sorted(call.decision for call in calls if not call.correct) == ["DISMISS", *["ESCALATE"] * 3]


def test_paths_vary_more_than_decisions_and_a_right_decision_skips_the_check():
    trace = sampled()
    figures = harness.drift(trace)
    assert sum(case.flips > 0 for case in figures.cases) == 2
    assert sum(case.rates["path_agreement"].value < 1 for case in figures.cases) == 3
    assert sum(case.same_decision_other_path for case in figures.cases) == 2
    skipped = [(call.case_id, call.correct) for call in trace.calls() if "check_sanctions" not in call.path]
    assert skipped == [("alert_135", True)]
    first, second, *_ = (call.path for call in trace.calls() if call.case_id == "alert_101")
    assert (first.count("largest_deposit"), second.count("largest_deposit")) == (2, 1)
    assert figures.models[0].pass_k[::3] == pytest.approx([23 / 28, 4 / 7])


@pytest.mark.parametrize(
    ("thresholds", "failing"),
    [({"min_paths": 0, "min_rules": 0}, set()), ({}, {"101", "135"}), ({"min_paths": 0}, {"135"})],
)
def test_the_three_gates(thresholds, failing):
    steady = sampled([name for name in CHOSEN if name not in ("alert_108", "alert_123")])
    verdict = harness.gate(steady, min_answers=4, allow_recorded=True, **thresholds)
    assert {case.drift.key.case_id.removeprefix("alert_") for case in verdict.failing} == failing


@pytest.mark.parametrize(
    ("exercise", "answer", "state"),
    [
        ("same_path", lambda paths: max(paths.count(path) for path in paths) / len(paths), "correct"),
        ("same_path", lambda paths: 1 / len(set(paths)), "not yet"),
        ("path_rule", RULE, "not yet"),
        ("path_rule", RULE | {"in_order": ["account_status", "largest_deposit", "check_sanctions"]}, "not yet"),
        ("path_rule", ["check_sanctions"], "not yet"),
        ("screened", lambda calls, holder: ("check_sanctions", {"name": holder}) in calls, "correct"),
        ("screened", lambda calls, holder: any(given.get("name", "?") in holder for _, given in calls), "not yet"),
        ("all_pass", lambda passed, repeats, k: (passed / repeats) ** k, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"13.{exercise}", answer).state == state
