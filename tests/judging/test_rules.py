import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.judging.rows import make_row
from harness.judging.rules import read_claims
from harness.judging.support import by_rules, weigh

DOCUMENTS = [
    "Revenue rose to $640 million in 2023 from $590 million in 2022. Refunds take five days. No fee applies to cards.",
    "In millions\t2023\nDeposits\t$7,450\nNet loss\t$(42)",
    "The plan ends on March 31, 2025. Its margin was 0.25.",
    "Goodwill 312",
]


def claim(answer, question="What happened?"):
    (only,) = read_claims(make_row(question, DOCUMENTS, answer)).claims
    return only


def supported(*texts):
    return by_rules(claim(*texts)) >= 0.5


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
    assert claim(answer).settled and not supported(answer)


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
    assert supported(answer)


@pytest.mark.parametrize("answer", ["There are two points to make.", "Sales went up.", "On $900, no fee applies."])
def test_what_may_be_right_is_left_to_the_model(answer):
    assert not claim(answer, "Is there a fee on $900?").settled


@pytest.mark.parametrize("answer", ["A fee applies to cards.", "Revenue rose to $7,450 million.", "The chairman quit."])
def test_rules_alone_doubt_a_lost_negation_a_misplaced_figure_and_new_words(answer):
    assert not supported(answer)


@given(
    st.lists(st.sampled_from([*" ".join(DOCUMENTS).split(), "0", "$0", "-5%", "by", "[1]", "ſix", "\n"]), min_size=1)
)
def test_labels_point_at_real_sentences_and_a_copy_is_supported(words):
    text = " ".join(words)
    row = make_row(text, DOCUMENTS, text)
    labels = weigh(read_claims(row), {})
    assert all(0 <= (score or 0) <= 1 for score in labels.scores(len(row.context)).values())
    assert all(by_rules(it) == 1 for it in read_claims(make_row("?", [text], text)).claims)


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
    assert not supported(answer, question)


def test_working_is_followed_across_sentences():
    answer = "It was $640 million, after $590 million. The change is 50 million. So 50m / 590m * 100 = "
    right, wrong = (read_claims(make_row("?", DOCUMENTS, answer + end)).claims for end in ("8.47%.", "9.47%."))
    assert [it.settled for it in (*right, *wrong)] == [False] * 5 + [True]


WIRE = "A wire costs $42 and cannot be reversed. Deposits rose 12% while loans fell 3%. Branches open at 9 am."
FIELDS = json.dumps(
    {
        "account": {
            "name": "Everyday Saver",
            "monthlyFee": 12,
            "interest_rate": 0.041,
            "overdraft": False,
            "rewards": None,
        }
    }
)
RECORDS = json.dumps([{"product": "wire", "fee": 42}, {"product": "cheque", "fee": 15}])
TABLE = "| Product | Fee | Speed |\n|---|---|---|\n| Wire | $42 | same day |\n| Cheque | $15 | five days |"
YEARS = "| Item | 2024 | 2023 |\n|---|---|---|\n| Revenue | $640 | $590 |\n| Costs | $410 | $400 |"


@pytest.mark.parametrize(
    "document, answer, adherence",
    [
        (WIRE, "A wire costs $42.", 1),
        (WIRE, "The fee for a wire is $42.", 1),
        (WIRE, "Wires can't be reversed.", 1),
        (WIRE, "A wire can be reversed.", 0),
        (WIRE, "A wire does not cost $42.", 0),
        (WIRE, "Deposits grew by 12%.", 1),
        (WIRE, "Loans dropped 3%.", 1),
        (WIRE, "Deposits fell 12%.", 0),
        (WIRE, "There was a 12% decline in deposits.", 0),
        (WIRE, "Loans were up 3%.", 0),
        (WIRE, "Branches open at 9:00.", 1),
        (WIRE, "Branches open at 10 am.", 0),
        ("Revenue rose to $640 million.", "Revenue declined to $640 million.", 0),
        ("Margins narrowed in the quarter.", "Margins widened in the quarter.", 0),
        ("The net loss was $42 million.", "The net profit was $42 million.", 0),
        ("Costs fell 12% in 2023.", "Costs were 12% lower in 2023.", 1),
        ("Costs fell 12% in 2023.", "Costs were 12% higher in 2023.", 0),
        (WIRE, "Great question! Here's what I found:\n\n- **A wire** costs $42.\n\nAnything else I can do?", 1),
        (WIRE, "Thanks for reaching out. A wire costs $42. Let me know if you'd like further assistance!", 1),
        (WIRE, "## Wire pricing\nOf course. A wire costs $42. I hope that clears things up.\nKind regards", 1),
        (WIRE, "I'd be delighted to help with that. A wire costs $42. Have a wonderful day!", 1),
        (WIRE, "Certainly, I can help with that. Here is the answer in 20 words: A wire costs $42.", 1),
        (WIRE, "A wire costs $42. I am happy to say that the chairman resigned.", 0),
        (WIRE, "A wire costs $42. Let me know if you want the $5 discount.", 0),
        (WIRE, "Sure! A wire costs $42. It comes with a lifetime guarantee.", 0),
        (WIRE, "A wire costs $42. It is refundable.", 0),
        (WIRE, "A wire costs $42. Trust accounts are exempt.", 0),
        (WIRE, "A wire costs $42. Happy customers get vouchers.", 0),
        (WIRE, "A wire costs $42. Thanks for asking, postage is extra.", 0),
        (WIRE, "Sorry for the wait. A wire costs $42. If you have any other questions, I am here to help.", 1),
        (WIRE, "Sure! Hope this helps.", 0),
        (FIELDS, "The Everyday Saver has a monthly fee of $12.", 1),
        (FIELDS, "Its interest rate is 4.1%.", 1),
        (FIELDS, "The account has no overdraft.", 1),
        (FIELDS, "The account has an overdraft.", 0),
        (FIELDS, "The account earns rewards.", 0),
        (FIELDS, "The monthly fee is $21.", 0),
        (RECORDS, "A wire costs $42.", 1),
        (RECORDS, "A cheque costs $42.", 0),
        (TABLE, "A wire costs $42 and arrives the same day.", 1),
        (TABLE, "The fee for a cheque is $15.", 1),
        (TABLE, "The fee for a cheque is $42.", 0),
        (TABLE, "A wire costs $15.", 0),
        (YEARS, "Revenue was $640 in 2024.", 1),
        (YEARS, "Revenue rose from $590 in 2023 to $640 in 2024.", 1),
        (YEARS, "Revenue was $590 in 2024.", 0),
    ],
)
def test_plain_answers_on_prose_json_and_tables(document, answer, adherence):
    (result,) = harness.judge(
        [{"question": "Tell me.", "documents": [document], "response": answer}], method="rules"
    ).results
    assert result["metrics"]["adherence"] == adherence == (result["support"] >= 0.5), result["labels"]["answer"]


def test_rules_pass_nothing_in_another_language_on_its_words_alone():
    row = {"question": "Und die Gebühr?", "documents": ["Die Gebühr wird bei der Überweisung erstattet."]}
    audit = harness.judge([row | {"response": "Die Gebühr wird bei der Überweisung nicht erstattet."}], method="rules")
    assert audit.result.status == "not assessed"
