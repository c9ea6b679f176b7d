import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import error

import harness
from harness import InputError

TASK = {"name": "ask", "prompts": ["One?", "Two?"]}
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


def run(server, task=TASK, model="m", repeats=5, **options):
    return harness.run(task, model, repeats, base_url=server.url, output="t.jsonl", **options)


def start_command(server, **options):
    Path("ask.json").write_text(json.dumps({"ask": TASK}))
    command = f"run --task ask.json --model m --base-url {server.url} --repeats 5 --concurrency 1 --output t.jsonl"
    return subprocess.Popen([sys.executable, "-m", "harness", *command.split()], stderr=subprocess.PIPE, **options)


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_an_interrupted_run_resumes_without_repeating_a_call(serve, name, code):
    reached, release = threading.Event(), threading.Event()

    def script(received):
        if received.number == 4:
            reached.set()
            release.wait(60)
        return f"answer {received.number}"

    server = serve(script)
    process = start_command(server, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert reached.wait(60)
    with pytest.raises(InputError, match="Another run"):
        run(server, resume=True)
    process.send_signal(getattr(signal, name))
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == code
    release.set()
    assert not harness.Trace("t.jsonl").verify().passed
    trace = run(server, resume=True, concurrency=1)
    assert trace.answers() == [f"answer {n}" for n in (0, 1, 2, 3, 5, 6, 7, 8, 9, 10)]
    assert trace.verify().passed


@posix
def test_a_kernel_interrupt_keeps_the_calls_and_the_kernel(serve):
    from jupyter_client.manager import run_kernel

    reached, release = threading.Event(), threading.Event()
    server = serve(lambda received: (received.number == 3 and (reached.set() or release.wait(60))) and "late" or "fine")
    call = f"harness.run({TASK}, 'm', 5, base_url='{server.url}', concurrency=1, output='t.jsonl', resume=True)"
    with run_kernel() as kernel:
        kernel.execute(f"import harness; {call}")
        assert reached.wait(60)
        kernel.parent.interrupt_kernel()
        # A slow start leaves spare replies to the client's questions about the kernel.
        messages = iter(lambda: kernel.get_shell_msg(timeout=30), None)
        reply = next(message["content"] for message in messages if message["msg_type"] == "execute_reply")
        assert (reply["ename"], reply["evalue"][:23]) == ("KeyboardInterrupt", "3 of 10 calls are saved")
        release.set()
        while (status := kernel.execute(call, reply=True, timeout=30)["content"]["status"]) == "aborted":
            pass
        assert status == "ok"
    assert harness.Trace("t.jsonl").answers() == ["fine"] * 10


@posix
def test_a_full_disk_leaves_whole_lines_to_resume_from(serve):
    import resource

    server = serve()
    process = start_command(server, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))
    assert b"--resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    saved = [json.loads(line) for line in Path("t.jsonl").read_bytes().splitlines()]
    assert 0 < len(saved) < 10
    assert len(run(server, resume=True).answers()) == 10
    assert len(server.received) == 11  # only the call that could not be written is sent twice


def test_failed_calls_are_sent_again_and_kept_as_attempts(serve):
    server = serve(lambda received: error(400, "not now") if received.number in (1, 10) else "fine")
    for answered in (9, 9, 10):
        trace = run(server, concurrency=1, resume=True)
        assert (len(trace), len(trace.answers()), trace.verify().passed) == (10, answered, True)
    assert [attempt["status"] for attempt in trace.records[1]["attempts"]] == ["rejected"] * 2
    assert len(server.received) == 12


@pytest.mark.parametrize(
    "change",
    [
        {"task": TASK | {"system_prompt": "New."}},
        {"task": TASK | {"expected": {"must_contain": ["x"]}}},
        {"task": TASK | {"prompts": ["One?", "Three?"]}},
        {"model": "other"},
        {"temperature": 0.5},
        {"seed": 1},
        {"max_tokens": 9},
        {"repeats": 2},
    ],
)
def test_resume_refuses_a_changed_run(serve, change):
    server = serve()
    before = run(server).path.read_bytes()
    with pytest.raises(InputError, match="cannot be resumed"):
        run(server, resume=True, **change)
    assert Path("t.jsonl").read_bytes() == before


