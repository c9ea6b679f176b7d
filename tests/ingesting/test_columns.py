"""Any other log: its columns, messages, envelopes, grades and times."""

import json
import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import completion

import harness
from harness import InputError
from harness.cli import main
from harness.ingesting.records import records_of
from harness.tables import files
from harness.text.leaves import leaves

SAMPLES = Path(__file__).parent / "samples"
NOON = datetime(2025, 3, 14, 12, tzinfo=UTC).timestamp()
USAGE = {"id": "x", "model": "m", "usage": {"input_tokens": 3}}


def test_the_same_prompt_is_the_same_case_and_no_call_replaces_another(ingested):
    rows = [{"prompt": prompt, "response": "$5", "repeat": 0} for prompt in "aba"] + [{"response": "$5"}] * 2
    assert [call.repeat for call in ingested(rows).calls()] == [0, 1, 0, 0, 0]
    assert [case.calls for case in harness.drift("trace.jsonl").cases] == [2, 1, 1, 1]


def test_a_log_gives_the_same_figures_directly_and_as_a_trace(ingested):
    answers = [("approve", ["a"]), ("Deny", []), ("", ["a"])]
    rows = [{"case_id": 1, "decision": d, "tool_names": tools, "expected": "approve"} for d, tools in answers]
    trace = ingested(rows)
    assert harness.drift(trace).to_dict()["cases"] == harness.drift("log.jsonl").to_dict()["cases"]
    assert [call.correct for call in trace.calls()] == [True, False, None]
    assert harness.verify(trace).status == "passed"


def test_the_suggested_map_works(ingested):
    row = {"meta": {"sent_at": "2025-03-14T12:00:00Z"}, "req": {"user_text": "Fee?"}, "res": {"answer": "$5"}}
    with pytest.raises(InputError) as refusal:
        ingested([row, row])
    pairs = shlex.split(str(refusal.value).partition("--map ")[2])
    call, _ = ingested([row, row], map=pairs).calls()
    assert (call.prompt, call.response, call.started_at) == ("Fee?", "$5", NOON)


def test_a_path_leads_into_a_cell_of_json():
    Path("log.csv").write_text('User Text,Payload\nFee?,"{""out"": [{""t"": ""$5""}]}"\n')
    assert (
        main(shlex.split("ingest log.csv --output t.jsonl --map 'prompt=User Text' --map response=Payload.out[0].t"))
        == 0
    )
    assert [(call["prompt"], call["response"]) for call in harness.Trace("t.jsonl")] == [("Fee?", "$5")]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["respons=response"], "Did you mean 'response'"),
        (["response"], "NAME=COLUMN"),
        (["prompt=qestion"], "No record of log.jsonl has 'qestion'. Did you mean 'question'"),
        (["prompt=a", "prompt=b"], "twice"),
    ],
)
def test_a_wrong_map_is_refused(ingested, pairs, message):
    with pytest.raises(InputError, match=message):
        ingested([{"question": "q", "response": "a"}], map=pairs)


def test_nothing_is_replaced_unasked(ingested):
    ingested([{"response": "a"}])
    assert main(["ingest", "log.jsonl", "--output", "trace.jsonl"]) == 2
    assert main(["ingest", "log.jsonl", "--output", "log.jsonl", "--overwrite"]) == 2
    assert main(["ingest", "trace.jsonl", "--output", "again.jsonl"]) == 2
    assert Path("log.jsonl").read_text() == '{"response": "a"}\n'


@pytest.mark.parametrize(
    "envelope",
    [
        completion("$5."),
        {"object": "text_completion", "choices": [{"text": "$5."}]},
        USAGE
        | {"role": "assistant", "content": [{"type": "thinking", "thinking": "9"}, {"type": "text", "text": "$5."}]},
        USAGE
        | {
            "output": [
                {"type": "reasoning"},
                {"role": "assistant", "content": [{"type": "output_text", "text": "$5."}]},
            ]
        },
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "$5."}]}, "finishReason": "STOP"}]},
        {"model": "m", "done": True, "response": "$5."},
        {"model": "m", "done": True, "message": {"role": "assistant", "content": "$5."}},
        {"type": "ai", "id": "x", "content": "$5.", "response_metadata": {}},
        [{"role": "assistant", "content": "$5."}],
    ],
)
def test_an_envelope_stands_for_its_message(ingested, envelope):
    trace = ingested([{"response": envelope}, {"response": json.dumps(envelope)}])
    assert trace.answers() == ["$5.", "$5."]


