"""One reading of an answer, and nothing that passes on a guess. All systems here are constructed."""

import asyncio
import json
import os
import stat
from pathlib import Path
from urllib.parse import quote

import pytest
from scripted import completion, error

import harness
from harness import InputError
from harness.cli import main
from harness.core import evidence
from harness.core.trace import link, read_lines
from harness.graders import grade, scorer
from harness.tables import write_table

LOAN = {"labels": ["APPROVE", "DENY"], "prompts": [{"id": "a", "question": "Score 700.", "expected": "APPROVE"}]}
TWO = {"prompts": ["first", "second"]}


def statuses(verdict):
    return {check.name: check.status for check in verdict.result.checks}


def by_turns(*answers):
    return lambda prompt, repeat: answers[repeat % len(answers)]


def served(server, task=TWO, repeats=4, **options):
    return harness.run(task, "m", repeats, base_url=server.url, **options)


def test_a_call_stores_its_reading_and_who_read_it():
    trace = harness.run(LOAN, lambda prompt: '{"decision": "Approve", "apr": 6.50, "why": "It is a good score."}', 1)
    (call,) = trace.calls()
    assert (call.reading.reader, call.reading.decision, call.reading.unread) == ("rules", "APPROVE", ())
    assert call.reading.fields == (("apr", "6.5"), ("decision", "approve"))
    assert trace.records[0]["reading"]["decision"] == "APPROVE"


def test_the_gate_goes_by_the_stored_reading(monkeypatch):
    trace = harness.run(LOAN, lambda prompt: "Approved.", 16)
    monkeypatch.setattr("harness.core.reading.read_decision", lambda *_: "DENY")
    assert harness.gate(trace)
    verified = harness.verify(trace)
    assert verified and "the decision is DENY, not APPROVE" in verified.checks[-1].evidence[0]


def test_a_verdict_that_does_not_follow_fails_even_under_a_new_seal():
    trace = harness.run(LOAN, lambda prompt: "Denied.", 1)
    record = next(read_lines(trace.path)).record | {"correct": True, "passed": True}
    record["seal"] = {"calls": 1, "hash": link("", record, 1)}
    trace.path.write_text(json.dumps(record) + "\n")
    assert trace.verify() and not harness.verify(trace)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("**Decision: Approved** ✅", "passed"),
        ("**Denied.** The score is too low to approve.", "failed"),
        ("We would have to see more before anyone could approve it.", "not assessed"),
    ],
)
def test_one_grade_in_a_run_and_in_a_log(answer, status):
    trace = harness.run(LOAN, lambda prompt: answer, 16)
    verdict = harness.gate(trace)
    assert statuses(verdict)["accuracy"] == status
    assert ("--judge" in str(verdict)) == (status == "not assessed")
    write_table("log.csv", [{"case_id": "a", "response": answer, "expected": "APPROVE"}] * 2)
    assert harness.drift("log.csv").cases[0].rates["accuracy"].value == (status == "passed")


@pytest.mark.parametrize(
    "answers",
    [
        ("With a score of 700, we approve.", "With a score of 700, we decline."),
        ('{"score": 700, "approved": true}', '{"score": 700, "approved": false}'),
        ('{"score": 700, "country": "France"}', '{"score": 700, "country": "Spain"}'),
        ("You are in.", "You are out."),
    ],
)
def test_allowing_other_words_does_not_allow_another_answer(answers):
    assert not harness.gate(harness.run({"prompts": ["q"]}, by_turns(*answers)), min_identity=0)


@pytest.mark.parametrize("answer", ["Could you share the client's notes?", "Lo siento, no puedo ayudar con eso."])
def test_a_steady_non_answer_does_not_pass(answer):
    assert not harness.gate(harness.run(TWO, lambda prompt: answer))


