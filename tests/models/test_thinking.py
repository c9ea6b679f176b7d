"""Models that think first, played by loopback servers that count thinking against the cap."""

import json

import pytest
from scripted import completion, error, fit_the_schema

import harness
from harness.cli import main
from harness.models.choose import choose_model
from harness.paths import resource

TASK = {"prompts": ["Hi"], "max_tokens": 20}
STYLES = ["field", "inline", "counted", "left out", "hidden", "error"]


def thinker(style="field", thinks=300, answer=fit_the_schema):
    """Each word is a token."""

    def script(received):
        cap = received.body.get("max_tokens", 10**6)
        words = answer(received).split(" ")
        thought, said = min(thinks, cap), words[: max(0, cap - thinks)]
        text, thinking = " ".join(said), "hmm " * thought
        if style == "error" and not said:
            return error(400, "Could not finish the message because max_tokens or model output limit was reached.")
        if style == "inline":
            text = f"<think>{thinking}</think>{text}" if said else f"<think>{thinking}"
        reply = completion(text, "stop" if said == words else "length")
        spent = thought + len(said)
        reply["usage"] = {"prompt_tokens": 10, "completion_tokens": spent, "total_tokens": 10 + spent}
        if style == "field":
            reply["choices"][0]["message"]["reasoning"] = thinking
        elif style == "counted":
            reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": thought}
        elif style == "left out":
            reply["usage"]["completion_tokens"] = len(said)
        return reply

    return script


@pytest.mark.parametrize("opening_only", [False, True])
@pytest.mark.parametrize("thinks", [18, 300, 5000])
@pytest.mark.parametrize("style", STYLES)
def test_thinking_gets_room_and_the_trace_says_so(serve, style, thinks, opening_only):
    server = serve(thinker(style, thinks))
    trace = harness.run(TASK | {"opening_only": opening_only}, "m", 3, base_url=server.url, concurrency=1, retries=0)
    calls = list(trace.calls())
    assert [call.text for call in calls] == ["It is $5."] * 3
    assert {attempt.status for attempt in calls[0].attempts} == {"thinking"} and not calls[1].attempts
    assert calls[0].request["max_tokens"] == 20 and "as the model thinks first" in str(trace)
    assert not calls[0].spoilt
    replay = harness.run(TASK | {"opening_only": opening_only}, f"recorded:{trace.path}", 3)
    assert replay.answers() == trace.answers()


@pytest.mark.parametrize("style", STYLES[:4])
@pytest.mark.parametrize(("thinks", "requests"), [(300, 2), (10**6, 3)])
def test_an_endless_answer_or_thought_is_still_cut_off(serve, style, thinks, requests):
    server = serve(thinker(style, thinks, lambda received: "word " * 50_000))
    trace = harness.run(TASK, "m", 1, base_url=server.url)
    assert (trace.records[0]["status"], len(server.received)) == ("cut_off", requests)


def test_a_model_that_does_not_think_gets_no_room(serve):
    server = serve(thinker("hidden", 0, lambda received: "word " * 50))
    trace = harness.run(TASK, "m", 1, base_url=server.url)
    assert (trace.records[0]["status"], len(server.received)) == ("cut_off", 1)


def test_thinking_alone_is_no_opening(serve):
    server = serve(thinker("inline", 10**6))
    assert not harness.run(TASK | {"opening_only": True}, "m", 1, base_url=server.url).answers()


@pytest.mark.parametrize(("template", "cap"), [(b"<think>", 4116), (b"", 20)])
def test_an_embedded_model_that_can_think_has_room_from_the_start(tmp_path, template, cap):
    pytest.importorskip("xllamacpp")
    (weights := tmp_path / "own.gguf").write_bytes(b"GGUF" + template)
    model, request = choose_model(f"local:{weights}"), {"messages": [{"content": "Hi"}], "max_tokens": 20}
    model.expect([("a case", request, 0)])
    assert model.slot_tokens > model.body(request)["max_tokens"] == cap


@pytest.mark.parametrize("said", ["is too large for the maximum context length", "cannot be greater than 4000"])
def test_a_server_with_less_room_gives_what_it_has(serve, said):
    refusal = error(400, f"'max_tokens' {said}")
    server = serve(lambda received: refusal if received.body.get("max_tokens", 0) > 4000 else thinker()(received))
    assert harness.run(TASK, "m", 4, base_url=server.url).answers() == ["It is $5."] * 4


@pytest.mark.parametrize("task", json.loads(resource("prompts", "templates.json").read_text(encoding="utf-8")))
def test_every_built_in_task_is_answered(serve, task):
    trace = harness.run(task, "m", 1, base_url=serve(thinker(thinks=3000)).url, sample=1)
    assert [call.status for call in trace.calls()] == ["ok"]


def test_doctor_baseline_and_check_need_no_flags(serve):
    url = serve(thinker()).url
    assert harness.doctor("m", base_url=url).checks[-1].passed
    made = harness.baseline(model="m", base_url=url, sample=2, skip=["fairness", "drafts"])
    assert {call.status for call in made.answers} == {"ok"}
    assert harness.check(made.path).verdict == "PASS"


@pytest.mark.parametrize("reply", [completion("", "length"), completion("", "content_filter"), error(400, "No.")])
@pytest.mark.parametrize("skip", [[], ["sampling"]])
def test_a_baseline_that_gets_no_answers_stops_early(serve, reply, skip):
    server = serve(lambda received: reply)
    with pytest.raises(harness.RunStopped, match="nothing was signed"):
        harness.baseline(model="m", base_url=server.url, skip=skip)
    assert len(server.received) < 100


def test_a_baselines_max_tokens_holds_for_its_checks(serve):
    server = serve()
    flags = f"--suite summary --sample 1 --model m --base-url {server.url} --max-tokens 900"
    assert main(["baseline", *flags.split()]) == main(["check", "baseline.json"]) == 0
    assert {got.body["max_tokens"] for got in server.received} == {900}
