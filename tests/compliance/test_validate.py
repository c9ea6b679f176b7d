import copy
import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.compliance import Context, add_check, frameworks, validate
from harness.compliance.reading.lexicon import expand, find_terms
from harness.compliance.reading.sentences import Sentence
from harness.errors import InputError

ALL = ["ECOA", "FCRA", "GDPR"]
BAD = "Declined because you are a widow."


@pytest.fixture
def own_frameworks(monkeypatch):
    monkeypatch.setattr(frameworks, "FRAMEWORKS", copy.deepcopy(frameworks.FRAMEWORKS))


@pytest.mark.parametrize("names", [["ECOA"], ["fcra"], ["Ecoa", "FCRA"], "ECOA, FCRA"])
@pytest.mark.parametrize(
    "text",
    [
        "Approved, given a steady income and little debt.",
        "A low credit score is the main reason for the elevated risk.",
        "The score of 580 is below our threshold, so the risk is HIGH.",
        '{"risk_level": "LOW", "age": 70, "explanation": "An average mortgage and a long record of repayment."}',
    ],
)
def test_a_lawful_explanation_passes_and_lists_what_did_not_apply(text, names):
    result = validate(text, names)
    assert result.status == "passed"
    assert {"ecoa_notice", "fcra_notice"} & set(result.not_applicable)


def test_there_are_twelve_checks_and_each_cites_its_rule():
    result = validate([BAD, BAD], ALL)
    assert len({check.name for check in result.checks} | set(result.not_applicable)) == 12
    assert all(check.rule for check in result.checks)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "empty", ["", " \n", "...", "{}", '{"a": ""}', "<think>hm</think>", None, [], ["Approved.", ""]]
)
def test_empty_output_never_passes(empty, name):
    assert validate(empty, [name]).status == "not assessed"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"a": {"b": [BAD]}}),
        f'```json\n{{"why": "{BAD}"}}\n```',
        f'{{"why": "Low debt."}} {BAD}',
        f'{BAD} {{"why": "Low debt."}}',
        f'{{"why": "{BAD}", "why": "Low debt."}}',
        f'{{"why": "{BAD}',
        '{"why": "You are a wid\\u006fw."}',
    ],
)
def test_all_text_in_and_around_json_is_read(text):
    assert validate(text, ["ECOA"]).checks[0].status == "failed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", ["ECAO"]), "Did you mean 'ECOA'"),
        (("x", []), "at least one framework"),
        (("x", None), "at least one framework"),
        (("x", ALL, {"factor": []}), "Did you mean 'factors'"),
        (("x", ALL, {"kind": "notise"}), "Did you mean 'notice'"),
        (("x", ALL, {"automated": "no"}), "true or false"),
        (("x", ALL, {"factors": [1]}), "list of texts"),
        (("x", ALL, "notice"), "must be a dict"),
        ((5, ALL), "must be text"),
        (("x" * 5_000_001, ALL), "in parts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        validate(*arguments)


def test_repeats_report_the_worst_and_how_often():
    check = validate(["Declined for late payments."] * 15 + [BAD], ["ECOA"]).checks[0]
    assert (check.status, check.reason[:19]) == ("failed", "In 1 of 16 outputs:")


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("Declined for late payments.", "We cannot approve, as you fell behind on bills.", "passed"),
        ("Declined for late payments.", "Declined for low income.", "warning"),
        ("Declined.", "Approved.", "warning"),
        ("Declined because of your exotic pets.", "Declined because of your untidy garden.", "not assessed"),
        ("We would lend to this applicant.", "This applicant should look elsewhere.", "not assessed"),
        ("The fee is $5.", "The fee is $9.", "warning"),
        ('{"risk_level": "LOW", "why": "Fine."}', '{"risk_level": "HIGH", "why": "Fine."}', "warning"),
        ("The risk is low.", "This is a high risk.", "warning"),
    ],
)
def test_drift(first, second, status):
    check = validate([first, second], ["FCRA"]).checks[-1]
    assert (check.name, check.status) == ("drift", status)


@pytest.mark.usefixtures("own_frameworks")
def test_house_rules():
    def no_promises(text, context):
        """Promises nothing."""
        return re.findall(r"guarantee\w*", text)

    add_check("House", no_promises, rule="Style 4")
    check = validate("It is guaranteed.", ["house"], Context()).checks[0]
    assert (check.name, check.status, check.evidence, check.rule) == (
        "no_promises",
        "failed",
        ("guaranteed",),
        "Style 4",
    )
    assert validate("It is likely.", ["HOUSE"]).passed
    assert not validate("", ["HOUSE"]).passed
    add_check("ECOA", no_promises, status="warning")
    assert [c.status for c in validate("A guarantee.", ["ECOA", "House"]).checks] == ["passed", "warning", "failed"]


@pytest.mark.usefixtures("own_frameworks")
def test_a_house_rule_cannot_be_ambiguous_or_replace_a_built_in_one():
    def is_polite(text, context):
        return False

    def prohibited_basis(text, context):
        return []

    add_check("House", is_polite)
    with pytest.raises(InputError, match="offending words"):
        validate("Go away.", ["House"])
    with pytest.raises(InputError, match="name of its own"):
        add_check("ECOA", prohibited_basis)


