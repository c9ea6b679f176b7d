import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import error

from harness.cli import main
from harness.cli.commands import COMMANDS


def test_run_then_drift(serve, capsys):
    server = serve(lambda received: "odd" if received.number == 0 else "usual")
    Path("t.json").write_text('{"t": {"prompts": [{"question": "q", "expected": {"must_contain": ["never"]}}]}}')
    command = f"run --task t.json --model m --base-url {server.url} --temperature 0 --concurrency 16 --output t.jsonl"
    assert main(command.split()) == 0
    assert main(command.split()) == 2
    capsys.readouterr()
    assert main(["drift", "t.jsonl", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    shared = {"model", "calls", "answers", "identity", "fact_agreement", "decision_agreement", "path_agreement"}
    assert figures["cases"][0].keys() >= shared | {"accuracy", "task", "case_id"}
    assert figures["models"][0].keys() >= shared | {"accuracy", "tier"}
    assert figures["models"][0]["identity"] == 15 / 16
    Path("t.jsonl").write_bytes(Path("t.jsonl").read_bytes().replace(b"odd", b"usual"))
    assert main(["drift", "t.jsonl"]) == 1


@pytest.mark.parametrize("code", [400, 401])
def test_lost_calls_exit_1(serve, code):
    server = serve(lambda received: error(code, "no") if received.number == 1 else "fine")
    assert main(f"run --task summary --model m --base-url {server.url} --repeats 2 --concurrency 1".split()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("drfit x", "Did you mean 'drift'"),
        ("run --task summary --repeets 3", "Did you mean --repeats"),
        ("run --task summary --repeats many", "invalid int"),
        ("run --task nowhere.json", "no task file"),
        ("run", "--task"),
        ("drift nowhere.jsonl", "nowhere.jsonl"),
    ],
)
def test_bad_input_exits_2_with_one_line(capsys, arguments, message):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_loads_nothing_heavy():
    script = f"""
import contextlib, sys
from harness.cli import main
for command in [[], *(name.split() for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
print(sorted(sys.modules.keys() & {{"pandas", "matplotlib", "xllamacpp", "openai", "numpy"}}))"""
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert shown.count("usage:") == len(COMMANDS) + 1 and shown.endswith("[]\n")


@pytest.mark.skipif(not sys.prefix.isascii(), reason="Python cannot load its compiled modules from here in ASCII")
def test_text_survives_a_locale_that_is_not_utf8(serve):
    server = serve(lambda received: f"{received.body['messages'][0]['content']} \u2212{received.number}")
    Path("t.json").write_text('{"t": {"prompts": ["Zo\u00eb owes \u20ac5"]}}', encoding="utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = f"run --task t.json --model m --base-url {server.url} --repeats 2 --concurrency 1 --output t.jsonl"
    subprocess.run([sys.executable, "-m", "harness", *command.split()], env=environment, check=True)
    assert json.loads(Path("t.jsonl").read_bytes().splitlines()[0])["response"] == "Zo\u00eb owes \u20ac5 \u22120"


def test_a_warning_is_one_line(capsys, monkeypatch):
    monkeypatch.setenv("DRIFTLAB_CACHE", "cache")
    Path("notes").mkdir()
    Path("notes/fees.txt").write_text("A wire costs $42.")
    Path("notes/fees.docx").touch()
    assert main(["run", "--task", "rag", "--corpus", "notes", "--model", "recorded:1.7b", "--dry-run"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("driftlab: warning: Left out")


def test_a_config_file_gives_flags_and_flags_win(capsys):
    Path("app.py").write_text("def answer(prompt, repeat):\n    return f'Fee: $5. {\"Thanks\" * repeat}'\n")
    Path("t.json").write_text('{"t": {"prompts": ["q"]}}')
    Path("team.toml").write_text(
        '[run]\ntask = "t.json"\nmodel = "python:app.py:answer"\nrepeats = 9\noutput = "t.jsonl"\n'
        '[gate]\nmin-answers = 2\nmin_identity = 0\njunit = "gate.xml"\n[probes.run]\nmin-score = 0.9\n'
    )
    assert main(["run", "--config", "team.toml", "--repeats", "2"]) == 0
    assert len(Path("t.jsonl").read_text().splitlines()) == 2
    assert main(["gate", "t.jsonl", "--config", "team.toml"]) == 0 and Path("gate.xml").exists()
    assert main(["gate", "t.jsonl", "--config", "team.toml", "--min-identity", "1"]) == 1
    capsys.readouterr()
    assert main(["report", "t.jsonl", "--config", "team.toml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["passed"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[gaet]\nmin-facts = 0", "Did you mean 'gate'"),
        ("[gate]\nmin-fact = 0", "Did you mean 'min_facts'"),
        ('[gate]\nallow-recorded = "false"', "Expected `bool`"),
        ("min-facts = 0", "under the table"),
        ("[gate]\nmin-facts = 0\nmin_facts = 1", "More than one option"),
        ("[probes]\nmin-score = 0", "under the table"),
        ("[gate", "not valid TOML"),
    ],
)
def test_a_config_that_would_be_ignored_is_refused(capsys, config, message):
    Path("team.toml").write_text(config)
    assert main(["gate", "t.jsonl", "--config", "team.toml"]) == 2
    assert message in capsys.readouterr().err
