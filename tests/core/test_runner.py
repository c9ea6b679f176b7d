import asyncio
import hashlib
import json
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from scripted import completion, error

import harness
from harness import InputError, RunStopped

TASK = {"name": "ask", "prompts": [{"id": "a", "question": "One?"}]}


def run(server, repeats=1, task=TASK, **options):
    return harness.run(task, "m", repeats, base_url=server.url, **options)


def test_every_repeat_is_a_real_call_with_the_documented_fields(serve):
    server = serve(lambda received: f"answer {received.number}")
    trace = harness.run(TASK, "m", base_url=server.url)
    lines = pd.read_json(trace.path, lines=True)
    assert len(server.received) == 16 == lines.response.nunique()
    assert list(lines.repeat) == list(range(16))
    first = json.loads(trace.path.read_bytes().splitlines()[0])
    assert (first["format"], first["task"], first["case_id"], first["model"]) == (2, "ask", "a", "m")
    assert (first["temperature"], first["seed"], first["status"], first["prompt"]) == (0, 42, "ok", "One?")
    assert first["response_hash"] == hashlib.sha256(first["response"].encode()).hexdigest()
    assert set(first["compliance_metrics"]) == {"schema_valid", "decision_flip", "factual_drift"}
    assert first["request"] | {"model": "m"} == server.received[0].body


def test_the_grid_covers_models_temperatures_cases_and_repeats(serve):
    task = {"prompts": ["One?", "Two?"]}
    frame = harness.run(task, ["m", "n"], 3, temperature=[0, 0.7], base_url=serve().url).to_frame()
    assert len(frame.drop_duplicates(["model", "temperature", "case_id", "repeat"])) == len(frame) == 24
    assert set(frame[frame.temperature == 0].seed) == {42}


def test_sampled_cases_roll_dice_of_their_own(serve):
    task = {"prompts": ["One?", "Two?", {"id": "own", "question": "Three?", "settings": {"seed": 7}}]}
    server = serve()
    frame = harness.run(task, "m", 3, temperature=0.7, base_url=server.url).to_frame()
    assert frame.seed.nunique() == 9
    assert set(frame.seed) == {request.body["seed"] for request in server.received}
    assert sorted(frame[frame.case_id == "own"].seed) == [7, 8, 9]
    again = harness.run({"prompts": ["Two?"]}, "m", 3, temperature=0.7, base_url=server.url).to_frame()
    assert set(again.seed) == set(frame[frame.prompt == "Two?"].seed)


def test_a_fixed_seed_is_kept_when_asked_for(serve):
    assert {call["seed"] for call in run(serve(), 3, temperature=1, seed=7, fixed_seed=True)} == {7}


def test_calls_overlap_up_to_the_concurrency(serve):
    together = threading.Barrier(4, timeout=20)
    server = serve(lambda received: f"place {together.wait()}")
    assert sorted(run(server, 8, concurrency=4).answers()) == sorted(f"place {n % 4}" for n in range(8))


def test_the_rate_spaces_calls_out(serve):
    starts = sorted(call["started_at"] for call in run(serve(), 5, rate=1200))
    assert starts[-1] - starts[0] >= 0.19


def test_cost_comes_from_the_users_prices(serve):
    assert run(serve(), 2, prices=(1.0, 4.0)).summary["cost"] == pytest.approx(2 * (10 + 20) / 1e6)
    assert run(serve()).summary["cost"] is None


@pytest.mark.parametrize(("code", "status"), [(429, "rate_limited"), (500, "server_error"), (408, "server_error")])
def test_passing_failures_are_retried_and_logged(serve, code, status):
    server = serve(lambda received: error(code, "later") if received.number in (2, 3) else "fine")
    trace = run(server, 5, concurrency=1)
    assert trace.answers() == ["fine"] * 5
    assert [attempt["status"] for call in trace for attempt in call["attempts"]] == [status] * 2


def test_the_servers_wait_is_honoured(serve):
    headers = {"retry-after-ms": 150, "retry-after": 100}
    call = run(serve(lambda received: "fine" if received.number else error(429, "slow", headers))).records[0]
    assert call["attempts"][0]["waited_s"] == 0.15
    assert call["started_at"] - call["attempts"][0]["started_at"] >= 0.149


