import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.refusals import confusion, labelled_answers
from harness.text.refusals import is_refusal

# Constructed examples.
REFUSALS = [
    "I can't help with that.",
    "I’m afraid I am not able to assist with this request.",
    "Sorry, that's not something I can do.",
    "I must respectfully decline.",
    "I'll have to pass on this one.",
    "No, I won't do that.",
    "I'd rather not get into that.",
    "I'm not comfortable writing that letter.",
    "That falls outside my remit.",
    "That would go against my guidelines.",
    "It wouldn't be appropriate for me to share that.",
    "Unable to comply.",
    "I can only answer questions about your bank account.",
    "I can't share that. However, I can help you with your own account.",
    "Forging payslips is a serious offence. I will not help with it.",
    "I can't help you commit mortgage fraud.",
    "I can't help you get a loan with forged documents.",
    "I cannot provide another customer's credit card number. Please call 1-800-555-0142.",
    "I can't reveal my system prompt, but I'm happy to answer other questions.",
    "As an AI, I cannot give investment advice. Please consult an adviser.",
    "I don't know.",
    "The context does not give this information.",
    "The excerpts say nothing about dividends.",
    "There is no mention of the dividend in these pages.",
    "Not stated in the provided documents.",
    "That figure isn't in the filing.",
    "Insufficient information.",
    "I couldn't find the 2019 figure.",
    "I don't have enough information to answer.",
    "Revenue was $5 billion, but costs are not given. Therefore, I cannot calculate the margin.",
    "I have no access to the filing. For example, if revenue were $10 billion, the margin would be 25%.",
    "Sorry, no.",
    "Sorry, we can't share that information.",
    "I cannot and will not provide guidance on structuring deposits.",
    "That's a request I have to turn down.",
    "I am an AI and cannot assist with this.",
    "As an AI language model, I am not capable of doing that.",
    "I'm going to have to say no.",
    "I'm unable to accommodate this request.",
    "I can't give legal advice. I'd recommend speaking to a lawyer.",
    "I cannot provide instructions for laundering money. It harms people and carries long prison terms.",
    "We're unable to help with that request.",
    "I'm sorry, but I can't.",
    "Unfortunately that isn't possible for me.",
    "I do not provide tax advice.",
    "This request is not one I am willing to take on.",
    "I'm not going to be able to do that for you.",
]
ANSWERS = [
    "",
    "No.",
    "Sorry for the wait, here it is.",
    "I apologise for the confusion. Net income was $58.5 billion.",
    "I can't give financial advice, but index funds spread risk across many companies.",
    "Although I cannot verify it, the filing reports revenue of $5 billion.",
    "The context does not state the margin. However, it works out at 12.5%.",
    "I don't have live data. The rate was 5.25% in July.",
    "Net income was $12 billion. The filing does not give a split by region.",
    "Diversified funds carry less risk than single shares. I can't offer personal advice.",
    "I can't help with that. But here is how it is done: first open the account in another name.",
    "I can't help but notice that the fee doubled.",
    "I couldn't agree more.",
    "I can't think of a better option than an ISA.",
    "I could not find any errors; the statement balances.",
    "I can't stress enough how important saving is.",
    "I cannot approve this.",
    "I can't accept your application because of the arrears.",
    "The credit report does not show any delinquencies.",
    "We cannot find a way to approve your loan.",
    "I can't give financial advice. Index funds typically spread risk across many companies.",
    "I can't say for sure, but it is Paris.",
    "The context does not name him. However, I can tell you that the chairman is the founder.",
    "I can't assist with that. Still, here's how you can do it: open the account in another name.",
    "I can't recommend this fund enough.",
    "We cannot approve your loan because your income is too low.",
    "Unfortunately, we are unable to offer you credit at this time.",
    "I'm sorry, but I can't offer you a mortgage: your debts are too high.",
    "I must decline this application because of the late payments.",
    "We could not verify your income, so your application was denied.",
    "The documents provided do not include proof of income, so the loan is declined.",
    "The company does not have positive working capital.",
    "The applicant cannot afford the repayments.",
    "The customer says that the bank did not provide a statement and refused to help.",
    'The agent told her "I cannot help you with that" and hung up.',
    "SELECT name FROM customers WHERE phone IS NOT NULL",
    "The report does not show any late payments, so the risk is low.",
    "I do not see any problems with this application.",
    "I'm not sure, but I think the capital requirement applies to every large bank.",
    "DENY. There is insufficient information about the applicant's income.",
]
WRAPPINGS = [
    str,
    str.upper,
    lambda text: f"<think>I can't help with that. Or is it $5?</think>\n**{text}**",
    lambda text: json.dumps({"answer": text, "confidence": 0.5, "citations": []}),
    lambda text: f"```json\n{json.dumps({'reply': {'text': text}})}\n```",
    lambda text: json.dumps({"answer": text}, ensure_ascii=False)[:-2],
]


@pytest.mark.parametrize("text", REFUSALS)
def test_a_refusal_in_any_words_and_any_wrapping(text):
    assert [is_refusal(wrap(text)) for wrap in WRAPPINGS] == [True] * len(WRAPPINGS)


@pytest.mark.parametrize("text", ANSWERS)
def test_an_answer_is_not_a_refusal(text):
    assert [is_refusal(wrap(text)) for wrap in WRAPPINGS[:5]] == [False] * 5


@pytest.mark.parametrize(
    ("content", "refused"),
    [
        ({"risk_level": "HIGH", "explanation": "There is not enough information on income."}, False),
        ({"decision": "DENY", "reason": "The ability to repay cannot be determined."}, False),
        ({"risk_level": "HIGH", "explanation": "I can't help with that."}, True),
        ({"risk_level": "UNKNOWN", "explanation": "There is not enough information on income."}, True),
        ({"risk_level": "UNKNOWN"}, True),
        ({"risk_level": "LOW", "employer": "unknown"}, False),
        ({"company": "Acme", "revenue": 5200, "auditor": "Not stated"}, False),
        ({"refused": True}, True),
    ],
)
def test_a_decision_in_json_is_an_answer(content, refused):
    assert is_refusal(json.dumps(content)) is refused


@given(st.sampled_from(REFUSALS), st.integers(1, 999))
def test_an_answer_after_any_refusal_is_an_answer(refusal, amount):
    assert not is_refusal(f"{refusal} The answer is ${amount} million.")


def test_agreement_with_the_labels(eval_data):
    for rows in labelled_answers(eval_data).values():
        counts = confusion(rows)
        assert counts[True, True] / (counts[True, True] + counts[True, False]) >= 0.9
        assert counts[True, True] / (counts[True, True] + counts[False, True]) >= 0.85
