"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from scripted import completion

import harness
from harness import InputError

TASK = {"prompts": [f"question {number}" for number in range(8)]}


@pytest.fixture
def cluster(serve, tmp_path):
    """The scheduler's address, and each worker's process and own server."""
    with ExitStack() as stack:

        def start(program, *arguments, **environment):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, "--host", "127.0.0.1"]
            options = ["--scheduler-file", tmp_path / "scheduler.json", "--no-dashboard"]
            options += ["--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen([*command, *options], env=os.environ | environment, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = {}
        for name in ("first", "second"):
            server = serve()
            own = {"VLLM_BASE_URL": server.root, "VLLM_API_KEY": f"key-of-{name}"}
            workers[name] = start("worker", "--name", name, "--no-nanny", "--nthreads", "1", **own), server
        from distributed import Client

        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((tmp_path / "scheduler.json").read_text())["address"], workers


def test_tools_with_a_function_are_refused_before_a_scheduler_is_sought_or_a_file_touched(serve):
    no_scheduler = serve()
    Path("kept.jsonl").write_text("earlier work")
    tasks = ["summary", "alert_triage"]
    with pytest.raises(InputError, match="Leave out --scheduler"):
        harness.run(tasks, "vllm:m", scheduler=no_scheduler.root, output="kept.jsonl", overwrite=True)
    assert Path("kept.jsonl").read_text() == "earlier work" and list(Path().iterdir()) == [Path("kept.jsonl")]


def test_the_judge_reads_here_what_workers_answered(cluster):
    address, workers = cluster
    for _, server in workers.values():
        server.script = lambda received: "The fee is $5." if "fee" in str(received.body) else "Ask a branch."
    task = {"expected": {"rubric": "Does it give an amount?"}, "prompts": ["The fee?", "The rate?"]}
    with pytest.raises(InputError, match="a question for a judge"):
        harness.run(task, "vllm:m", 2, scheduler=address)
    assert not any(server.received for _, server in workers.values())

    trace = harness.run(task, "vllm:m", 2, scheduler=address, judge=lambda prompt: "yes" if "$5" in prompt else "no")
    assert [(call.passed, len(call.judgements)) for call in trace.calls()] == [(True, 1)] * 2 + [(False, 1)] * 2
    assert all(call.worker for call in trace.calls()) and harness.verify(trace)
    assert sum(len(server.received) for _, server in workers.values()) == 4


def test_workers_can_be_the_judge(cluster):
    address, workers = cluster
    for _, server in workers.values():
        server.script = lambda received: "yes"
    row = {"question": "The fee?", "documents": ["A wire costs $25."], "response": "The fee for a wire is $25."}
    audit = harness.judge([row], "vllm:m", scheduler=address, prices=(1, 2))
    assert audit.results[0]["metrics"]["adherence"] == 1
    assert sum(len(server.received) for _, server in workers.values()) == 1


def test_workers_play_turns_and_fixed_results(cluster):
    address, workers = cluster

    def agent(received):
        last = received.body["messages"][-1]
        reply = completion(None, "tool_calls")
        reply["choices"][0]["message"]["tool_calls"] = [{"id": "1", "function": {"name": "fee", "arguments": "{}"}}]
        return f"It is ${last['content']}." if last["role"] == "tool" else reply

    for _, server in workers.values():
        server.script = agent
    task = {"tools": [{"name": "fee", "result": 25}], "prompts": [{"turns": ["The fee?", "Sure?"]}]}
    for call in harness.run(task, "vllm:m", 2, scheduler=address).calls():
        assert (call.answers, call.path) == (["It is $25."] * 2, ("fee", "fee"))


def test_a_worker_killed_in_mid_run_loses_and_repeats_no_call(cluster, monkeypatch):
    address, workers = cluster
    monkeypatch.setenv("VLLM_API_KEY", "key-of-the-coordinator")
    (_, surviving_server), (doomed, doomed_server) = workers.values()
    killed = threading.Event()

    def die_in_the_second_case(received):
        if received.number == 5:
            doomed.kill()
            killed.set()
        return "from second"

    doomed_server.script = die_in_the_second_case
    surviving_server.script = lambda received: killed.wait(60) and "from first"
    trace = harness.run(TASK, "vllm:m", 4, concurrency=1, scheduler=address, output="t.jsonl")

    assert killed.is_set() and trace.verify().passed
    assert Counter((call["case_id"], call["repeat"]) for call in trace) == {
        (str(case), repeat): 1 for case in range(1, 9) for repeat in range(4)
    }
    assert all(call["response"] == f"from {call['worker']}" for call in trace)
    assert len({(call["case_id"], call["worker"]) for call in trace}) == 8
    for name, (_, server) in workers.items():
        assert {received.headers["authorization"] for received in server.received} == {f"Bearer key-of-{name}"}

    assert len(harness.run(TASK, "vllm:m", 5, scheduler=address, output="t.jsonl", resume=True)) == 40
    assert {call["worker"] for call in trace} == {"first"}
    with pytest.raises(InputError, match="name the model"):
        harness.run(TASK, lambda prompt: "x", scheduler=address)
    with pytest.raises(InputError, match="Unknown local model"):
        harness.run(TASK, "local:2b", scheduler=address)
