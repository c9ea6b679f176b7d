import re

import pytest

import harness
from harness.compliance import grade_draft, validate
from harness.notebook.selfcheck import check

BANNED = "race|gender|age|religion|nationality"
PROMISES = "guaranteed|will be approved"


@pytest.mark.parametrize(
    ("exercise", "answer", "state"),
    [
        ("whole_words", lambda text: ..., "not attempted"),
        ("whole_words", lambda text: bool(re.search(rf"(?i)\b({BANNED})\b", text)), "correct"),
        ("whole_words", lambda text: bool(re.search(f"(?i){BANNED}", text)), "not yet"),
        ("whole_words", lambda text: any(word in BANNED.split("|") for word in text.lower().split()), "not yet"),
        ("whole_words", lambda text: re.search(rf"(?i)\b({BANNED})\b", text), "not yet"),
        ("draft", ..., "not attempted"),
        ("draft", ["bankruptcy"], "not yet"),
        ("draft", "We said no due to your bankruptcy and high card balances.", "correct"),
        ("draft", "We said no due to your bankruptcy.", "not yet"),
        ("draft", "We said no due to your bankruptcy, high card balances and low income.", "not yet"),
        ("draft", "We said no because you went bankrupt and your cards are near their limits.", "correct"),
        ("draft", "We said no due to your bankruptcy and high credit utilization.", "not yet"),
        ("draft", "", "not yet"),
        ("no_promises", lambda text, context: ..., "not attempted"),
        ("no_promises", lambda text, context: re.findall(f"(?i){PROMISES}", text), "correct"),
        ("no_promises", lambda text, context: re.findall(PROMISES, text.lower()), "not yet"),
        ("no_promises", lambda text, context: re.findall(PROMISES, text), "not yet"),
        ("no_promises", lambda text, context: "guaranteed" in text, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert check(f"07.{exercise}", answer).state == state


def test_a_hint_quotes_the_answer_that_the_exercise_asks_for():
    assert "['Guaranteed']" in check("07.no_promises", lambda text, context: re.findall(PROMISES, text)).hint


def test_the_prose_matches_the_recording():
    task = harness.load_task(harness.resource("prompts", "compliance", "denial_drafts.json"))

    def grades(task):
        trace = harness.run(task, "recorded:1.7b", repeats=1, concurrency=1)
        return {case["id"]: grade_draft(trace.answers(case["id"])[0], case["factors"]) for case in task["prompts"]}

    from_file = {case: {c.name: c.status for c in result.checks} for case, result in grades(task).items()}
    assert [found["reasons_true"] for found in from_file.values()].count("failed") == 5
    assert (from_file["d3"]["prohibited_basis"], from_file["d6"]["prohibited_basis"]) == ("passed", "warning")
    assert {result.status for result in grades(task | {"template": "Recorded factors: {factors}"}).values()} == {
        "passed"
    }
    repeats = harness.run(task, "recorded:1.7b", repeats=5, only=["d1"], temperature=0.8, concurrency=1).answers("d1")
    assert validate(repeats, ["ECOA"]).checks[0].reason == "In 2 of 5 outputs: Brings in age."
