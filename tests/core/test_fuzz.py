"""Damaged tasks, steps, traces, logs and options end in a result or an InputError. A damaged trace never verifies."""

import copy
import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scripted import ScriptedServer, completion

import harness
from harness.cli.commands import COMMANDS
from harness.cli.parsing import flags_of, keywords_for
from harness.errors import InputError

TASK = {
    "system_prompt": "Rate the loan.",
    "template": "{question} {score}",
    "temperature": 0.0,
    "seed": 42,
    "examples": [{"question": "q", "answer": "a"}],
    "compliance_requirements": ["ECOA"],
    "output_schema": {"type": "object", "required": ["risk"], "properties": {"risk": {"enum": ["LOW", "HIGH"]}}},
    "expected": {"length": {"min_words": 1}, "must_contain": ["due"], "number": "$5", "tolerance": 0.1},
    "prompts": [{"question": "q", "expected_risk": "LOW", "profile": {"score": 1}, "settings": {"seed": 1}}],
}
GONE = object()
ROW = {"case_id": "a", "model": "m", "temperature": 0, "response": "$5", "decision": "y", "tool_names": ["t"]}
ODD = st.sampled_from([None, True, 0, -1, 1.5, 10**30, float("inf"), "", "nan", "\ud800", "{", [], [None], [{}], {}])


def model(messages):
    return '{"risk": "LOW", "why": "$5 is due"}'


def places(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*above, key)
        yield from places(value[key], (*above, key))


def changed(value, place, new):
    value = copy.deepcopy(value)
    holder = reduce(getitem, place[:-1], value)
    if new is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = new
    return value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def sealed(folder):
    harness.run({"loans": TASK}, model, repeats=2, output=folder / "sealed.jsonl")
    assert harness.verify(folder / "sealed.jsonl").passed
    assert harness.gate(folder / "sealed.jsonl", min_answers=1).passed
    return (folder / "sealed.jsonl").read_bytes()


def assert_noticed(path, content):
    path.write_bytes(content)
    with suppress(InputError):
        repr(harness.drift(path))
    with suppress(InputError):
        assert not harness.verify(path).passed
    with suppress(InputError):
        assert not harness.gate(path, min_answers=1).passed


@given(st.sampled_from(list(places(TASK))), ODD)
@example(("prompts", 0, "settings", "seed"), None)
def test_a_task_file_with_an_odd_value_runs_or_is_refused(folder, place, new):
    (path := folder / "task.json").write_text(json.dumps({"loans": changed(TASK, place, new)}), encoding="ascii")
    with suppress(InputError):
        trace = harness.run(str(path), model, repeats=1, output=folder / "run.jsonl", overwrite=True)
        assert [call["status"] for call in trace] == ["ok"]


@given(st.data(), ODD)
def test_an_edited_trace_never_passes(folder, sealed, data, new):
    calls = [json.loads(line) for line in sealed.splitlines()]
    edited = changed(calls, data.draw(st.sampled_from(list(places(calls)))), new)
    if edited != calls:
        assert_noticed(folder / "edited.jsonl", "".join(json.dumps(call) + "\n" for call in edited).encode())


@given(st.data())
def test_a_trace_with_a_piece_missing_never_passes(folder, sealed, data):
    start = data.draw(st.integers(0, len(sealed) - 20))
    end = data.draw(st.integers(start + 10, len(sealed)))
    assert_noticed(folder / "cut.jsonl", sealed[:start] + sealed[end:])


@given(st.sampled_from(list(places(ROW))), ODD)
@example(("temperature",), "nan")
def test_a_log_with_an_odd_value_counts_every_call_or_is_refused(folder, place, new):
    (path := folder / "log.jsonl").write_text(2 * (json.dumps(changed(ROW, place, new)) + "\n"), encoding="ascii")
    with suppress(InputError):
        figures = json.loads(json.dumps(harness.drift(path).to_dict(), allow_nan=False))
        assert sum(case["calls"] for case in figures["cases"]) == 2


@given(st.data(), ODD | st.just(GONE))
def test_an_unfinished_trace_with_an_odd_value_resumes_or_is_refused(folder, sealed, data, new):
    call = json.loads(sealed.splitlines()[0]) | {"seal": None}
    line = json.dumps(changed(call, data.draw(st.sampled_from(list(places(call)))), new))
    (path := folder / "unfinished.jsonl").write_text(line + "\n", encoding="utf-8-sig")
    with suppress(InputError):
        assert harness.run({"loans": TASK}, model, repeats=2, output=path, resume=True).verify()
        harness.verify(path)


