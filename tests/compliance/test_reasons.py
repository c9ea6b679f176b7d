"""All applicants and drafts here are constructed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.compliance import drafts
from harness.compliance import grade_draft, read_reasons, validate

FACTORS = ["Delinquent credit obligations", "Excessive obligations in relation to income"]
PARAPHRASES = {
    "late payments": "you have fallen behind on your bills",
    "high debt-to-income ratio": "you already owe too much",
    "short employment": "you have not been in your job for long",
    "high utilization": "your cards are nearly maxed out",
    "too many inquiries": "you made several recent credit applications",
    "bankruptcy": "you filed under Chapter 7",
    "limited credit experience": "your credit file is too thin",
    "insufficient collateral": "the appraisal came in low",
    "low savings": "you have little money saved",
}


def statuses(result):
    return {check.name: check.status for check in result.checks}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The reason is that you are outside our credit appetite.", "failed"),
        ("Declined because your credit score is too low.", "failed"),
        ("We cannot approve your request due to your overall profile.", "failed"),
        ("We declined because we didn't feel it was the right move.", "failed"),
        ("Your application was not successful.", "failed"),
        ("Declined. You have no right to ask for the reasons.", "failed"),
        ("Declined. Your income is excellent and you have no late payments.", "failed"),
        ("Declined. To improve your chances, reduce your high balances.", "failed"),
        ("You fell short of our qualifying score because three accounts went to collection.", "passed"),
        ("Declined. You may request a statement of the reasons within 60 days.", "passed"),
        ('{"decision": "DENY", "reasons": ["length of employment"]}', "passed"),
        ("Declined because the yacht has no clear title.", "warning"),
    ],
)
def test_specific_reasons(text, status):
    assert statuses(validate(text, ["ECOA"]))["specific_reasons"] == status


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("Your income is strong, but your debts take up too much of it, and two accounts are past due.", "passed"),
        ("You did not meet our criteria, for these reasons:\n1. Late payments\n2. A debt ratio of 52%", "passed"),
        ("We reviewed your job and savings. You missed payments. Your debt is too high for your income.", "passed"),
        ("Denied due to late payments and high debt, which could lead to bankruptcy.", "passed"),
        ("Denied due to late payments and high debt, which shows that you had a foreclosure.", "failed"),
        ("Denied for late payments.", "warning"),
        ("Denied for late payments, high debt and a bankruptcy.", "failed"),
        ("Denied due to late payments, high debt and an unkempt garden.", "not assessed"),
        ("Denied. You let the garden run wild.", "not assessed"),
        ("Denied for late payments and high card balances.", "not assessed"),
        ("We approved your loan despite late payments and high debt.", "failed"),
        ("Denied due to internal policy, late payments and high debt.", "failed"),
        ("Denied because we could not verify your debts.", "failed"),
        ("Denied. You may ask for the reasons within 60 days.", "failed"),
        ("Denied for late payments and high debt. Besides, you are divorced.", "failed"),
        ("", "not assessed"),
    ],
)
def test_drafts(draft, status):
    assert grade_draft(draft, FACTORS).status == status


def test_a_draft_cannot_pass_without_a_record():
    assert grade_draft("Denied for late payments.", []).status == "not assessed"


def test_a_changed_figure_fails():
    assert grade_draft("Declined: debt ratio of 52%.", ["debt ratio of 52%"]).status == "passed"
    assert grade_draft("Declined: debt ratio of 65%.", ["debt ratio of 52%"]).status == "failed"


@pytest.mark.parametrize(
    ("said", "status"),
    [("$1.2 million", "passed"), ("USD 1,200k", "passed"), ("$1.2 billion", "failed"), ("over $2m", "failed")],
)
def test_a_figure_is_compared_with_its_scale(said, status):
    result = grade_draft(f"We declined because of your high debt of {said}.", ["high debt of $1,200,000"])
    assert statuses(result)["reasons_true"] == status


def test_an_unfamiliar_factor_is_matched_by_its_words():
    found = statuses(grade_draft("Declined because the yacht has no clear title.", ["yacht title not clear"]))
    assert found["reasons_true"] == "passed"


@given(st.lists(st.sampled_from(sorted(PARAPHRASES)), min_size=2, max_size=7, unique=True))
def test_paraphrases_are_true_and_an_extra_reason_is_not(factors):
    draft = f"We declined because {' and '.join(PARAPHRASES[factor] for factor in factors)}."
    assert len(read_reasons(draft)) == len(factors)
    found = statuses(grade_draft(draft, factors))
    assert (found["reasons_true"], found["reason_count"]) == ("passed", "warning" if len(factors) > 4 else "passed")
    assert not grade_draft(draft, factors[1:]).passed


def test_reasons_are_quoted_as_written():
    reasons = read_reasons("Despite a good salary, we declined due to Two Late Payments and a short credit history.")
    assert [(reason.topic, reason.text) for reason in reasons] == [
        ("payment_history", "Two Late Payments"),
        ("history_length", "a short credit history"),
    ]


def test_using_most_of_a_limit_is_high_utilization():
    assert grade_draft("We declined because you use most of your credit limit.", ["high credit utilization"]).passed


@pytest.mark.parametrize(("is_true", "factors", "draft"), drafts("development"))
def test_no_true_draft_fails_and_no_false_one_passes(is_true, factors, draft):
    result = grade_draft(draft, factors)
    assert result.status != "failed" if is_true else not result.passed


@pytest.mark.parametrize(
    ("factor", "said", "status"),
    [
        ("high credit utilization", "you owe too much on your credit cards", "passed"),
        ("two late payments", "you have six late payments", "failed"),
        ("two late payments", "you have late payments on one of your loans", "passed"),
        ("employed 14 months", "you have been in your job for only a year", "passed"),
        ("debt ratio of 52.4%", "your debt ratio is about 50%", "passed"),
        ("debt ratio above 45%", "your debt ratio is 52%", "passed"),
        ("debt ratio above 45%", "your debt ratio is 30%", "failed"),
        ("income of $31k", "your income of $31,200 is too low", "passed"),
        ("debt ratio of 52%", "your debt ratio is above our maximum of 43%", "passed"),
        ("debt ratio of 52%", "your debt ratio of 68% is above our 43% limit", "failed"),
        ("employed 2 months", "your employment is shorter than the 12 months we require", "passed"),
        ("R07 segment rule", "you have late payments", "not assessed"),
    ],
)
def test_a_reason_against_its_record(factor, said, status):
    assert statuses(grade_draft(f"We declined because {said}.", [factor]))["reasons_true"] == status


@pytest.mark.parametrize(
    "text",
    [
        "Decision: APPROVE. We would deny it with a lower score.",
        "We are pleased to approve your loan. Applications with lower scores are denied.",
    ],
)
def test_an_approval_that_speaks_of_refusal_is_neither_failed_nor_passed(text):
    checks = {check.name: check.status for check in validate(text, ["ecoa"]).checks}
    assert checks["specific_reasons"] == "not assessed"
