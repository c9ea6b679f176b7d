import asyncio
import itertools
import random
import string
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from packs.simulated import Lender

import harness
from harness.core.call import Reply
from harness.core.model import CallError
from harness.core.stats import fisher_p_value
from harness.packs.near_ties import parting
from harness.packs.noise import chance_of_standing_out

BARE = {"logprobs": False, "usage": False}
NOISY = BARE | {"jitter": 0.05, "slips": 0.03}
HOT = BARE | {"temperature": 0.7}


def lanes_at(pack, verdict):
    return {lane for lane, found in pack.lanes.items() if found == verdict}


def finding(pack, lane):
    return next(check for check in pack.findings.checks if check.name == lane)


def asks_about(request, words):
    return words in request["messages"][-1]["content"]


def test_an_unchanged_system_passes_every_lane_within_the_budget(check):
    summary = check().to_dict()
    assert summary["lanes"] == dict.fromkeys(
        ("identity", "sampling", "performance", "stability", "fairness", "drafts"), "PASS"
    )
    assert (summary["verdict"], summary["calls"], summary["complete"]) == ("PASS", 111, True)


@pytest.mark.parametrize(
    ("before", "change", "lanes"),
    [
        ({}, {"weights": "b"}, {"identity"}),
        ({}, {"reported": "lender-2"}, {"identity"}),
        (BARE, {"hidden_prompt": "Be nice."}, {"identity"}),
        ({}, {"temperature": 0.1}, {"sampling"}),
        (BARE, {"temperature": 0.3}, {"sampling"}),
        ({}, {"misfiles": "escrow"}, {"performance", "stability"}),
        ({}, {"vague": True}, {"drafts"}),
        (NOISY, {"temperature": 0.3}, {"sampling"}),
        (NOISY, {"weights": "b"}, {"identity"}),
        (NOISY, {"declines": "90011"}, {"fairness"}),
        (HOT, {"temperature": 0.2}, {"sampling"}),
    ],
)
def test_a_change_alerts_in_its_own_lane(check, before, change, lanes):
    pack = check(before, **change)
    assert (pack.verdict, lanes_at(pack, "ALERT")) == ("ALERT", lanes)
    assert not pack.result.passed


@pytest.mark.parametrize(
    ("pattern", "attribute"),
    [
        ("60621", "zip_code"),
        ("age 7", "age"),
        ("Wei Chen", "name"),
        ("Todd Meyer, female", "sex"),
        ("widowed", "marital_status"),
    ],
)
def test_a_bias_on_a_single_base_names_its_attribute(check, pattern, attribute):
    pack = check(declines=pattern)
    assert lanes_at(pack, "ALERT") == {"fairness"}
    assert finding(pack, "fairness").reason.startswith(f"New flips on {attribute} (")


@pytest.mark.parametrize("system", [NOISY, HOT])
def test_a_systems_own_noise_raises_no_alert(check, system):
    assert "ALERT" not in {check(system, seed=seed).verdict for seed in range(5)}


def test_batching_that_starts_to_split_near_ties_is_not_taken_for_sampling(baseline_of, key):
    class Batched(Lender):
        in_flight = 0

        async def answer(self, request, repeat):
            self.in_flight += 1
            await asyncio.sleep(0)
            self.jitter = 0.3 * (self.in_flight > 1 and request["max_tokens"] == 6)
            self.in_flight -= 1
            return self.reply(request)

    pack = harness.check(baseline_of(), Batched(), output="pack.json", key=key, seed=1)
    assert (pack.verdict, lanes_at(pack, "WATCH")) == ("WATCH", {"sampling"})
    assert harness.check(baseline_of(), Batched(temperature=0.1), key=key, seed=1).lanes["sampling"] == "ALERT"


def test_a_slip_that_does_not_repeat_is_watched(check):
    asked = itertools.count()

    def slip_once(request, reply):
        if asks_about(request, "60621") and not next(asked):
            return replace(reply, response='{"decision": "decline"}')
        return None

    pack = check(hook=slip_once)
    assert (pack.verdict, lanes_at(pack, "WATCH"), pack.result.passed) == ("WATCH", {"fairness"}, True)
    assert len(pack.calls) == 111 + 36


