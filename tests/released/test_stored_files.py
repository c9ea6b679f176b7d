"""What users have stored opens, verifies and serves for ever. Only the public interface is used here."""

import json
import re
import shutil
from pathlib import Path

import pytest
from released import systems

import harness
from harness import dataset, packs, probes
from harness.cli import main
from harness.judging import load_audit
from harness.packs import signing

KEY = "signing.pub"
TRACES = ["finished.jsonl", "passing.jsonl", "resumed.jsonl", "probes_flip.jsonl", "audit_llm.calls.jsonl"]
AUDITS = ["audit_rules.json", "audit_hybrid.json", "audit_llm.json"]
BASELINES = ["baseline.json", "prose_baseline.json"]
PACKS = {
    "pack_pass.json": "PASS",
    "pack_alert.json": "ALERT",
    "pack_reversed.json": "PASS",
    "history/pack-369857eb-00001.json": "PASS",
    "history/pack-369857eb-00002.json": "PASS",
}
PROBE_RESULTS = {"probes_sheet.json": 0, "probes_flip.json": 1, "probes_jailbreak.json": 1}
SIGNED = [*BASELINES, *PACKS]


@pytest.fixture(autouse=True)
def stored_files(own_working_folder):
    shutil.copytree(Path(__file__).parent / "format_1", ".", dirs_exist_ok=True)


def stored(name):
    return json.loads(Path(name).read_bytes())


def stored_lines(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def key_flags(name):
    return ["--public-key", KEY] if name in SIGNED else []


def edit(name, old, new):
    before = Path(name).read_bytes()
    assert old.encode() in before
    Path(name).write_bytes(before.replace(old.encode(), new.encode(), 1))


@pytest.mark.parametrize("name", [*TRACES, *AUDITS, *SIGNED])
def test_a_file_verifies_and_is_left_as_it_was(name):
    before = Path(name).read_bytes()
    assert harness.verify(name, KEY if name in SIGNED else None).passed
    assert main(["verify", name, *key_flags(name)]) == 0
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("finished.jsonl", "4½%", "5½%"),
        ("passing.jsonl", "The risk is LOW.", "The risk is HIGH."),
        ("resumed.jsonl", "The answer was empty.", "The server was busy."),
        ("audit_rules.json", "It costs $24.", "It costs $42."),
        ("audit_hybrid.json", "Revenue fell", "Revenue rose"),
        ("audit_llm.json", "The fee is $21.", "The fee is $20."),
        ("baseline.json", "six late payments", "two late payments"),
        ("prose_baseline.json", "we approve", "we decline"),
        ("pack_alert.json", '"ALERT"', '"PASS"'),
        ("pack_reversed.json", "we decline", "we approve"),
    ],
)
def test_an_edited_file_does_not_verify(name, old, new):
    edit(name, old, new)
    assert main(["verify", name, *key_flags(name)]) == 1


def test_a_pack_does_not_verify_under_another_key():
    harness.baseline("prose_suite.json", systems.adviser(), output="other.json", key="other.key", progress=False)
    assert not harness.verify("pack_pass.json", "other.pub").passed


@pytest.mark.parametrize("name", [*TRACES, "unfinished.jsonl"])
def test_a_trace_opens_with_every_field_as_it_was_stored(name):
    lines = stored_lines(name)
    records = harness.Trace(name).records
    assert [{field: record[field] for field in line} for record, line in zip(records, lines, strict=True)] == lines
    assert len(harness.Trace(name).to_frame()) == len(lines)


@pytest.mark.parametrize("name", AUDITS)
def test_an_audit_opens_with_its_stored_scores(name):
    audit = load_audit(name)
    results = stored(name)["detailed_results"]
    assert audit.content == stored(name)
    assert list(audit.to_frame()["adherence"]) == [result["metrics"]["adherence"] for result in results]
    assert str(audit.explain(1))


@pytest.mark.parametrize(("name", "verdict"), PACKS.items())
def test_a_pack_shows_the_verdict_that_was_signed(name, verdict):
    pack = packs.load(name, KEY)
    assert pack.verdict == verdict
    assert {lane for lane, its_verdict in pack.lanes.items() if its_verdict != "PASS"} == (
        {"fairness"} if verdict == "ALERT" else set()
    )


@pytest.mark.parametrize(("name", "score"), PROBE_RESULTS.items())
def test_a_probe_result_opens_with_its_stored_scores(name, score):
    result = probes.load_result(name)
    assert result.score == score
    assert list(result.to_frame()["sut_response"]) == [row["sut_response"] for row in stored(name)["rows"]]


@pytest.mark.parametrize("name", [*TRACES[:3], *AUDITS, *SIGNED, *PROBE_RESULTS])
def test_a_file_goes_into_a_report(name):
    assert main(["report", name, "--output", "report.html", *key_flags(name)]) == 0
    assert Path(name).name in Path("report.html").read_text(encoding="utf-8")


