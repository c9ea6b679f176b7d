"""Agents, conversations and extraction, on constructed systems."""

import json
import threading
from pathlib import Path

import pytest
from scripted import completion, error

import harness
from harness import InputError
from harness.graders import grade
from harness.tables import write_table

BY_NAME = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}


def triage(lookup=lambda name: {"listed": False}, **more):
    tools = [{"name": "sanctions", "parameters": BY_NAME, "function": lookup}, {"name": "history", "result": [1, 2]}]
    case = {"id": "a", "question": "Alert on Ann.", "expected_decision": "CLOSE"}
    rules = {"tools": {"must_call": ["sanctions"]}}
    return {"labels": ["CLOSE", "ESCALATE"], "tools": tools, "expected": rules, "prompts": [case]} | more


def calling(name, arguments):
    reply = completion(None, "tool_calls")
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    reply["choices"][0]["message"]["tool_calls"] = [{"id": f"id_{name}", "type": "function", "function": function}]
    return reply


def agent(*plans):
    """Each repeat follows a plan of tool calls, chosen by its seed, and then closes the alert."""

    def script(received):
        plan = plans[received.body["seed"] % len(plans)]
        done = sum(message["role"] == "tool" for message in received.body["messages"])
        return calling(*plan[done]) if done < len(plan) else "Decision: CLOSE"

    return script


def play(server, task, repeats=4, **options):
    return harness.run(task, "m", repeats, base_url=server.url, temperature=1, **options)


def faults(trace, **thresholds):
    return {check.name for check in harness.gate(trace, min_answers=1, **thresholds).result.checks if not check.passed}


SANCTIONS, HISTORY = ("sanctions", {"name": "Ann"}), ("history", {})


def test_an_episode_is_played_with_native_tool_calls_and_kept_whole(serve):
    server = serve(agent([SANCTIONS, HISTORY]))
    trace = play(server, triage(), 2, output="t.jsonl", concurrency=1)
    call = next(trace.calls())
    assert [(one.name, one.arguments, one.result) for one in call.all_tool_calls] == [
        ("sanctions", {"name": "Ann"}, {"listed": False}),
        ("history", {}, [1, 2]),
    ]
    assert (call.passed, call.prompt_tokens, faults(trace)) == (True, 30, set())
    sent = server.received[1].body
    assert "episode" not in sent and sent["tools"][0]["function"]["name"] == "sanctions"
    assert sent["messages"][-1] == {"role": "tool", "tool_call_id": "id_sanctions", "content": '{"listed": false}'}
    assert next(harness.run(triage(), "recorded:t.jsonl", 2, temperature=1).calls()).steps == call.steps
    assert harness.verify(harness.regrade(trace, triage(), output="again.jsonl"))


def test_a_right_decision_that_skipped_a_check_fails(serve):
    trace = play(serve(agent([SANCTIONS, HISTORY], [HISTORY])), triage())
    figures = harness.drift(trace)
    (model,) = figures.to_dict()["models"]
    assert (model["accuracy"], model["decision_agreement"], model["path_agreement"]) == (1, 1, 0.5)
    assert model["pass_k"] == pytest.approx([1 / 2, 1 / 6, 0, 0])
    assert faults(trace) == {"paths", "rules"} and "first part at step 1" in str(figures)


def test_other_arguments_are_drift(serve):
    trace = play(serve(agent([HISTORY, SANCTIONS], [HISTORY, ("sanctions", {"name": "Bob"})])), triage())
    (case,) = harness.drift(trace).to_dict()["cases"]
    assert (case["path_agreement"], case["argument_agreement"], case["parts_at"]["step"]) == (1, 0.5, 2)
    assert (faults(trace), faults(trace, min_paths=0)) == ({"paths"}, set())


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("wire_money", {}), "no tool named"),
        (("sanctions", {"nome": "Ann"}), "Missing field name"),
        (("sanctions", '{"name": "An'), "not a JSON object"),
        (("sanctions", {"name": "Boom"}), "KeyError"),
    ],
)
def test_a_faulty_tool_call_is_recorded_and_never_a_pass(serve, step, message):
    trace = play(serve(agent([step, SANCTIONS])), triage(lambda name: {"Ann": False}[name]), 1)
    (call,) = trace.calls()
    assert message in call.steps[0].tool_calls[0].error
    assert (call.correct, call.passed, faults(trace)) == (True, False, {"rules"})