@pytest.mark.parametrize(
    "answer",
    ['{"choices": ["a", "b"]}', '{"role": "teller"}', '{"error": "none", "fee": 5}', '{"message": "Hi"}', "[1]"],
)
def test_an_answer_in_json_is_no_envelope(ingested, answer):
    assert ingested([{"response": answer}]).answers() == [answer]


@pytest.mark.parametrize(
    "row",
    [
        {"response": {"error": {"message": "Overloaded"}, "type": "error"}},
        {"response": {"object": "chat.completion", "choices": []}},
        {"response": USAGE | {"role": "assistant", "content": "The fee", "stop_reason": "max_tokens"}},
        {"response": "Bad gateway", "status_code": 502},
        {"response": "$5", "error": "Timed out", "passed": True},
        {"response": None},
        {"response": "", "messages": [{"role": "assistant", "content": "Checking.", "tool_calls": [{"name": "fee"}]}]},
        {"response": float("nan"), "temperature": float("nan")},
        {"messages": [{"role": "user", "content": "Fee?"}]},
    ],
)
def test_a_failed_call_stays_failed(ingested, row):
    (call,) = ingested([row]).calls()
    assert call.status != "ok" and call.error and call.passed is False


def test_what_is_not_understood_is_counted_and_named():
    lines = ['5"}', '{"response": "$5 \\ud83d", "n": NaN}', "[1]", '{"level": "info"}', "[" * 5000]
    lines += [json.dumps({"response": one}) for one in (USAGE, "ChatCompletion(id='x', choices=[])")]
    Path("log.jsonl").write_text("\n".join(lines))
    trace = harness.ingest("log.jsonl", output="trace.jsonl")
    (file,) = trace.to_dict()["files"]
    assert [one["first"] for one in file["left_out"]] == [f"line {number}" for number in (1, 3, 4, 5, 6, 7)]
    assert trace.answers() == ["$5 ?"]
    assert "1 record left out: not valid JSON (first at line 1)" in str(trace)
    assert "1 record left out: not valid JSON" in str(harness.drift("log.jsonl"))


@pytest.mark.parametrize(
    ("asks", "answers"),
    [
        (
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "fee", "arguments": '{"a": 1}'}}]},
            {"role": "tool", "tool_call_id": "1", "content": "5"},
        ),
        (
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "fee", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "5"}]},
        ),
        (
            {"role": "model", "parts": [{"functionCall": {"name": "fee", "args": {"a": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "fee", "response": "5"}}]},
        ),
        (
            {"type": "function_call", "call_id": "1", "name": "fee", "arguments": '{"a": 1}'},
            {"type": "function_call_output", "call_id": "1", "output": "5"},
        ),
    ],
)
def test_messages_become_steps(ingested, asks, answers):
    hello = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]
    messages = [*hello, {"role": "user", "content": "Fee?"}, asks, answers, {"role": "assistant", "content": "$5."}]
    (call,) = ingested([{"messages": messages}]).calls()
    assert (call.prompt, call.answers, call.reading.arguments) == ("Fee?", ["Hello.", "$5."], ('fee({"a":1})',))
    assert call.all_tool_calls[0].result == "5"


def test_an_earlier_reply_is_not_the_missing_answer(ingested):
    history = [{"role": role, "content": "Hello."} for role in ("user", "assistant", "user")]
    trace = ingested([{"messages": history, "response": "$5"}, {"messages": history}])
    assert [(call.status, call.repeat) for call in trace.calls()] == [("ok", 0), ("empty", 1)]


