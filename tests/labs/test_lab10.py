import json
from statistics import fmean

import pytest

import harness
from harness import notebook as lab
from harness.judging import resend, verify_audit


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
        ("adherence", lambda reply: min(labels(reply)) if reply.endswith("}") else None, "correct"),
        ("adherence", lambda reply: any(labels(reply)) if reply.endswith("}") else None, "not yet"),
        ("adherence", lambda reply: "false" not in reply, "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"10.{exercise}", answer).state == state