def test_the_step_limit_is_a_failed_call_that_keeps_its_steps(serve):
    trace = play(serve(agent([HISTORY] * 9)), triage(max_steps=3), 1, output="t.jsonl")
    (call,) = trace.calls()
    assert (call.status, len(call.steps)) == ("step_limit", 3) and "calls" in faults(trace)
    assert next(harness.run(triage(max_steps=3), "recorded:t.jsonl", 1, temperature=1).calls()).status == "step_limit"


@pytest.mark.parametrize(
    ("result", "message"),
    [("x" * 1_000_001, "1,000,000 characters"), (json.loads("[" * 200 + "]" * 200), "100 levels"), (10**30, "JSON")],
    ids=["long", "deep", "huge number"],
)
def test_a_result_past_a_limit_is_the_tools_fault(serve, result, message):
    (call,) = play(serve(agent([SANCTIONS])), triage(lambda name: result), 1).calls()
    assert message in call.steps[0].tool_calls[0].error and not call.passed


def test_an_episode_that_outgrows_its_limit_fails_and_leaves_a_trace_that_opens():
    def app(prompt, messages, tools):
        return {"tool_calls": [{"name": "sanctions", "arguments": {"name": "Ann"}}] * 8}

    trace = harness.run(triage(lambda name: "x" * 999_000), app, 1)
    (call,) = trace.calls()
    assert (call.status, len(call.steps)) == ("step_limit", 1) and "10,000,000" in call.error
    assert harness.verify(trace)


def test_a_reply_too_large_for_a_line_is_one_failed_call(monkeypatch):
    monkeypatch.setattr("harness.core.journal.MOST_LINE_BYTES", 1_000_000)
    trace = harness.run({"prompts": ["q"]}, lambda _, repeat: {"response": "A.", "sources": ["x " * repeat * 10**6]}, 2)
    assert [call.status for call in trace.calls()] == ["ok", "error"] and "limit of 1 MB" in str(trace)
    assert harness.verify(trace)


def test_a_retry_runs_no_tool_twice_and_a_resume_says_that_it_may(serve):
    looked_up, script = [], agent([SANCTIONS])
    server = serve(lambda received: error(500, "down") if received.number in (1, 4) else script(received))
    task = triage(lambda name: looked_up.append(name))
    assert "twice" not in str(play(server, task, 1)) and looked_up == ["Ann"]
    play(server, task, 1, retries=0, output="t.jsonl")
    with pytest.warns(UserWarning, match="may run twice"):
        assert "may have run twice" in str(play(server, task, 1, output="t.jsonl", resume=True))


def test_as_many_tools_run_at_once_as_there_are_calls(serve):
    together = threading.Barrier(40)
    task = triage(lambda name: together.wait(60))
    assert all(call.passed for call in play(serve(agent([SANCTIONS])), task, 40, concurrency=40).calls())


