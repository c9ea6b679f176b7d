import itertools
import json
from pathlib import Path

import pytest

import harness
from harness.cli import main
from harness.core.rereading import follows

LABELS = ["LOW", "MEDIUM", "HIGH"]


def task(*ids, **more):
    prompts = [{"id": one, "question": one, "expected_decision": "LOW"} for one in ids]
    return {"name": "risk", "labels": LABELS, "temperature": 0.7, "prompts": prompts} | more


def scripted(**script):
    """Each case's votes in order, by their first letters. ? cannot be read, ! raises and _ is empty."""
    words = {label[0]: label for label in LABELS} | {"?": "It depends.", "_": ""}

    def system(prompt, repeat, seed, temperature):
        system.asked.append((prompt, repeat, seed))
        return words[script[prompt][repeat % len(script[prompt])]]

    system.asked = []
    return system


@pytest.mark.parametrize(
    ("votes", "made", "decision"),
    [
        ("LLLHH", 3, "LOW"),
        ("HLHLL", 5, "LOW"),
        ("HLMHL", 5, None),
        ("L??HL", 4, None),
        ("???LL", 3, None),
        ("!L_LL", 5, "LOW"),
        ("L!!!L", 4, None),
        ("LH", 2, None),
    ],
)
def test_a_run_and_an_application_count_alike(votes, made, decision):
    trace = harness.run(task("a"), scripted(a=votes), 1, votes=len(votes))
    (call,) = trace.calls()
    assert (len(call.votes), call.decision) == (made, decision)
    assert (call.status, call.correct, call.passed) == (("ok", True, True) if decision else ("referred", False, False))
    assert harness.verify(trace).status == "passed"

    system, numbers = scripted(a=votes), itertools.count()
    own = harness.vote(lambda: system("a", next(numbers), 0, 0), len(votes), labels=LABELS)
    assert (len(own.votes), own.decision, own.answer, bool(own)) == (made, decision, decision, bool(decision))


def test_a_vote_in_which_every_call_fails_is_a_failure():
    (call,) = harness.run(task("a"), scripted(a="!"), 1, votes=3).calls()
    assert call.status == "error"
    with pytest.raises(ZeroDivisionError):
        harness.vote(lambda: 1 / 0)
    with pytest.raises(harness.InputError, match="text, not dict"):
        harness.vote(dict)


def test_without_a_decision_votes_must_agree_in_what_they_say():
    def among(*answers):
        return harness.vote(iter(answers).__next__, 3).answer

    assert among("The fee is $40.", "The fee is $45.", "the fee is **$45**.") == "The fee is $45."
    assert among("The fee is $40.", "The fee is $45.", "The fee is $50.") is None
    assert among("Sell the shares.", "Keep the shares.", "Buy more shares.") is None


def test_every_vote_has_its_own_seed_above_temperature_0():
    system = scripted(a="LHLHL")
    trace = harness.run(task("a"), system, 3, votes=5)
    sent = sorted(seed for *_, seed in system.asked)
    assert sent == list(range(sent[0], sent[0] + 15))
    assert [one.seed for call in trace.calls() for one in call.votes] == sent
    assert {
        one.seed for call in harness.run(task("a"), system, 2, votes=5, temperature=0).calls() for one in call.votes
    } == {42}
    with pytest.raises(harness.InputError, match="same draw"):
        harness.run(task("a"), system, votes=3, fixed_seed=True)


def test_tokens_and_cost_cover_every_vote(serve):
    server = serve(lambda received: "LOW")
    trace = harness.run(task("a"), "openai:x", 2, votes=5, base_url=server.url, prices=(1e6, 0))
    assert len(server.received) == trace.summary["votes"] == 6
    assert (trace.summary["prompt_tokens"], trace.summary["cost"]) == (60, 60)


