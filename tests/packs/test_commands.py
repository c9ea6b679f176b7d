import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from filelock import FileLock
from msgspec.structs import replace
from packs.simulated import Lender
from scripted import completion, error

import harness
from harness.cli import main
from harness.core.model import CallError
from harness.errors import InputError, RunStopped
from harness.hashing import file_sha256
from harness.packs import monitoring, signing

SECRET = "sk-not-a-real-key-123"


@pytest.fixture
def vendor(serve, small, monkeypatch):
    """A server with a signed baseline. Set `.system` to change it."""
    server = serve(lambda received: completion(server.system.reply(received.body).response))
    server.system = Lender()
    Path("suite.json").write_text(json.dumps(small))
    monkeypatch.setenv("VENDOR_KEY", SECRET)
    model = ["--model", "m", "--base-url", server.url, "--api-key-env", "VENDOR_KEY"]
    assert main(["baseline", "--suite", "suite.json", "--output", "B.json", *model]) == 0
    return server


@pytest.fixture
def watch(small, monkeypatch):
    monkeypatch.setattr("harness.packs.webhooks._WAITS", (0, 0))
    monkeypatch.setattr("harness.packs.history.History.plot", lambda self, path: None)
    harness.baseline(small, Lender())
    return lambda model=None, **options: harness.monitor("baseline.json", model or Lender(), **options)


