"""The keys and flags that fit a task to someone's own sheet. The rows are constructed."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError
from harness.tasks.prompts import cut_to_size
from harness.tasks.rows import select_rows

PRODUCTS = ["Credit reporting"] * 20 + ["Mortgage"] * 6 + ["Credit card or prepaid card"] * 3 + ["Credit card"]
SHEET = [{"Complaint ID": 900 + n, "Product": name, "Text": f"note {n}"} for n, name in enumerate(PRODUCTS)]
RENAMED = {"credit reporting": "report", "Credit card or prepaid card": "card", "Credit card": "card"}
OPEN_TASK = {"template": "{text}", "expected_column": "Product"}
TASK = OPEN_TASK | {"labels": ["report", "mortgage", "card"], "label_map": RENAMED, "id_column": "Complaint ID"}


def card(prompt):
    return "card"


def test_ids_and_labels_come_from_the_named_columns():
    calls = harness.run(TASK, card, 1, cases=SHEET).records
    assert [call["case_id"] for call in calls if call["correct"]] == ["926", "927", "928", "929"]
    assert Counter(call["expected_decision"] for call in calls) == {"report": 20, "mortgage": 6, "card": 4}


def test_a_label_mapped_to_null_has_no_right_answer():
    calls = harness.run(TASK | {"label_map": RENAMED | {"Mortgage": None}}, card, 1, cases=SHEET).records
    assert Counter(call["correct"] for call in calls) == {False: 20, None: 6, True: 4}


def test_every_stray_label_is_named_whatever_the_sample():
    with pytest.raises(InputError, match="card' in case '926' and 2 more, 'Credit card' in case '929'.*label_map"):
        harness.run(TASK | {"label_map": {"Credit reporting": "report"}}, card, 1, cases=SHEET, only=["900"])


@pytest.mark.parametrize(("sample", "counts"), [(6, [2, 2, 2]), (12, [4, 4, 4]), (18, [4, 6, 8]), (99, [4, 6, 20])])
def test_a_balanced_sample_gives_labels_turns(sample, counts):
    calls = harness.run(TASK, card, 1, cases=SHEET, sample=sample, balanced=True).records
    assert sorted(Counter(call["expected_decision"] for call in calls).values()) == counts
    assert [call["case_id"] for call in calls] == [row["id"] for row in select_rows(TASK, SHEET, sample, None, True)]


def test_an_answer_is_read_even_if_its_label_is_not_in_the_sample():
    figures = harness.drift(harness.run(OPEN_TASK, lambda prompt: "Mortgage", 4, cases=SHEET, only=["1"])).cases[0]
    assert figures.decisions == {"Mortgage": 4} and figures.rates["accuracy"].value == 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id_column": "Complaint no"}, {}, "Did you mean 'complaint_id'"),
        ({"template": "{text} {Product}"}, {}, "template sends 'Product'"),
        ({"max_chars": {"txt": 5}}, {}, "Did you mean 'text'"),
        ({"max_chars": {"text": "5"}}, {}, "whole number"),
        ({}, {"balanced": True}, "needs --sample"),
    ],
)
def test_mistakes_are_named(change, options, message):
    with pytest.raises(InputError, match=message):
        harness.run(TASK | change, card, 1, cases=SHEET, **options)


def test_a_row_with_nothing_to_ask_is_refused():
    task = {"template": "Complaint: {text} {note}"}
    assert harness.run(task, card, 1, cases=[{"text": "", "note": 0}]).answers()
    with pytest.raises(InputError, match="case '2': It has nothing in text, note"):
        harness.run(task, card, 1, cases=[{"text": "a", "note": ""}, {"text": " ", "note": None}])


def test_a_field_is_cut_in_a_profile_too():
    cases = [{"profile": {"Note": "one two three"}}, {"note": "one two three"}]
    trace = harness.run({"template": "{note}", "max_chars": {"note": 7}}, card, 1, cases=cases)
    assert [call["prompt"] for call in trace] == ["one two"] * 2


@given(st.text("ab \n", max_size=30), st.integers(1, 20))
def test_a_cut_field_is_an_opening_that_ends_with_a_word(text, most):
    cut = cut_to_size({"max_chars": {"question": most}}, {"question": text})["question"].strip()
    rest = text.strip().removeprefix(cut)
    assert len(cut) <= most and cut + rest == text.strip()
    assert not rest or rest[0].isspace() or cut.split() == [cut]


def test_a_frames_numbers_reach_the_prompt_whole():
    trace = harness.run({"template": "{rate}"}, card, 1, cases=pd.DataFrame({"rate": [0.123456789012345]}))
    assert trace.records[0]["prompt"] == "0.123456789012345"


def test_repeats_of_a_right_answer_do_not_narrow_accuracy():
    cases = [{"question": str(number), "expected_product": "card"} for number in range(9)]
    accuracy = harness.drift(harness.run({"prompts": cases}, card, 16)).models[0].rates["accuracy"]
    assert accuracy.low == pytest.approx(0.7009, abs=1e-4)


def test_a_misspelt_column_of_a_field_is_not_taken_for_a_decision():
    schema = {"type": "object", "properties": {"name": {"type": "string"}, "amount": {"type": "number"}}}
    case = {"question": "Ann asks for $5.", "expected_name": "Ann", "expected_amt": "5"}
    with pytest.raises(InputError, match=r"expected_amt.*expected_amount"):
        harness.run({"output_schema": schema, "prompts": [case]}, lambda prompt: "{}")