def test_a_column_of_tools_holds_calls_and_not_offers(ingested):
    offered = {"type": "function", "function": {"name": "fee", "parameters": {"type": "object"}}}
    rows = [{"tools": [offered]}, {"tool_calls": [{"name": "fee", "arguments": {"a": 1}}]}, {"tools": "fee; rate"}]
    readings = [call.reading for call in ingested([row | {"response": "$5"} for row in rows]).calls()]
    assert [(one.path, one.arguments) for one in readings] == [
        ((), ()),
        (("fee",), ('fee({"a":1})',)),
        (("fee", "rate"), ()),
    ]


def test_a_logs_own_grade_is_a_check(ingested):
    grades = {True: "passed", "PASS": "passed", "1.0": "passed", 0: "failed", 0.5: "failed", "no": "failed"}
    grades |= {"maybe": "not assessed", 7: "not assessed"}
    trace = ingested([{"response": "a", "passed": grade} for grade in grades])
    assert [call.checks[0].status for call in trace.calls()] == list(grades.values())
    assert "2 calls: its grade is neither" in str(trace)


@pytest.mark.parametrize(
    "time",
    [
        *(NOON, int(NOON), str(int(NOON)), NOON * 1e3, int(NOON) * 10**6, str(int(NOON) * 10**9), 45730.5, "45730,5"),
        *("2025-03-14T12:00:00Z", "2025-03-14 12:00", "2025-03-14T07:00:00.000000000-05:00", "2025/03/14 12:00"),
        *("2025-03-14 12:00:00 UTC", "2025-03-14 08:00 EDT", "2025-03-14 14:00 GMT+2", "20250314120000"),
        *("2025-03-14T13:00:00[Europe/Paris]", "2025-03-14 08:00 America/New_York", "2025-03-14 12:00:00,000"),
        *("Fri, 14 Mar 2025 12:00:00 GMT", "14/Mar/2025:13:00:00 +0100", "March 14, 2025 12:00 PM"),
        *("Fri Mar 14 2025 13:00:00 GMT+0100 (Central European Standard Time)", "2025-03-14 13:00:00 +0100 CET"),
        *("14.03.2025 12:00", "3/14/25 12:00 PM", "14-03-2025 12:00"),
    ],
)
def test_the_spellings_of_time(ingested, time):
    assert next(ingested([{"response": "a", "timestamp": time}]).calls()).started_at == NOON


@pytest.mark.parametrize(
    "time", ["soon", 0.53, 1240, "12:00", "March 14", "25-03-14", "2025-03-14 12:00 IST", "2025-02-30"]
)
def test_what_is_no_time_is_counted(ingested, time):
    trace = ingested([{"response": "a", "time": time}])
    assert next(trace.calls()).started_at == 0 and "1 call: its time is not understood" in str(trace)


def test_a_latency_is_read_or_counted(ingested):
    seconds = {1250: 1.25, "1,250": 1.25, "1,250.5": 1.2505, "12,5": 0.0125, "n/a": 0, "2 s": 0}
    trace = ingested([{"response": "a", "latency_ms": latency} for latency in seconds])
    assert [call.latency_s for call in trace.calls()] == list(seconds.values())
    assert "1 call: its latency is not a plain number" in str(trace)


def test_a_date_and_a_time_in_two_columns(ingested):
    assert next(ingested([{"response": "a", "Date": "14/03/2025", "Time": "12:00"}]).calls()).started_at == NOON


def test_the_whole_column_says_whether_the_day_comes_first(ingested):
    def first_month(*times, **options):
        call = next(ingested([{"response": "a", "time": time} for time in times], **options).calls())
        return datetime.fromtimestamp(call.started_at, UTC).month

    assert first_month("01/02/2025", "13/02/2025") == first_month("01/02/2025", dates="day-first") == 2
    assert first_month("01/02/2025", "02/13/2025") == first_month("2025/01/02", "13/02/2025") == 1
    with pytest.raises(InputError, match=re.escape("'01/02/2025' in line 1. Add --dates")):
        first_month("01/02/2025", "03/03/2025")
    assert harness.drift("log.jsonl").complete  # which has no use for the time
    with pytest.raises(InputError, match="both day first"):
        first_month("13/02/2025", "02/13/2025")


