import itertools
import json
import random
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from scripted import completion, error

import harness
from benchmarks.quality.causes import PLANTED, causes_named
from harness.cli import main
from harness.core.stats import Association, chance_of_at_least

LAB_CASES = ["inheritance", "stock_options", "college_fund", "fee_complaint"]
TASK = {"name": "loan", "labels": ["APPROVE", "DENY"], "prompts": [{"question": f"Loan {n}?"} for n in range(4)]}


def causes(*traces):
    return [found.cause for found in harness.explain(*traces).causes]


def coin(*seed):
    return random.Random(str(seed)).random() < 0.5


def label(is_approved):
    return "APPROVE" if is_approved else "DENY"


@pytest.mark.parametrize(("planted", "cause"), PLANTED.items())
def test_the_planted_cause_is_named_and_no_decoy(planted, cause):
    for seed in range(3):
        assert causes_named(planted, seed) == ([cause] if cause else [])


def test_a_silent_change_between_two_runs_is_named_and_mere_noise_is_not():
    state = {}

    def vendor(prompt, repeat):
        return label(coin(prompt, repeat, state["month"]) if state["is_noisy"] else state["month"] == 1)

    def two_months(is_noisy):
        for month in (1, 2):
            state.update(month=month, is_noisy=is_noisy)
            yield harness.run(TASK, vendor, 8)

    assert causes(*two_months(is_noisy=False)) == ["backend"]
    assert causes(*two_months(is_noisy=True)) == ["unknown"]


def test_a_changed_tool_path_is_not_called_wording(tmp_path):
    look_up = {"name": "look_up", "arguments": {"id": 1}}
    paths = [[look_up], [look_up], [look_up], [look_up, look_up]]
    rows = [{"prompt": "Loan 1?", "response": "APPROVE", "model": "m", "tool_calls": path} for path in paths]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    harness.ingest(tmp_path / "log.jsonl", output=tmp_path / "t.jsonl")
    found = harness.explain(tmp_path / "t.jsonl")
    assert "differ in 1 in tool calls, 0 in wording" in found.summary
    as_it_is = {one.agree_on: one.agreement for one in found.remedies if one.remedy == "as it is"}
    (drift,) = harness.drift(tmp_path / "t.jsonl").to_dict()["cases"]
    assert as_it_is == {"wording": drift["identity"], "tool_calls": drift["argument_agreement"]}
    assert as_it_is == {"wording": 1, "tool_calls": 0.75}


def lab_02(**changes):
    settings = {"temperature": 0, "seed": 42, "concurrency": 8} | changes
    return harness.run("summary", "recorded:135m", 8, only=LAB_CASES, max_tokens=200, **settings)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({}, ["arithmetic"]),
        ({"temperature": 0.7}, ["sampling"]),
        ({"temperature": 0.7, "fixed_seed": True}, ["arithmetic"]),
        ({"seed": 7}, ["arithmetic"]),
        ({"concurrency": 1}, ["arithmetic"]),
        ({"prompt_cache": False}, ["arithmetic"]),
        ({"flash_attention": False}, ["arithmetic"]),
        ({"concurrency": 1, "prompt_cache": False}, []),
        ({"flash_attention": False, "prompt_cache": False}, []),
    ],
)
def test_lab_02s_recordings(changes, named):
    assert causes(lab_02(**changes)) == named


def test_a_run_under_other_settings_gives_their_figures():
    start, steady = lab_02(), lab_02(concurrency=1, prompt_cache=False)
    assert harness.explain(start).remedies[-1].agreement is None
    found = harness.explain(start, lab_02(seed=7), steady)
    assert [one.cause for one in found.causes] == ["arithmetic"] and "0 of 28" in found.causes[0].evidence[0]
    now, alone, *_, engine = found.remedies
    assert (alone.remedy, engine.remedy, engine.agreement) == ("decision alone", "steady engine", 1)
    assert now.agreement < alone.agreement and now.seconds < engine.seconds


def test_a_servers_fingerprint_and_a_rejected_temperature(serve):
    def balanced(received):
        return completion(label(coin(received.number)), system_fingerprint=f"fp_{coin(received.number)}")

    def reasoning(received):
        if "temperature" in received.body:
            return error(400, "Unsupported parameter: 'temperature'")
        return completion(label(coin(received.number)), system_fingerprint=f"fp_{received.number}")

    for script, cause in ((balanced, "backend"), (reasoning, "sampling")):
        assert causes(harness.run(TASK, "openai:x", base_url=serve(script).url)) == [cause]


def test_two_steady_runs_that_differ_follow_the_backend(serve):
    server = serve()
    traces = []
    for build in (True, False):
        server.script = lambda _, build=build: completion(label(build), model=f"model-{build}")
        traces.append(harness.run(TASK, "openai:x", 6, base_url=server.url))
    assert causes(traces[0]) == [] and causes(traces) == ["backend"]


def test_a_changed_corpus_is_retrieval(tmp_path):
    traces = []
    for fee in (40, 45):
        Path(tmp_path, "fees.md").write_text(f"# Fees\n\nThe monthly fee is ${fee}.", encoding="utf-8")
        task = {"name": "fees", "template": "{context}\n{question}", "retrieval": {"corpus": str(tmp_path)}}
        task["prompts"] = [{"question": "What is the monthly fee?"}]
        traces.append(harness.run(task, lambda prompt: "$45" if "45" in prompt else "$40", 8))
    assert causes(traces) == ["retrieval"]


