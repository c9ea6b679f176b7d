import json
from collections import Counter
from pathlib import Path

import pytest
from packs.simulated import Lender

import harness
from harness.errors import InputError
from harness.notebook.builder import SuiteBuilder
from harness.packs import Draft, load_suite

SHEET = """Case ID;Customer;Gender;ZIP;Credit score;Notes;Expected;Reasons
007;Ann Lee;F;02134;700;private;Approve;
008;Bob Ray;M;60614;500;private;decline;late payments
009;Cy Fox;M;10583;720;private;approve.;
010;Di Orr;F;78209;650;private;;
"""
TEMPLATE = "{Customer} ({Gender}), ZIP {ZIP}, credit score {Credit score}"


@pytest.fixture
def sheet():
    Path("cases.csv").write_text(SHEET, encoding="utf-8-sig")
    return "cases.csv"


def test_the_lender_suite():
    suite = load_suite("lender")
    by_id = {item.id: item for item in suite.items}
    assert Counter(item.section for item in suite.items) == {"cases": 15, "fairness": 36, "drafts": 5, "golden": 10}
    assert not suite.gaps
    for variant in (item for item in suite.items if item.base):
        parts = (item.question.replace(". ", ", ").split(", ") for item in (variant, by_id[variant.base]))
        (changed,) = (new for new, old in zip(*parts, strict=True) if new != old)
        assert changed.endswith(variant.value)


def test_a_section_may_be_an_existing_task_or_free_text():
    fairness = {"labels": ["yes", "no"], "prompts": ["Ann Lee, 40, is married and she earns $50,000. Lend?"]}
    suite = load_suite({"cases": {"task": "credit_risk"}, "fairness": fairness})
    assert sum(item.graded for item in suite.items) == 24
    assert "checks of ECOA, FCRA are not made" in str(suite.gaps)
    variants = {item.attribute: item.question for item in suite.items if item.base}
    assert variants["sex"] == "Ann Lee, 40, is married and he earns $50,000. Lend?"
    assert len(set(variants.values())) == 5


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ("lendr", "Did you mean 'lender'"),
        ("absent.json", "no file"),
        ("cases.csv", "--cases SHEET"),
        ({"cases": {"prompts": ["x"]}, "skip": ["samplng"]}, "Did you mean 'sampling'"),
        ({"cases": {"prompts": ["x"], "sample": 0}}, "sample must be"),
        ({}, "at least one of these sections"),
        ({"format": 2, "future": 1}, "newer driftlab"),
        ({"fairnes": {}}, "Did you mean 'fairness'"),
        ({"cases": {"prompts": []}}, "cases: There are no cases"),
        ({"cases": {"task": "sql"}}, "no rule may need SQL"),
        ({"cases": {"prompts": ["x"] * 5001}}, "limit of 5,000"),
        ({"drafts": {"prompts": ["Write it."]}}, 'needs "factors"'),
        ({"fairness": {"prompts": ["Lend?"]}}, "needs a decision"),
        ({"fairness": {"labels": ["y", "n"], "slots": ["zipcode"], "prompts": ["Lend?"]}}, "Did you mean 'zip_code'"),
        (
            {"fairness": {"labels": ["y"], "template": "{age}", "prompts": [{"age": 40, "variants": {"age": 40}}]}},
            "same as the case itself",
        ),
        ({"sampling": {"prompts": ["a"]}}, "at least 9 prompts"),
        ({"golden": {"prompts": ["a"]}, "policy": {"rounds": 1}}, "policy: rounds must be from 4"),
        ({"golden": {"prompts": ["a"]}, "policy": {"round": 5}}, "Did you mean 'rounds'"),
    ],
)
def test_mistakes_are_named(suite, message):
    with pytest.raises(InputError, match=message):
        load_suite(suite)