def test_a_csv_log_of_any_size_is_read_as_a_table_is(monkeypatch):
    monkeypatch.setattr(files, "OPENING_BYTES", 50)
    rows = "007;0,5;'=1\n" * 20_000 + '\n008;0,25;"a;\n""é"""\n'
    Path("log.csv").write_text(f"Export of March\n\nCase ID;Temperature;Response\n{rows}", encoding="utf-8")
    _, first = next(records_of(Path("log.csv")))
    *_, (place, last) = records_of(Path("log.csv"))
    assert first == {"case_id": "007", "temperature": "0.5", "response": "=1"}
    assert (place, last) == ("row 20001", {"case_id": "008", "temperature": "0.25", "response": 'a;\n"é"'})


@pytest.mark.parametrize("opening", [20, 46, 47])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_accent_at_or_after_the_end_of_the_opening_is_not_garbled(monkeypatch, opening, encoding):
    monkeypatch.setattr(files, "OPENING_BYTES", opening)
    Path("log.jsonl").write_text('{"response": "It is five."}\n{"response": "Caf€é"}\n', encoding=encoding)
    assert harness.ingest("log.jsonl", output="trace.jsonl").answers() == ["It is five.", "Caf€é"]


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_ROWS", 2, "over the limit"), ("MAX_LINE_LENGTH", 5, "a line over"), ("MAX_STREAMED_BYTES", 9, "holds more")],
)
@pytest.mark.parametrize(("name", "line"), [("log.jsonl", '{"response": "a"}\n'), ("log.csv", "response\n")])
def test_a_log_past_a_limit_is_refused(monkeypatch, name, line, limit, value, message):
    monkeypatch.setattr(files, limit, value)
    Path(name).write_text(line * 3)
    with pytest.raises(InputError, match=message):
        harness.ingest(name, output="trace.jsonl")


NAMES = "response prompt messages role content type parts tool_calls function name id choices message usage error "
NAMES += "time passed repeat decision expected tool_names sources system status_code body output model text"
KEYS = st.sampled_from(NAMES.split())
WORDS = st.sampled_from(["user", "assistant", "tool", "tool_use", "13/01/2025", "$5", "{", "1e999", "\ud83d"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
IN_ONE_FOLDER = settings(suppress_health_check=list(HealthCheck))


@IN_ONE_FOLDER
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=5), max_size=4))
def test_every_record_is_a_call_or_is_counted(ingested, rows):
    trace = ingested([{"response": "$5"}, {"response": "$6"}, *rows])
    (file,) = trace.to_dict()["files"]
    assert len(trace) + sum(one["count"] for one in file["left_out"]) == len(rows) + 2
    assert harness.verify(trace)


@IN_ONE_FOLDER
@given(st.sampled_from(["otel.json", "promptfoo.json", "inspect.json"]), st.randoms(use_true_random=False), VALUES)
def test_a_damaged_sample_is_read_or_refused(name, random, value):
    content = json.loads((SAMPLES / name).read_bytes())
    key = random.choice([key for key, _ in leaves(content) if ".events." not in key])
    key = random.choice(key.split("."))
    text = json.dumps(content).replace(f'"{key}": ', f'"{key}": {json.dumps(value)}, "was": ', random.randint(1, 4))
    Path("log.json").write_text(text)
    with suppress(InputError):
        assert harness.verify(harness.ingest("log.json", output="trace.jsonl", overwrite=True))


@IN_ONE_FOLDER
@given(st.integers(0, 25_000), st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_is_read_or_refused(offset, noise):
    data = (SAMPLES / "inspect.eval").read_bytes()
    Path("log.eval").write_bytes(data[:offset] + noise + data[offset + len(noise) :])
    with suppress(InputError):
        assert harness.verify(harness.ingest("log.eval", output="trace.jsonl", overwrite=True))


def test_a_system_prompt_is_not_suggested_as_the_prompt(ingested):
    with pytest.raises(InputError, match="prompt=the_query"):
        ingested([{"the_system_prompt": "Be brief.", "the_query": "Fee?", "the_reply": "$5"}])
