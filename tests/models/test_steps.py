"""Tool calls as the embedded engine plays them, with a scripted server in its place."""

import json
from pathlib import Path

import jsonschema
import pytest
from scripted import completion

import harness
from harness.core.case import Case, Tool
from harness.models import local
from harness.models.steps import as_step

LOOK_UP = '{"check_sanctions": {"name": "Ines Ashgrove"}}'


@pytest.fixture
def engine(serve, monkeypatch):
    """A local model whose engine gives these replies in turn, and that engine."""

    def start(*replies):
        server = serve(lambda received: replies[received.number])

        async def start_engine(self):
            return server.root

        monkeypatch.setattr(local.metadata, "version", lambda name: "1")
        monkeypatch.setattr(local, "fetch", lambda which: (Path("weights"), {"name": which}))
        monkeypatch.setattr(local.LocalModel, "start_engine", start_engine)
        return local.LocalModel("local:granite", "granite", {"prompt_cache": True}), server

    return start


def triage(model):
    return next(harness.run("alert_triage", model, 1, only=["alert_101"], retries=0).calls())


def test_the_runner_sees_tool_calls_and_a_plain_answer(engine):
    model, server = engine(LOOK_UP, '{"final answer": {"decision": "ESCALATE"}}')
    call = triage(model)
    assert [(tool.name, tool.result) for tool in call.all_tool_calls] == [("check_sanctions", {"listed": True})]
    assert (call.response, call.decision, "tools" in call.request) == ('{"decision": "ESCALATE"}', "ESCALATE", True)
    first, second = (received.body for received in server.received)
    added = [{"role": "assistant", "content": LOOK_UP}, {"role": "user", "content": 'Result: {"listed": true}'}]
    assert "tools" not in second and second["messages"] == first["messages"] + added


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (completion(LOOK_UP[:20], "length"), "cut_off"),
        ("DISMISS", "bad_reply"),
        ("[1]", "bad_reply"),
        ('{"final answer": ""}', "empty"),
    ],
)
def test_what_is_not_a_whole_step_is_no_answer(engine, reply, status):
    assert triage(engine(reply, reply)[0]).status == status


def test_earlier_answers_of_a_conversation_are_shown_as_steps(engine):
    model, server = engine('{"final answer": "25"}', '{"final answer": "Goodbye."}')
    task = {"tools": [{"name": "fees", "result": 25}], "prompts": [{"turns": ["The fee?", "Thanks."]}]}
    assert next(harness.run(task, model, 1).calls()).answers == ["25", "Goodbye."]
    assert json.loads(server.received[1].body["messages"][2]["content"]) == {"final answer": "25"}


def test_a_step_is_one_tool_or_the_answer_and_references_still_resolve():
    by_level = {"$defs": {"Level": {"enum": ["LOW"]}}, "properties": {"level": {"$ref": "#/$defs/Level"}}}
    case = Case(settings={"output_schema": by_level}, tools=(Tool("rate", "", by_level, None, 1),))
    schema = as_step(case.request(0, 0, False))["response_format"]["json_schema"]["schema"]
    fits = jsonschema.Draft202012Validator(schema).is_valid
    low = {"level": "LOW"}
    assert fits({"rate": low}) and fits({"final answer": low})
    assert not any(map(fits, [{"rate": {"level": "HIGH"}}, {"other": low}, {"rate": low, "final answer": low}, {}]))


def test_the_context_allows_for_every_turn_and_result(engine):
    def context(**parts):
        model, _ = engine()
        case = Case(
            messages=[{"role": "user", "content": "Hi."}], settings={"max_tokens": 300, "max_steps": 3}, **parts
        )
        model.expect([("a", case.request(0, 0, False), 0)])
        return model.slot_tokens

    assert context() == 512
    assert context(turns=("7" * 400, "Bye.")) >= 3 * 300 + 400
    assert context(tools=(Tool("ledger", "", {}, None, "7" * 2000),)) >= 3 * 300 + 2 * 2000
