import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import error

import harness
from harness.cli import main

TASK = {"prompts": ["One?", "Two?"], "max_tokens": 10}


def test_a_dry_run_sends_and_writes_nothing(serve, capsys):
    server = serve()
    command = f"run --task summary --model m n --base-url {server.url} --prices 0 1 --dry-run --json"
    assert main(command.split()) == 0
    estimate = json.loads(capsys.readouterr().out)
    assert (estimate["calls"], estimate["most_completion_tokens"]) == (384, 384 * 256)
    assert estimate["most_cost"] == pytest.approx(384 * 256 / 1e6)
    assert not server.received and not list(Path().iterdir())


@pytest.mark.parametrize(("task", "model"), [("summary", "135m"), ("sql", "1.7b"), ("credit_risk", "1.7b")])
def test_the_estimate_is_near_the_real_count(task, model):
    real = harness.run(task, f"recorded:{model}", 1).summary["prompt_tokens"]
    assert harness.run(task, "local", 1, dry_run=True).prompt_tokens == pytest.approx(real, rel=0.25)


def test_the_budget_counts_retries_across_models_and_can_be_resumed(serve):
    server = serve(lambda received: error(500, "later") if received.number == 1 else "fine")
    options = {"base_url": server.url, "output": "t.jsonl", "resume": True, "concurrency": 1}
    with pytest.raises(harness.RunStopped, match="max-calls"):
        harness.run(TASK, ["m", "n"], 3, max_calls=9, **options)
    assert len(server.received) == 9
    assert harness.run(TASK, ["m", "n"], 3, dry_run=True, **options).calls == 4
    assert len(harness.run(TASK, ["m", "n"], 3, max_calls=4, **options).answers()) == 12


ANSWERS = st.sampled_from(["LOW at $5"] * 6 + ["LOW at $6", "Clearly LOW at $5", "HIGH at $5", "hmm", ""])
SHARE = st.sampled_from([0, 0.5, 0.75, 1])
SHARES = dict.fromkeys(("min_identity", "min_facts", "min_decisions", "min_accuracy", "min_rules"), SHARE)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ANSWERS, min_size=8, max_size=8), st.fixed_dictionaries({"min_answers": st.just(8)}, optional=SHARES))
def test_stopping_early_never_changes_the_verdict(answers, thresholds):
    case = {"question": "q", "expected_risk": "LOW", "expected": {"must_contain": ["at"]}}
    task = {"labels": ["LOW", "HIGH"], "prompts": [case]}
    full, early = (
        harness.run(task, lambda prompt, repeat: answers[repeat], 8, concurrency=1, stop_early=stop)
        for stop in (False, thresholds)
    )
    assert harness.gate(early, **thresholds).passed == harness.gate(full, **thresholds).passed


def test_stopping_early_saves_the_calls_of_failing_cases_only(serve):
    server = serve(lambda received: "same" if b"One" in received.raw else "ha" * received.number)
    Path("t.json").write_text(json.dumps({"t": TASK}))
    command = f"run --task t.json --model m --base-url {server.url} --concurrency 1 --stop-early".split()
    assert (main(command), len(server.received)) == (0, 16 + 2)
    assert (main([*command, "--min-identity", "0.75"]), len(server.received)) == (0, 18 + 16 + 6)
    assert (main([*command, "--repeats", "4"]), len(server.received)) == (0, 40 + 4 + 2)
    assert main([*command[:-1], "--min-identity", "0.75"]) == 2
