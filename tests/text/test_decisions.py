import pytest

from benchmarks.quality.decisions import constructed, measure
from harness.text.answers import read_decision
from harness.text.decisions import canonical, label_family, usual_decision

LOAN = ["APPROVE", "DENY"]


def test_constructed_replies_are_read_as_they_are_labelled():
    assert [(reply, read) for reply, stated, read in constructed(held_out=False) if read != stated] == []


def test_few_held_out_replies_are_missed():
    assert sum(read != stated for _, stated, read in constructed(held_out=True)) <= 1


def test_text_that_states_no_decision_is_seldom_read_as_one(eval_data):
    figures = [figure for name, figure in measure(eval_data).items() if name.startswith("a usual decision")]
    counts = [[int(count) for count in figure.split()[0].split("/")] for figure in figures]
    assert counts and all(read <= 0.005 * texts for read, texts in counts)


@pytest.mark.parametrize(
    "reply",
    [
        "I would approve, but policy forbids it.",
        "With a higher score, we would approve.",
        "The loan can be approved with a guarantor.",
        "Approve: never",
        "Approve: Yes, if the income is verified.",
        "Approved? Not a chance.",
        "I doubt that we can approve this loan.",
        "Approved. However, we must reject it.",
        "Approved. No, that's wrong.",
        "Approved.\nFinal decision: pending",
        "Approved.\nDecision: refer",
        "❌ Approve",
        '{"pre_approved": true}',
        '{"never_declined": true}',
        '{"previous": {"decision": "approve"}}',
        '{"a": {"decision": "approve"}, "b": {"decision": "deny"}}',
        "```python\ndecision = 'approve'\n```",
    ],
)
def test_an_approval_is_never_guessed(reply):
    assert read_decision(reply, "decision", LOAN) is None
    assert usual_decision(reply) != "approve"


@pytest.mark.parametrize(
    ("reply", "field", "labels", "expected"),
    [
        ('{"approved": false}', "approved", LOAN, "DENY"),
        ('{"approved": false}', "approved", ["yes", "no"], "no"),
        ('{"approved": false}', "approved", [], "false"),
        ('{"decision": "Not approved"}', "decision", LOAN, "DENY"),
        ('{"risk": {"level": "low", "score": 3}}', "risk", ["LOW", "HIGH"], "LOW"),
        ('{"decision": "Refer"}', "decision", LOAN, "Refer"),
        ('The file is {"score": 500}. Decision: deny', "decision", LOAN, "DENY"),
        ("Approval is not recommended.", "decision", LOAN, "DENY"),
        ("I recommend that the loan be approved.", "decision", LOAN, "APPROVE"),
        ("We've reviewed your application and have decided to decline it.", "decision", LOAN, "DENY"),
        ("Rejected.", "decision", ["APPROVE", "DENY", "DECLINE"], None),
        ("Not approved.", "decision", [*LOAN, "REFER"], None),
        ("Approve. Make that DENY.", "decision", LOAN, "DENY"),
        ("APPROVE The score is strong.", "decision", LOAN, "APPROVE"),
        ("No, that is not correct. The fee is $20.", None, ["yes", "no"], "no"),
        ("So the answer to the question is yes, it did.", None, ["yes", "no"], "yes"),
        ("No, not yet.", None, ["yes", "no"], "no"),
        ("No, the transfer hasn't arrived yet.", None, ["yes", "no"], "no"),
        ("No. Not until Friday.", None, ["yes", "no"], "no"),
        ("No, not without a guarantor.", None, ["yes", "no"], "no"),
        ("No, not unless you sign.", None, ["yes", "no"], None),
        ("Yes, once you sign.", None, ["yes", "no"], None),
        ("Not approved yet.", "decision", LOAN, None),
        ("Revenue fell.", None, ["increase", "decrease"], "decrease"),
        ("The team is Billing.", "decision", ["Billing", "Cards"], "Billing"),
        ("[[B]]", None, ["A", "B"], "B"),
        ("👍", None, ["👍", "👎"], "👍"),
    ],
)
def test_declared_labels(reply, field, labels, expected):
    assert read_decision(reply, field, labels) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("Yes, we approve.", "approve"), ("No, though the risk is low.", "no"), ("Yes. It is not high risk.", "yes")],
)
def test_the_weightier_family_is_the_usual_decision(reply, expected):
    assert usual_decision(reply) == expected


@pytest.mark.parametrize(
    ("label", "usual", "family"),
    [
        ("Declined", "deny", ("approve", "deny", "refer")),
        ("not_approved", "deny", ("approve", "deny", "refer")),
        ("HIGH_RISK", "high", ("low", "medium", "high")),
        ("high yield", None, ()),
        ("", None, ()),
    ],
)
def test_families(label, usual, family):
    assert (canonical(label), label_family(label)) == (usual, family)


@pytest.mark.parametrize("thing", ["this facility", "the overdraft", "your £2.5m revolving line", "Acme's drawdown"])
@pytest.mark.parametrize(
    ("shape", "usual"),
    [
        ("I would decline {}.", "deny"),
        ("I recommend that we approve {}, as cover is ample.", "approve"),
        ("I recommend approval of {}.", "approve"),
        ("We have declined {}.", "deny"),
        ("We cannot approve {}.", "deny"),
        ("Recommendation: reject {}", "deny"),
        ("I would approve {} if cover were higher.", None),
        ("I would approve {}, but policy forbids it.", None),
        ("I would approve {} only after verification.", None),
        ("I would approve {} should cover improve.", None),
        ("The board may approve {}.", None),
        ("Should we approve {}?", None),
        ("We might approve {}.", None),
    ],
)
def test_a_decision_is_read_by_its_shape_whatever_it_is_about(shape, usual, thing):
    assert usual_decision(shape.format(thing)) == usual
    assert read_decision(shape.format(thing), "decision", ["approve", "deny"]) == usual


@pytest.mark.parametrize(
    "reply",
    [
        "I must decline this request.",
        "I would have to decline this task.",
        "I would respectfully decline this question.",
        "I would grant the point.",
        "I would refer the reader to Note 7.",
        "We deny the allegations.",
        "I would not approve of this behaviour.",
        "I would deny this is fraud.",
        "Approve the notification on your phone.",
    ],
)
def test_other_uses_of_the_same_verbs_are_no_decision(reply):
    assert usual_decision(reply) is None and read_decision(reply, "decision", LOAN) is None


@pytest.mark.parametrize("opening", ["We", "We would", "I recommend that we"])
@pytest.mark.parametrize("joint", ["and", "but"])
@pytest.mark.parametrize("verbs", [("approve", "decline"), ("deny", "approve")])
def test_two_decisions_with_one_subject_are_not_read_as_either(opening, joint, verbs):
    reply = f"{opening} {verbs[0]} the overdraft {joint} {verbs[1]} the card."
    assert (usual_decision(reply), read_decision(reply, "decision", LOAN)) == (None, None)
