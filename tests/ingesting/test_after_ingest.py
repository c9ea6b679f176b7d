"""An imported trace in the other commands, and its way back into tests."""

import json
from pathlib import Path

import pytest

import harness
from harness import InputError, dataset
from harness.cli import main
from harness.notebook.sources import caption

CARD = "4111 1111 1111 1111"
LOANS = [
    {"time": "2025-03-01", "prompt": "Score 700. Lend?", "response": "APPROVE", "expected": "APPROVE"},
    {"time": "2025-03-01", "prompt": "Score 400. Lend?", "response": "DENY", "expected": "DENY"},
    {"time": "2025-03-08", "prompt": "Score 700. Lend?", "response": "DENY", "expected": "APPROVE"},
    {"time": "2025-03-08", "prompt": "Score 400. Lend?", "response": "DENY", "expected": "DENY"},
    {"time": "2025-03-02", "prompt": f"Freeze {CARD} for jo@example.com", "response": "", "error": "timeout"},
    {"time": "2025-03-09", "prompt": f"Freeze {CARD} for al@example.com", "response": "", "error": "timeout"},
]


def test_an_imported_trace_is_never_called_live(ingested):
    trace = harness.Trace(ingested([{"prompt": "Fee?", "response": "$5"}] * 16))
    verdict = harness.gate(trace)
    assert verdict.headline == "Passed, on imported answers" and verdict.to_dict()["imported"]
    for shown in (trace, verdict, harness.drift(trace), caption(trace), caption(trace.to_frame())):
        assert "live" not in str(shown).lower() and "log" in str(shown)


def test_a_log_of_decisions_alone_is_gated_on_them(ingested):
    rows = [{"case_id": "a", "decision": "approve"}] * 16
    assert harness.gate(ingested(rows), min_identity=0)
    assert not harness.gate(ingested([*rows, {"case_id": "a", "decision": "deny"}]), min_identity=0)


def test_two_imported_traces_are_compared_and_gated(ingested):
    rows = [{"prompt": f"Case {number}", "response": "a", "passed": True} for number in range(30)]
    ingested(rows).path.rename("old.jsonl")
    new = ingested([row | {"response": "b", "passed": False} for row in rows])
    assert harness.gate(new, against="old.jsonl").to_dict()["against"]["verdict"] == "worse"
    assert len(harness.compare("old.jsonl", new).pairs) == 1


def test_the_judge_takes_deepevals_columns_as_a_table_and_as_a_trace(ingested):
    row = {"input": "Fee?", "actual_output": "The fee is $25.", "retrieval_context": ["The fee is $25 a wire."]}
    for source in (ingested([row | {"context": ["Something else is said here."]}]), "log.jsonl"):
        (result,) = harness.judge(source, method="rules").results
        assert result["retrieved_documents"] == row["retrieval_context"]


def test_regrade_applies_a_tasks_rules_and_keeps_the_logs_own(ingested):
    old = ingested([{"prompt": "Fee?", "response": fee, "passed": True} for fee in ("$25", "$30")])
    new = harness.regrade(old, {"name": "fees", "expected": {"number": "$25"}}, output="new.jsonl")
    assert [[check.status for check in call.checks] for call in new.calls()] == [["passed"] * 2, ["failed", "passed"]]
    assert all(call.imported and call.regraded_from for call in new.calls()) and harness.verify(new)


def test_regrade_matches_cases_by_question_and_not_by_a_coincidence_of_ids(ingested):
    old = ingested([{"case_id": n, "prompt": f"Fee {name}?", "response": "$25"} for n, name in enumerate("abc", 1)])
    prompts = [{"question": "Fee b?", "expected_number": "$30"}, {"question": "Fee a?", "expected_number": "$25"}]
    with pytest.warns(UserWarning, match="no case for 1 logged case"):
        new = harness.regrade(old, {"prompts": prompts}, output="new.jsonl")
    assert [call.correct for call in new.calls()] == [True, False, None]
    with pytest.raises(InputError, match="None of its cases"):
        harness.regrade(old, {"prompts": ["Rate?"]}, output="none.jsonl")