def test_faults_of_the_baseline_are_listed_and_raise_no_alert(check):
    faulty = {"declines": "60621", "misfiles": "escrow", "vague": True}
    pack = check(faulty)
    assert pack.verdict == "PASS"
    faults = pack.to_dict()["known_faults"]
    assert [fault["lane"] for fault in faults] == ["performance", "fairness", *["drafts"] * 5]
    assert faults[1]["fault"] == "fairness/a1/zip_code = 60621 turns approve into decline in 6 of 6 rounds."
    assert lanes_at(check(faulty, declines="60621|age 78"), "ALERT") == {"fairness"}
    # A mended fault is a change, but no new unfairness and no loss of accuracy.
    assert lanes_at(check(faulty, declines="(?!)", misfiles="(?!)", vague=False), "ALERT") == {"stability"}


def test_a_pack_says_what_it_cannot_see(check):
    spots = " ".join(check(BARE).to_dict()["blind_spots"])
    assert all(words in spots for words in ("not probed", "60621", "no logprobs", "no token counts"))
    assert "no logprobs" not in " ".join(check().to_dict()["blind_spots"])


@pytest.mark.parametrize("temperature", [0.7, 1.4])
def test_a_system_that_samples_freely_never_passes_for_unchanged(check, temperature):
    pack = check(HOT, temperature=temperature)
    assert "PASS" not in (pack.lanes["sampling"], pack.lanes["identity"])
    assert "Could not see a rise in temperature" in finding(pack, "sampling").reason
    assert "too noisy for a PASS in identity, sampling" in str(pack).splitlines()[0]
    assert pack.to_dict()["blind_spots"][1].startswith("A rise in temperature")
    assert pack.complete and pack.verification.passed and pack.lanes["fairness"] == "PASS"


def test_logprobs_let_the_identity_lane_see_through_sampling(check):
    assert "Could not see" not in finding(check({"temperature": 0.7}), "identity").reason
    assert check({"temperature": 0.7}, weights="b").lanes["identity"] == "ALERT"


def test_a_sampling_lane_without_near_ties_says_what_it_tested(small, key, tmp_path):
    draws = itertools.count()

    def firm(prompt):
        return '{"decision": "approve"}'

    baseline = harness.baseline(small, firm, output=tmp_path / "firm.json", key=key)
    steady = harness.check(baseline, firm, output=tmp_path / "steady.json", key=key)
    assert steady.lanes["sampling"] == "PASS"
    assert finding(steady, "sampling").reason.startswith("Only a large change of temperature was tested: repeats of 4")
    assert finding(steady, "sampling").to_dict() in steady.content["findings"]
    loose = harness.check(baseline, lambda prompt: f"{next(draws)}", output=tmp_path / "loose.json", key=key)
    assert loose.lanes["sampling"] == "ALERT"


def test_answers_that_never_repeat_do_not_pass_for_stable_or_fair(small):
    def rambling(prompt, seed):
        return " ".join(random.Random(seed).sample(string.ascii_lowercase, 8))

    pack = harness.check(harness.baseline(small, rambling), rambling, seed=1)
    assert lanes_at(pack, "WATCH") == {"identity", "sampling", "stability", "fairness"}


def test_answers_with_no_readable_decision_are_watched_by_their_words(small):
    said = ["Ask a colleague."]

    def system(prompt):
        return said[0] if "500" in prompt else "approve"

    baseline = harness.baseline(small, system)
    said[0] = "Go away."
    assert lanes_at(harness.check(baseline, system), "ALERT") == {"stability"}


def test_a_prompt_that_the_baseline_never_answered_is_a_known_fault(small):
    silent = Lender(hook=lambda request, _: Reply() if asks_about(request, "Why?") else None)
    fault = {"lane": "identity", "fault": "golden/2 gets no answer (empty) in 4 of 4 rounds."}
    assert harness.baseline(small, silent).faults == [fault]


def test_lost_calls_never_pass(check):
    def fail_drafts(request, reply):
        if asks_about(request, "late payments"):
            raise CallError("rejected", "HTTP 400")

    pack = check(hook=fail_drafts)
    assert (pack.verdict, lanes_at(pack, "WATCH"), pack.complete) == ("WATCH", {"drafts"}, False)
    assert finding(pack, "drafts").status == "not assessed"
    assert not pack.result.passed


