import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import InputError
from harness.cli import main
from harness.packs.signing import public_key_path


@pytest.fixture
def trace():
    return harness.run({"prompts": ["q"]}, lambda prompt: "It is $5.", output="q1/trace.jsonl")


def test_an_approval_holds_until_a_file_changes(trace):
    Path("memo.txt").write_text("Findings.")
    command = [
        "sign",
        "q1/trace.jsonl",
        "memo.txt",
        "--by",
        "Ann",
        "--decision",
        "approved",
        "--note",
        "For <b>a</b> year.",
    ]
    assert (main([*command, "--output", "a.json"]), main([*command, "--output", "a.json"])) == (0, 2)
    assert main(["verify", "a.json"]) == 0
    report = harness.report(trace, "a.json")
    assert report and "Approved by Ann" in report.html() and "For &lt;b&gt;a" in report.html()
    Path("memo.txt").write_text("Other findings.")
    report = harness.report(trace, "a.json")
    assert main(["verify", "a.json"]) == 1 and not report and "memo.txt is changed" in report.html()


def test_an_approval_of_one_trace_does_not_pass_for_another(trace):
    harness.sign(trace, by="Ann", decision="approved", output="a.json")
    other = harness.run({"prompts": ["q"]}, lambda prompt: "It is $6.", output="other.jsonl")
    alone, beside = harness.report(other, "a.json"), harness.report(trace, other, "a.json")
    assert alone.result.status == "not assessed" and beside and harness.report("a.json")
    assert all("a.json does not cover other.jsonl." in report.document.reason for report in (alone, beside))


def test_a_report_does_not_replace_the_one_that_its_sign_off_covers(trace):
    harness.report(trace, output="report.html")
    harness.sign(trace, "report.html", by="Ann", decision="approved", output="a.json")
    with pytest.raises(InputError, match=r"signed in a\.json"):
        harness.report(trace, "a.json", output="report.html")
    assert harness.verify("a.json") and harness.report(trace, "a.json", output="signed.html")


def test_a_rejection_verifies_and_does_not_pass(trace):
    rejection = harness.sign(trace, by="Ann", decision="rejected", note="Too few cases.", output="a.json")
    assert harness.verify(rejection) and not rejection and not harness.report(trace, rejection)


def test_a_rejection_is_called_genuine_only_while_its_files_are_unchanged(trace):
    genuine = "The sign-off is genuine, and its decision is a rejection."
    harness.sign(trace, by="Ann", decision="rejected", note="Too few cases.", output="a.json")
    assert str(harness.verify("a.json")).startswith(genuine)
    page = harness.report(trace, "a.json").html()
    assert genuine in page and "Failed in 1 of 3 checks" not in page
    trace.path.unlink()
    assert str(harness.verify("a.json")).startswith("Result: failed")


def test_a_reviewer_verifies_a_flat_copy_against_the_signers_key(trace, monkeypatch, tmp_path):
    harness.sign(trace, by="Ann", decision="approved", output="a.json")
    for path in (trace.path, "a.json", public_key_path()):
        shutil.copy(path, tmp_path)
    monkeypatch.setenv("DRIFTLAB_HOME", str(tmp_path / "elsewhere"))
    assert not harness.verify(tmp_path / "a.json") and harness.verify(tmp_path / "a.json", tmp_path / "signing.pub")
    (tmp_path / "trace.jsonl").unlink()
    assert not harness.verify(tmp_path / "a.json", tmp_path / "signing.pub")


def test_an_edited_decision_shows_none_of_its_claims(trace):
    harness.sign(trace, by="Ann", decision="rejected", note="No.", output="a.json")
    Path("a.json").write_text(json.dumps(json.loads(Path("a.json").read_text()) | {"decision": "approved"}))
    assert not harness.verify("a.json") and "Approved by" not in harness.report("a.json").html()


def test_what_cannot_be_signed(trace):
    approval = harness.sign(trace, by="Ann", decision="approved", output="a.json")
    with pytest.raises(InputError, match="baseline"):
        harness.check(approval, lambda prompt: "")
    with pytest.raises(InputError, match="needs its reason"):
        harness.sign(trace, by="Ann", decision="rejected", output="b.json")
    trace.path.write_text(trace.path.read_text().replace("$5", "$6"))
    with pytest.raises(InputError, match="was edited"):
        harness.sign(trace, by="Ann", decision="approved", output="b.json")