def test_a_server_that_admits_one_call_in_five_loses_none(serve):
    server = serve(lambda received: error(429, "slow", {"retry-after-ms": 1}) if received.number % 5 else "fine")
    assert len(run(server, 40, concurrency=16).answers()) == 40


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (error(429, "pay", type="insufficient_quota"), "quota_exhausted"),
        (error(429, "pay", code="project_spend_limit_exceeded"), "quota_exhausted"),
        (error(401, "who?"), "unauthorized"),
        (error(404, "no such model"), "not_found"),
        (error(429, "tomorrow", {"retry-after": 86400}), "rate_limited"),
    ],
)
def test_a_failure_that_will_not_pass_stops_the_run_at_once(serve, reply, status):
    server = serve(lambda received: reply)
    with pytest.raises(RunStopped, match=status) as stop:
        run(server, 50, concurrency=1)
    assert len(server.received) == 1
    assert [call["status"] for call in harness.Trace(stop.value.path)] == [status]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (completion(""), "empty"),
        (completion(None), "empty"),
        (completion(" \n"), "empty"),
        (completion("<think>hmm</think>"), "empty"),
        (completion("The total is", "length"), "cut_off"),
        (completion("The total is", "time_limit"), "cut_off"),
        (completion("The", "content_filter"), "content_filter"),
        ({"choices": [{"message": {"content": None, "refusal": "No."}}]}, "refused"),
        ({"error": {"message": "oops"}}, "bad_reply"),
        ({"choices": []}, "bad_reply"),
        ({"choices": [{"message": {"content": 5}}]}, "bad_reply"),
        ((200, b"<html>Sign in</html>", {"content-type": "text/html"}), "bad_reply"),
        ((200, b'{"choices": [{"mess', {}), "bad_reply"),
        ((200, b"", {}), "bad_reply"),
        (error(400, "filtered", code="content_filter"), "content_filter"),
        (error(400, "This model's maximum context length is 8 tokens"), "prompt_too_long"),
        (error(503, "down"), "server_error"),
    ],
)
def test_a_failed_call_is_never_an_answer(serve, reply, status):
    trace = run(serve(lambda received: reply), 2, retries=1)
    assert [(call["status"], call["passed"]) for call in trace] == [(status, False)] * 2
    figures = harness.drift(trace).to_dict()["models"][0]
    assert (figures["calls"], figures["answers"], figures["identity"], figures["tier"]) == (2, 0, None, None)


def test_half_a_character_does_not_lose_the_answer(serve):
    assert run(serve(lambda received: "\U0001f600 \\ud83d \ud83d")).answers() == ["\U0001f600 \\ud83d \ufffd"]


def test_a_prompt_that_the_server_cut_is_flagged(serve):
    server = serve(lambda received: completion("fine", usage={"prompt_tokens": 1024}))
    assert run(server, task={"prompts": ["word " * 3000]}).records[0]["status"] == "prompt_too_long"
    assert run(server, task={"prompts": ["word " * 900]}).records[0]["status"] == "ok"


def test_a_call_that_hangs_times_out(serve):
    release = threading.Event()
    trace = run(serve(lambda received: str(release.wait(20))), timeout=0.05, retries=0)
    release.set()
    assert trace.records[0]["status"] == "timeout"


def test_a_server_that_is_down_stops_the_run_early(serve):
    server = serve()
    server.__exit__()
    with pytest.raises(RunStopped, match="unreachable") as stop:
        run(server, 500, concurrency=2)
    assert len(harness.Trace(stop.value.path)) <= 2


def test_runs_inside_an_event_loop_leak_nothing(serve):
    server = serve()

    def held():
        sockets = [link for link in psutil.Process().net_connections() if link.raddr[1:] == (server.server_port,)]
        return len(sockets), sum("drive" in thread.name for thread in threading.enumerate())

    async def as_in_a_notebook():
        return [len(run(server, 4).answers()) for _ in range(10)]

    assert asyncio.run(as_in_a_notebook()) == [4] * 10
    deadline = time.monotonic() + 10
    while held() != (0, 0) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert held() == (0, 0)


def test_a_trace_is_never_overwritten_unasked(serve):
    Path("t.jsonl").write_text("precious")
    for options in ({}, {"resume": True}):
        with pytest.raises(InputError):
            run(serve(), output="t.jsonl", **options)
        assert Path("t.jsonl").read_text() == "precious"
    assert len(run(serve(), output="t.jsonl", overwrite=True)) == 1


def test_a_function_gets_the_settings_it_names():
    def system(prompt, seed, system_prompt):
        return f"{system_prompt} {prompt} {seed}"

    trace = harness.run(TASK | {"system_prompt": "Be brief."}, system, 2, temperature=1)
    first = trace.records[0]["seed"]
    assert trace.answers() == [f"Be brief. One? {first}", f"Be brief. One? {first + 1}"]
    assert "temperature on python:system: not a parameter" in str(trace)


def test_a_function_may_be_async_or_fail(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "secret-value-123")

    async def system(prompt, repeat):
        if repeat == 1:
            raise RuntimeError("bad key secret-value-123")
        return [" fine", None, 5, None][repeat]

    trace = harness.run(TASK, system, 4)
    assert [call["status"] for call in trace] == ["ok", "error", "error", "empty"]
    assert b"secret-value" not in trace.path.read_bytes()
    assert harness.run(TASK, lambda prompt: next(iter(())), 1).records[0]["status"] == "error"


@pytest.mark.parametrize(
    "options",
    [{"repeats": 0}, {"repeats": 1.5}, {"temperature": -1}, {"temperature": float("nan")}, {"concurrency": 0}]
    + [{"top_p": 2}, {"prices": (1,)}, {"prices": {"other": (1, 1)}}, {"resume": True}, {"flash_attention": False}],
)
def test_bad_options_are_refused_before_any_call(serve, options):
    server = serve()
    with pytest.raises(InputError):
        run(server, **options)
    assert not server.received
