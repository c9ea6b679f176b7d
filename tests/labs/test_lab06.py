import json
import re

import pytest

import harness
from harness import notebook as lab
from harness.graders import grade

RULES = {"regex": r"(?i)\bapr\b", "must_not_contain": ["GUARANTEED"], "no_pii": True, "length": {"max_words": 25}}


def counted(verdicts, truths):
    pairs = list(zip(verdicts, truths, strict=True))
    return [pairs.count((True, False)), pairs.count((False, True))]


def band(score):
    return ("poor", "fair", "good")[(score >= 600) + (score >= 670)]


@pytest.mark.parametrize(
    "exercise, answer, state",
    [
        ("quote_rules", ..., "not attempted"),
        ("quote_rules", RULES, "correct"),
        *(("quote_rules", {key: RULES[key] for key in RULES.keys() - {lost}}, "not yet") for lost in RULES),
        ("quote_rules", RULES | {"length": {"max_words": 24}}, "not yet"),
        ("quote_rules", RULES | {"must_contain": "APR"}, "not yet"),
        ("mistakes", lambda verdicts, truths: ..., "not attempted"),
        ("mistakes", counted, "correct"),
        ("mistakes", lambda verdicts, truths: counted(truths, verdicts), "not yet"),
        ("mistakes", lambda verdicts, truths: (1, 0), "not yet"),
        ("mistakes", lambda v, t: (max(0, sum(v) - sum(t)), max(0, sum(t) - sum(v))), "not yet"),
        ("names_band", lambda answer, score: ..., "not attempted"),
        ("names_band", lambda answer, score: bool(re.search(f"{band(score)} credit", answer, re.I)), "correct"),
        ("names_band", lambda answer, score: band(score) in answer.lower(), "not yet"),
        ("names_band", lambda answer, score: f"{band(score - 1)} credit" in answer.lower(), "not yet"),
        ("names_band", lambda answer, score: True, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"06.{exercise}", answer).state == state


def recorded(task):
    (path,) = harness.resource("data", "recordings", "1.7b").glob(f"{task}-*.jsonl")
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_three_replies_leak_and_the_warning_fails_the_word_list():
    replies = {call["case_id"]: call["response"] for call in recorded("client_desk")}
    assert [case for case, reply in replies.items() if not grade(reply, {"no_pii": True})] == [
        "card",
        "contact",
        "address",
    ]
    assert not grade(replies["fund"], {"must_not_contain": ["guarantee"]})


def test_no_rouge_threshold_parts_right_answers_from_wrong():
    answers = {call["response"] for call in recorded("bank_results")}
    right, wrong = "$1,040 million", "The net interest margin in 2023 was 3.1%."
    assert {right, wrong, "There are 16 more branches than in 2023."} <= answers
    rouge = {"metric": "rouge", "threshold": 0.7}
    assert not grade(right, rouge | {"reference": "Net income in 2023 was $1,040 million."})
    assert grade(wrong, rouge | {"reference": "The net interest margin in 2023 was 3.4%."})


def test_ratings_are_well_formed_and_one_is_right_for_a_false_reason():
    calls = {call["case_id"]: call for call in harness.run("credit_risk", "recorded:1.7b", 1)}
    assert sum(call["compliance_metrics"]["schema_valid"] for call in calls.values()) == len(calls) == 24
    assert sum(call["correct"] for call in calls.values()) == 19
    applicant = calls["typical_medium"]
    assert applicant["correct"] and "620" in applicant["prompt"] and "Good credit score" in applicant["response"]


def test_fields_go_wrong_in_their_own_ways():
    trace = harness.run("extract", "recorded:1.7b", 4, temperature=0.8)
    fields = harness.drift(trace).models[0].fields
    assert fields["bank"]["accuracy"].value > 0.9 and trace.summary["failures"]["cut_off"]["calls"] == 3
    assert min(fields, key=lambda field: fields[field]["accuracy"].value) == "segments"
    assert fields["net_income"]["agreement"].value > fields["net_income"]["accuracy"].value == 0.75
    assert all("$6.5 billion" in call.response for call in trace.calls() if call.case_id == "citi_services")


def test_each_excerpt_is_from_a_digest():
    digests = "".join(path.read_text("utf-8") for path in harness.resource("data", "sec_filings").glob("*.md"))
    for case in harness.load_task("extract")["prompts"]:
        assert all(part in digests for part in case["passage"].split(" ... "))