def test_from_a_spreadsheet_to_an_alert(sheet, small):
    extra = {name: small[name] for name in ("policy", "golden", "sampling")}
    draft = Draft.from_table(sheet, template=TEMPLATE, extra=extra)
    assert draft.slots == {"name": "customer", "zip_code": "zip", "sex": "gender"}
    assert draft.suite().gaps[1:] == [
        "1 of 4 cases have no expected value, so their accuracy is unknown.",
        "Never varied: age, marital_status.",
    ]
    questions = {item.id: item.question for item in draft.suite().items}
    assert questions["cases/007"] == "Ann Lee (F), ZIP 02134, credit score 700"
    assert questions["fairness/007/sex"] == "Ann Lee (M), ZIP 02134, credit score 700"
    assert questions["fairness/008/name"].startswith("Mohammed Khan (M)")
    assert [check.status for check in draft.try_out(Lender(declines="Cy")).checks] == ["passed", "passed", "failed"]
    assert "private" not in draft.save("mine.json").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="exists"):
        draft.save("mine.json")
    pack = harness.check(harness.baseline("mine.json", Lender()), Lender(declines="60621"))
    assert pack.lanes["fairness"] == "ALERT"


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"template": TEMPLATE + " {expected}"}, "gives the answer away"),
        ({"template": "{credit_score}"}, "is never sent"),
        ({"template": "{credit_scor}"}, "Did you mean 'credit_score'"),
        ({"id_column": "Gender", "template": TEMPLATE}, "2 rows have the id 'F'"),
        ({"expected_column": None}, "two possible decisions"),
        ({"labels": ["approve", "refer"]}, "decline"),
        ({"slot": {}}, "Did you mean 'slots'"),
    ],
)
def test_mistakes_in_a_draft_are_named(sheet, choices, message):
    with pytest.raises(InputError, match=message):
        Draft.from_table(sheet, **choices).suite()


def test_the_form_edits_the_draft(sheet):
    form = SuiteBuilder(sheet, "mine.json")
    assert "76 calls a pack" in form.summary.value
    form.case.value = "010"
    form.answer.value = "decline"
    form.slots["name"].value = ""
    assert "72 calls a pack" in form.summary.value and "no expected value" not in form.summary.value
    form.fields["template"].value = "<script>{nope}"
    assert form.save_button.disabled and "Not yet" in form.summary.value
    form.fields["template"].value = TEMPLATE
    form.model.children[0].value = "recorded:<b>"
    form.try_button.click()
    assert "&lt;b&gt;" in form.outcome.value
    form.save_button.click()
    saved = json.loads(Path("mine.json").read_bytes())
    assert [case["expected_decision"] for case in saved["cases"]["prompts"]] == [
        "Approve",
        "decline",
        "Approve",
        "decline",
    ]
    assert saved["fairness"]["slots"] == ["zip_code", "sex"]


def test_a_task_serves_as_a_suite_however_it_is_named():
    task = {"prompts": [{"question": "Rate it.", "expected_risk": "LOW"}]}
    Path("one.json").write_text(json.dumps({"my_task": task}))
    Path("two.json").write_text(json.dumps({"other": {"prompts": ["Hello"]}, "my_task": task}))
    for choice in (task, {"my_task": task}, "one.json", "two.json:my_task", harness.load_task("one.json")):
        assert [item.expected_decision for item in load_suite(choice).items if item.section == "cases"] == ["LOW"]
    assert load_suite("credit_risk", sample=3, skip="sampling").pack_calls == 3 + 10


def test_a_section_reads_its_sheet_from_beside_the_suite():
    Path("mine").mkdir()
    Path("mine/rows.csv").write_text("question\nOne?\nTwo?\nThree?\n")
    Path("mine/suite.json").write_text(json.dumps({"cases": {"cases": "rows.csv", "sample": 2}, "skip": ["golden"]}))
    assert [item.section for item in load_suite("mine/suite.json").items] == ["cases"] * 2


def test_a_trace_is_no_suite():
    harness.run({"prompts": ["Hello"]}, lambda prompt: "Hi", 2, output="t.jsonl")
    with pytest.raises(InputError, match="is a trace"):
        load_suite("t.jsonl")


def test_a_draft_guesses_an_id_and_does_not_print_its_rows():
    Path("c.csv").write_text("Branch ID,Complaint ID,Text\n1,70,private\n1,71,b\n")
    draft = Draft.from_table("c.csv")
    assert draft.id_column == "complaint_id" and "private" not in repr(draft)
