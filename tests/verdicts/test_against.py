"""May the new system replace the old? All systems here are constructed."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from benchmarks.quality import replacement
from harness import InputError
from harness.cli import main
from harness.core.stats import paired_difference, wilson

LABELS = ["approve", "decline", "refer"]


def task(cases, **more):
    prompts = [{"id": n, "question": str(n), "expected_decision": LABELS[n % 3]} for n in range(cases)]
    return {"labels": LABELS, "prompts": prompts} | more


def wrong_on(is_wrong):
    return lambda prompt, repeat: LABELS[(int(prompt) + is_wrong(int(prompt), repeat)) % 3]


def erring(share, seed=0):
    return wrong_on(lambda case, _: random.Random(f"{seed} {case}").random() < share)


def traced(name, system, cases=120, repeats=2, **options):
    return harness.run(task(cases), system, repeats, output=f"{name}.jsonl", **options)


def test_the_interval_is_wilsons_when_cases_can_only_be_lost():
    for lost, cases in ((0, 40), (3, 50), (30, 200)):
        found = paired_difference([-1.0] * lost + [0.0] * (cases - lost))
        assert found.low == pytest.approx(-wilson(lost / cases, cases)[1], abs=1e-5)


@given(st.lists(st.integers(-4, 4).map(lambda n: n / 4), min_size=1))
def test_an_interval_holds_its_value_and_is_wider_when_always_valid(differences):
    fixed, watched = paired_difference(differences), paired_difference(differences, watching_for=0.1)
    assert (
        -1 <= watched.low <= fixed.low <= fixed.value + 1e-6 and fixed.value - 1e-6 <= fixed.high <= watched.high <= 1
    )
    assert paired_difference([-one for one in differences]).high == pytest.approx(-fixed.low, abs=1e-5)


@pytest.mark.parametrize("pair", replacement.PAIRS, ids=lambda pair: pair.name)
def test_at_the_margin_few_verdicts_are_wrong(pair):
    found = replacement.verdicts(pair, replacement.MARGIN, 80, 200)
    assert found["no worse"] + found["worse"] <= 10


def test_an_equal_system_with_a_changed_prompt_is_no_worse(capsys):
    traced("old", erring(0.2))
    harness.run(task(120, name="reworded", system_prompt="Be brief."), erring(0.2), 1, output="new.jsonl")
    assert main(["gate", "new.jsonl", "--against", "old.jsonl", "--json", "--junit", "gate.xml"]) == 0
    found = json.loads(capsys.readouterr().out)["against"]
    assert (found["verdict"], found["difference"], found["cases_needed"], len(found["labels"])) == ("no worse", 0, 0, 3)
    assert 'name="against"' in Path("gate.xml").read_text()


def test_a_label_that_collapses_while_another_rises_is_worse():
    old, new = (
        traced(name, wrong_on(lambda case, _, lost=lost: case % 3 == lost), 24) for name, lost in (("a", 0), ("b", 2))
    )
    verdict = harness.gate(new, against=old)
    assert not verdict and verdict.against.verdict == "worse" and verdict.against.overall.value == 0
    assert "label refer" in verdict.reason and "label refer" in verdict.markdown()
    assert len(verdict.against.changed) == 16


def test_too_few_cases_are_undecided_and_it_says_how_many_would_do():
    verdict = harness.gate(traced("new", erring(0), 30), against=traced("old", erring(0), 30))
    assert verdict.result.status == "not assessed"
    enough = 30 + verdict.against.cases_needed
    for cases in (enough - 1, enough):
        old, new = (traced(f"{name}{cases}", erring(0), cases, 1) for name in "ab")
        assert harness.gate(new, against=old).passed == (cases == enough)


def test_it_says_which_is_steadier():
    old, new = traced("old", wrong_on(lambda case, repeat: repeat == 1 and case % 2)), traced("new", erring(0))
    assert harness.gate(new, against=old).against.steadier == "steadier"
    assert harness.gate(old, against=new).against.steadier == "less steady"


def test_lost_calls_and_broken_rules_are_not_excused():
    old = harness.run(task(120, expected={"no_pii": True}), erring(0), 1, output="old.jsonl")
    leaky = harness.run(task(120, expected={"no_pii": True}), lambda p: f"Decision: {erring(0)(p, 0)}. Mail a@b.com", 1)
    assert "other rules" in harness.gate(leaky, against=old).reason and not harness.gate(leaky, against=old)
    assert not harness.gate(traced("new", lambda prompt: "" if prompt == "7" else erring(0)(prompt, 0)), against=old)


def test_an_unreadable_old_trace_does_not_lower_the_bar():
    assert not harness.gate(traced("new", erring(1)), against=traced("old", lambda prompt: "Hmm, hard to say."))


def test_the_verdict_says_when_old_answers_were_left_out():
    whole = traced("whole", erring(0))
    hazy = traced("hazy", lambda prompt, repeat: erring(0)(prompt, repeat) if repeat else "Hmm, hard to say.")
    assert "could not be read are left out" in repr(harness.gate(whole, against=hazy))
    assert "could not be read are left out" not in repr(harness.gate(hazy, against=whole))


def test_a_label_that_one_side_lacks_is_no_pass():
    whole = traced("whole", erring(0), 150, 1)
    part = traced("part", erring(0), 150, 1, only=[str(case) for case in range(150) if case % 3 != 1])
    failing = traced("failing", lambda prompt: "" if int(prompt) % 3 == 1 else erring(0)(prompt, 0), 150, 1)
    for old, new in ((whole, part), (failing, whole)):
        verdict = harness.gate(new, against=old)
        assert (verdict.against.verdict, verdict.against.cases_needed) == ("undecided", None)
        assert "compared for label decline" in verdict.reason and "both traces: 50 cases" in verdict.reason
    assert harness.gate(traced("sample", erring(0), 150, 1, sample=100), against=whole)


def test_labels_are_paired_whatever_their_case():
    shouted = json.loads(json.dumps(task(120)).replace("decline", "DECLINE"))
    change = harness.gate(harness.run(shouted, erring(0), 1), against=traced("old", erring(0))).against
    assert change.verdict == "no worse" and change.parts["label", "DECLINE"].cases == 40


def test_cases_that_the_old_system_did_not_answer_cannot_hide_a_loss():
    old = traced("old", lambda prompt: "" if int(prompt) < 20 else erring(0)(prompt, 0))
    verdict = harness.gate(traced("new", wrong_on(lambda case, _: case < 20)), against=old)
    assert verdict.against.verdict == "undecided" and "did not answer 20 cases" in verdict.reason
    assert harness.gate(traced("right", erring(0)), against=old)


def test_what_cannot_be_compared_is_refused():
    old, new = traced("old", erring(0), 6), traced("new", erring(0), 6)
    shifted = task(6)
    shifted["prompts"][0]["expected_decision"] = "refer"
    for trace, options, message in [
        (old, {}, "against itself"),
        (new, {"min_identity": 0}, "would do nothing"),
        (new, {"margin": 5}, "number from 0"),
        (harness.run(shifted, erring(0), 1), {}, "regrade"),
    ]:
        with pytest.raises(InputError, match=message):
            harness.gate(trace, against=old, **options)
    old.path.write_text(old.path.read_text().replace('"correct":true', '"correct":false'))
    with pytest.raises(InputError, match="seal breaks"):
        harness.gate(new, against=old)


@pytest.mark.parametrize(("share", "verdict", "most"), [(0.30, "worse", 400), (0.15, "no worse", 1500)])
def test_stopping_early_saves_calls_and_the_gate_agrees(share, verdict, most):
    old = traced("old", erring(0.15), 1000, 1)
    new = traced("new", erring(share), 1000, 4, against=old, stop_early=True)
    calls = list(new.calls())
    assert len(calls) <= most and {call.repeat for call in calls} == {0}
    assert max(int(call.case_id) for call in calls) > 900
    found = harness.gate(new, against=old).against
    assert (found.verdict, found.always_valid) == (verdict, True)
    assert len(traced("new", erring(share), 1000, 4, against=old, stop_early=True, resume=True)) == len(calls)


def test_stopping_early_waits_for_a_rare_label_that_looks_worse():
    rare = task(900)
    for case in rare["prompts"]:
        case["expected_decision"] = "refer" if case["id"] % 36 == 0 else "approve"
    old = harness.run(rare, lambda prompt: "refer" if int(prompt) % 36 == 0 else "approve", 1, output="old.jsonl")
    new = harness.run(rare, lambda prompt: "approve", 1, against=old, stop_early=True)
    assert harness.gate(new, against=old).against.worse_parts == [("label", "refer")]


def test_a_dry_run_says_what_the_size_can_show():
    estimate = harness.run(task(120), "local", against=traced("old", erring(0)), dry_run=True)
    assert "margin of 3.1 points" in str(estimate)


def test_a_budget_of_flips_over_all_cases():
    trace = traced("t", wrong_on(lambda case, repeat: case < 2 and repeat == 0), 10, 16)
    assert not harness.gate(trace) and harness.gate(trace, max_flip_rate=0.0125)
    assert not harness.gate(trace, max_flip_rate=0.01)
    assert "may differ in their case's other checks" in harness.gate(trace, max_flip_rate=0.0125).terms()
    assert not harness.gate(traced("wrong", erring(0.5), 10, 16), max_flip_rate=0.5)


def test_the_report_shows_the_change_and_its_command_gives_the_same_verdict(capsys):
    old, new = traced("old", erring(0)), traced("new", erring(0.4))
    page = harness.report(new, against=old).html()
    assert "Worse. Against old.jsonl" in page and "label approve" in page and str(Path.cwd()) not in page
    command = re.search(r"driftlab (report [^<]*)", page)[1]
    assert main([*command.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["reason"].startswith("Worse.")


def test_a_small_set_is_settled_after_one_pass():
    old = traced("old", erring(0), 100)
    new = traced("new", erring(0), 100, 8, against=old, stop_early=True)
    assert len(new) == 100 and harness.gate(new, against=old)
