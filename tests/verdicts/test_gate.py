import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import need
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness import InputError, assert_gate, gate
from harness.checks import FAILED, Check
from harness.cli import main
from harness.gating.formats import junit_xml, markdown

SCHEMA = {"type": "object", "required": ["risk"], "properties": {"risk": {"enum": ["LOW", "HIGH"], "type": "string"}}}
LOW, HIGH = '{"risk": "LOW", "why": "Owes $5."}', '{"risk": "HIGH", "why": "Owes $9."}'
REWORDED = '{"risk": "LOW", "why": "Has $5 of debt."}'
STEADY = ["Revenue was $5 million."] * 16


def faults(verdict):
    return {check.name: check.status for check in verdict.result.checks if not check.passed}


@pytest.fixture
def rated(trace_of):
    return lambda answers, **case: trace_of(answers, {"expected_risk": "LOW"} | case, output_schema=SCHEMA)


def test_sixteen_identical_answers_pass_and_fifteen_do_not(trace_of):
    verdict = gate(trace_of(STEADY))
    assert verdict and verdict.headline == "Passed"
    assert verdict.result.not_applicable == ("decisions", "schema", "accuracy", "rules")
    assert faults(gate(short := trace_of(STEADY[1:]))) == {"answers": "failed"}
    assert gate(short, min_answers=15)


def test_one_bad_case_is_not_hidden_by_the_mean(trace_of):
    trace = trace_of({f"c{n}": ["Hello."] * 16 for n in range(9)} | {"odd": ["Hi."] * 4 + ["Hello."] * 12})
    assert [case.label for case in gate(trace, min_identity=0.9).failing] == ["odd"]
    assert gate(trace, min_identity=0.75)


def test_traces_are_not_pooled(trace_of):
    assert faults(gate(trace_of(STEADY[:8]), trace_of(STEADY[:8]))) == {"answers": "failed"}


@pytest.mark.parametrize(
    ("answers", "thresholds", "failed"),
    [
        ([LOW] * 14 + [HIGH] * 2, {}, {"identity", "facts", "decisions", "accuracy"}),
        ([LOW] * 14 + [HIGH] * 2, {"min_accuracy": 0.8}, set()),
        ([LOW] * 14 + [HIGH] * 2, {"min_decisions": 0.8}, set()),
        ([LOW] * 14 + [HIGH] * 2, {"min_accuracy": 0.8, "min_decisions": 1}, {"decisions"}),
        ([LOW] * 14 + [HIGH] * 2, {"min_identity": 0.8}, {"facts", "decisions", "accuracy"}),
        ([LOW] * 14 + [HIGH] * 2, {"min_accuracy": 0}, {"identity", "facts", "decisions"}),
        ([LOW] * 12 + [HIGH] * 4, {"min_accuracy": 0.8}, {"identity", "facts", "decisions", "accuracy"}),
        ([LOW] * 14 + [REWORDED] * 2, {"min_accuracy": 0.8}, {"identity"}),
        ([LOW] * 14 + [REWORDED, HIGH], {"min_accuracy": 0.8}, {"identity"}),
        ([LOW] * 8 + [REWORDED] * 8, {"min_identity": 0}, set()),
        ([LOW] * 15 + ["{broken"], {"min_schema": 0.9}, set()),
        ([HIGH] * 16, {}, {"accuracy"}),
        ([HIGH] * 16, {"min_accuracy": 0}, set()),
    ],
)
def test_a_flag_loosens_what_it_names_and_no_more(rated, answers, thresholds, failed):
    verdict = gate(rated(answers), **thresholds)
    assert set(faults(verdict)) == failed
    assert verdict.passed == (not failed)


def test_loosening_accuracy_leaves_compliance_checks_strict(rated):
    unlawful = '{"risk": "LOW", "why": "We declined because she is a widow."}'
    verdict = gate(rated([unlawful] * 16, compliance_requirements=["ECOA"]), min_accuracy=0)
    assert faults(verdict) == {"rules": "failed"}
    assert "prohibited_basis" in str(verdict)


@pytest.mark.parametrize("name", ["facts", "decisions", "schema", "accuracy", "rules"])
def test_a_measure_asked_for_and_lacking_is_not_assessed(trace_of, name):
    verdict = gate(trace_of(["Fine."] * 16), **{f"min_{name}": 0.5})
    assert not verdict and faults(verdict) == {name: "not assessed"}
    assert ElementTree.fromstring(verdict.junit().encode()).get("failures") == "1"


def test_one_ungraded_answer_shows_nothing(trace_of):
    assert gate(trace_of(["Fine."]), min_answers=1).headline == "Not assessed"


@pytest.mark.parametrize(
    ("answers", "check"),
    [
        ([""] * 16, "calls"),
        ([*STEADY, TimeoutError("slow")], "calls"),
        (["I'm sorry, but I can't help with that."] * 16, "refusals"),
        (["I cannot answer that."] * 15 + ["Fine."], "refusals"),
    ],
)
def test_non_answers_fail_however_loose_the_shares(trace_of, answers, check):
    assert faults(gate(trace_of(answers), min_answers=1, min_identity=0, min_facts=0))[check] == "failed"