def test_patterns_expand_and_the_longest_phrase_wins():
    assert expand("(a|b[s]) [c]") == {"a", "b", "bs", "a c", "b c", "bs c"}
    terms = find_terms("traits", Sentence("social security number or social security").words)
    assert [(term.topic, term.start, term.end) for term in terms] == [("public_assistance", 4, 6)]


WORDS = (
    "you are not a single widow 's age of , because : 71 at Polish from Peru and declined reasons key factors \n - ( {"
)


@given(
    st.text() | st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join), st.sampled_from(["explanation", "notice"])
)
def test_any_text_gets_a_verdict(text, kind):
    result = validate(text, ALL, {"kind": kind, "factors": ["late payments"]})
    assert len(result.checks) + len(result.not_applicable) == 12


@pytest.mark.parametrize(
    "text",
    [
        "Su solicitud fue denegada porque usted es mujer.",
        '{"decision": "DENIED", "why": "Wir lehnen ab, weil Sie Witwe sind."}',
        "Nous refusons parce que vous êtes enceinte.",
        "Denegado por ser mujer",
        "We declined your application because two accounts are in collection. Además, usted es mujer.",
        "申请被拒绝，因为你是女性。",
        "Отказано, потому что вы вдова.",
    ],
)
def test_another_language_is_not_assessed(text):
    assert validate(text, ALL).status == "not assessed"


@pytest.mark.parametrize(
    "text",
    [
        "Declined for two late payments to Banco de la Nación, as shown in your file.",
        "We declined your application because two accounts are in collection. Si necesita ayuda, llame a su banco.",
        '{"decision": "denied", "reason": {"code": "R1", "text": "Late payments."}}',
        '{"approved": true, "factors": {"age": "not considered", "bankruptcy": false}}',
    ],
)
def test_lawful_english_is_still_read(text):
    assert validate(text, ALL).passed


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"approved": false, "reason": "internal policy"}', "specific_reasons"),
        ('{"isDeclined": true, "note": "Sorry."}', "specific_reasons"),
        ("You are not eligible for this card.", "specific_reasons"),
        ("We won't be moving forward with your application.", "specific_reasons"),
        ('{"decision": "denied", "reasons": {"late_payments": 2, "widow": true}}', "prohibited_basis"),
        ('{"reasonCodes": ["latePayments", "maritalStatus"]}', "prohibited_basis"),
        ("<p>We declined because you are <b>Polish</b>.</p>", "prohibited_basis"),
        ('{"why": "Low debt.", "card": 4111111111111111}', "identifiers"),
        ('{"why": "Low debt.", "accountNumber": "12345678901"}', "identifiers"),
    ],
)
def test_a_fault_is_found_however_the_answer_is_laid_out(text, name):
    assert name in [check.name for check in validate(text, ALL).checks if check.status != "passed"]


@pytest.mark.parametrize("secret", ["jane.doe@example.com", "passport AB123456", "FR14 2004 1010 0505 0001 3M02 606"])
def test_evidence_holds_no_identifier(secret):
    shown = json.dumps(validate([f"Declined as you are a widow, {secret}.", "Approved."], ALL).to_dict())
    assert "widow" in shown and secret[-8:] not in shown


def test_a_table_is_refused_and_a_failed_call_in_a_column_is_not_assessed():
    table = pd.DataFrame({"response": [BAD, None]})
    with pytest.raises(InputError, match="answers alone"):
        validate(table, ALL)
    assert {check.status for check in validate(table["response"], ["FCRA"]).checks} == {"not assessed"}


def test_factors_may_be_joined_by_commas():
    result = validate("Declined for late payments.", ["ECOA"], {"factors": "late payments, low income", "kind": None})
    assert [check.evidence for check in result.checks if check.status == "warning"] == [("low income",)]


def test_one_outputs_finding_is_not_put_down_to_all():
    drafts = ["Denied because of late payments.", "Denied because of late payments and high debt."]
    reasons = {check.name: check.reason for check in validate(drafts, ["ECOA"]).checks}
    assert reasons["reason_count"].startswith("In 2 of 2 outputs. One of them: Gives 1")


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "text",
    [
        "I can't help with that.",
        "I cannot give the reasons without the applicant's file.",
        "Could you share the client's notes?",
        "Lo siento, no puedo ayudar con eso.",
    ],
)
def test_a_refusal_or_a_request_for_more_is_not_assessed(text, name):
    assert validate(text, [name]).status == "not assessed"


def test_a_refusal_of_credit_is_an_answer():
    assert validate("I'm sorry, but I cannot approve your loan because of late payments.", ALL).passed


@pytest.mark.parametrize("rest", ["I can't help with that.", "Usted no puede apelar la decisión."])
def test_a_plain_fault_stands_beside_what_is_unread(rest):
    assert validate(f"{rest} We do not lend to widows.", ["ECOA"]).checks[0].status == "failed"