def test_resume_refuses_another_server_and_an_edited_trace(serve):
    server = serve()
    path = run(server).path
    with pytest.raises(InputError, match="model m"):
        run(serve(), resume=True)
    path.write_bytes(path.read_bytes().replace(b"Hello.", b"Howdy.", 1))
    with pytest.raises(InputError, match="seal breaks at line 1"):
        run(server, resume=True)


def test_resume_can_add_repeats(serve):
    server = serve()
    run(server)
    assert len(run(server, repeats=7, resume=True)) == len(server.received) == 14


def echo(prompt):
    return f"{prompt} \u20ac5"


def test_a_trace_whose_lines_end_in_a_bare_return_is_refused_and_kept():
    harness.run({"prompts": ["q"]}, echo, 2, output="t.jsonl")
    saved = Path("t.jsonl").read_bytes().replace(b"\n", b"\r")
    Path("t.jsonl").write_bytes(saved)
    with pytest.raises(harness.InputError, match="Line 1"):
        harness.run({"prompts": ["q"]}, echo, 2, output="t.jsonl", resume=True)
    assert Path("t.jsonl").read_bytes() == saved


def test_a_trace_that_an_editor_saved_with_a_byte_order_mark_resumes():
    harness.run({"prompts": ["q"]}, echo, 2, output="t.jsonl")
    Path("t.jsonl").write_text(Path("t.jsonl").read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert harness.verify(harness.run({"prompts": ["q"]}, echo, 3, output="t.jsonl", resume=True))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1))
def test_a_journal_cut_at_any_byte_resumes_whole(share):
    records = harness.run(TASK, echo, 2, output="t.jsonl", overwrite=True).records
    unsealed = b"".join(json.dumps({k: v for k, v in r.items() if k != "seal"}).encode() + b"\n" for r in records)
    Path("t.jsonl").write_bytes(unsealed[: round(share * len(unsealed))])
    trace = harness.run(TASK, echo, 2, output="t.jsonl", resume=True)
    assert trace.verify().passed
    assert trace.answers() == [record["response"] for record in records]


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:-1],
        lambda lines: lines[1:],
        lambda lines: [],
        lambda lines: lines + lines[-1:],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: [*lines[:-1], lines[-1][:-40]],
        lambda lines: [lines[0], b"garbled\n", *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace(b'"passed":null', b'"passed":true')],
        lambda lines: [line.replace(b'"calls":4', b'"calls":3') for line in lines[:-1]],
    ],
)
def test_the_seal_shows_an_edited_lost_or_moved_line(damage):
    trace = harness.run(TASK, echo, 2)
    assert trace.verify().passed
    trace.path.write_bytes(b"".join(damage(trace.path.read_bytes().splitlines(keepends=True))))
    assert not trace.verify().passed and not harness.verify(trace.path).passed


def test_the_seal_survives_windows_line_endings():
    trace = harness.run(TASK, echo, 2)
    trace.path.write_bytes(b"\xef\xbb\xbf" + trace.path.read_bytes().replace(b"\n", b"\r\n"))
    assert trace.verify().passed


def test_changed_house_rules_cannot_be_resumed(tmp_path):
    rules = tmp_path / "house.json"
    task = {"prompts": ["q"], "compliance_requirements": [str(rules)]}
    rules.write_text('{"rules": {"promise": {"must_not_contain": ["guaranteed"]}}}')
    harness.run(task, lambda prompt: "This is the answer.", 1, output="t.jsonl")
    rules.write_text('{"rules": {"promise": {"must_not_contain": ["answer"]}}}')
    with pytest.raises(InputError, match="task 'task' or its settings have changed"):
        harness.run(task, lambda prompt: "This is the answer.", 2, output="t.jsonl", resume=True)