LOOKUP = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
AGENT = {
    "max_steps": 3,
    "tools": [{"name": "lookup", "description": "Finds a client.", "parameters": LOOKUP, "result": {"listed": False}}],
    "expected": {"tools": {"must_call": ["lookup"], "in_order": ["lookup"]}},
    "prompts": [
        {
            "messages": [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}],
            "turns": ["Is Ann listed?", "Sure?"],
            "tool_results": {"lookup": [1]},
        }
    ],
}
STEP = {"response": "", "tool_calls": [{"name": "lookup", "arguments": {"name": "Ann"}, "id": "1", "result": None}]}
SENT_STEP = [{"id": "1", "extra_content": {}, "function": {"name": "lookup", "arguments": {"name": "Ann"}}}]
DEEP = st.sampled_from([json.loads("[" * depth + "]" * depth) for depth in (99, 250, 400)])


def run_agent(folder, task, system, **options):
    """Whatever happened, both calls are in a trace that verifies and can be measured."""
    trace = harness.run(task, system, 2, output=folder / "agent.jsonl", overwrite=True, **options)
    assert len(trace) == 2 and harness.verify(trace)
    repr(harness.drift(trace))
    return list(trace.calls())


def agent_that_sends(step):
    return lambda prompt, messages, tools: step if messages[-1]["role"] == "user" else "No."


def test_the_agent_passes_before_it_is_damaged(folder):
    calls = run_agent(folder, AGENT, agent_that_sends(STEP))
    assert [(call.path, call.passed) for call in calls] == [(("lookup", "lookup"), True)] * 2


@given(st.sampled_from(list(places(AGENT))), ODD | DEEP)
@example(("tools", 0, "name"), None)
def test_tools_and_turns_with_an_odd_value_run_or_are_refused(folder, place, new):
    (path := folder / "agent.json").write_text(json.dumps(changed(AGENT, place, new)), encoding="ascii")
    with suppress(InputError):
        run_agent(folder, str(path), agent_that_sends(STEP))


@given(st.sampled_from(list(places(STEP))), ODD | DEEP)
def test_an_odd_step_of_a_function_never_stops_the_run(folder, place, new):
    run_agent(folder, AGENT, agent_that_sends(changed(STEP, place, new)))


@pytest.fixture(scope="module")
def server():
    with ScriptedServer(None) as scripted:
        yield scripted


@given(st.sampled_from(list(places(SENT_STEP))), ODD | DEEP)
@example((0, "function", "arguments", "name"), json.loads("[" * 400 + "]" * 400))
def test_an_odd_step_of_a_server_never_stops_the_run(folder, server, place, new):
    step = completion(None, "tool_calls")
    step["choices"][0]["message"]["tool_calls"] = changed(SENT_STEP, place, new)
    server.script = lambda received: step if received.body["messages"][-1]["role"] == "user" else "No."
    run_agent(folder, AGENT, "m", base_url=server.url, retries=0)


@given(ODD | DEEP)
def test_an_odd_result_of_a_tool_never_stops_the_run(folder, result):
    task = {"tools": [{"name": "lookup", "function": lambda name: result}], "prompts": ["Is Ann listed?"]}
    assert [call.answers for call in run_agent(folder, task, agent_that_sends(STEP))] == [["No."]] * 2


FLAGS = ["--" + name.replace("_", "-") for name, *_ in flags_of(COMMANDS["run"])]
WORDS = ["1", "-1", "0.5", "nan", "", "--", "-", "=", "x", "\ud800", "9" * 5000]
TABLES = ["[run]\n", "[gate]\n", "[[run]]\n", "[run.x]\n", "[probes]\n", "[" + "a." * 2000 + "a]\n"]
TOML = [*TABLES, "repeats = ", "task = ", "1", "true", "{}", "[]", "9" * 5000, '"', "[", "\n"]


@given(st.lists(st.sampled_from(FLAGS) | st.sampled_from(WORDS), max_size=5))
def test_any_flags_give_keywords_or_are_refused(words):
    with suppress(InputError):
        assert "task" in keywords_for("run", COMMANDS["run"], ["--task", "t", *words], COMMANDS)


@given(st.lists(st.sampled_from(TOML), max_size=8))
@example(TABLES[-1:])
@example(["[run]\n", "repeats = ", "9" * 5000])
def test_any_config_gives_keywords_or_is_refused(folder, pieces):
    (path := folder / "team.toml").write_text("".join(pieces), encoding="utf-8")
    with suppress(InputError):
        assert keywords_for("run", COMMANDS["run"], ["--task", "t", "--config", str(path)], COMMANDS)["task"] == ["t"]