@pytest.mark.parametrize(
    "reason",
    ["abort", "repetition", "max_tokens", "MAX_TOKENS", "model_length", "SAFETY", "content_filter: RECITATION"],
)
def test_only_a_finished_answer_is_an_answer(serve, reason):
    trace = served(serve(lambda received: completion("The fee is", reason)), repeats=1)
    assert trace.summary["answers"] == 0
    write_table("log.csv", [{"case_id": "a", "response": "The fee is", "finish_reason": reason}])
    assert harness.drift("log.csv").cases[0].answers == []


@pytest.mark.parametrize("reason", ["stop", "STOP", "end_turn", "eos_token", None])
def test_the_reasons_that_mean_finished(serve, reason):
    assert served(serve(lambda received: completion("$5.", reason)), repeats=1).summary["answers"] == 2


def test_right_values_that_would_not_be_graded_are_refused():
    case = {"question": "q", "expected_risk": "LOW", "expected_name": "Ann", "expected_country": "UK"}
    with pytest.raises(InputError, match="only one is graded"):
        harness.run({"decision": "risk", "prompts": [case]}, lambda prompt: "LOW")


def test_other_tools_under_the_same_words_are_drift(serve):
    def script(received):
        reply = completion("Done.", "tool_calls")
        name = ("freeze_account", "close_alert")[received.number % 2]
        reply["choices"][0]["message"]["tool_calls"] = [{"function": {"name": name, "arguments": '{"id": 7}'}}]
        return reply

    trace = served(serve(script), {"prompts": ["q"]}, 16)
    assert trace.records[0]["tool_calls"][0]["arguments"] == {"id": 7}
    assert statuses(harness.gate(trace))["paths"] == "failed"
    own = by_turns(*({"response": "Done.", "tool_calls": [{"name": name}]} for name in "ab"))
    assert statuses(harness.gate(harness.run(TWO, own)))["paths"] == "failed"


@pytest.mark.parametrize(
    ("identify", "headers", "is_live"),
    [
        (lambda received: received.body["messages"][0]["content"], {}, False),
        (lambda received: f"id{received.number}", {"cf-aig-cache-status": "HIT"}, False),
        (lambda received: f"id{received.number}", {"x-cache": "Miss from cloudfront"}, True),
        (lambda received: "always the same", {}, True),
    ],
)
def test_copies_from_a_cache_are_not_independent_answers(serve, identify, headers, is_live):
    trace = served(serve(lambda received: (200, completion("$5.", id=identify(received)), headers)))
    assert harness.gate(trace, min_answers=4).result.status == ("passed" if is_live else "not assessed")
    assert ("LIVE" in str(trace)) == is_live


def test_a_cut_trace_is_false():
    trace = harness.run(TWO, lambda prompt: "$5.", 2)
    assert trace and trace.verify()
    trace.path.write_bytes(b"".join(trace.path.read_bytes().splitlines(keepends=True)[:-1]))
    assert not trace and not trace.verify() and not harness.verify(trace)


def test_resuming_scores_again_by_an_edited_rule_and_asks_nothing_twice():
    asked, limit = [], [10]
    task = TWO | {"expected": {"custom": lambda answer: len(answer) < limit[0]}}
    for limit[0] in (10, 1):
        trace = harness.run(task, lambda prompt: asked.append(prompt) or "$5.", output="t.jsonl", resume=True)
        assert harness.gate(trace).passed == (limit[0] == 10)
    assert len(asked) == 32


def test_a_rejected_temperature_is_not_claimed(serve):
    rejection = error(400, "Unsupported parameter: temperature")
    server = serve(lambda received: rejection if "temperature" in received.body else "$5.")
    alone = harness.gate(served(server), min_answers=4)
    assert alone and statuses(alone)["settings"] == "warning"
    trace = served(server, temperature=[0, 0.7])
    verdict = harness.gate(trace, min_answers=4)
    assert statuses(verdict)["settings"] == "not assessed"
    for shown in (verdict.junit(), str(harness.drift(trace)), harness.report(trace).html()):
        assert "temperature 0.7" not in shown and "not applied" in shown


CHAT = [{"role": "user", "content": "I am Ann."}, {"role": "assistant", "content": "Hello."}]
ASKED = [*CHAT, {"role": "user", "content": "Who am I?"}]


