"""The suite builder with a learner's own sheets."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from scripted import error, fit_the_schema

from harness import InputError
from harness.notebook.builder import SuiteBuilder
from harness.packs import Draft
from harness.tables import read_table, write_table

SHEET = """Ref,Loan,Branch,Age,Score,Final,Why
A,1,North,41,780,approve,N/A
B,2,North,36,520,Declined,late payments
C,3,South,29,725,Approved,\u2013
D,4,South,52,480,decline,n.a.
"""


@pytest.fixture
def form():
    Path("cases.csv").write_text(SHEET, encoding="utf-8")
    form = SuiteBuilder("cases.csv", "mine.json")
    form.fields["expected_column"].value = "final"
    form.fields["factors_column"].value = "why"
    return form


def upload(form, name, content):
    file = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    button, status = form.upload.children
    button.value = [file | {"last_modified": datetime.now(UTC)}]
    return status.value


def save(form):
    form.save_button.click()
    assert "Saved as" in form.outcome.value
    return json.loads(form.saved.read_bytes())


def test_columns_chosen_by_hand_are_not_sent_with_a_case(form, serve):
    server = serve(fit_the_schema)
    form.model.children[0].value, form.model.children[1].value = "mine", server.url
    form.try_button.click()
    assert "Source: LIVE mine" in form.outcome.value
    asked = [received.body["messages"][-1]["content"] for received in server.received]
    assert sorted(asked)[1] == "Loan: 2\nBranch: North\nAge: 36\nScore: 520"
    form.fields["template"].value += " {why}"
    assert "gives the answer away" in form.summary.value and form.try_button.disabled


def test_a_guessed_prompt_leaves_out_every_column_that_sounds_like_an_answer():
    Path("c.csv").write_text("Score,Expected,Analyst decision,Denial reason\n1,yes,yes,\n2,no,no,low\n")
    draft = Draft.from_table("c.csv")
    assert draft.template == draft.choose(expected_column="analyst_decision").template == "{score}"


def test_a_blank_in_words_is_no_reason(form):
    assert save(form)["drafts"]["prompts"] == [{"id": "B", "factors": "late payments"}]


@pytest.mark.parametrize(
    ("values", "listed", "labels"),
    [
        (["approve", "Approved", "DENY", "declined.", "N/A"], [], ["approve", "approve", "DENY", "DENY", ""]),
        (["Flagged", "flag", "clear", "cleared"], [], ["Flagged", "Flagged", "clear", "clear"]),
        (["Approved", "rejected"], ["approve", "decline"], ["approve", "decline"]),
        (["refer", "escalate"], ["refer", "escalate"], ["refer", "escalate"]),
        (["A+", "A", "account", "accounting", "None"], [], ["A+", "A", "account", "accounting", "None"]),
    ],
)
def test_spellings_of_a_decision_are_one_label(values, listed, labels):
    rows = [{"text": "x", "label": value} for value in values]
    assert list(Draft(rows, expected_column="label", labels=listed).right_answers().values()) == labels


def test_the_form_comes_back_with_its_corrections_and_saves_again(form):
    form.case.value, form.answer.value = "C", "Declined"
    save(form)
    for column in ("branch", "loan"):  # the first has repeated ids
        form.fields["id_column"].value = column
    again = SuiteBuilder("cases.csv", "mine.json")
    assert again.draft == form.draft and again.fields["id_column"].value == "loan"
    with pytest.raises(InputError, match="Press Save"):
        again.saved.exists()
    third = save(again)["cases"]["prompts"][2]
    assert (third["id"], third["expected_decision"]) == ("3", "Declined")


def test_the_form_survives_a_sheet_that_lost_a_corrected_row(form):
    form.case.value, form.answer.value = "C", "Declined"
    Path("cases.csv").write_text(SHEET.partition("C,")[0], encoding="utf-8")
    assert len(save(SuiteBuilder("cases.csv", "mine.json"))["cases"]["prompts"]) == 2


def test_a_choice_changed_in_the_cell_overrules_the_form(form):
    form.fields["instructions"].value = "Typed."
    assert SuiteBuilder("cases.csv", "mine.json", bases=2).draft.instructions == "Typed."
    assert SuiteBuilder("cases.csv", "mine.json", instructions="Coded.").draft.instructions == "Coded."


def test_a_saved_suite_opens_on_its_own_and_saves_again(form):
    before = save(form)
    Path("work/progress.json").unlink()
    opened = SuiteBuilder("mine.json")
    assert save(opened) == before
    opened.fields["instructions"].value = "Be fair."
    assert save(opened)["cases"]["system_prompt"].startswith("Be fair.")


def test_a_suite_edited_as_text_is_neither_replaced_nor_opened_with_a_loss(form):
    edited = json.dumps(save(form)).replace('"max_tokens": 64', '"max_tokens": 99')
    Path("mine.json").write_text(edited)
    form.save_button.click()
    assert "Not yet" in form.outcome.value and Path("mine.json").read_text() == edited
    with pytest.raises(InputError, match="cannot show"):
        SuiteBuilder("mine.json")


def test_an_upload_replaces_no_sheet_and_no_suite(form):
    first = save(form)
    assert "Not yet" in upload(form, "scan.pdf", b"%PDF-1.7") and form.draft.name == "cases"
    assert "Kept as cases-2.csv" in upload(form, "../cases.csv", b"Text,Label\nLate,no\nFine,yes\n")
    again = SuiteBuilder("cases.csv", "mine.json")
    assert save(again)["cases"]["template"] == "{the_text}" and again.saved.name == "mine-2.json"
    assert json.loads(Path("mine.json").read_bytes()) == first and Path("cases.csv").read_text("utf-8") == SHEET


def test_a_new_version_of_the_sheet_keeps_the_choices(form):
    upload(form, "more.csv", f"{SHEET}E,5,East,30,700,approve,\n".encode())
    assert len(save(form)["cases"]["prompts"]) == 5 and form.draft.factors_column == "why"


def test_a_refused_key_gets_advice_for_the_form(form, serve):
    form.model.children[0].value, form.model.children[1].value = "mine", serve(lambda _: error(401, "Bad key")).url
    form.try_button.click()
    assert "Key variable" in form.outcome.value and " --" not in form.outcome.value


def test_a_sheet_saved_by_libreoffice_gives_the_same_suite(form, libreoffice):
    before = save(form)
    write_table("ours.xlsx", read_table("cases.csv"))
    upload(form, "cases.xlsx", libreoffice("ours.xlsx", "xlsx", "calc").read_bytes())
    assert form.file == "cases.xlsx" and save(form) == before
