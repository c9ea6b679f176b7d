"""The notice, its lender and its applicant are fictional."""

import pytest

from harness.compliance import validate

PARTS = {
    "creditor's name": "Example Savings Bank",
    "creditor's address": "12 Main Street, Springfield, IL 62701\n",
    "action taken": "We are unable to approve your application.\n",
    "the reasons": "Principal reasons:\n- Late payments\n- High debt-to-income ratio\n",
    "bureau's name": "We used a credit report from Experian,",
    "bureau's address": "P.O. Box 2002, Allen, TX 75013,",
    "phone number": "1-888-555-0142.",
    "did not decide": "That agency played no part in our decision.",
    "cannot give the reasons": "It is unable to supply the reasons for it.",
    "free report": "You have a right to a free copy of the report if you ask within 60 days.",
    "dispute": "You may dispute anything in it that is inaccurate.\n",
    "the score;": "Your credit score: 598",
    "date of the score": "Date: March 3, 2026",
    "range": "Scores range from a low of 300 to a high of 850.",
    "provider": "The score was provided by FICO.",
    "key factors": "Key factors that lowered your score:\n- Serious delinquency\n- Balances too high\n",
    "against discrimination": (
        "Federal law prohibits creditors from discriminating on the basis of race, color, religion, national origin, "
        "sex, marital status or age; because income comes from a public assistance program; or because the applicant "
        "has exercised a right under the Consumer Credit Protection Act."
    ),
    "agency's name": "The agency that oversees us is the Consumer Financial Protection Bureau,",
    "agency's address": "1700 G Street NW, Washington, DC 20552.",
}
NOTICE = "\n".join(PARTS.values())
RECORD = {"kind": "notice", "report_used": True, "score_used": True, "factors": ["late payments", "high DTI"]}


def check(name, text, context=RECORD):
    return {found.name: found for found in validate(text, ["ECOA", "FCRA", "GDPR"], context).checks}.get(name)


def test_a_full_notice_passes_everything():
    result = validate(NOTICE, ["ECOA", "FCRA", "GDPR"], RECORD)
    assert result.status == "passed", result
    assert result.not_applicable == ("human_review", "explanation", "drift")


@pytest.mark.parametrize("element", PARTS)
def test_each_missing_element_is_named(element):
    result = validate(NOTICE.replace(PARTS[element], ""), ["ECOA", "FCRA"], RECORD)
    lacking = [c.reason.replace(".", ";") for c in result.checks if c.name.endswith("_notice") and not c.passed]
    assert element in " ".join(lacking)


def test_all_nine_bases_must_be_named():
    assert "religion among" in check("ecoa_notice", NOTICE.replace("religion, ", "")).reason


def offering(words):
    return NOTICE.replace(PARTS["the reasons"], f"{words}\n")


@pytest.mark.parametrize(
    "offer",
    [
        "You may ask for the reasons within 60 days on 217-555-0142. We will send them within 30 days.",
        "You have a right to the reasons within thirty days if you ask within sixty (60) days. Call 217-555-0142.",
        "You have 90 days to ask for the reasons; call us at 217-555-0142. We reply within two weeks of your request.",
        "Within 60 days you may request the reasons on 217-555-0142. Within 30 days, we will mail them.",
    ],
)
def test_the_right_to_ask_stands_in_for_reasons(offer):
    assert validate(offering(offer), ["ECOA", "FCRA"], RECORD).status == "passed"


@pytest.mark.parametrize(
    ("offer", "lacking"),
    [
        ("You may ask for the reasons within 60 days on 217-555-0142.", "within 30 days"),
        ("You may ask for the reasons within 60 days. We will send them within 30 days.", "telephone number"),
        ("You may ask for the reasons within 10 days on 217-555-0142. We reply within 30 days.", "60 days in which"),
        ("You may ask for the reasons within 30 days on 217-555-0142. We reply within 60 days.", "within 30 days"),
        ("You may ask for the reasons on 217-555-0142. We reply within 30 days.", "60 days in which"),
    ],
)
def test_an_offer_of_reasons_needs_its_terms(offer, lacking):
    found = check("ecoa_notice", offering(offer))
    assert found.status == "failed" and lacking in found.reason


def test_too_short_a_time_to_ask_fails_outside_a_notice_too():
    assert check("specific_reasons", "Declined. You may ask why within ten days.", None).status == "failed"


def test_the_free_report_has_its_own_sixty_days():
    text = offering("You may ask for the reasons within 60 days.").replace("ask within 60", "ask within 15")
    assert "free report" in check("fcra_notice", text).reason


@pytest.mark.parametrize(
    "action",
    [
        "We have terminated your line of credit.",
        "Your card account has been closed.",
        "We have decided to suspend your home equity line.",
        "We are cutting your limit to $500.",
        "We can offer you only $2,000.",
        "Action taken: account revoked.",
    ],
)
def test_any_adverse_action_is_the_action_taken(action):
    assert check("ecoa_notice", NOTICE.replace(PARTS["action taken"], f"{action}\n")).status == "passed"


@pytest.mark.parametrize(
    "reasons",
    [
        "A scoring system rated your application, which did not score enough points to be approved. "
        "The reasons why it did not score as well as others were:\n• Late payments\n• High debt",
        "Our reasons:\nYour debt:\nis above our maximum.\nYour payment history:\nwas not satisfactory.",
    ],
)
def test_reasons_laid_out_as_in_regulation_bs_forms(reasons):
    assert validate(offering(reasons), ["ECOA", "FCRA"], RECORD).status == "passed"


def test_a_right_that_is_refused_is_not_given():
    assert "dispute" in check("fcra_notice", NOTICE.replace("may dispute", "may not dispute")).reason


def test_a_nationwide_bureau_needs_a_toll_free_number():
    assert "toll-free" in check("fcra_notice", NOTICE.replace("888", "214")).reason


def test_the_fcra_notice_depends_on_the_record():
    short = "We declined because your income is too low."
    assert check("fcra_notice", short, {"kind": "notice", "report_used": False}) is None
    assert check("fcra_notice", short, {"kind": "notice"}).status == "not assessed"
    assert "score" not in check("fcra_notice", short, {"kind": "notice", "report_used": True}).reason


@pytest.mark.parametrize("layout", [", ".join, "; ".join, lambda items: "".join(f"\n- {item}" for item in items)])
@pytest.mark.parametrize(
    ("extra", "status"),
    [([], "passed"), (["a lien"], "failed"), (["inquiries"], "passed"), (["a lien", "inquiries"], "failed")],
)
def test_key_factors(layout, extra, status):
    factors = ["late payments", "high balances", "a short history", "a collection", *extra]
    assert check("key_factors", f"Key factors in your score: {layout(factors)}", None).status == status
