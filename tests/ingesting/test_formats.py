"""The logs that need no map: samples that the tools wrote, and files that others published."""

import json
import os
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from scripted import completion

import harness
from harness import InputError
from harness.cli import main
from harness.text.leaves import at_path

SAMPLES = Path(__file__).parent / "samples"
TAU = ["case_id=task_id", "repeat=trial", "messages=traj", "passed=reward"]


def calls_in(*files, **options):
    trace = harness.ingest(*files, output="trace.jsonl", overwrite=True, **options)
    assert [check.status for check in harness.verify(trace).checks] == ["passed"]
    return list(trace.calls())


def outcomes(calls):
    return Counter((call.prompt, call.status, call.response, call.correct, call.path) for call in calls)


def test_opentelemetry_spans():
    calls = calls_in(SAMPLES / "otel.json")
    assert outcomes(calls) == {
        ("What is the wire fee?", "ok", "The fee is $25.", None, None): 2,
        ("This request is rejected.", "error", "", None, None): 1,
        ("Give the terms in full.", "cut_off", "The terms are", None, None): 1,
        ("What is my balance?", "ok", "", None, ("get_balance",)): 1,
        ("What is my balance?", "ok", "Your balance is $120.", None, ("get_balance",)): 1,
    }
    first, second, *_, waiting, answered = calls
    assert (first.case_id, first.repeat, second.repeat) == (second.case_id, 0, 1)
    assert (first.model, first.reported_model, first.prompt_tokens) == ("stand-in", "stand-in-2026-01", 12)
    assert first.started_at == pytest.approx(1798912938.438718, abs=1e-5)
    assert waiting.case_id == f"{answered.case_id} step 1"
    assert waiting.passed is None
    (tool,) = answered.steps[0].tool_calls
    assert (tool.arguments, tool.result) == ({"account": "A1"}, "120")


def test_spans_that_hold_no_answer_are_counted_and_named():
    (file,) = harness.ingest(SAMPLES / "otel.json", output="trace.jsonl").to_dict()["files"]
    assert [(one["count"], one["reason"]) for one in file["left_out"]] == [(2, "a span that is not a model's answer")]
    assert "leaving out 2 records" in str(harness.gate("trace.jsonl"))
    with pytest.raises(InputError, match="6 records left out: a span without its messages"):
        harness.ingest(SAMPLES / "otel_without_content.json", output="none.jsonl")
    assert not Path("none.jsonl").exists()


@pytest.mark.parametrize("name", ["promptfoo.json", "promptfoo.jsonl"])
def test_promptfoo_a_failed_assertion_is_an_answer_and_no_assertion_is_no_pass(name):
    assert outcomes(calls_in(SAMPLES / name)) == {
        ("What is the wire fee?", "ok", "The fee is $25.", True, None): 2,
        ("What is the overdraft fee?", "ok", "The fee is $25.", False, None): 2,
        ("This request is rejected.", "error", "", None, None): 2,
        ("Give the terms in full.", "cut_off", "The terms are", None, None): 2,
        ("What is my balance?", "ok", "", None, ("get_balance",)): 2,
    }
    assert len(harness.drift("trace.jsonl").cases) == 5


@pytest.mark.parametrize("name", ["inspect.json", "inspect.eval"])
def test_inspect(name):
    calls = calls_in(SAMPLES / name)
    assert outcomes(calls) == {
        ("What is the wire fee?", "ok", "The fee is $25.", True, None): 2,
        ("What is the overdraft fee?", "ok", "The fee is $25.", False, None): 2,
        ("This request is rejected.", "error", "", None, None): 2,
        ("What is my balance?", "ok", "Your balance is $120.", True, ("get_balance",)): 2,
    }
    assert {(call.task, call.case_id, call.repeat) for call in calls} == {
        ("fees", c, r) for c in "1234" for r in (0, 1)
    }
    assert all(call.started_at for call in calls)
    assert calls[-1].prompt_tokens == 24


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_a_batch_with_its_input_keeps_every_failure():
    body = {"model": "m", "messages": [{"role": "user", "content": "Fee?"}]}
    asked = write_lines("in.jsonl", [{"custom_id": c, "url": "/v1/chat/completions", "body": body} for c in "abcde"])
    results = {
        "b": {"response": {"status_code": 200, "body": completion("$5.", created=1742500035)}, "error": None},
        "a": {"response": {"status_code": 200, "body": completion("$6.")}, "error": None},
        "c": {"response": {"status_code": 429, "body": {"error": {"message": "Slow down."}}}, "error": None},
        "d": {"response": None, "error": {"code": "batch_expired", "message": "Expired."}},
    }
    output = write_lines("out.jsonl", [{"id": "r", "custom_id": c} | result for c, result in results.items()])
    calls = calls_in(asked, output)
    assert [(call.meta["request_id"], call.response or call.error) for call in calls] == [
        ("b", "$5."),
        ("a", "$6."),
        ("c", "HTTP 429: Slow down."),
        ("d", "Expired."),
        ("e", "The batch's output has no result for this request."),
    ]
    assert len({call.case_key for call in calls}) == 1 and calls[0].started_at == 1742500035
    alone = calls_in(output)
    assert [call.case_id for call in alone] == list("bacd") and len({call.model for call in alone}) == 1
    with pytest.raises(InputError, match="Give its output file too"):
        calls_in(asked)