def test_a_referral_shows_as_such_and_is_never_right_or_steady():
    trace = harness.run(task("a", "b"), scripted(a="L", b="LMH"), 4, votes=3, output="t.jsonl")
    figures = harness.drift(trace)
    (model,) = figures.to_dict()["models"]
    assert (model["accuracy"], model["decision_agreement"], model["referred"]) == (0.5, 0.5, 4)
    assert "referred to a person  4" in str(figures) and not trace.summary["failures"]
    verdict = harness.gate(trace, min_answers=4)
    assert [case.label for case in verdict.failing] == ["b"] and "referrals to a person in 1" in verdict.reason
    assert not harness.gate(trace, min_answers=4, min_accuracy=0, min_decisions=0)
    assert not harness.gate(trace, min_answers=4, max_flip_rate=0.4, min_overall_accuracy=0.5)
    assert harness.gate(trace, min_answers=4, max_flip_rate=0.5, min_overall_accuracy=0.5)
    harness.report(trace, output="r.html")
    assert "No majority: referred to a person" in Path("r.html").read_text(encoding="utf-8")

    old = harness.run(task("a", "b"), scripted(a="L", b="L"), 4)
    change = harness.gate(trace, against=old).against
    assert change.overall.value == change.parts["label", "LOW"].value == change.steadiness.value == -0.5


def test_a_referral_fails_a_task_with_nothing_else_to_fail():
    trace = harness.run({"prompts": [{"question": "Fee?"}]}, lambda prompt, repeat: f"${repeat}0.", 2, votes=3)
    assert not harness.gate(trace, min_answers=1, min_identity=0, max_flip_rate=1, min_overall_accuracy=0)
    assert [check.name for check in harness.gate(trace, min_answers=1).failing[0].faults] == ["referrals"]


def test_a_budget_counts_votes_and_resuming_pays_for_none_twice():
    system, script = scripted(a="LHLHL", b="LMHMH"), {"task": task("a", "b"), "repeats": 3, "votes": 5}
    for stage in range(1, 8):
        with pytest.raises(harness.RunStopped, match="max-calls"):
            harness.run(model=system, **script, max_calls=4, output="t.jsonl", resume=True)
        assert len(system.asked) == 4 * stage
        assert not harness.gate("t.jsonl", min_answers=1)
    for _ in range(2):
        trace = harness.run(model=system, **script, output="t.jsonl", resume=True)
        assert len(system.asked) == len(set(system.asked)) == trace.summary["votes"] == 30
    assert [call.status for call in trace.calls()] == ["ok"] * 3 + ["referred"] * 3
    assert not trace.summary["failures"] and harness.verify(trace)
    assert harness.run(model=system, **script, output="t.jsonl", resume=True, dry_run=True).calls == 0
    with pytest.raises(harness.InputError, match="--votes 5"):
        harness.run(model=system, **script | {"votes": 3}, output="t.jsonl", resume=True)


def test_a_dry_run_gives_the_fewest_calls_and_the_most(capsys):
    assert main(["run", "--task", "credit_risk", "--repeats", "2", "--votes", "5", "--dry-run", "--json"]) == 0
    counted = json.loads(capsys.readouterr().out)
    assert (counted["fewest_calls"], counted["calls"]) == (144, 240)


def test_regrading_counts_the_votes_again():
    first = harness.run(task("a", "b", labels=["LOW", "MEDIUM"]), scripted(a="LHH", b="LL"), 1, votes=3)
    assert [call.decision for call in first.calls()] == [None, "LOW"]
    again = harness.regrade(first, task("a", "b"), output="again.jsonl")
    assert [(call.decision, call.correct) for call in again.calls()] == [("HIGH", False), ("LOW", True)]
    assert harness.verify(again)


def test_the_judge_reads_votes():
    trace = harness.run(task("a"), scripted(a="L??"), 1, votes=3, judge=lambda prompt: "LOW")
    assert [call.decision for call in trace.calls()] == ["LOW"] and harness.verify(trace)


def test_an_answer_that_is_not_its_votes_majority_does_not_verify():
    (call,) = harness.run(task("a"), scripted(a="LL"), 1, votes=3).calls()
    assert follows(call)
    del call.votes[1]
    assert not follows(call)


def test_recordings_serve_votes_whether_or_not_they_were_voted():
    script = {"task": task("a"), "repeats": 2, "votes": 3}
    harness.run(model=scripted(a="LHHLL"), **script, output="voted.jsonl")
    harness.run(task("a"), scripted(a="LHHLL"), 6, output="plain.jsonl")
    for name in ("voted", "plain"):
        replay = harness.run(model=f"recorded:{name}.jsonl", **script)
        assert [call.decision for call in replay.calls()] == ["HIGH", "LOW"]
    with pytest.raises(harness.RunStopped, match="recording lacks"):
        harness.run(task("a"), "recorded:voted.jsonl", 1, votes=7)
