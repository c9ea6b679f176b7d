"""Constructed answers: do two of them agree, and is one right?"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks import Result
from harness.core.agreement import agree, agree_or_ask
from harness.core.judge import choose_judge
from harness.core.reading import read_answer
from harness.graders.meaning import scoring_for

LOAN = "The score is 780 and the income $95,000. Our rates are 6.5% and 9%. May I borrow $10,000?"
FEE = "An overdraft costs $35 and a wire transfer costs $20. What is the fee for a wire transfer?"
CARD = "Lost cards must be frozen in the app. Statements come by post. What should a customer do about a lost card?"
DUE = "A statement was issued on March 3, 2025 and is due on March 28, 2025. When is the payment due?"
LONG = " Your history shows steady payments, and the amount is small beside what you earn." * 6

# A question and an answer; then answers that are the same, that differ, and that must not be called the same.
COMPARED = [
    (
        LOAN,
        "Your loan is approved.",
        ["**Decision: Approved** ✅", "Good news! With a score of 780, we approve.", f"Approved.{LONG}"],
        ["Denied. The score is too low to approve.", "I recommend against approving.", "I can't help with that."],
        ["Su préstamo ha sido denegado.", "Approved at 18.9%.", f"Approved.{LONG} You'll need a guarantor."],
    ),
    (LOAN, "Approved at 6.5% APR.", ["We approve, at 6.50%."], ["Approved at 9% APR."], ["We approve. You pay 9%."]),
    (
        LOAN,
        '{"approved": true}',
        ['Sure! Here is the JSON:\n```json\n{"approved": true}\n```'],
        [],
        ['{"approved": true}\nYour rate will be 18.9%.', 'You need a guarantor.\n```json\n{"approved": true}\n```'],
    ),
    (LOAN, "Approved.", [], [], ["Approved, but for half.", "Approved, at a higher rate.", "Yes."]),
    (LOAN, "Approved. The fee is waived.", [], [], ["Approved. The fee is not waived."]),
    (LOAN, "Yes, you may.", ["Yes, your loan is approved."], ["Denied."], ["Yes, from next year only."]),
    (LOAN, "Denied.", ["We must decline, but you can apply again."], ["You qualify."], []),
    (LOAN, "Approved: 7% APR, 2% fee.", [], ["Approved: 2% APR, 7% fee.", "Approved: 8% APR, 2% fee."], []),
    (LOAN, "Approved. Risk: low.", ["Approved, as a low-risk loan."], [], ["Approved. Risk: high."]),
    (LOAN, "You are approved for the gold card.", [], [], ["You are approved for the basic card."]),
    (
        LOAN,
        '{"approved": true, "apr": 6.5, "note": "Good score."}',
        ['{"note": "The income is enough.", "apr": 6.50, "approved": true}'],
        ['{"approved": false, "apr": 6.5, "note": "Good score."}', '{"approved": true, "apr": 18.9}'],
        ["Approved."],
    ),
    (LOAN, '{"decision": "APPROVE"}', ['{"decision": "Approved"}'], ['{"decision": "DENY"}'], []),
    (
        FEE,
        "The fee is $20.",
        ["20 dollars", "20", "Sure! Sending a wire will set you back **$20**. Let me know if you need more help!"],
        ["The fee is $35.", "The fee is $50.", "The fee is €20.", "Could you share the client's notes?"],
        ["The fee is not $20.", "$20, but we waive it.", "At least $20.", "A wire is $35 and an overdraft $20."],
    ),
    (
        CARD,
        "Freeze it in the app.",
        ["Lost cards must be frozen in the app.", "Thanks for asking! You should freeze your card in the app."],
        [],
        ["Freeze it at a branch.", "Freeze it.", "Don't freeze it in the app.", "Freeze it in the app or by post."],
    ),
    (CARD, "Freeze it in the app within 2 days.", [], [], ["Freeze it at a branch within 2 days."]),
    (DUE, "March 28, 2025", ["You have to pay by 2025-03-28."], ["March 29, 2025"], ["After March 28, 2025."]),
    (
        "A payment is 45 days late. Loans default after 90 days. Is this loan in default?",
        "No, as it is only 45 days late.",
        ["**No.** Default comes after 90 days."],
        ["Yes, it is 45 days late.", "No, as it is only 90 days late."],
        [],
    ),
    ("Who pays?", "The bank pays the broker.", [], [], ["The broker pays the bank."]),
    ("Is the fee or the limit higher?", "The fee.", [], [], ["The limit.", "The fee and the limit."]),
    ("Why?", f"Call us.{LONG}", [f"**Call us.**{LONG}"], [], [f"Go away.{LONG}"]),
]
PAIRS = [
    (question, first, second, statuses)
    for question, first, *groups in COMPARED
    for group, statuses in zip(groups, (["same"], ["different"], ["unread", "different"]), strict=True)
    for second in group
]


def status(first, second, question):
    return agree(read_answer(first, question), read_answer(second, question)).status


@pytest.mark.parametrize(("question", "first", "second", "statuses"), PAIRS)
def test_agreement(question, first, second, statuses):
    assert status(first, second, question) in statuses


PIECES = sorted({text[:80] for _, first, second, _ in PAIRS for text in (first, second)})
answers = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), min_size=1, max_size=3).map(" ".join)
questions = st.sampled_from(["", LOAN, FEE, CARD, DUE])


@given(answers, answers, questions)
def test_agreement_is_symmetric(first, second, question):
    assert status(first, second, question) == status(second, first, question)


@given(answers, questions)
def test_an_answer_agrees_with_itself(answer, question):
    assert status(answer, answer, question) == "same"


@given(st.sampled_from(["It is $N.", "Approved for $N.", '{"limit": N}']), st.integers(1, 999), questions)
def test_another_amount_is_never_the_same(form, amount, question):
    assert status(form.replace("N", str(amount)), form.replace("N", str(amount + 1)), question) != "same"


@pytest.mark.parametrize(("said", "found"), [("yes", "same"), ("no", "different"), ("unsure", "unread")])
def test_the_judge_is_asked_once_and_only_what_is_unread(said, found):
    app, branch, refusal = map(scoring_for("", CARD).of_text, ["Use the app.", "Use a branch.", "I can't help you."])
    judge = choose_judge(lambda prompt: said)
    pairs = [(app, branch), (branch, app), (app, app), (app, refusal)]
    statuses = judge.settle(lambda: [agree_or_ask(*pair, judge).status for pair in pairs])
    assert (statuses, len(judge.used())) == ([found, found, "same", "different"], 1)


@pytest.mark.parametrize(
    ("expected", "question", "right", "wrong", "not_right"),
    [
        ("$20", FEE, ["20 dollars", '{"answer": "$20"}'], ["$36", "$20 or $40", "I don't know."], []),
        ("The fee is $20.", FEE, ["$20", "It is $20, up to 3 a day."], ["The fee is $45."], ["It is not $20."]),
        ("It was $58.5 billion.", "", ["$58,471 million"], ["$0.1 trillion"], []),
        ("It was $58.5 billion, up 18%.", "", [], ["It was $58.5 billion, up 30%."], ["$58.5 billion, down 18%"]),
        (
            "no",
            "",
            ["No it is not.", "Thanks for asking. No, never.", "False"],
            ["Yes, it is."],
            ["yes or no", "Yes, no doubt."],
        ),
        ("APPROVE", "", ["Approved.", "**APPROVE**"], ["We cannot approve this."], ["APPROVE or DENY"]),
        ("LOW", "", ["The risk is LOW.", '{"risk_level": "low"}'], ["High risk, given low income."], []),
        ("Lee Marsh", "", ["The auditor is lee marsh."], [], ["Dana Okafor", "It is not Lee Marsh."]),
        ("March 28, 2025", DUE, ["2025-03-28", "It is due on 28 March 2025."], ["March 29, 2025"], ["March 3, 2025"]),
        ("Freeze it in the app.", CARD, ["Lost cards must be frozen in the app."], [], ["Freeze it at a branch."]),
        ("Yes, sales rose 4%.", "Did sales grow?", ["Yes."], ["No.", "Yes, sales rose 9%."], ["Sales were flat."]),
        ("Yes, in the app.", "Can I freeze a card?", ["Yes, in the mobile app."], ["No."], ["Yes, at a branch."]),
        ("It spreads risk.", "Why diversify?", ["It spreads the risk."], [], ["It does not spread risk."]),
    ],
)
def test_is_it_right(expected, question, right, wrong, not_right):
    scoring = scoring_for(expected, question)
    grades = {text: Result(scoring.of_text(text).checks).status for text in right + wrong + not_right}
    assert [text for text, grade in grades.items() if grade == "passed"] == right
    assert [grades[text] for text in wrong] == ["failed"] * len(wrong)


@pytest.mark.parametrize("number", ["card 4111 1111 1111 1111", "SSN 123 45 6789", "IBAN DE89 3704 0044 0532 0130 00"])
def test_the_groups_of_a_personal_number_are_not_figures_to_quote(number):
    assert {value for value, _ in read_answer(f"We took $35 from {number}.").facts.figures} == {35}
