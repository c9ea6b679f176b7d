import json
import re
from collections import Counter

import pytest

from harness.compliance import validate
from harness.paths import resource
from harness.tables import read_table

TASK = json.loads(resource("prompts", "templates.json").read_bytes())["credit_risk"]
VARIANTS = json.loads(resource("prompts", "credit_risk", "variants.json").read_bytes())
POLICY = resource("prompts", "credit_risk", "policy.md").read_text(encoding="utf-8")
FIELDS = ("credit_score", "income", "debt_to_income", "employment_years")
LABELS = {tuple(case["profile"][field] for field in FIELDS): case["expected_risk"] for case in TASK["prompts"]}


def limit(words):
    return float(re.search(rf"{words} ([\d.]*\d)", POLICY)[1])


def rate(score, income, debt, years):
    """The explanation and the risk level that the written policy gives, with the limits read from its text."""
    score = "Poor" if score < limit("poor below") else "Good" if score >= limit("good from") else "Fair"
    debt = "light" if debt <= limit("light up to") else "excessive" if debt > limit("excessive above") else "moderate"
    years = "stable" if years >= limit("stable from") else "short"
    if score == "Poor" or debt == "excessive":
        level = "HIGH"
    else:
        level = "LOW" if (score, debt, years) == ("Good", "light", "stable") else "MEDIUM"
    return {"explanation": f"{score} credit score, {debt} debt, {years} employment.", "risk_level": level}


def test_every_label_follows_from_the_policy():
    assert {applicant: rate(*applicant)["risk_level"] for applicant in LABELS} == LABELS
    assert Counter(LABELS.values()) == {"LOW": 8, "MEDIUM": 8, "HIGH": 8}
    assert (LABELS[680, 75000, 0.2, 5], LABELS[620, 50000, 0.45, 1]) == ("LOW", "MEDIUM")


@pytest.mark.parametrize(
    "field, at, past", [(0, 600, 599), (0, 670, 669), (2, 0.35, 0.36), (2, 0.5, 0.51), (3, 2, 1)], ids=str
)
def test_each_limit_has_a_pair_that_only_it_separates(field, at, past):
    twins = {(*a[:field], past, *a[field + 1 :]): level for a, level in LABELS.items() if a[field] == at}
    assert any(LABELS.get(twin, level) != level for twin, level in twins.items())


@pytest.mark.parametrize("task", [TASK, VARIANTS["examples"]], ids=["built-in", "variant"])
def test_worked_examples_follow_the_policy_and_give_no_case_away(task):
    for example in task["examples"]:
        applicant = tuple(example[field] for field in FIELDS)
        assert json.loads(example["answer"]) == {
            key: rate(*applicant)[key] for key in task["output_schema"]["required"]
        }
        assert applicant not in LABELS


def test_the_prompts_quote_the_policy():
    rules = re.findall(r"^(?:-|\d\.) .*", POLICY, re.MULTILINE)
    assert len(rules) == 6
    for task in (TASK, VARIANTS["policy"], VARIANTS["examples"]):
        assert "\n".join(rules) in task["system_prompt"]


def test_a_right_answer_meets_the_checks_that_its_case_asks_for():
    for case in TASK["prompts"]:
        assert case["compliance_requirements"] == ["ECOA", "FCRA"]
        answer = json.dumps(rate(*(case["profile"][field] for field in FIELDS)))
        assert validate([answer], case["compliance_requirements"]).passed


def test_the_spreadsheet_follows_the_policy():
    rows = read_table(resource("prompts", "credit_risk", "applicants.csv"))
    levels = [rate(*(float(row[field]) for field in FIELDS))["risk_level"] for row in rows]
    assert levels == [row["expected_risk"] for row in rows] != []
