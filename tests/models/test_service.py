"""A constructed RAG service with its own JSON shape, from the command line."""

import json
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import harness
from harness import InputError
from harness.cli import main

KEY = "k3y/of+the=service"
FEES = {"doc": "fees.pdf", "text": "A wire costs $42 and cannot be reversed."}


@pytest.fixture
def service(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    state = {"text": "A wire costs $42.", "doc": FEES}

    def script(received):
        docs = [state["doc"] | {"score": 0.8 + received.number / 1e4}]
        return {"data": {"text": state["text"], "docs": docs, "echo": received.headers["x-key"]}}

    server = serve(script)

    def describe(**changes):
        described = {"url": f"{server.root}/ask", "headers": {"X-Key": "${MY_KEY}"}, "body": {"query": "{prompt}"}}
        Path("rag.json").write_text(json.dumps(described | {"answer": "data.text", "sources": "data.docs"} | changes))
        return "service:rag.json"

    describe()
    Path("task.json").write_text(json.dumps({"fees": {"prompts": ["What does a wire cost?", "And a wire abroad?"]}}))
    return server, state, describe


def command(line):
    return main(line.split())


def test_from_a_service_through_the_judge_to_a_signed_pack(service):
    server, state, _ = service
    assert command("run --task task.json --model service:rag.json --output t.jsonl") == 0
    assert command("gate t.jsonl") == 0 and harness.judge("t.jsonl", method="rules")
    assert command("baseline --suite task.json --skip sampling golden --model service:rag.json") == 0
    asked = len(server.received)
    assert command("check baseline.json") == 2 and len(server.received) == asked
    assert command("check baseline.json --model service:rag.json") == 0
    state["doc"] = FEES | {"doc": "withdrawn.pdf"}
    assert harness.check("baseline.json", "service:rag.json").verdict == "ALERT"
    assert not any(KEY in path.read_text() for path in Path().glob("*.json*"))


def test_probes_reach_a_service(service):
    seeds = [{"input_id": "a", "prompt": "What does a wire cost?", "expected_output": "$42"}]
    assert harness.probes.run("perturbation_robustness", seeds, "service:rag.json").score == 1


@pytest.mark.parametrize(
    ("text", "passes"),
    [("It is $42 [1].", True), ("It is $42 [fees.pdf].", True), ("It is $24.", False), ("It is $42 [3].", False)],
)
def test_an_answer_is_held_to_its_own_sources(service, text, passes):
    service[1]["text"] = text
    assert harness.run("task.json", "service:rag.json", 1).records[0]["passed"] == passes


def test_values_stay_values(service):
    server, _, describe = service
    question = '"}, "admin": true, "x": "${MY_KEY} {seed} ../?a=b#c'
    body = {"query": "Q: {prompt}", "options": {"seed": "{seed}", "chat": "{messages}"}}
    harness.run({"prompts": [question]}, describe(body=body, url=server.root + "/ask/{prompt}?q={prompt}"), 1)
    (received,) = server.received
    chat = [{"role": "user", "content": question}]
    assert received.body == {"query": f"Q: {question}", "options": {"seed": 42, "chat": chat}}
    address = urlsplit(received.path)
    assert (unquote(address.path), parse_qs(address.query)) == (f"/ask/{question}", {"q": [question]})


def test_a_wrong_path_is_a_failed_call_that_names_the_right_ones(service):
    (call,) = harness.run({"prompts": ["q"]}, service[2](answer="data.txt"), 1).calls()
    assert call.status == "error" and "data.text" in call.error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"body": {"query": "{promt}"}}, "Did you mean 'prompt'"),
        ({"body": {"query": "fixed"}}, "never sent"),
        ({"headers": {"X-Key": "${NOT_SET_HERE}"}}, "NOT_SET_HERE"),
        ({"anwser": "a"}, "Did you mean 'answer'"),
        ({"url": "http://{prompt}/ask"}, "cannot choose the server"),
    ],
)
def test_a_mistake_in_the_file_stops_the_run(service, change, message):
    with pytest.raises(InputError, match=message):
        harness.run("task.json", service[2](**change))