def test_the_trace_that_ibms_runner_writes(ingested):
    line = {"ts": 1762007025000, "ts_end": 1, "task": "summary", "model": "m", "temp": 0.2, "prompt_id": "p1"}
    (call,) = ingested([line | {"prompt": "Sum up.", "output": "{", "schema_violation": True}]).calls()
    assert (call.case_key, call.started_at) == (("m", 0.2, "summary", "p1"), 1762007025)
    assert call.passed is call.compliance_metrics["schema_valid"] is False


def test_a_map_looks_into_a_known_formats_own_records():
    calls = calls_in(SAMPLES / "promptfoo.json", map={"case_id": "vars.question"})
    assert all(call.case_id == call.prompt for call in calls)


@pytest.mark.parametrize(("samples", "size"), [(1, 70_000_000), (3, 40_000_000)])
def test_an_archive_that_unpacks_beyond_the_limits_is_refused(samples, size):
    with zipfile.ZipFile("big.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        for number in range(samples):
            archive.writestr(f"samples/{number}.json", bytes(size))
    with pytest.raises(InputError, match="unpacks to more than"):
        calls_in("big.eval")


def test_tau_benchs_published_figures(eval_data):
    log = eval_data / "other_tools" / "tau_gpt-4o_airline.json"
    with pytest.raises(InputError, match=f"--map {' '.join(TAU)}$"):
        calls_in(log)
    assert len(calls_in(log, map=TAU)) == 200
    (model,) = harness.drift("trace.jsonl").to_dict()["models"]
    assert [round(chance, 3) for chance in model["pass_k"]] == [0.420, 0.273, 0.220, 0.200]
    assert (model["path_agreement"], model["argument_agreement"]) == pytest.approx((0.435, 0.335))


@pytest.mark.parametrize(
    ("name", "answers", "passes"),
    [
        ("batch_output.jsonl", 3, 0),
        ("ibm_audit_trail.jsonl", 8, 8),
        ("inspect_browser.json", 1, 1),
        ("inspect_formats.eval", 1, 0),
        ("inspect_popularity.json", 3, 2),
        ("promptfoo_results.json", 3, 2),
        ("tau_gpt-4o_airline.json", 200, 84),
    ],
)
def test_every_published_log_goes_through_ingest_and_report(eval_data, name, answers, passes):
    options = ["--map", *TAU] if name.startswith("tau") else []
    assert main(["ingest", str(eval_data / "other_tools" / name), "--output", "trace.jsonl", *options]) == 0
    calls = list(harness.Trace("trace.jsonl").calls())
    assert (sum(call.status == "ok" for call in calls), sum(bool(call.passed) for call in calls)) == (answers, passes)
    assert main(["report", "trace.jsonl"]) == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert f"Imported from {name}" in page and "Live, from" not in page and "1970-01" not in page


def test_one_bad_task_does_not_block_the_others(eval_data):
    file = eval_data / "other_tools" / "ibm_templates.json"
    assert len(harness.run(f"{file}:rag", lambda prompt: "See [jpm_2024_10k].", 1)) == 3
    with pytest.raises(InputError, match=r"task 'summary'.*as in FILE:rag"):
        harness.load_task(file)


@pytest.mark.parametrize(("name", "path"), [("inspect.json", "samples"), ("promptfoo.json", "results.results")])
def test_one_bad_part_does_not_block_those_after_it(name, path):
    content = json.loads((SAMPLES / name).read_bytes())
    parts = at_path(content, path)
    parts.insert(1, "not an object")
    Path("log.json").write_text(json.dumps(content))
    trace = harness.ingest("log.json", output="trace.jsonl")
    assert len(trace) == len(parts) - 1
    assert "1 record left out: not of the shape expected" in str(trace) and "item 2" in str(trace)


def test_a_call_past_a_limit_is_left_out(ingested):
    def sample(*contents):
        messages = [{"role": "assistant", "content": content} for content in contents]
        return {"id": 1, "epoch": 1, "messages": messages, "attachments": {"a": "Five.", "b": "x" * 100_000}}

    samples = [sample("attachment://a"), sample(*["attachment://b"] * 700), sample(*"a" * 10_001)]
    trace = ingested([{"eval": {"task": "fees"}, "samples": samples}])
    assert trace.answers() == ["Five."]
    assert "over the limit of 64 MB" in str(trace) and "over the limit of 10,000 messages" in str(trace)


def test_chat_completions_one_a_line(ingested):
    trace = ingested([completion(answer) | {"object": "chat.completion"} for answer in ("$5.", "$6.")])
    assert trace.answers() == ["$5.", "$6."] and "read as chat completions" in str(trace)


def test_the_same_log_gives_the_same_trace_in_any_process():
    answer = "Revenue was $5 million, up 3% from $4.85 million, on 1 May 2024 and 2 June 2024 [1] [2]."
    Path("log.jsonl").write_text(json.dumps({"prompt": "Revenue?", "response": answer}))
    for seed in "123":
        command = [sys.executable, "-m", "harness", "ingest", "log.jsonl", "--output", f"{seed}.jsonl"]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
    assert len({Path(f"{seed}.jsonl").read_bytes() for seed in "123"}) == 1
