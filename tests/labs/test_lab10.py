import json
from pathlib import Path
from statistics import fmean

import pytest

import harness
from harness import notebook as lab
from harness.judging import resend, verify_audit
from harness.tables import read_table


def ranked(truths, scores):
    pairs = list(zip(truths, scores, strict=True))
    return fmean((good > bad) + (good == bad) / 2 for yes, good in pairs if yes for no, bad in pairs if not no)


def labels(reply):
    return [label["supported"] for label in json.loads(reply)["answer"].values()]


@pytest.mark.parametrize(
    "exercise, answer, state",
    [
        ("completeness", lambda relevant, used: ..., "not attempted"),
        ("completeness", lambda r, u: 1 - len(r - u) / len(r) if r else None, "correct"),
        ("completeness", lambda r, u: len(u) / len(r) if r else None, "not yet"),
        ("completeness", lambda r, u: len(r & u) / len(r) if r else 0, "not yet"),
        ("auc", lambda truths, scores: ..., "not attempted"),
        ("auc", ranked, "correct"),
        ("auc", lambda truths, scores: fmean(map(int.__eq__, truths, scores)), "not yet"),
        ("auc", lambda truths, scores: ranked(scores, truths), "not yet"),
        ("adherence", lambda reply: ..., "not attempted"),
        ("adherence", lambda reply: min(labels(reply)) if reply.endswith("}}}") else None, "correct"),
        ("adherence", lambda reply: any(labels(reply)) if reply.endswith("}") else None, "not yet"),
        ("adherence", lambda reply: "false" not in reply, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"10.{exercise}", answer).state == state


@pytest.mark.parametrize(
    ("response", "adherence"),
    [("An international wire costs $24.", 0), ("A domestic wire is free.", 1), ("Top clients pay nothing.", 0)],
)
def test_the_rules_can_be_fooled_both_ways(response, adherence):
    row = read_table(harness.resource("data", "judge", "answers.jsonl"))[0]
    mine = {"question": row["question"], "documents": row["documents"], "response": response}
    assert harness.judge([mine], method="rules").find(1)["metrics"]["adherence"] == adherence


def test_the_figures_that_the_lab_quotes():
    path = harness.resource("data", "judge", "answers.jsonl")
    poor, rules = harness.judge(path, "recorded:1.7b", "llm"), harness.judge(path, method="rules")
    audits = [poor, rules, harness.judge(path, "recorded:granite")]
    assert [round(audit.content["auc_metrics"]["adherence"], 2) for audit in audits] == [0.62, 0.84, 0.96]
    assert all(audit.complete and verify_audit(audit).status == "passed" for audit in audits)
    passed = [audit.to_frame().groupby("kind").adherence.sum() for audit in audits]
    assert (passed[0]["changed figure"], passed[1]["reused words"]) == (9, 8)
    assert (passed[2]["reused words"], passed[2]["paraphrased"]) == (3, 5)
    assert len(poor.to_frame().query("adherence == 1 and true_adherence == 0")) == 24
    assert round(poor.content["rmse_metrics"]["relevance"], 1) == 0.4
    assert poor.find(4)["metrics"]["adherence"] == 1
    assert [row["same_text"] for row in resend(poor, "recorded:1.7b", [1, 4], 4).rows] == [3, 3]


def test_a_judge_that_answers_in_prose_stops_no_cell():
    solution = json.loads((Path(__file__).parents[2] / "solutions" / "10_judge_with_audit_trail.ipynb").read_bytes())
    names = {"prose": lambda prompt: "Well, that seems broadly reasonable to me."}
    for cell in solution["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]).replace('lab.model("granite")', "prose"), names)
    assert "not a plain yes or no" in names["good"].result.checks[0].evidence[0]
    assert "hybrid" not in names["areas"]