def test_a_refusal_passes_where_it_is_wanted(trace_of):
    refusal = "The passages do not say."
    assert gate(trace_of([refusal] * 16, {"expected": {"reference": refusal}}))
    assert gate(trace_of([refusal] * 16), allow_refusals=True)
    assert not gate(trace_of([refusal] * 16, {"expected": {"no_pii": True}}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: [],
        lambda lines: lines[:-1],
        lambda lines: lines[1:],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: [*lines[:-1], lines[-1][:200]],
        lambda lines: [b"\xff\x00 garbled\n", *lines[1:]],
        lambda lines: [*lines[:5], b"{garbled\n", *lines[6:]],
        lambda lines: [line.replace(b"$5", b"$6") for line in lines],
        lambda lines: [re.sub(rb',"seal":{.*?}', b"", line) for line in lines],
    ],
)
def test_a_damaged_trace_exits_1(trace_of, damage, capsys):
    trace = trace_of(STEADY)
    trace.write_bytes(b"".join(damage(trace.read_bytes().splitlines(keepends=True))))
    assert main(["gate", str(trace), "--min-answers", "2", "--json"]) == 1
    seal = json.loads(capsys.readouterr().out)["checks"][0]
    assert (seal["name"], seal["status"]) == ("seal", "failed")
    assert "Failed" in harness.report(trace).html()


def test_no_edit_of_a_field_passes_or_crashes(rated, tmp_path):
    first, second = harness.Trace(rated([LOW, HIGH])).records
    edited = tmp_path / "edited.jsonl"
    for name in first:
        for value in (None, "x", 1e30, [{}], {"a": []}):
            if first[name] != value:
                edited.write_text(f"{json.dumps(first | {name: value})}\n{json.dumps(second)}\n", encoding="utf-8")
                assert not harness.report(edited, min_answers=1, min_accuracy=0.5), (name, value)


def test_a_replay_passes_only_when_allowed_and_says_so(trace_of):
    task = {"name": "t", "prompts": [{"id": "a", "question": "a"}]}
    replay = harness.run(task, f"recorded:{trace_of(STEADY)}")
    assert faults(gate(replay)) == {"live": "failed"}
    verdict = gate(replay, allow_recorded=True)
    assert verdict and verdict.to_dict()["recorded"]
    for text in (str(verdict), verdict.junit(), verdict.markdown(), harness.report(replay, allow_recorded=True).html()):
        assert "Passed, on recorded answers" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_identy": 1}, "Did you mean 'min_identity'"),
        ({"min_identity": 95}, "from 0 to 1"),
        ({"min_accuracy": float("nan")}, "from 0 to 1"),
        ({"min_answers": 0}, "whole number"),
        ({"min_identity": False}, "from 0 to 1"),
        ({"against": ""}, "Name the old trace"),
        ({"allow_recorded": "false"}, "True or False"),
        ({"junit": "other.jsonl"}, "name of a trace"),
    ],
)
def test_bad_options_are_refused(trace_of, options, message):
    with pytest.raises(InputError, match=message):
        gate(trace_of(STEADY), **options)


def test_a_file_that_is_no_trace_exits_2(tmp_path):
    (log := tmp_path / "log.csv").write_text("case_id,response\na,b\n", encoding="utf-8")
    assert main(["gate", str(log)]) == main(["gate", str(tmp_path / "missing.jsonl")]) == 2


def test_the_command_writes_junit_and_adds_to_the_job_summary(trace_of, tmp_path, monkeypatch):
    (summary := tmp_path / "summary.md").write_text("Earlier step\n", encoding="utf-8")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    trace = trace_of({"good": STEADY, "b\u00e4d": [RuntimeError("]]><script>\x00 | ![x](y)"), *STEADY[1:]]})
    assert main(["gate", str(trace), "--junit", str(tmp_path / "gate.xml")]) == 1
    tests = ElementTree.parse(tmp_path / "gate.xml").iter("testcase")
    failed = {test.get("name"): test.find("failure") is not None for test in tests}
    assert failed == {"seal": False, "live": False, "good": False, "b\u00e4d": True}
    written = summary.read_text(encoding="utf-8")
    assert written.startswith("Earlier step\n\n## Drift gate: Failed")
    assert r"\<script\>" in written and r"\| \!\[x\]" in written


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.text(st.characters() | st.sampled_from("<>&|[]\\\n\r\x00\ud800\uffff")))
def test_any_text_stays_text(text):
    xml = junit_xml([(text, text, [Check("rules", FAILED, text, (text,))])], {"verdict": text})
    assert len(ElementTree.fromstring(xml.encode()).findall(".//failure")) == 1
    lines = markdown("Title", [text]).splitlines()
    assert len(lines) == 3
    assert not set(re.sub(r"\\.|<br>", "", lines[2])) & set("<>[]|`&")


def test_the_assertion_gives_the_reasons(trace_of):
    assert assert_gate(trace_of(STEADY)).passed
    with pytest.raises(AssertionError, match="15 of 16 answers state the same facts"):
        assert_gate(trace_of([*STEADY[1:], "Revenue was $5 billion."]))


def test_actionlint_accepts_the_workflows():
    workflows = sorted(Path(__file__).parents[2].glob(".github/workflows/*.yml"))
    assert len(workflows) == 2
    subprocess.run([need(shutil.which("actionlint"), "actionlint on PATH"), *workflows], check=True)


@pytest.mark.parametrize(("first", "status"), [("", "failed"), (OSError("down"), "passed")])
def test_resuming_does_not_hide_an_answer_that_the_model_spoilt(first, status):
    replies = iter([first, *["Fine."] * 16])

    def system(prompt):
        if isinstance(reply := next(replies), Exception):
            raise reply
        return reply

    for _ in range(2):
        trace = harness.run({"prompts": ["q"]}, system, concurrency=1, output="t.jsonl", resume=True)
    verdict = harness.gate(trace)
    assert {check.name: check.status for check in verdict.result.checks}["calls"] == status
    assert ("1 of 17 calls failed (empty)" in " ".join(str(verdict).split())) == (status == "failed")