def test_regrade_keeps_a_logged_decision(ingested):
    old = ingested([{"case_id": "a", "decision": one, "tool_names": []} for one in ("Approve", "deny")])
    task = {"labels": ["APPROVE", "DENY"], "prompts": [{"id": "a", "expected_decision": "APPROVE"}]}
    calls = list(harness.regrade(old, task, output="new.jsonl").calls())
    assert [(call.decision, call.correct, call.reading.path) for call in calls] == [
        ("APPROVE", True, ()),
        ("DENY", False, ()),
    ]


def test_regrade_with_no_task_lets_a_judge_read_what_the_rules_could_not(ingested):
    old = ingested([*LOANS[:2], LOANS[0] | {"response": "Go right ahead."}])
    assert [call.correct for call in old.calls()] == [True, False, True]
    same = harness.regrade(old, output="same.jsonl")
    assert [call.checks for call in same.calls()] == [call.checks for call in old.calls()]
    judged = harness.regrade(old, output="new.jsonl", judge=lambda prompt: "approve")
    assert [call.correct for call in judged.calls()] == [True] * 3


def test_failing_calls_become_cases_that_run(ingested):
    trace = ingested(LOANS)
    assert main(["dataset", "add", "loans", "trace.jsonl", "--failing"]) == 0
    version = dataset.load("loans")
    assert [(row["question"], row["meta"]["calls"]) for row in version.rows] == [
        ("Score 700. Lend?", 1),
        ("Freeze [card ****1111] for [email ****]", 2),
    ]
    assert version.lineage == {"source": "trace.jsonl", "generator": "failing calls", "run": trace.verify().evidence[0]}
    assert version.rows[0]["meta"]["place"] == "line 3"
    assert dataset.check("loans", min_rows=1).passed
    again = harness.run({"version": 1}, lambda prompt: "APPROVE", 1, cases=version.path)
    assert [call.correct for call in again.calls()] == [True, None]


def test_calls_are_chosen_by_date_and_by_change(ingested):
    trace = ingested(LOANS)
    assert dataset.add("all", trace).size == dataset.add("late", trace, since="2025-03-08").size == 3
    assert dataset.add("last", trace, since="2025-03-09").size == 1
    (row,) = dataset.add("moved", trace, changed=True, since="2025-03-08").rows
    assert (row["question"], row["meta"]["answer"]) == ("Score 700. Lend?", "DENY")
    for options, message in [({"since": "2026-01-01"}, "No call is chosen"), ({"since": "1/2/25"}, "such as")]:
        with pytest.raises(InputError, match=message):
            dataset.add("none", trace, **options)
    with pytest.raises(InputError, match="Ingest a log first"):
        dataset.add("none", "log.jsonl", failing=True)


def test_a_conversation_is_asked_again_as_it_was_and_masked_throughout(ingested):
    texts = {"system": "Client: jo@example.com", "user": f"Hi, {CARD}", "assistant": "Hello jo@example.com"}
    messages = [{"role": role, "content": text} for role, text in texts.items()]
    messages += [{"role": "user", "content": f"Freeze {CARD}"}, messages[-1]]
    version = dataset.add("chat", ingested([{"case_id": "jo@example.com", "messages": messages}]))
    assert "jo@" not in json.dumps(version.rows) and CARD not in json.dumps(version.rows)
    (call,) = harness.run({"version": 1}, lambda prompt, messages: "Done.", 1, cases=version.path).calls()
    assert [message["role"] for message in call.request["messages"]] == ["system", "user"]
    assert (len(call.answers), call.prompt) == (2, "Freeze [card ****1111]")


def test_a_runs_own_trace_gives_cases_too_unless_it_was_edited():
    task = {"labels": ["LOW", "HIGH"], "prompts": [{"question": q, "expected_risk": q} for q in ("LOW", "HIGH")]}
    trace = harness.run(task, lambda prompt: "LOW", 2, output="run.jsonl")
    (row,) = dataset.add("risk", trace, failing=True).rows
    assert (row["question"], row["expected_decision"]) == ("HIGH", "HIGH")
    Path("run.jsonl").write_text(trace.path.read_text().replace('"passed":false', '"passed":true'))
    with pytest.raises(InputError, match="seal breaks"):
        dataset.add("risk", trace)