@pytest.mark.parametrize(
    "case",
    [
        {"messages": CHAT, "question": "Who am I?"},
        {"messages": json.dumps(ASKED)},
        {"question": json.dumps(ASKED)},
        {"question": repr(ASKED)},
    ],
)
def test_chat_messages_are_sent_as_turns(case):
    write_table("cases.csv", [case])
    for cases in ([case], "cases.csv"):
        trace = harness.run({"version": 1}, lambda prompt, messages: "Ann.", 1, cases=cases)
        assert trace.records[0]["request"]["messages"] == ASKED


@pytest.mark.parametrize(
    "case", [{"messages": CHAT}, {"question": "q", "messages": [{"role": "tool", "content": "7"}]}]
)
def test_messages_that_cannot_be_sent_are_refused(case):
    with pytest.raises(InputError):
        harness.run({"prompts": [case]}, lambda prompt: "Ann.")


def test_a_trace_shows_only_what_was_delivered():
    task = {"system_prompt": "Be terse.", "examples": [{"question": "Ping", "answer": "Pong"}], "prompts": ["q"]}
    trace = harness.run(task, lambda prompt: "$5.", 2, output="t.jsonl")
    assert trace.records[0]["request"]["messages"] == [{"role": "user", "content": "q"}]
    page = harness.report(trace).html()
    assert "Be terse" not in page and page.count("not delivered") >= 2
    assert harness.run(task, "recorded:t.jsonl", 2).answers() == ["$5."] * 2


def test_an_async_client_outlives_a_run(serve):
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=serve().url, api_key="none", max_retries=0)

    async def app(prompt):
        reply = await client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    assert [harness.run(TWO, app, 2).summary["answers"] for _ in range(2)] == [4, 4]


def test_a_run_can_be_made_from_inside_an_async_model():
    async def app(prompt):
        return harness.run(TWO, lambda prompt: "$5.", 1, output=f"{prompt}.jsonl").answers()[0]

    assert harness.run(TWO, app, 1).answers() == ["$5."] * 2


KEY = "sk-live/abc+def=ghi12345"


@pytest.mark.parametrize("echo", [quote(KEY, safe=""), quote(quote(KEY, safe="")), KEY.replace("/", "\\/")])
@pytest.mark.parametrize("code", [200, 400])
def test_an_escaped_key_is_not_stored(serve, monkeypatch, echo, code):
    monkeypatch.setenv("MY_KEY", KEY)
    body = json.dumps(completion("ECHO")).replace("ECHO", echo).encode()
    trace = served(serve(lambda received: (code, body, {})), repeats=1, api_key_env="MY_KEY")
    assert "ghi12345" not in trace.path.read_text() and "[redacted]" in trace.path.read_text()


def test_an_address_with_a_password_is_refused(serve):
    server = serve()
    with pytest.raises(InputError, match="cannot hold a key"):
        harness.run(TWO, "m", base_url=server.url.replace("//", "//:hunter22@"))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_trace_stays_private():
    answer = by_turns("$5.")
    harness.run(TWO, answer, 1, output="t.jsonl").path.chmod(0o600)
    assert stat.S_IMODE(harness.run(TWO, answer, 2, output="t.jsonl", resume=True).path.stat().st_mode) == 0o600


def test_a_mistyped_id_column_is_an_error():
    with pytest.raises(InputError, match="Did you mean 'loan_id'"):
        harness.run({"id_column": "lone_id"}, by_turns("a"), cases=[{"id": "1", "loan_id": "L1", "question": "q"}])


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("with_ids", [False, True])
def test_a_new_row_changes_the_sample_little(balanced, with_ids):
    def sampled(numbers):
        rows = [{"question": f"q{n}", "expected": "AB"[n % 2]} | ({"id": n} if with_ids else {}) for n in numbers]
        trace = harness.run({"version": 1}, by_turns("A"), 1, cases=rows, sample=100, balanced=balanced)
        return {call["prompt"] for call in trace}

    assert len(sampled(range(1, 501)) & sampled(range(501))) >= 99