def test_a_function_may_leave_the_tools_to_the_runner_and_repeats_share_nothing():
    def app(prompt, messages, tools):
        if messages[-1]["role"] == "user":
            messages.append({"role": "user", "content": "a stray edit"})
            return {"tool_calls": [{"name": "sanctions", "arguments": {"name": "Ann"}}]}
        return "ESCALATE" if json.loads(messages[-1]["content"])["listed"] and len(messages) == 3 else "CLOSE"

    task = triage()
    task["prompts"] = [{"question": "q", "tool_results": {"sanctions": {"listed": True}}}]
    assert harness.run(task, app, 3).answers() == ["ESCALATE"] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expected": {"tools": {"must_not_call": ["sanction"]}}}, "Did you mean 'sanctions'"),
        ({"tools": [{"name": "sanctions"}]}, "needs a"),
        ({"prompts": [{"question": "q", "tool_results": {"history": "x" * 1_000_001}}]}, "1,000,000 char"),
        ({"prompts": [{"turns": ["Why?"] * 201}]}, "200 turns"),
        ({"max_steps": 201}, "1 to 200"),
        ({"prompts": [{"question": "q", "tool_results": {"histroy": 1}}]}, "Did you mean 'history'"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_a_mistake_in_the_tools_stops_the_run(change, message):
    with pytest.raises(InputError, match=message):
        harness.run(triage(**change), lambda prompt: "CLOSE")


TURNS = ["Hello, it is Ann.", "What is the fee?", "Thanks."]


def chat(prompt, messages, repeat):
    assert [message["content"] for message in messages[::2]] == TURNS[: len(messages) // 2 + 1]
    return {"What is the fee?": f"It is ${25 + 5 * (repeat % 2)}.", "Thanks.": "Goodbye."}.get(prompt, "Hello, Ann.")


@pytest.mark.parametrize("cell", [json.dumps(TURNS), "\n".join(TURNS)])
def test_a_conversation_drifts_at_a_middle_turn(cell):
    write_table("chats.csv", [{"id": "a", "turns": cell}])
    trace = harness.run({"expected": {"must_not_contain": ["$30"]}} | {"version": 1}, chat, 4, cases="chats.csv")
    assert trace.answers() == ["Goodbye."] * 4
    assert faults(trace, min_identity=0) == {"facts", "rules"}
    assert harness.drift(trace).cases[0].rates["material_drift"].value == 0.5
    assert "answer to turn 2: It is $25." in harness.drift(trace).cases[0].parting[1]


def test_a_fault_in_a_sheet_of_turns_is_named():
    Path("chats.csv").write_text("id,turns\n")
    with pytest.raises(InputError, match="no rows"):
        harness.run({"version": 1}, chat, cases="chats.csv")


def test_a_function_that_cannot_see_the_conversation_is_refused():
    with pytest.raises(InputError, match="`messages` parameter"):
        harness.run({"prompts": [{"turns": TURNS}]}, lambda prompt: "Hello.")


def test_a_changed_source_is_drift_and_a_changed_score_is_not():
    def agreement(source):
        trace = harness.run(
            {"prompts": ["q"]}, lambda prompt, repeat: {"response": "$5.", "sources": [source(repeat)]}, 2
        )
        return harness.drift(trace).cases[0].rates["fact_agreement"].value

    assert agreement(lambda n: {"doc": "fees.pdf", "text": "It is $5.", "score": 0.8 + n / 100, "rank": n}) == 1
    assert (
        agreement(lambda n: {"doc": f"fees{n}.pdf"}) == agreement(lambda n: {"doc": "a", "text": f"It is ${n}."}) == 0.5
    )


@pytest.mark.parametrize(
    ("right", "given", "status"),
    [
        ("$58,471 million", "USD 58.471bn", "passed"),
        ("$58,471 million", 58471, "failed"),
        ("1,200.00", 1200, "passed"),
        ("1,200-", -1200, "passed"),
        ("1,200-", 1200, "failed"),
        ("1200", 1200.4, "failed"),
        ("-5", 5, "failed"),
        ("6.5%", "6.50 percent", "passed"),
        ("007", "7", "failed"),
        ("2025-01-31", "31 January 2025", "passed"),
        ("2025-01-31", "2025-01-30", "failed"),
        ("03/04/2025", "2025-04-03", "not assessed"),
        ("Zoë O'Neil", " zoë o’neil", "passed"),
        ("Ann Lee", "Anne Lee", "failed"),
        ("UK; France", ["France", "uk"], "passed"),
        (["UK"], ["UK", "France"], "failed"),
        ("Korea, Republic of", ["Korea, Republic of"], "passed"),
        ("45688", "2025-01-31", "not assessed"),
        ("１２００.５０", 1200.5, "passed"),
        ("BBB-", "BBB", "failed"),
        ("12-34-56", "123456", "passed"),
        ("v1.10", "v11.0", "failed"),
        ("-5 to 5", "5 to 5", "failed"),
        ("ann.lee@example.com", "annlee@example.com", "failed"),
        ("Ann@Example.com", "ann@example.com", "passed"),
        ("Yes", "true", "passed"),
        ("1", "(1)", "failed"),
        ("maybe", True, "failed"),
        ("yes", True, "passed"),
        ("no", True, "failed"),
        (None, None, "passed"),
        (None, "Ltd", "failed"),
        (0, None, "failed"),
        ({"city": "Leeds"}, {"city": "LEEDS", "zip": "LS1"}, "passed"),
        ([{"item": "Fee", "cost": "$5"}], [{"item": "fee", "cost": 6}], "failed"),
    ],
)
def test_a_field_is_compared_as_its_kind_demands(right, given, status):
    assert grade(json.dumps({"x": given}), {"fields": {"x": right}}).status == status


def test_a_list_of_objects_inside_a_nested_field_can_disagree():
    task = {"prompts": ["q"], "expected": {"fields": {"loan": {"fees": [{"cost": 5}]}}}}
    trace = harness.run(task, lambda prompt, repeat: json.dumps({"loan": {"fees": [{"cost": 5 + repeat}]}}), 2)
    assert harness.drift(trace).to_dict()["models"][0]["fields"] == {"loan.fees": {"accuracy": 0.5, "agreement": 0.5}}


def test_a_spreadsheets_error_is_no_right_value():
    with pytest.raises(InputError, match="#DIV/0!"):
        grade('{"x": 1}', {"fields": {"x": "#DIV/0!"}})


def test_right_values_come_from_a_sheets_columns():
    properties = {"risk": {"enum": ["LOW", "HIGH"]}, "name": {"type": "string"}, "tax_id": {"type": ["string", "null"]}}
    task = {"version": 1, "output_schema": {"type": "object", "properties": properties}}
    Path("forms.csv").write_text("question,Expected Risk,Expected Name,Expected Tax ID\nForm 1,LOW,Ann Lee,\n")

    def extractor(prompt, repeat):
        return {"risk": "LOW", "name": "Anne Lee" if repeat else "Ann Lee", "tax_id": None}

    trace = harness.run(task, extractor, 4, cases="forms.csv")
    (model,) = harness.drift(trace).to_dict()["models"]
    assert model["fields"] == {
        "name": {"accuracy": 0.25, "agreement": 0.75},
        "tax_id": {"accuracy": 1, "agreement": 1},
        "risk": {"accuracy": 1, "agreement": 1},
    }
    assert faults(trace) == {"identity", "facts", "fields", "accuracy"}
    assert (faults(trace, min_fields=0.25), "fields" in faults(trace, min_fields=0.5)) == (set(), True)
    assert "name" in str(harness.gate(trace))


def test_a_card_in_a_tools_arguments_is_masked_wherever_steps_are_shown():
    def app(prompt, repeat):
        card = ("4111111111111111", "5555555555554444")[repeat % 2]
        return {"response": "Done.", "tool_calls": [{"name": "block", "arguments": {"card": card}, "result": True}]}

    trace, other = (harness.run({"prompts": ["q"]}, app, repeats) for repeats in (3, 2))
    shown = [harness.report(trace).html(), *map(str, (harness.gate(trace), harness.compare(trace, other)))]
    assert "****4444" in shown[0] and not any(digits in text for text in shown for digits in ("411111", "555555"))