def test_a_figure_that_is_never_the_same_twice_follows_its_tool():
    def quoting(prompt, repeat):
        rate = round(random.Random(f"{prompt}{repeat}").uniform(1, 2), 4)
        tool = {"name": "fx", "arguments": {}, "result": json.dumps({"id": f"{prompt}{repeat}", "rate": rate})}
        return {"response": f"That is ${rate * 1000:,.2f}.", "tool_calls": [tool]}

    (found,) = harness.explain(harness.run(TASK | {"labels": None}, quoting)).causes
    assert found.cause == "tools" and "rate from fx" in found.evidence[0]


def test_two_causes_are_both_named_the_greater_first():
    def system(prompt, repeat):
        memo, is_down = coin(prompt, repeat), coin(repeat, prompt)
        tool = {"name": "bureau", "arguments": {}, "result": {"up": not is_down}}
        decision = label(is_down if prompt == "Loan 0?" else memo)
        return {"response": decision, "tool_calls": [tool], "sources": [f"memo_{memo}"]}

    assert causes(harness.run(TASK, system, 32)) == ["retrieval", "tools"]


def test_a_temperature_is_not_blamed_if_0_drifts_as_much():
    def system(prompt, repeat, temperature):
        return label(coin(prompt, repeat, temperature))

    assert causes(harness.run(TASK, system, temperature=[0, 0.7])) == ["unknown"]


def test_drift_only_under_load_is_arithmetic():
    busy = [False]

    def system(prompt, repeat):
        return label(busy[0] and coin(prompt, repeat))

    alone = harness.run(TASK, system, concurrency=1)
    busy[0] = True
    batched = harness.run(TASK, system)
    assert causes(batched) == ["unknown"] and causes(batched, alone) == ["arithmetic"]


def test_a_copy_of_a_trace_is_no_further_evidence():
    def system(prompt, repeat):
        return {"response": label(coin(prompt, repeat)), "sources": [f"request_{repeat}"]}

    trace = harness.run(TASK, system)
    assert harness.explain(trace, shutil.copy(trace, "copy.jsonl")) == harness.explain(trace)


def test_a_votes_estimate_is_the_mean_of_real_votes_over_every_order():
    repeats = ["APPROVE", "APPROVE", "APPROVE", "DENY", "DENY", "Hmm."]
    task = TASK | {"prompts": [{"question": "Loan?", "expected_decision": "APPROVE"}]}
    remedies = harness.explain(harness.run(task, lambda prompt, repeat: repeats[repeat], 6)).remedies
    assert [one.votes for one in remedies if one.rough] == [7]
    for estimate in (one for one in remedies if one.votes in (3, 5)):
        orders = itertools.permutations(repeats, estimate.votes)
        votes = [harness.vote(iter(order).__next__, estimate.votes, labels=TASK["labels"]) for order in orders]
        assert estimate.accuracy == pytest.approx(fmean(vote.decision == "APPROVE" for vote in votes))
        assert estimate.referred == pytest.approx(fmean(vote.referred for vote in votes))
        assert estimate.calls == pytest.approx(fmean(len(vote.votes) for vote in votes))


def test_the_statistics_match_counting():
    assert chance_of_at_least(2, 3, 1, 2, put_back=True) == 0.5
    assert chance_of_at_least(3, 4, 4, 8, put_back=False) == 17 / 70  # the lady tasting tea
    tea = Association([("aaaabbbb", "xxxxyyyy")])
    assert tea.agreement == (1, 0) and tea.p_value(0.001) == pytest.approx(2 / 70, abs=0.02)
    dice = random.Random(0)
    unrelated = ([(dice.choices("ab", k=12), dice.choices("xyz", k=12)) for _ in range(3)] for _ in range(400))
    assert sum(Association(tables).p_value(0.05) <= 0.05 for tables in unrelated) <= 28


def test_the_command(capsys):
    harness.run(TASK, lambda prompt, repeat: label(repeat % 2), 4, output="drifts.jsonl")
    harness.run(TASK, lambda prompt: "DENY", 4, output="steady.jsonl")
    harness.run(TASK, lambda prompt: "DENY", 1, output="once.jsonl")
    assert "driftlab explain" in str(harness.gate("drifts.jsonl"))
    assert "driftlab explain" not in str(harness.gate("steady.jsonl"))
    assert main(["explain", "drifts.jsonl", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [one["cause"] for one in found["causes"]] == ["unknown"]
    assert [one["votes"] for one in found["remedies"]] == [1, 3, 5, 7]
    assert main(["explain", "steady.jsonl"]) == 0 and "no drift" in capsys.readouterr().out
    assert main(["explain", "once.jsonl"]) == 1 and "cannot show" in capsys.readouterr().out

    Path("cut.jsonl").write_bytes(b"".join(Path("drifts.jsonl").read_bytes().splitlines(keepends=True)[:-1]))
    assert main(["explain", "cut.jsonl"]) == 1 and "The trace was cut" in capsys.readouterr().out
    Path("log.csv").write_text("case_id,response\na,DENY\n", encoding="utf-8")
    assert main(["explain", "log.csv"]) == main(["explain", "missing.jsonl"]) == 2
