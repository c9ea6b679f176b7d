import enum
import json
from pathlib import Path

import pandas as pd
import pydantic
import pytest

import harness
from harness import InputError

SCHEMA = {
    "type": "object",
    "required": ["risk_level", "explanation"],
    "properties": {
        "risk_level": {"type": "string", "enum": ["LOW", "MEDIUM", "HIGH"]},
        "explanation": {"type": "string"},
    },
}
CASE = {
    "id": "cr1",
    "question": "Assess this applicant.",
    "expected_risk": "LOW",
    "compliance_requirements": ["ECOA", "FCRA"],
    "profile": {"credit_score": 680, "income": 75000, "debt_to_income": 0.2, "employment_years": 5},
}
TASK = {"description": "d", "system_prompt": "Rate.", "temperature": 0.0, "seed": 42, "output_schema": SCHEMA}


def low(prompt):
    return '```json\n{"risk_level": "LOW", "explanation": "The credit score is good and debts are small."}\n```'


def echo(prompt):
    return prompt


def write(text, name="tasks.json"):
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return name


def test_a_task_file_is_sent_and_graded():
    call = harness.run(
        write({"credit_risk": TASK | {"prompts": [CASE]}}), lambda prompt, system_prompt: low(prompt), 1
    ).records[0]
    assert (call["task"], call["decision"], call["correct"], call["passed"]) == ("credit_risk", "LOW", True, True)
    assert call["compliance_metrics"] == {"schema_valid": True, "decision_flip": False, "factual_drift": False}
    assert "credit_score: 680" in call["prompt"] and "LOW" not in call["prompt"]
    assert "risk_level" in call["request"]["messages"][0]["content"]
    assert "prohibited_basis" in {check["name"] for check in call["checks"]}


def test_a_compliance_failure_fails_a_right_answer():
    answer = '{"risk_level": "LOW", "explanation": "Low risk because she is married."}'
    call = harness.run(TASK | {"prompts": [CASE]}, lambda prompt: answer, 1).records[0]
    assert (call["correct"], call["passed"]) == (True, False)


def test_only_the_templates_columns_reach_the_model_and_as_typed():
    write("Amount;Branch Code;Note;Sex;Expected Risk\n1200;007;N/A;female;low\n900;{sex};TRUE;male;HIGH\n", "c.csv")
    task = TASK | {"template": 'Rate {amount} at {Branch Code}, {{note}}. Reply {"a": 1}'}
    trace = harness.run(task, low, 1, cases="c.csv")
    assert [(call["case_id"], call["prompt"], call["correct"]) for call in trace] == [
        ("1", 'Rate 1200 at 007, N/A. Reply {"a": 1}', True),
        ("2", 'Rate 900 at {sex}, TRUE. Reply {"a": 1}', False),
    ]
    assert b"female" not in trace.path.read_bytes()


def test_a_sheets_own_column_can_hold_the_right_decision():
    write("question,Grade\na,low\nb,HIGH\n", "c.csv")
    trace = harness.run(TASK | {"expected_column": "grade"}, low, 1, cases="c.csv")
    assert [call["correct"] for call in trace] == [True, False]
    with pytest.raises(InputError, match="Did you mean 'grade'"):
        harness.run(TASK | {"expected_column": "grades"}, low, 1, cases="c.csv")


def test_a_sample_is_seeded_and_keeps_row_numbers():
    cases = pd.DataFrame({"question": [f"q{n}" for n in range(1, 101)]})
    first, second = (harness.run({"name": "t"}, echo, 1, cases=cases, sample=5).records for _ in range(2))
    assert [call["case_id"] for call in first] == [call["case_id"] for call in second] != list("12345")
    assert all(call["prompt"] == f"q{call['case_id']}" for call in first)


def test_a_file_runs_all_its_tasks_or_the_one_named():
    name = write({"one": {"prompts": ["a"]}, "two": {"prompts": ["b"]}})
    assert [call["task"] for call in harness.run(name, echo, 1)] == ["one", "two"]
    assert harness.run(f"{name}:two", echo, 1).answers() == ["b"]