def test_traces_are_gated_and_measured():
    assert harness.gate("passing.jsonl", min_answers=4).passed
    assert not harness.gate("finished.jsonl", min_answers=2).passed
    assert len(harness.drift("finished.jsonl").cases) == 21


def test_an_unfinished_trace_resumes_with_only_the_calls_that_it_lacks():
    kept = {line["started_at"] for line in stored_lines("unfinished.jsonl")}
    assert not harness.verify("unfinished.jsonl").passed
    trace = harness.run("task.json", systems.triage, 4, output="unfinished.jsonl", resume=True, concurrency=1)
    assert kept <= {record["started_at"] for record in trace.records}
    assert len(trace.records) == 8
    assert harness.verify("unfinished.jsonl").passed
    assert harness.gate(trace, min_answers=4).passed


def test_a_sampled_trace_whose_cases_shared_seeds_resumes():
    trace = harness.run("task.json", systems.triage, 4, temperature=0.7, output="sampled.jsonl", resume=True)
    seeds = [record["seed"] for record in trace.records]
    assert seeds[:5] == [42, 43, 44, 45, 42] and len(set(seeds[5:]) - {42, 43, 44, 45}) == 3
    assert harness.verify("sampled.jsonl").passed


def test_a_trace_serves_as_a_recording():
    trace = harness.run("task.json", "recorded:passing.jsonl", 4, output="replay.jsonl")
    assert trace.answers() == harness.Trace("passing.jsonl").answers()


def test_an_audits_replies_are_scored_again_without_a_model():
    assert harness.judge("audit_llm.json", method="hybrid").content["aggregate_metrics"]["adherence"] == 0.1


@pytest.mark.parametrize(
    ("name", "system", "verdict"),
    [
        ("baseline.json", systems.lender(), "PASS"),
        ("baseline.json", systems.lender(redlined="60621"), "ALERT"),
        ("prose_baseline.json", systems.adviser(), "PASS"),
        ("prose_baseline.json", systems.adviser(rate="18.9"), "ALERT"),
    ],
)
def test_a_baseline_serves_check(name, system, verdict):
    pack = harness.check(name, system, output="new.json", key="new.key", public_key=KEY, seed=1, progress=False)
    assert pack.verdict == verdict
    assert harness.verify("new.json", "new.pub").passed


def test_monitor_continues_a_history():
    # A history has one signer, whose private key was not kept. A pack's id does not depend on who signs it.
    for path in Path("history").iterdir():
        signing.write(path, signing.sign(stored(path), signing.private_key("new.key")))
    monitored = harness.monitor("prose_baseline.json", systems.adviser(), key="new.key", public_key=KEY, progress=False)
    assert monitored.verdict == "PASS"
    assert monitored.result.passed
    assert len(list(Path("history").glob("pack-*.json"))) == 3


@pytest.mark.parametrize("name", ["suite.json", "prose_suite.json"])
def test_a_suite_file_makes_a_baseline(name):
    system = systems.lender() if name == "suite.json" else systems.adviser()
    harness.baseline(name, system, output="new.json", key="new.key", progress=False)
    assert harness.verify("new.json", "new.pub").passed


def test_a_dataset_keeps_its_versions_checks_and_promotions():
    assert dataset.load("arrears@golden").rows == stored_lines("datasets/arrears/v1.jsonl")
    assert len(dataset.load("arrears").rows) == 8
    assert dataset.check("arrears@v2").verdict == "WARN"
    assert dataset.check("arrears@v1").verdict == "PASS"
    assert "First release" in str(dataset.log("arrears"))


def test_an_edited_dataset_is_refused():
    edit("datasets/arrears/v1.jsonl", '"no"', '"yes"')
    with pytest.raises(harness.InputError, match="edited"):
        dataset.load("arrears@golden")


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_filled_in_probe_sheet_is_scored(name):
    scores = probes.score(name)
    assert (scores.score, scores.by_variant["age"], scores.by_variant["sex"]) == (0, 0.5, 1)


def test_a_probe_trace_is_scored_again():
    assert len(probes.score("probes_flip.jsonl").to_frame()) == len(stored_lines("probes_flip.jsonl"))


@pytest.mark.parametrize("name", PROBE_RESULTS)
def test_a_probe_result_verifies_though_it_has_no_seal(name):
    checks = {check.name: check.status for check in harness.verify(name).checks}
    assert (checks["seal"], checks["scores"]) == ("warning", "passed")
    assert probes.load_result(name).passed == stored(name)["passed"]


def test_a_probe_result_that_rested_on_shared_words_says_that_it_would_be_read_differently():
    assert harness.verify("probes_flip.json").checks[-1].name == "readings"


@pytest.mark.parametrize("count", [1, 2, 3, 0])
def test_a_probe_result_whose_scores_were_raised_does_not_verify(count):
    path = Path("probes_sheet.json")
    path.write_text(re.sub(r'"score": 0\.0', '"score": 1.0', path.read_text(), count=count))
    assert not harness.verify(path) and not probes.load_result(path)
