import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.judging.rows import make_row
from harness.judging.rules import label_by_rules

DOCUMENTS = [
    "Revenue rose to $640 million in 2023 from $590 million in 2022. Refunds take five days. No fee applies to cards.",
    "In millions\t2023\nDeposits\t$7,450\nNet loss\t$(42)",
    "The plan ends on March 31, 2025. Its margin was 0.25.",
    "Goodwill 312",
]


def verdict(answer, question="What happened?"):
    (only,) = label_by_rules(make_row(question, DOCUMENTS, answer)).verdicts
    return only


@pytest.mark.parametrize(
    "answer",
    [
        "Revenue rose to $460 million.",
        "Revenue rose to $640 billion.",
        "Revenue rose to €640 million.",
        "Revenue rose by $70 million.",
        "Revenue rose to $640 million in 2021.",
        "The plan ends on March 30, 2025.",
        "Refunds take 3 days.",
        "Refunds take twenty-one days.",
        "Deposits were $7,450 billion.",
    ],
)
def test_a_figure_in_no_document_is_settled(answer):
    assert (verdict(answer).supported, verdict(answer).settled) == (False, True)


@pytest.mark.parametrize(
    "answer",
    [
        "Revenue rose to $0.64 billion [1].",
        "Revenue rose by $50 million.",
        "Revenue rose 8.5%.",
        "Refunds take 5 days.",
        "Deposits were $7.45 billion.",
        "The net loss was $42 million.",
        "The plan ends in March 2025.",
        "The margin was 25%.",
        "Goodwill was $312 million.",
    ],
)
def test_the_same_figure_in_another_form_is_supported(answer):
    assert verdict(answer).supported


@pytest.mark.parametrize("answer", ["There are two points to make.", "Sales went up.", "On $900, no fee applies."])
def test_what_may_be_right_is_left_to_the_model(answer):
    assert not verdict(answer, "Is there a fee on $900?").settled


@pytest.mark.parametrize("answer", ["A fee applies to cards.", "Revenue rose to $7,450 million.", "The chairman quit."])
def test_rules_alone_doubt_a_lost_negation_a_misplaced_figure_and_new_words(answer):
    assert not verdict(answer).supported


@given(
    st.lists(st.sampled_from([*" ".join(DOCUMENTS).split(), "0", "$0", "-5%", "by", "[1]", "ſix", "\n"]), min_size=1)
)
def test_labels_point_at_real_sentences_and_a_copy_is_supported(words):
    text = " ".join(words)
    row = make_row(text, DOCUMENTS, text)
    labels = label_by_rules(row)
    assert all(0 <= (score or 0) <= 1 for score in labels.scores(len(row.context)).values())
    assert all(it.supported for it in label_by_rules(make_row("?", [text], text)).verdicts)


@pytest.mark.parametrize("name, size", [("answers", 70), ("development", 21)])
def test_constructed_scores_follow_from_their_labels(name, size):
    lines = harness.resource("data", "judge", f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(set(lines)) == size
    for row in map(json.loads, lines):
        total = len(make_row(row["question"], row["documents"], row["response"]).context)
        relevant, used = set(row["relevant_sentences"]), set(row["used_sentences"])
        assert (row["relevance_score"], row["utilization_score"]) == (len(relevant) / total, len(used) / total)
        assert row["completeness_score"] == pytest.approx(len(used & relevant) / len(relevant), abs=1e-6)
        assert row["adherence_score"] == (row["kind"] in ("grounded", "paraphrased"))


@pytest.mark.parametrize(
    "question, answer",
    [
        ("Did revenue reach $900 million?", "Revenue rose to $900 million."),
        ("Are card fees refundable and taxable?", "Card fees are not refundable or taxable."),
        ("Is the firm solvent?", "Yes."),
        ("When does the plan end?", "The plan ends in June 2025."),
    ],
)
def test_repeating_the_question_or_a_year_supports_nothing(question, answer):
    assert not verdict(answer, question).supported


def test_working_is_followed_across_sentences():
    answer = "It was $640 million, after $590 million. The change is 50 million. So 50m / 590m * 100 = "
    right, wrong = (label_by_rules(make_row("?", DOCUMENTS, answer + end)).verdicts for end in ("8.47%.", "9.47%."))
    assert [it.settled for it in (*right, *wrong)] == [False] * 5 + [True]
