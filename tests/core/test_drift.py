import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError
from harness.core.stats import mean_rate, percent, rate
from harness.text.diffs import diff, edit_distance


def trace_of(answers, **task):
    return harness.run({"prompts": ["q"]} | task, lambda prompt, repeat: answers[repeat], len(answers))


def case_of(answers, materiality=0.05, **task):
    return harness.drift(trace_of(answers, **task), materiality=materiality).to_dict()["cases"][0]


def log_of(rows, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return harness.drift(name).to_dict()


def test_identity_is_the_share_of_the_commonest_answer():
    case = case_of(["odd one out"] + ["usual one out"] * 15)
    assert (case["identity"], case["distinct"]) == (15 / 16, 2)
    assert case["edit_distance"] == pytest.approx(1 / 3 / 16)


def test_sixteen_of_sixteen_only_shows_above_80_percent():
    interval = case_of(["same"] * 16)["intervals"]["identity"]
    assert (round(interval["low"], 3), interval["high"], interval["count"], interval["total"]) == (0.806, 1, 16, 16)


def test_what_cannot_be_measured_is_null():
    lone, wordy = case_of(["one"]), case_of(["no figures", "none here"])
    assert lone["identity"] is wordy["fact_agreement"] is wordy["decision_agreement"] is wordy["accuracy"] is None


def test_facts_agree_across_spellings_and_not_across_scales():
    answers = ["$1.2 million", "$1.2 billion", "It was $1,200 million", "$1.21 billion"]
    case = case_of(answers)
    assert (case["identity"], case["fact_agreement"], case["material_drift"]) == (0.25, 0.5, 0.25)
    assert case_of(answers, materiality=0.001)["material_drift"] == 0.5
    assert list(trace_of(answers).to_frame().factual_drift) == [True, False, False, True]


def test_stable_and_wrong_is_visible():
    task = {"labels": ["LOW", "HIGH"], "prompts": [{"question": "q", "expected_risk": "HIGH"}]}
    figures = harness.drift(trace_of(["LOW"] * 4, **task))
    row = figures.to_dict()["models"][0]
    assert (row["tier"], row["decision_agreement"], row["accuracy"], row["flips"]) == (1, 1, 0, 0)
    assert "1, accuracy 0.0%" in str(figures)


def test_flips_are_relative_to_the_commonest_and_unreadable_decisions_never_agree():
    answers = ["HIGH", "LOW", "LOW", "hmm", "hmm", "hmm"]
    assert case_of(answers, labels=["LOW", "HIGH"])["decision_agreement"] == 2 / 6
    assert list(trace_of(answers, labels=["LOW", "HIGH"]).to_frame().decision_flip) == [1, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(("same", "tier"), [(20, 1), (19, 1), (18, 2), (10, 2), (9, 3)])
def test_tiers(same, tier):
    assert harness.drift(trace_of(["x"] * same + list("abcdefghijk"[: 20 - same]))).models[0].tier == tier


def test_a_model_is_the_mean_of_its_tasks_not_of_its_calls():
    rows = [{"task": "big", "case_id": n, "decision": "a"} for n in range(9) for _ in range(2)]
    rows += [{"task": "small", "case_id": 0, "decision": decision} for decision in "ab"]
    assert log_of(rows)["models"][0]["decision_agreement"] == 0.75


def test_the_interval_counts_cases_so_more_repeats_do_not_narrow_it():
    few, many = (mean_rate([[rate(n, n)] * 3 + [rate(0, n)] * 3]) for n in (16, 1600))
    assert (few.low, few.high) == (many.low, many.high) == pytest.approx((0.1876, 0.8124), abs=1e-4)


@given(st.lists(st.lists(st.tuples(st.integers(0, 16), st.integers(0, 16)), min_size=1, max_size=5), min_size=1))
def test_an_interval_holds_its_value_and_is_never_a_point(tasks):
    found = mean_rate([[rate(hits, hits + misses) or rate(1, 1) for hits, misses in cases] for cases in tasks])
    assert 0 <= found.low <= found.value <= found.high <= 1 and found.low < found.high


def test_a_miss_is_never_rounded_up_to_all():
    assert (percent(0.99999), percent(1), percent(0.9375)) == ("99.9%", "100.0%", "93.8%")


def test_changed_prompts_and_temperatures_are_not_pooled_and_a_file_counts_once():
    first, second = trace_of(["a", "a"]), trace_of(["b", "b"], system_prompt="New.")
    figures = harness.drift(first, second, first, trace_of(["c", "d"], temperature=1)).to_dict()
    assert [(row["temperature"], row["calls"], row["identity"]) for row in figures["models"]] == [
        (0, 4, 1),
        (1, 2, 0.5),
    ]


def test_an_edited_trace_is_measured_with_a_warning():
    trace = trace_of(["a", "b"])
    trace.path.write_bytes(trace.path.read_bytes().replace(b'"response":"b"', b'"response":"a"'))
    assert "seal breaks at line 2" in str(harness.drift(trace))


@pytest.mark.parametrize("damage", [None, 5, [], "absent"])
def test_a_damaged_trace_gives_figures_or_a_message(damage):
    trace = trace_of(["a", "b"])
    first, second = trace.records
    for name in second:
        damaged = {key: value for key, value in (second | {name: damage}).items() if value != "absent"}
        trace.path.write_text(f"{json.dumps(first)}\n{json.dumps(damaged)}\n")
        try:
            shown = str(harness.drift(trace))
        except InputError as refusal:
            shown = str(refusal)
        assert damaged == second or "ine 2" in shown or "newer driftlab" in shown


def test_model_text_stays_text():
    figures = harness.drift(trace_of(["<script>alert(1)</script>", "\x1b[2J<img src=x>"]))
    assert "<script" not in figures._repr_html_() and "<img" not in figures._repr_html_()
    assert "\x1b" not in str(figures)


def test_a_diff_marks_words_and_where_they_part():
    found = diff("Sales rose $1.2 million today.", "Sales rose $1.3 million today.")
    assert (str(found.first), found.parts_at) == ("Sales rose $[[1.2 ]]million today.", 3)
    long = diff("word " * 20_000 + "up", "word " * 20_000 + "down")
    assert long.parts_at == 20_001 and str(long.second).endswith("[[down]]") and len(str(long.second)) < 300


@given(st.text().map(str.strip), st.text().map(str.strip))
def test_a_diff_keeps_both_texts(first, second):
    found = diff(first, second)
    assert ["".join(text for text, _ in side) for side in (found.first, found.second)] == [first, second]
    assert (found.parts_at is None) == (edit_distance(first, second) == 0) == (first == second)


def test_a_foreign_log_has_failures_paths_and_accuracy():
    Path("log.csv").write_text(
        "Case ID;Decision;Tool Names;Status;Expected\n"
        "007;Approve;a, b;success;approve\n007;approve;b, a;success;approve\n007;;;success;approve\n"
        "007;deny;a;timeout;approve\n7;deny;;ok;approve\n"
    )
    first, second = harness.drift("log.csv").to_dict()["cases"]
    assert (first["case_id"], first["calls"], first["answers"], first["identity"]) == ("007", 4, 2, None)
    assert (first["decision_agreement"], first["path_agreement"], first["same_decision_other_path"]) == (1, 0.5, True)
    assert (first["accuracy"], second["accuracy"]) == (1, 0)


def test_empty_answers_in_a_log_do_not_agree():
    row = log_of([{"case_id": 1, "response": ""}] * 3)["models"][0]
    assert (row["answers"], row["identity"]) == (0, None)


def test_a_log_without_the_columns_is_refused():
    with pytest.raises(InputError, match="response or decision"):
        log_of([{"case_id": 1, "text": "a"}])


def test_the_published_agent_table_is_reproduced(eval_data):
    models = harness.drift(eval_data / "agent_logs" / "episodes.jsonl").to_dict()["models"]
    assert {row["model"]: (percent(row["decision_agreement"]), percent(row["path_agreement"])) for row in models} == {
        "qwen3.5_latest": ("100.0%", "100.0%"),
        "qwen2.5_7b-instruct": ("99.6%", "99.6%"),
        "gemini-2.0-flash": ("93.7%", "88.7%"),
        "gemini-2.5-pro": ("88.6%", "75.0%"),
    }


@pytest.mark.parametrize("cases", [9, 20, 100])
@pytest.mark.parametrize(("unsteady", "agreeing"), [(0.1, 0.5), (0.1, 0.8), (0.3, 0.6), (0.5, 0.1)])
def test_a_models_interval_covers_when_few_cases_are_unsteady(cases, unsteady, agreeing):
    generator, truth = random.Random(0), 1 - unsteady * (1 - agreeing)

    def case():
        chance = agreeing if generator.random() < unsteady else 1
        return rate(sum(generator.random() < chance for _ in range(16)), 16)

    found = [mean_rate([[case() for _ in range(cases)]]) for _ in range(200)]
    assert sum(one.low <= truth <= one.high for one in found) >= 0.94 * len(found)


def test_flips_that_are_only_unread_decisions_are_explained():
    task = {"labels": ["APPROVE", "DENY"], "prompts": ["Lend?"]}
    assert "could not be read in 3 answers" in str(harness.drift(harness.run(task, lambda prompt: "Hard to say.", 3)))
    assert "could not be read" not in str(harness.drift(harness.run(task, lambda prompt: "DENY", 3)))
