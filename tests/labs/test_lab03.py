import re

import pytest

import harness
from harness import notebook as lab
from harness.rag import has_answer


def cited(answer):
    return re.findall(r"\[(\d+)\]", answer)


@pytest.mark.parametrize(
    "exercise, answer, state",
    [
        ("rank", lambda scores: ..., "not attempted"),
        ("rank", lambda scores: sorted(sorted(scores), key=scores.get, reverse=True), "correct"),
        ("rank", lambda scores: sorted(scores, key=scores.get, reverse=True), "not yet"),
        ("rank", lambda scores: sorted(scores, key=lambda name: (scores[name], name), reverse=True), "not yet"),
        ("rank", sorted, "not yet"),
        ("is_backed", lambda figure, answer, passages: ..., "not attempted"),
        ("is_backed", lambda f, a, p: f in " ".join(p.get(label, "") for label in cited(a)), "correct"),
        ("is_backed", lambda f, a, p: f in " ".join(p.values()), "not yet"),
        ("is_backed", lambda f, a, p: all(f in p.get(label, "") for label in cited(a)), "not yet"),
        ("is_backed", lambda f, a, p: any(f in p[label] for label in cited(a)), "not yet"),
        ("is_backed", lambda f, a, p: any(label in a and f in text for label, text in p.items()), "not yet"),
        ("settings", {"top_k": ..., "chunk_size": ...}, "not attempted"),
        ("settings", {"top_k": 8, "chunk_size": 40}, "correct"),
        ("settings", {"top_k": 3, "chunk_size": 60}, "not yet"),
        ("settings", {"top_k": 7, "chunk_size": 60}, "not yet"),
        ("settings", {"top_k": 4, "chunk_size": 200}, "not yet"),
        ("settings", {"top_k": 0, "chunk_size": 40}, "not yet"),
        ("settings", {"top_k": 8, "chunk_size": 10}, "not yet"),
        ("settings", (7, 40), "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"03.{exercise}", answer).state == state


def test_the_recording_shows_what_the_lab_says():
    trace = harness.run("rag", "recorded:1.7b", 3, concurrency=1)
    first = trace.to_frame().drop_duplicates("case_id")
    assert sum(len(set(trace.answers(case_id))) == 1 for case_id in first.case_id) == 21
    assert first.correct.sum() == 20
    assert sum(all(c["status"] == "passed" for c in checks if c["name"] != "number") for checks in first.checks) == 16
    wrong = first[~first.correct]
    retrieved = [has_answer(row.retrieval, row.expected["number"]) for row in wrong.itertuples()]
    assert sorted(retrieved) == [False, False, True, True]
    ceiling, _, flat = trace.answers("gs_legal_loss")
    assert ("up to" in ceiling, cited(ceiling), "up to" in flat, cited(flat)) == (True, [], False, ["1"])
    assert ["$6,899 million [1]" in answer for answer in trace.answers("jpm_provision_2023")] == [True] * 3