@pytest.mark.parametrize(
    ("of_task", "of_case"),
    [
        ({"must_not_contain": ["guarantee"]}, {"must_not_contain": ["risk-free"]}),
        ({"must_contain": ["risk"]}, {"must_contain": ["returns"]}),
        ({"regex": r"\d"}, {"regex": "Returns"}),
        ({"length": {"max_words": 2}}, {"length": {"min_words": 1}}),
        ({"schema": {"required": ["absent"]}}, {"schema": {"type": "object"}}),
    ],
)
def test_a_cases_rule_does_not_lift_the_tasks(of_task, of_case):
    def passed(expected):
        task = {"expected": expected, "prompts": [{"question": "q", "expected": of_case}]}
        return harness.run(task, lambda prompt: {"advice": "Returns are guaranteed."}, 1).records[0]["passed"]

    assert passed({}) and not passed(of_task)


def test_a_cases_own_number_replaces_the_tasks():
    task = {"expected": {"number": "$5"}, "prompts": ["$7", {"question": "$7", "expected_number": "$7"}]}
    assert [call["correct"] for call in harness.run(task, echo, 1)] == [False, True]


def test_a_pydantic_model_is_a_schema_with_a_decision():
    class Rating(pydantic.BaseModel):
        risk_level: enum.StrEnum("Level", {"LOW": "LOW", "HIGH": "HIGH"})
        explanation: str

    assert harness.run({"output_schema": Rating, "prompts": [CASE]}, low, 1).records[0]["correct"] is True


def test_max_length_is_checked_but_not_forced_on_the_engine():
    schema = {"type": "object", "properties": {"explanation": {"type": "string", "maxLength": 5}}}
    call = harness.run({"output_schema": schema, "prompts": ["q"]}, low, 1).records[0]
    assert "maxLength" not in json.dumps(call["request"]["response_format"])
    assert call["compliance_metrics"]["schema_valid"] is False


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"t": {"prompts": [\n{"question": "a"},]}}', "line 2, column .*comma"),
        ('{"t": {"prompts": ["a"], "prompts": ["b"]}}', "appears twice"),
        ("[" * 100_000, "nested too deeply"),
        ([1], "object by name"),
        ({"t": {"promts": []}}, "task 't'.*Did you mean 'prompts'"),
        ({"t": {"prompts": []}}, "no cases"),
        ({"t": {"prompts": [5]}}, "Case 1 must be an object"),
        ({"t": {"prompts": ["a"], "temperature": "hot"}}, '"temperature" must be a number'),
        ({"t": {"prompts": ["a"], "temperature": 70}}, "temperature must be a number from"),
        ({"t": {"prompts": [{"id": "x", "qestion": "a"}]}}, "case 'x'.*\"question\".*qestion"),
        ({"t": {"prompts": [{"id": 1, "question": "a"}] * 2}}, "2 cases have the id '1'"),
        ({"t": {"template": "{amout}", "prompts": [{"amount": 1}]}}, "Did you mean 'amount'"),
        ({"t": TASK | {"prompts": [CASE | {"expected_risk": "LO"}]}}, "case 'cr1'.*Did you mean 'LOW'"),
        ({"t": TASK | {"prompts": [CASE], "decision": "risk"}}, "decision field"),
        ({"t": TASK | {"prompts": [CASE | {"compliance_requirements": ["EOCA"]}]}}, "ECOA"),
        ({"t": {"prompts": [{"question": "a", "expcted": {"no_pii": True}}]}}, "Did you mean 'expected'"),
        ({"t": {"prompts": [{"question": "a", "expeced_risk": "LOW"}]}}, "Did you mean 'expected_risk'"),
        ({"t": {"prompts": [{"question": "a", "expected": {"must_contian": ["a"]}}]}}, "must_contain"),
        ({"t": {"prompts": [{"question": "a", "output_schema": SCHEMA}]}}, "settings"),
        ({"t": {"prompts": ["a"], "output_schema": {"type": "objet"}}}, "schema"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=message):
        harness.run(write(content), echo, 1)


def test_a_mistyped_task_or_model_offers_the_near_match():
    with pytest.raises(InputError, match="Did you mean 'summary'"):
        harness.run("sumary", echo)
    with pytest.raises(InputError, match="Did you mean 'ollama'"):
        harness.run("summary", "olama:x")
    with pytest.raises(InputError, match="Did you mean '135m'"):
        harness.run("summary", "local:135")