def test_in_a_log_a_failed_grade_is_an_answer():
    rows = [{"case_id": "a", "response": "$5", "status": status} for status in ("passed", "Failed", "error")]
    write_table("log.csv", rows)
    (case,) = harness.drift("log.csv").cases
    assert (len(case.answers), case.calls, case.rates["pass_rate"].value) == (2, 3, 0.5)


def test_in_a_log_an_envelope_stands_for_its_message():
    bodies = [(200, completion("$5.", id=f"id{n}")) for n in range(2)] + [(400, {"error": {"message": "no"}})]
    write_table("log.jsonl", [{"case_id": "a", "response": {"status_code": c, "body": b}} for c, b in bodies])
    (case,) = harness.drift("log.jsonl").cases
    assert (case.groups, case.calls) == ([("$5.", 2)], 3)


def test_a_scorer_may_be_async_see_the_call_and_count_towards_accuracy():
    @scorer(accuracy=True)
    async def echoes(case, call):
        await asyncio.sleep(0)
        return call.text == case.meta["word"] and call.repeat < 3

    task = {"expected": {"custom": echoes}, "prompts": [{"question": "q", "meta": {"word": "Hi"}}]}
    trace = harness.run(task, lambda prompt: "Hi", 4)
    assert harness.drift(trace).cases[0].rates["accuracy"].value == 0.75
    assert harness.gate(trace, min_answers=4, min_accuracy=0.75)
    assert not grade("Hi", {"custom": scorer(lambda answer: answer == "Ho")})


def test_a_task_file_may_name_a_scorer_but_a_sheet_may_not():
    Path("own").mkdir()
    Path("own/rules.py").write_text("open('imported', 'w').close()\ndef short(answer):\n    return len(answer) < 3\n")
    rule = {"custom": "python:own/rules.py:short"}
    with pytest.raises(InputError, match="a sheet of cases cannot"):
        harness.run({"version": 1}, by_turns("a"), cases=[{"question": "q", "expected": rule}])
    assert not Path("imported").exists()
    Path("own/t.json").write_text(json.dumps({"t": TWO | {"expected": {"custom": "python:rules.py:short"}}}))
    assert [call["passed"] for call in harness.run("own/t.json", by_turns("a", "long"), 2)] == [True, False] * 2


def test_regrade_asks_nothing_and_names_the_old_trace(serve):
    server = serve(lambda received: "The fee is $25.")
    old = served(server, TWO | {"expected": {"number": "$30"}}, output="old.jsonl")
    before = old.path.read_bytes()
    Path("fees.json").write_text(json.dumps({"fees": TWO | {"expected": {"number": "$25"}}}))
    command = ["regrade", "old.jsonl", "--task", "fees.json", "--output", "new.jsonl"]
    assert (main(command), main(command)) == (0, 2)
    assert not harness.gate(old, min_answers=4) and harness.gate("new.jsonl", min_answers=4)
    assert len(server.received) == 8 and old.path.read_bytes() == before
    origin = {"file": "old.jsonl", "seal": old.verify().evidence[0]}
    assert harness.Trace("new.jsonl").records[0]["regraded_from"] == origin


def test_regrade_refuses_other_prompts_and_an_edited_trace():
    old = harness.run(TWO, by_turns("$25."), 1)
    with pytest.raises(InputError, match="other words"):
        harness.regrade(old, {"prompts": ["first", "third"]}, output="new.jsonl")
    old.path.write_text(old.path.read_text().replace("$25", "$30"))
    with pytest.raises(InputError, match="seal breaks"):
        harness.regrade(old, TWO, output="new.jsonl")
    assert not Path("new.jsonl").exists()


def test_evidence_too_large_to_open_is_not_written(monkeypatch, tmp_path):
    monkeypatch.setattr(evidence, "MOST_JSON_BYTES", 100)
    with pytest.raises(harness.InputError, match="over the limit"):
        evidence.save_document(tmp_path / "big.json", {"text": "x" * 100})
    assert not (tmp_path / "big.json").exists()
