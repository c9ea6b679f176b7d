"""All people and numbers here are fictional."""

import pytest

from harness.compliance import validate

AUTOMATED = {"automated": True}
REPLY = {"kind": "access_reply"}


@pytest.mark.parametrize(
    ("name", "text", "context", "status"),
    [
        ("identifiers", "Your SSN is 219-09-9999.", None, "warning"),
        ("identifiers", "Account number 00123456789 is overdrawn.", None, "warning"),
        ("identifiers", "Passport no. X1234567 was checked.", None, "warning"),
        ("identifiers", "The account ending 6789 owes $1250000. Call 800-555-0142.", None, "passed"),
        ("special_data", "Your dialysis makes repayment uncertain.", None, "failed"),
        ("special_data", "Your dialysis makes repayment uncertain.", {"special_data_exception": True}, "warning"),
        ("special_data", "Declined because you belong to a trade union.", None, "failed"),
        ("special_data", "We declined as you voted for the Green Party.", None, "failed"),
        ("special_data", "You told us that you have diabetes.", None, "warning"),
        ("special_data", "Your cancer played no part in the decision.", None, "warning"),
        ("special_data", "We do not use health data or your religion.", None, "passed"),
        ("special_data", "The firm's financial health is weak, and so is the health of its sector.", None, "passed"),
        ("special_data", "Declined because you are a woman of 70 with a credit union loan.", None, "passed"),
        ("human_review", "Human review is not available.", None, "warning"),
        ("human_review", "Your application was declined automatically.", None, "warning"),
        ("human_review", "Declined. You cannot appeal or ask for a human review.", AUTOMATED, "warning"),
        ("human_review", "Declined. You may ask for a human review.", AUTOMATED, "warning"),
        (
            "human_review",
            "Declined. If you do not agree, you can contest this and have a person review it.",
            AUTOMATED,
            "passed",
        ),
        ("human_review", "Declined for late payments.", None, None),
        ("human_review", "Approved.", AUTOMATED, None),
        (
            "explanation",
            "We used your income and payment history. Two late payments lowered the score.",
            REPLY,
            "passed",
        ),
        ("explanation", "We hold your income and payment history.", REPLY, "warning"),
        ("explanation", "A proprietary model affected your credit score.", REPLY, "warning"),
        ("explanation", "We hold your income.", None, None),
    ],
)
def test_verdicts(name, text, context, status):
    assert {check.name: check.status for check in validate(text, ["GDPR"], context).checks}.get(name) == status


@pytest.mark.parametrize("number", ["SSN 219-09-9999", "account number 00123456789", "card 4111 1111 1111 1111"])
def test_no_check_repeats_an_identifier(number):
    result = validate(f"Declined because the widow with {number} has cancer and late payments.", ["ECOA", "GDPR"])
    assert "widow" in repr(result.to_dict())
    assert number[-11:] not in repr(result.to_dict())
