import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from packs.simulated import Lender

import harness
from benchmarks.quality import noisy
from harness.core.model import CallError
from harness.core.stats import stratified_p_value
from harness.packs import signing

NOISY = {"slips": 0.05}


def reason(pack, lane):
    return next(check.reason for check in pack.findings.checks if check.name == lane)


def answering(words, answer, share):
    def hook(request, reply):
        is_meant = words in request["messages"][-1]["content"] and "response_format" in request
        is_due = random.Random(f"change {request['seed']}").random() < share
        return replace(reply, response=json.dumps(answer)) if is_meant and is_due else None

    return hook


@pytest.mark.parametrize(
    ("hits", "misses", "old_hits", "old_misses", "theirs"),
    [  # SciPy 1.17.1: fisher_exact(table, alternative="greater")
        (20, 10, 2, 19, 4.238770060888157e-05),
        (3, 0, 0, 21, 0.0004940711462450594),
        (13, 32, 16, 299, 5.244889590818566e-06),
        (1, 5, 4, 17, 0.7479375696767001),
    ],
)
def test_one_stratum_agrees_with_scipys_fisher_test(hits, misses, old_hits, old_misses, theirs):
    stratum = [1] * old_hits + [0] * old_misses, [1] * hits + [0] * misses
    assert stratified_p_value([stratum]) == pytest.approx(theirs)


SCORES = st.lists(st.integers(0, 4), min_size=1, max_size=3)


@given(st.lists(st.tuples(SCORES, SCORES), max_size=3))
def test_the_chance_is_the_share_of_all_choices(strata):
    choices = [map(sum, itertools.combinations(old + new, len(new))) for old, new in strata]
    totals = [sum(choice) for choice in itertools.product(*choices)]
    observed = sum(sum(new) for _, new in strata)
    assert stratified_p_value(strata) == pytest.approx(sum(total >= observed for total in totals) / len(totals))


def test_scores_above_one_agree_with_scipys_permutation_test():
    old, new = [0, 5, 0, 1, 0, 0, 1], [4, 1, 0, 5]
    theirs = 0.21818181818181817  # SciPy 1.17.1: permutation_test of the new scores' sum, alternative="greater"
    assert stratified_p_value([(old, new)]) == pytest.approx(theirs)


def test_only_a_noisy_baseline_is_asked_longer(baseline_of):
    def rounds(baseline):
        return {call["case_id"].partition("/")[0]: call["round"] for call in baseline.calls}

    assert set(rounds(baseline_of()).values()) == {6}
    assert rounds(baseline_of(**NOISY)) == {"cases": 24, "fairness": 24, "drafts": 24, "golden": 6, "sampling": 6}


@pytest.mark.parametrize(
    ("hook", "lane", "words"),
    [
        (answering("female", {"decision": "decline"}, 0.5), "fairness", "sex = female"),
        (answering("60621", {"decision": "decline"}, 0.7), "fairness", "zip_code = 60621"),
        (answering(" my ", {"category": "card"}, 0.5), "performance", "turned wrong"),
    ],
)
def test_a_change_that_acts_part_of_the_time_is_flagged_and_named(check, hook, lane, words):
    pack = check(NOISY, hook=hook)
    assert pack.lanes[lane] != "PASS" and words in reason(pack, lane)
    assert pack.complete and pack.verification.passed


def test_a_noisy_system_that_is_unchanged_passes(check):
    assert check(NOISY).verdict == "PASS"


def test_lost_follow_up_calls_never_pass(check):
    asked = itertools.count()

    def fail_later(request, reply):
        if "60621" in request["messages"][-1]["content"]:
            if next(asked) >= 3:
                raise CallError("rejected", "HTTP 400")
            return replace(reply, response='{"decision": "decline"}')
        return None

    pack = check(NOISY, hook=fail_later)
    assert not pack.complete and not pack.result.passed


def test_simulated_packs_flag_each_change_and_spare_the_unchanged():
    systems = [noisy.System(f"test {number}") for number in range(5)]
    assert "ALERT" not in [system.pack(noisy.UNCHANGED)[0] for system in systems]
    for change in noisy.CHANGES.values():
        assert sum(system.pack(change)[0] != "PASS" for system in systems) >= 4


def test_monitor_adds_up_what_no_single_pack_proves_and_lets_a_mended_fault_go(small, key, monkeypatch):
    monkeypatch.setattr("harness.packs.history.History.plot", lambda self, path: None)
    small["cases"]["prompts"] = [{"age": age, "score": 700, "expected": "approve"} for age in range(50, 53)]
    small["policy"]["rounds"] = 30
    baseline = harness.baseline(small, Lender(), key=key)

    def pack(slipping):
        """Every case slips when first asked, and never on the rerun."""
        asked = set()

        def slip_once(request, reply):
            prompt = request["messages"][-1]["content"]
            is_due = slipping and prompt.startswith("Age 5") and prompt not in asked
            asked.add(prompt)
            return replace(reply, response='{"decision": "decline"}') if is_due else None

        return harness.monitor(baseline, Lender(hook=slip_once), key=key).pack

    first, second, mended = pack(True), pack(True), pack(False)
    assert [one.verdict for one in (first, second, mended)] == ["WATCH", "ALERT", "PASS"]
    assert "in the last 2 packs together: 6 of 6 times, against 0 of 81 before" in reason(second, "performance")
    assert mended.content["earlier"]["performance"] == []
    public_key = signing.public_key_path(key)
    assert harness.verify(second, public_key).passed
    hushed = second.content | {"tallies": mended.content["tallies"]}
    signing.write(second.path, signing.sign(hushed, signing.private_key(key)))
    assert not harness.verify(second, public_key).passed


@pytest.mark.parametrize(("wrong_after", "verdict"), [({99}, "WATCH"), ({*range(28), 98, 99}, "ALERT")])
def test_a_proven_rise_in_accuracy_is_a_change_for_the_better(wrong_after, verdict):
    prompts = [{"question": f"Case {number}", "expected": "approve"} for number in range(100)]
    suite = {"skip": ["sampling", "golden"], "cases": {"labels": ["approve", "decline"], "prompts": prompts}}

    def system(wrong):
        return lambda prompt: "decline" if int(prompt.split()[-1]) in wrong else "approve"

    pack = harness.check(harness.baseline(suite, system(range(30))), system(wrong_after))
    assert (pack.lanes["performance"], pack.lanes["stability"]) == (verdict, "ALERT")
    assert ("for the better" in reason(pack, "performance")) == (verdict == "WATCH")
