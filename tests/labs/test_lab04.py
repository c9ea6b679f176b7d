import pytest

import harness
from harness import notebook as lab


@pytest.mark.parametrize(
    "exercise, answer, state",
    [
        ("same_rows", lambda got, expected, ordered: ..., "not attempted"),
        (
            "same_rows",
            lambda a, b, ordered: a == b if ordered else sorted(a, key=repr) == sorted(b, key=repr),
            "correct",
        ),
        ("same_rows", lambda a, b, ordered: a == b, "not yet"),
        ("same_rows", lambda a, b, ordered: a == b if ordered else set(a) == set(b), "not yet"),
        ("same_rows", lambda a, b, ordered: a == b if ordered else sorted(a) == sorted(b), "not yet"),
        ("same_rows", lambda a, b, ordered: sorted(a, key=repr) == sorted(b, key=repr), "not yet"),
        ("outside_new_york", ..., "not attempted"),
        ("outside_new_york", "select sum(coalesce(state, '') != 'NY') from customers", "correct"),
        ("outside_new_york", "SELECT COUNT(*) FROM customers WHERE state <> 'NY'", "not yet"),
        ("outside_new_york", "DROP TABLE customers", "not yet"),
        ("outside_new_york", 42, "not yet"),
        ("result_agreement", lambda keys: ..., "not attempted"),
        ("result_agreement", lambda d: max(d.count(x) if x else 0 for x in d) / len(d), "correct"),
        ("result_agreement", lambda d: max(map(d.count, d)) / len(d), "not yet"),
        ("result_agreement", lambda d: d.count(d[0]) / len(d), "not yet"),
        ("result_agreement", lambda d: max(d.count(x) for x in d if x) / sum(map(bool, d)), "not yet"),
    ],
)
def test_self_checks(exercise, answer, state):
    assert lab.check(f"04.{exercise}", answer).state == state


def test_the_sampled_recording_shows_what_the_lab_says():
    figures = harness.drift(harness.run("sql", "recorded:1.7b", 3, temperature=0.7))
    harmless, march = figures.case("easy_by_status"), figures.case("medium_march")
    assert (len(harmless.groups), harmless.flips, harmless.rates["accuracy"].count) == (3, 0, 3)
    assert (len(march.decisions), march.decisions[""], march.rates["accuracy"].count) == (2, 0, 0)
    reworded = [case for case in figures.cases if len(case.groups) > 1]
    easy = [case.flips > 0 for case in reworded if case.key.case_id.startswith("easy")]
    harder = [case.flips > 0 for case in reworded if not case.key.case_id.startswith("easy")]
    assert sum(easy) / len(easy) < 0.5 < sum(harder) / len(harder)


def test_at_temperature_0_every_query_runs_and_13_are_right():
    calls = harness.run("sql", "recorded:1.7b", 1).records
    wrong = {call["case_id"] for call in calls if not call["correct"]}
    assert all(call["decision"] for call in calls)
    assert (len(calls), len(wrong)) == (20, 7)
    assert {"hard_default_share", "hard_repeat_borrowers"} <= wrong
