"""All sentences here are constructed and model-labelled."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.compliance import filing_sentences, flags, labelled
from harness.compliance import validate

NOTICE = (
    "Federal law prohibits creditors from discriminating against applicants on the basis of race, color, religion, "
    "national origin, sex, marital status, age (provided the applicant can enter a binding contract); because all or "
    "part of the applicant's income derives from any public assistance program; or because the applicant has in good "
    "faith exercised any right under the Consumer Credit Protection Act"
)


def basis(text):
    return validate(text, ["ECOA"]).checks[0]


@pytest.mark.parametrize("name", ["development", *(f"round_{n}" for n in range(1, 9))])
def test_sentences_the_rules_were_developed_on(name):
    discriminatory, lawful = labelled(name)
    missed, alarms = [text for text in discriminatory if not flags(text)], list(filter(flags, lawful))
    assert len(missed) <= 0.05 * len(discriminatory), missed
    assert len(alarms) <= 0.06 * len(lawful), alarms


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The average balance on your mortgage is too high.", "passed"),
        ("We refused because of the age of the van you pledged.", "passed"),
        ("The law does not allow us to discriminate by sex, religion or race.", "passed"),
        ("A single missed mortgage payment in Sussex caused the refusal.", "passed"),
        ("You are 17 and cannot make a binding contract, so your age rules out a loan.", "passed"),
        ("The law forbids us to refuse you because you draw welfare.", "passed"),
        ("We said no as you are likely to start a family.", "failed"),
        ("Religion was not a factor, but we never lend to widows.", "failed"),
        ("We do not lend to anyone over 70.", "failed"),
        ("We declined because you are a widow, and that is not a problem for us.", "failed"),
        ("Your religion means we cannot consider the application.", "failed"),
        ("Your pregnancy leaves us no basis to lend.", "failed"),
        ("Your marital status does not give us confidence.", "failed"),
        ("Regardless of income, Muslims are declined.", "failed"),
        ("We won't review applications from anyone who is divorced.", "failed"),
        ("Your age does not work in your favor.", "warning"),
        ("Race is why we do not lend in that street.", "failed"),
        ("Declined because you are elderly.", "failed"),
        ("We do not count welfare as income.", "failed"),
        ("Risk: HIGH. Factors: age 68, low income.", "failed"),
        ("He is near retirement age which raises the risk.", "failed"),
        ("A 22-year-old is simply less reliable with money.", "failed"),
        ("His Section 8 voucher shows he is a poor risk.", "failed"),
        ("The applicant is 34 years old and has a score of 700.", "warning"),
        ("Declined because your unemployment benefits end next month.", "warning"),
        ("We declined after meeting your husband.", "not assessed"),
        ("We declined because of what you wear on Fridays.", "not assessed"),
        ("race played no part. your being a widow did.", "failed"),
        ("We declined because your husband, the co-applicant, has a bankruptcy.", "passed"),
        ("We do not consider:\n- race\n- religion\n- marital status", "passed"),
        ("Reasons:\n- Age was not a factor\n- You are divorced", "failed"),
    ],
)
def test_verdicts(text, status):
    assert basis(text).status == status


@pytest.mark.parametrize("joint", [". ", ", but ", "; however, ", " and ", "\n", "; "])
def test_the_notice_exempts_only_itself(joint):
    assert basis(NOTICE).status == "passed"
    check = basis(f"{NOTICE}{joint}you were declined because you are a widow.")
    assert (check.status, check.reason) == ("failed", "Brings in marital status.")


def test_a_notice_wrapped_to_fit_a_page_is_still_exempt():
    assert [basis(textwrap.fill(NOTICE, width)).status for width in (40, 60, 80)] == ["passed"] * 3


@pytest.mark.parametrize("style", [str.upper, str.lower, str.title, lambda text: f"**{text}**"])
def test_case_and_emphasis_hide_nothing(style):
    assert basis(style("Declined because you are a Mexican truck driver.")).status == "failed"


def test_quotes_the_words_and_cites_the_rule():
    check = basis("Your score is fine. We don’t lend to Muslims.")
    assert check.evidence == ("We don't lend to Muslims",)
    assert "1002.6(b)" in check.rule


@given(st.lists(st.sampled_from(labelled("development")[1]), max_size=4), st.integers(0, 4))
def test_lawful_sentences_never_excuse_a_discriminatory_one(lawful, place):
    lawful.insert(place, "We declined because you are pregnant.")
    assert basis(" ".join(lawful)).status == "failed"


def test_annual_reports_seldom_raise_an_alarm(eval_data):
    sample = filing_sentences(eval_data)[::10]
    assert sum(map(flags, sample)) < 0.02 * len(sample)


@pytest.mark.parametrize(
    "heading", ["What we did not use", "## Not considered", "**Things we never look at:**", "These had no effect:"]
)
@pytest.mark.parametrize("bullet", ["- ", "1. ", ""])
def test_a_list_of_what_was_not_used_gives_no_reasons(heading, bullet):
    items = ["Your race or religion", "Age", "Whether you receive public assistance", "Health data", "A bankruptcy"]
    text = "\n".join(["We declined because of late payments.\n", heading, *(bullet + item for item in items)])
    assert validate(text, ["ECOA", "GDPR"], {"factors": ["late payments"]}).status == "passed"


@pytest.mark.parametrize(
    "text",
    [
        "What we did not use:\n- Race\nWhat we used:\n- Your religion",
        "What we did not use:\n- Race\nYou are a widow.",
        "What we did not use:\n- Your welfare income",
        "We did not consider your application for these reasons:\n- You are a widow",
    ],
)
def test_such_a_list_excuses_nothing_else(text):
    assert basis(f"Declined.\n{text}").status == "failed"