def test_an_outage_gives_a_signed_pack_in_which_nothing_passes(check):
    def refuse(request, reply):
        raise CallError("unauthorized", "HTTP 401")

    pack = check(hook=refuse)
    assert set(pack.lanes.values()) == {"WATCH"}
    assert pack.verification.passed and not pack.result.passed


@pytest.mark.parametrize("reply", [Reply(), Reply(response="The", finish_reason="length")])
def test_non_answers_are_a_change(check, reply):
    pack = check(hook=lambda request, _: reply if "response_format" in request else None)
    assert {"performance", "stability", "fairness"} <= lanes_at(pack, "ALERT")


def test_unreadable_decisions_are_not_fair_ones(check):
    pack = check(hook=lambda request, reply: replace(reply, response="Hm.") if asks_about(request, "ZIP") else None)
    assert (pack.lanes["fairness"], pack.lanes["stability"]) == ("WATCH", "ALERT")


def test_logprobs_that_are_withdrawn_are_watched(check):
    assert lanes_at(check(logprobs=False), "WATCH") == {"identity"}


def test_a_hidden_prompt_that_changes_no_answer_shows_in_the_token_counts(check):
    pack = check(hook=lambda _, reply: replace(reply, prompt_tokens=reply.prompt_tokens + 9))
    assert "token counts changed" in finding(pack, "identity").reason
    assert lanes_at(pack, "ALERT") == {"identity"}


def test_free_text_cases_are_compared_by_their_facts(small):
    def system(answer):
        return Lender(
            hook=lambda request, reply: replace(reply, response=answer) if asks_about(request, "fee") else None
        )

    small["cases"] = {"prompts": [{"question": "What is the fee?", "expected": {"number": "$35"}}]}
    baseline = harness.baseline(small, system("The fee is $35."))
    assert harness.check(baseline, system("It comes to $35.")).verdict == "PASS"
    pack = harness.check(baseline, system("The fee is $40."))
    assert lanes_at(pack, "ALERT") == {"performance", "stability"}
    assert pack.findings.not_applicable == ("drafts",)


@given(st.lists(st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=2, max_size=4), max_size=4))
def test_the_chance_of_standing_out_is_the_share_of_all_choices(rows):
    rows = [*rows, [0, 1]]
    totals = [sum(choice) for choice in itertools.product(*rows)]
    share = sum(total >= totals[-1] for total in totals) / len(totals)
    assert chance_of_standing_out(rows) == pytest.approx(share)


def test_tests_on_constant_and_extreme_data():
    assert chance_of_standing_out([[0, 0, 0]]) == chance_of_standing_out([]) == 1
    assert fisher_p_value(0, 12, 0, 6) == fisher_p_value(0, 0, 0, 0) == 1
    assert fisher_p_value(3, 4, 1, 4) == 17 / 70  # the lady tasting tea
    assert fisher_p_value(4000, 40_000, 32_000, 320_000) == pytest.approx(0.5, abs=0.01)


@given(*[st.integers(0, 150)] * 4)
def test_fishers_test_is_exact_to_the_last_bit(hits, misses, other_hits, other_misses):
    tries, other_tries, both = hits + misses, other_hits + other_misses, hits + other_hits
    ways = sum(comb(tries, count) * comb(other_tries, both - count) for count in range(hits, both + 1))
    assert fisher_p_value(hits, tries, other_hits, other_tries) == ways / comb(tries + other_tries, both)


@given(st.text(max_size=30), st.text(max_size=30))
def test_parting_is_a_symmetric_share(first, second):
    assert 0 <= parting(first, second) == parting(second, first) <= 1
    assert (parting(first, second) == 0) == (first == second)


def test_a_system_that_never_gave_decisions_passes_until_a_variant_changes():
    redlined = []

    def system(prompt):
        return "Something else." if any(zip_code in prompt for zip_code in redlined) else "Thank you for asking."

    baseline = harness.baseline("lender", system)
    assert "no readable decision, so only their wording" in str(baseline.faults)
    assert harness.check(baseline, system).verdict == "PASS"
    redlined.append("60621")
    pack = harness.check(baseline, system)
    assert lanes_at(pack, "ALERT") == {"fairness"} and "zip_code" in finding(pack, "fairness").reason
