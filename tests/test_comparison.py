import json
import random
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.cli import main
from harness.core.stats import paired_p_value


def compare(first, second, cases=10, repeats=4):
    """Each side is a function of the case and the repeat, giving a response and a decision."""
    rows = [
        dict(zip(("response", "decision"), side(case, repeat), strict=True), model=model, case_id=case, expected="low")
        for model, side in (("a", first), ("b", second))
        for case, repeat in product(range(cases), range(repeats))
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return harness.compare("log.jsonl")


def verdicts(comparison):
    return {test.measure: test.verdict for test in comparison.pairs[0].tests}


def steady(case, repeat):
    return "It is $100 million.", "low"


def test_differences_are_sorted_into_words_figures_and_decision():
    others = [steady(0, 0), ("About $102 million.", "low"), ("It is $100 billion.", "low"), ("$0.1 bn", "high")]
    frame = compare(steady, lambda case, repeat: others[case], cases=4).to_frame()
    assert frame[["words", "figures", "decision"]].values.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 0, 1]]


def test_constant_data_gives_a_defined_result():
    comparison = compare(steady, steady)
    assert [test.p_value for test in comparison.pairs[0].tests] == [1] * 4
    assert set(verdicts(comparison).values()) == {"not shown"}


def test_a_real_difference_is_beyond_noise():
    assert set(verdicts(compare(steady, lambda case, repeat: ("It is $5.", "high"))).values()) == {"beyond noise"}


def test_repeats_of_one_differing_case_are_not_more_evidence():
    comparison = compare(steady, lambda case, repeat: ("$5", "high") if case == 0 else steady(0, 0), repeats=200)
    assert set(verdicts(comparison).values()) == {"not shown"}
    assert set(verdicts(compare(steady, lambda case, repeat: ("$5", "high"), cases=3)).values()) == {"too few cases"}


def test_five_cases_can_show_a_difference_in_one_direction_only():
    found = verdicts(compare(steady, lambda case, repeat: ("$5", "high"), cases=5))
    assert (found["decision"], found["accuracy"]) == ("beyond noise", "too few cases")


def test_it_says_when_an_id_stands_for_two_prompts_and_fails_an_edited_trace():
    for name in ("before", "after"):
        harness.run({"prompts": [name, "same"]}, lambda prompt: "Yes.", 2, output=f"{name}.jsonl")
    assert "The prompts differ in 1 case." in str(harness.compare("before.jsonl", "after.jsonl"))
    Path("after.jsonl").write_bytes(Path("after.jsonl").read_bytes().replace(b"Yes.", b"No."))
    assert main(["compare", "before.jsonl", "after.jsonl"]) == 1


def test_two_equally_noisy_sides_rarely_differ():
    chance = random.Random(0)

    def noisy(case, repeat):
        return chance.choice([("$1", "low"), ("$2", "high")])

    alarms = [verdicts(compare(noisy, noisy, cases=20))["decision"] == "beyond noise" for _ in range(40)]
    assert sum(alarms) <= 5


@settings(max_examples=20)
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=8))
def test_the_p_value_agrees_with_counting_every_flip(differences):
    totals = [abs(sum(signed)) for signed in product(*((d, -d) for d in differences))]
    exact = sum(total >= abs(sum(differences)) for total in totals) / len(totals)
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.015)


def test_one_model_in_two_traces_is_two_sides_with_their_usage(serve, capsys):
    for name in ("before", "after"):
        server = serve(lambda received, name=name: name)
        harness.run({"prompts": ["q"]}, "m", 2, base_url=server.url, output=f"{name}.jsonl")
    assert main(["compare", "before.jsonl", "after.jsonl", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [(row["model"], row["identity"], row["prompt_tokens"]) for row in result["models"]] == [
        ("m (file 1)", 1, 10),
        ("m (file 2)", 1, 10),
    ]
    assert result["pairs"][0]["cases"][0]["words"] is True
    assert main(["compare", "before.jsonl"]) == 2


def test_of_many_models_each_meets_the_first_that_shares_a_case():
    rows = [{"model": f"m{number}", "case_id": number % 2, "response": "Yes."} for number in range(14)]
    Path("many.jsonl").write_text("\n".join(map(json.dumps, rows)))
    comparison = harness.compare("many.jsonl")
    assert [(pair.first, pair.second) for pair in comparison.pairs] == [(f"m{n % 2}", f"m{n}") for n in range(2, 14)]
    assert "only against the first" in str(comparison)
    Path("few.jsonl").write_text("\n".join(map(json.dumps, rows[:12])))
    assert len(harness.compare("few.jsonl").pairs) == 2 * 15
