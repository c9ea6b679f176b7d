import json
import os
import shutil
from pathlib import Path

import pytest
from packs.simulated import Lender

import harness
from harness.errors import InputError
from harness.packs import Pack, load, signing


@pytest.fixture
def alert(small):
    baseline = harness.baseline(small, Lender())
    return harness.check(baseline, Lender(declines="71"), output="pack.json")


def edited(path, edit, key=None, resign=False):
    content = json.loads(Path(path).read_bytes())
    edit(content)
    signing.write(Path("edited.json"), signing.sign(content, signing.private_key(key)) if resign else content)
    return "edited.json"


def hide_the_bias(content):
    content["calls"] = [call for call in content["calls"] if call["round"] == 1]
    for call in content["calls"]:
        if "71" in call["prompt"]:
            call["response"] = '{"decision": "approve"}'
    content |= {"verdict": "PASS", "lanes": dict.fromkeys(content["lanes"], "PASS")}


def statuses(result):
    return {check.name: check.status for check in result.checks}


def test_a_pack_verifies_alone_on_another_computer(alert, monkeypatch, tmp_path):
    public = shutil.copy(signing.public_key_path(), tmp_path / "theirs.pub")
    Path(tmp_path, "copy.json").write_text(json.dumps(alert.content, indent=3, sort_keys=True), encoding="utf-8-sig")
    Path("baseline.json").unlink()
    monkeypatch.setenv("DRIFTLAB_HOME", str(tmp_path / "reviewer"))
    assert harness.verify(tmp_path / "copy.json", public).passed
    assert load(tmp_path / "copy.json", public).verdict == "ALERT"
    assert statuses(harness.verify(alert)) == {"signature": "not assessed"}
    assert not (tmp_path / "reviewer").exists()


@pytest.mark.parametrize(
    "edit",
    [
        hide_the_bias,
        lambda content: content.update(verdict="PASS"),
        lambda content: content["calls"].pop(),
        lambda content: content["baseline"]["policy"].update(rounds=5),
        lambda content: content["signature"].update(id="0" * 64),
        lambda content: content["signature"].update(approved_by="the board"),
        lambda content: content.update(signature=None),
    ],
)
def test_any_edit_breaks_the_signature(alert, edit):
    document = load(edited(alert, edit))
    assert statuses(document.result) == {"signature": "failed"}
    assert not isinstance(document, Pack) and "PASS" not in repr(document)


def test_a_forgery_under_a_new_key_fails_against_the_trusted_one(alert):
    forged = edited(alert, hide_the_bias, key="forger.key", resign=True)
    assert statuses(harness.verify(forged)) == {"signature": "failed"}
    assert statuses(harness.verify(forged, "forger.pub"))["its baseline"] == "warning"


@pytest.mark.parametrize(
    ("edit", "failing"),
    [
        (lambda content: content.update(verdict="PASS"), "verdicts"),
        (lambda content: content["lanes"].update(fairness="PASS"), "verdicts"),
        (lambda content: content.update(calls=[call for call in content["calls"] if call["round"] == 1]), "verdicts"),
        (lambda content: content["baseline"]["calls"].pop(), "its baseline"),
        (lambda content: content.update(baseline_id="0" * 64), "its baseline"),
        (lambda content: content.update(calls=[7]), "contents"),
    ],
)
def test_even_the_keys_owner_cannot_state_what_the_calls_do_not_show(alert, edit, failing):
    assert statuses(harness.verify(edited(alert, edit, resign=True)))[failing] == "failed"


@pytest.mark.parametrize("resign", [False, True])
def test_check_refuses_a_baseline_that_does_not_verify(alert, resign):
    loosened = edited("baseline.json", lambda content: content["policy"].update(noise_ratio=9), "other.key", resign)
    with pytest.raises(InputError, match="cannot serve as a baseline"):
        harness.check(loosened, Lender())


def test_someone_elses_baseline_needs_their_key(small):
    harness.baseline(small, Lender(), key="validator.key")
    pack = harness.check("baseline.json", Lender(), public_key="validator.pub")
    assert (pack.verdict, statuses(pack.verification)["its baseline"]) == ("PASS", "warning")


def test_packs_name_their_baseline_and_predecessor(alert):
    second = harness.check("baseline.json", Lender())
    assert alert.content["baseline_id"] == alert.content["predecessor"] == load("baseline.json").id
    assert (second.content["predecessor"], second.content["number"]) == (alert.id, 2)


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_the_private_key_is_its_owners_alone():
    first = signing.private_key()
    assert signing.key_path().stat().st_mode & 0o777 == 0o600
    assert signing.private_key().public_key() == first.public_key()
    signing.key_path().chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        signing.private_key()


def test_wrong_files_get_a_message(alert):
    with pytest.raises(InputError, match="not an Ed25519 public key"):
        harness.verify(alert, signing.key_path())
    with pytest.raises(InputError, match="is a pack"):
        harness.check(alert, Lender())
    with pytest.raises(InputError, match="newer driftlab"):
        harness.verify(edited(alert, lambda content: content.update(format=3)))
    Path("twice.json").write_bytes(b'{"verdict": "PASS",' + alert.path.read_bytes()[1:])
    with pytest.raises(InputError, match="appears twice"):
        harness.verify("twice.json")