def run_json(capsys, *arguments):
    capsys.readouterr()
    code = main([*arguments, "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_from_baseline_to_binder(vendor, capsys):
    code, pack = run_json(capsys, "check", "B.json", "--output", "P1.json")
    assert (code, pack["verdict"], pack["calls"]) == (0, "PASS", 18)
    assert vendor.received[-1].headers["authorization"] == f"Bearer {SECRET}"
    vendor.system = Lender(declines="71")
    code, pack = run_json(capsys, "check", "B.json", "--output", "P2.json")
    assert (code, pack["verdict"], pack["lanes"]["fairness"]) == (1, "ALERT", "ALERT")
    assert main(["check", "B.json", "--output", "P2.json"]) == 2
    assert main(["check", "B.json", "--output", "B.json", "--overwrite"]) == 2
    assert main(["check", "B.json", "--output", "P3.pdf"]) == 2
    assert main(["verify", "P2.json"]) == main(["verify", "B.json"]) == 0
    main(["report", "B.json", "P2.json", "--output", "binder.html"])
    assert "New flips on age" in Path("binder.html").read_text(encoding="utf-8")
    assert not any(SECRET.encode() in file.read_bytes() for file in Path().iterdir())


def test_the_key_does_not_follow_to_another_server(vendor, serve):
    other = serve(vendor.script)
    assert main(["check", "B.json", "--base-url", other.url]) == 0
    assert other.received and SECRET not in str([received.headers for received in other.received])


def test_monitor_plots_its_history_through_an_outage(vendor, capsys):
    script, vendor.script = vendor.script, lambda received: error(503, "down")
    code, outage = run_json(capsys, "monitor", "B.json", "--history", "packs", "--retries", "0")
    assert (code, outage["verdict"], outage["complete"]) == (1, "WATCH", False)
    vendor.script = script
    code, after = run_json(capsys, "monitor", "B.json", "--history", "packs")
    assert (code, after["predecessor"]) == (0, outage["id"])
    assert [entry["verdict"] for entry in after["history"]] == ["WATCH", "PASS"]
    assert Path("packs/history.png").read_bytes().startswith(b"\x89PNG")


def test_a_baseline_with_lost_calls_is_not_signed_and_resumes(small):
    asked = []

    def fail(request, reply):
        if "71" in str(request["messages"]):
            raise CallError("rejected", "HTTP 400")

    with pytest.raises(RunStopped, match="fairness/1/age: rejected"):
        harness.baseline(small, Lender(hook=fail))
    assert not Path("baseline.json").exists()
    with pytest.raises(InputError, match="--resume"):
        harness.baseline(small, Lender())
    harness.baseline(small, Lender(hook=lambda request, reply: asked.append(request)), resume=True)
    assert len(asked) == 4
    assert [file.name for file in Path().iterdir()] == ["baseline.json"]


def test_from_a_task_and_a_sheet_to_a_pack(serve, small, capsys):
    task = {name: small["cases"][name] for name in ("template", "output_schema")} | {"expected_column": "Outcome"}
    Path("task.json").write_text(json.dumps({"loans": task}))
    rows = [f"40;{700 + n};approve;private" for n in range(20)] + ["40;500;decline;private"]
    Path("loans.csv").write_text("\n".join(["Age;Score;Outcome;Notes", *rows]))
    server = serve(lambda received: completion(Lender().reply(received.body).response))
    command = ["baseline", "--suite", "task.json", "--model", "m", "--base-url", server.url]
    assert main(command) == 2 and "--cases" in capsys.readouterr().err
    command += ["--cases", "loans.csv", "--sample", "2", "--balanced", "--skip", "sampling", "golden"]
    assert run_json(capsys, *command, "--dry-run")[1]["baseline_calls"] == 12 and not server.received
    assert run_json(capsys, *command)[1]["calls"] == len(server.received) == 12
    stored = Path("baseline.json").read_text()
    assert '"expected_decision": "decline"' in stored and "private" not in stored
    code, pack = run_json(capsys, "check", "baseline.json")
    assert (code, pack["lanes"]) == (0, {"performance": "PASS", "stability": "PASS"})
    assert "no sampling lane" in str(pack["blind_spots"])


def test_a_silent_system_gets_no_baseline(small):
    with pytest.raises(RunStopped, match="No prompt in sampling was answered"):
        harness.baseline(small, Lender(hook=lambda request, reply: replace(reply, response="")))


def test_a_function_has_to_be_passed_again(small):
    def system(prompt):
        return "approve"

    harness.baseline(small, system)
    assert harness.check("baseline.json", system).verdict == "PASS"
    with pytest.raises(InputError, match="Pass it again"):
        harness.check("baseline.json")
    with pytest.raises(InputError, match="Did you mean 'concurrency'"):
        harness.check("baseline.json", system, concurency=1)


def test_an_alert_is_posted_once_even_if_the_webhook_was_down(watch, serve):
    hook = serve(lambda received: error(500, "down"))
    address = f"{hook.root}/secret-path"
    assert watch(webhook=address).verdict == "PASS" and not hook.received
    missed = watch(Lender(declines="71"), webhook=address)
    assert missed.upkeep.checks[-1].status == "failed"
    assert "secret-path" not in f"{missed}{missed.to_dict()}"
    hook.script, hook.received = lambda received: (200, {}, {}), []
    assert watch(webhook=address).result.passed and watch(webhook=address).result.passed
    assert [(got.body["text"], got.body["id"]) for got in hook.received] == [
        ("driftlab ALERT: fairness", missed.pack.id)
    ]


def test_a_teams_workflow_gets_a_card(watch, serve):
    hook = serve(lambda received: (202, b"", {}))
    watch(Lender(declines="71"), webhook=f"{hook.root}/workflows/1a/triggers/manual/paths/invoke?sig=s")
    (attachment,) = hook.received[0].body["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["body"][0]["text"] == "driftlab ALERT: fairness"


def cut_short(path):
    path.write_bytes(path.read_bytes()[:2000])


def edit_keeping_size_and_time(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b'"verdict": "ALERT"', b'"verdict": "WATCH"'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit_the_index_too(path):
    (index,) = path.parent.glob(".*index")
    genuine = file_sha256(path)
    edit_keeping_size_and_time(path)
    assert genuine.encode() in index.read_bytes()
    index.write_bytes(index.read_bytes().replace(genuine.encode(), file_sha256(path).encode()))


def state_a_second_verdict(path):
    path.write_bytes(b'{"verdict": "PASS",' + path.read_bytes()[1:])


@pytest.mark.parametrize(
    "damage", [Path.unlink, cut_short, edit_keeping_size_and_time, edit_the_index_too, state_a_second_verdict]
)
def test_a_removed_or_damaged_pack_breaks_the_history(watch, damage):
    alert = watch(Lender(declines="71")).pack.path
    watch()
    damage(alert)
    after = watch()
    assert (after.verdict, after.result.passed, after.upkeep.checks[0].status) == ("PASS", False, "failed")


def test_each_pack_of_a_history_is_read_once_even_if_the_folder_is_restored(watch, monkeypatch):
    first = watch().pack.path
    os.utime(first, (0, 0))
    read, real = [], signing.read
    monkeypatch.setattr(signing, "read", lambda path: read.append(path) or real(path))
    later = [watch(), watch()]
    assert [path for path in read if path.parent == first.parent] == [one.pack.path for one in later]
    next(first.parent.glob(".*index")).write_bytes(b"")
    assert all(later) and len(watch().history.entries) == 4


def test_a_pack_of_an_untrusted_signer_breaks_the_history_though_their_index_lists_it(watch):
    watch()
    theirs = {"key": "theirs.key", "public_key": signing.public_key_path()}
    assert watch(**theirs)
    assert "another key" in str(watch().upkeep)


def test_runs_never_overlap(watch):
    Path("history").mkdir()
    with FileLock("history/.lock"), pytest.raises(RunStopped, match="Another monitor"):
        watch()
    assert not list(Path("history").glob("*.json"))


def test_a_schedule_survives_a_restart_and_a_setback(watch, monkeypatch):
    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, zone=UTC):
            return datetime.now(zone) + cls.ahead

    def sleep(seconds):
        Clock.ahead += timedelta(seconds=seconds)
        if Clock.ahead > timedelta(hours=2.5):
            raise KeyboardInterrupt

    def check(*arguments, **options):
        if not news:
            raise InputError("The server is not answering.")
        return harness.check(*arguments, **options)

    watch()
    for name, value in {"monitoring.datetime": Clock, "signed.datetime": Clock, "monitoring.check": check}.items():
        monkeypatch.setattr(f"harness.packs.{name}", value)
    monkeypatch.setattr(monitoring, "sleep", sleep)
    news = []
    with pytest.raises(KeyboardInterrupt):
        watch(every="1h", notify=lambda item: news.append((round(Clock.ahead.seconds / 60), type(item).__name__)))
    assert news == [(60, "str"), (75, "Monitored"), (135, "Monitored")]


@pytest.mark.parametrize("options", [{"every": "24"}, {"every": "0s"}, {"every": "daily"}, {"webhook": "hooks.test/x"}])
def test_bad_monitor_options_stop_before_any_call(watch, options):
    with pytest.raises(InputError):
        watch(**options)
    assert not Path("history").exists()


def test_another_signers_baseline_chooses_no_key_to_send(vendor):
    theirs = ["check", "B.json", "--key", "mine.key", "--public-key", str(signing.public_key_path())]
    vendor.received.clear()
    assert main(theirs) == 2 and not vendor.received
    assert main([*theirs, "--api-key-env", "VENDOR_KEY"]) == 0
