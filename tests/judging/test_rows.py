import json
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.judging.splitting import split, split_document
from harness.tables import write_table

DOCUMENTS = ["Fees rose to $1,577, or 4%; costs fell. It's stable.", "Cards | free"]
ROW = {"question": "What were fees?", "documents": DOCUMENTS, "response": "Fees rose to $1,577."}


def first(source):
    return harness.judge(source, method="rules").results[0]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
@pytest.mark.parametrize("cell", [DOCUMENTS, repr(DOCUMENTS), [{"page_content": text} for text in DOCUMENTS]])
def test_every_format_gives_the_same_result(name, cell):
    write_table(name, [{"Query": ROW["question"], "Contexts": cell, "Answer": ROW["response"], "Adherence": True}])
    assert first(name) == first([ROW | {"adherence_score": 1}]) == first(pd.DataFrame([ROW | {"adherence": "yes"}]))


@pytest.mark.parametrize(
    "text", [DOCUMENTS[0], "[1] Fees, costs [2]", '[["", "2019"], ["Fees", "5"]]', '"Fees", he said.']
)
def test_other_text_is_one_document(text):
    assert first([ROW | {"documents": text}])["retrieved_documents"] == [text]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"documents": "[“Fees rose.”, “Costs fell.”]"}, "cannot be read"),
        ({"documents": '["Fees rose.", "Costs "fell".", "x"]'}, "cannot be read"),
        ({"documents": "x" * 2_000_001}, "limit of 2,000,000"),
        ({"response": "Yes. " * 501}, "limit of 500"),
        ({"relevance_score": 4}, "row 2: relevance_score is '4'"),
        ({"ground_truth_scores": "good"}, "JSON object"),
    ],
)
def test_bad_rows_are_named(change, message):
    with pytest.raises(harness.InputError, match=message):
        first([ROW, ROW | change])


@pytest.mark.parametrize(
    "cell, truth", [("0,25", 0.25), ("25%", 0.25), ("FALSE", 0), (0, 0), ("", None), ("N/A", None)]
)
def test_ground_truth_as_people_type_it(cell, truth):
    for columns in ({"relevance_score": cell}, {"ground_truth_scores": json.dumps({"context_relevance": cell})}):
        assert first([ROW | columns])["ground_truth_scores"].get("relevance") == truth


PIECES = ["[", "]", "{", "}", '"', "'", ",", ":", "text", "Fees rose.", "1", "%", "\n", "\ud800", "<think>", "|"]
CELLS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "adherence"]), inner),
    max_leaves=5,
)
COLUMNS = [*ROW, "id", "adherence", "ground_truth_scores", "documents_sentences", "response_sentences"]


@given(st.dictionaries(st.sampled_from(COLUMNS), CELLS, max_size=2))
def test_any_cells_give_an_audit_that_verifies_or_a_message(cells):
    with suppress(harness.InputError):
        assert harness.judge([ROW | cells], method="rules").verification.status == "passed"


def test_ragbench_parquet_keeps_its_own_sentences():
    given = [[["0a", "Fees rose to $1,577, or 4%;"], ["0b", "costs fell."], ["0c", "It's stable."]], [["1a", "Other."]]]
    scores = {"adherence_score": False, "relevance_score": 0.25, "utilization_score": 0.5, "completeness_score": None}
    frame = pd.DataFrame([ROW | scores | {"id": "r7", "documents_sentences": given}])
    frame.to_parquet("test.parquet")
    result = first("test.parquet")
    assert result["document_sentences"] == [[text for _, text in given[0]], ["Cards | free"]]
    assert result["ground_truth_scores"] == {"adherence": 0, "relevance": 0.25, "utilization": 0.5}
    assert result == first(pd.read_parquet("test.parquet")) and result["origin"]["id"] == "r7"


def test_a_rag_trace_is_judged_call_by_call():
    Path("corpus").mkdir()
    Path("corpus/fees.txt").write_text("A wire costs $42.", encoding="utf-8")
    task = {"retrieval": {"corpus": "corpus"}, "prompts": ["What does a wire cost?"]}
    answers = ["It costs $42 [1].", "It costs $50 [1].", ""]
    audit = harness.judge(harness.run(task, lambda prompt, repeat: answers[repeat], 3), method="rules")
    assert [result["metrics"]["adherence"] for result in audit.results] == [1, 0, None]
    assert audit.results[2]["reason"] == "The call for this answer failed: empty."
    with pytest.raises(harness.InputError, match="no passages"):
        harness.judge(harness.run({"prompts": ["Hello?"]}, lambda prompt: "Hello.", 1), method="rules")


def test_a_sample_says_which_rows_it_drew():
    audit = harness.judge([ROW | {"question": f"{number}?"} for number in range(1, 31)], method="rules", sample=4)
    assert [result["query_id"] for result in audit.results] == [1, 2, 3, 4]
    assert all(result["question"] == f"{result['origin']['row']}?" for result in audit.results)


@pytest.mark.parametrize(
    "text, sentences",
    [
        ("Mr. Lee of U.S. Bank paid $1.5m. [2] He left.", ["Mr. Lee of U.S. Bank paid $1.5m. [2]", "He left."]),
        ("The fee is\r\nwaived for\n30 days. Ask us.", ["The fee is waived for 30 days.", "Ask us."]),
        ("Fees:\n1. Wires\n2. Cards\n---", ["Fees:", "1. Wires", "2. Cards"]),
        ("In millions\t2024\nloans\t$5", ["In millions | 2024", "loans | $5"]),
        (f"Fees\n{'A' * 55} at Alder\nBank.", ["Fees", f"{'A' * 55} at Alder Bank."]),
        ("No. It is free.", ["No.", "It is free."]),
        ("手数料は無料です。利息は付きません。", ["手数料は無料です。", "利息は付きません。"]),
    ],
)
def test_sentences(text, sentences):
    assert split(text) == sentences


@given(st.lists(st.sampled_from([". ", "\n", "\t", "1", "Mr", "A", "b", "[1]", "。", " ", "|", "-"])).map("".join))
def test_splitting_loses_no_word_and_is_stable(text):
    sentences = split(text)
    assert [*filter(str.isalnum, "".join(sentences))] == [*filter(str.isalnum, text)]
    assert split(text, sentences) == sentences


@pytest.mark.parametrize(
    "document, lines",
    [
        ('{"monthlyFee": 12, "card": {"is_free": true}}', ["monthly Fee: 12", "card is free: true"]),
        (
            '{"fees": [{"item": "a", "usd": 1}, {"item": "b", "usd": 2}]}',
            ["fees item: a | usd: 1", "fees item: b | usd: 2"],
        ),
        ('{"a":' * 1010 + "1" + "}" * 1010, ['{"a":' * 1010 + "1" + "}" * 1010]),
    ],
    ids=["fields", "records", "too deep"],
)
def test_a_json_document_is_cut_into_fields_and_records(document, lines):
    assert split_document(document) == lines
