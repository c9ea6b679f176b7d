from datetime import date, datetime

import pytest

import harness
from harness.notebook.selfcheck import check
from harness.notebook.traffic import NEW_MODEL, NEW_QUESTIONS, vendor_log
from harness.tables import read_table

COLUMNS = {"time": "logged_at", "prompt": "sent", "response": "reply", "expected_decision": "policy_rating"}


@pytest.mark.parametrize(
    ("answer", "state", "hint"),
    [
        (date(2025, 3, 17), "correct", "same questions"),
        ("2025-03-23", "correct", "same questions"),
        ("2025-03-16", "not yet", "No change began"),
        ("2025-03-24", "not yet", "No change began"),
        ("2025-02-10", "not yet", "so did the questions"),
        ("17 March", "not yet", "year first"),
        (11, "not yet", "year first"),
    ],
)
def test_only_the_week_of_the_swap_passes(answer, state, hint):
    feedback = check("15.swap_week", answer)
    assert feedback.state == state and hint in feedback.hint


def test_every_answer_in_the_log_is_a_real_one_under_one_alias(tmp_path):
    log = vendor_log(tmp_path)
    usual, swapped_in = ({(call.prompt, call.response) for call in trace.calls()} for trace in log.models.values())
    rows = read_table(log.path)
    before, after, applicants_early = set(), set(), set()
    for row in rows:
        day, applicant = datetime.fromisoformat(row["logged_at"]).date(), row["sent"][-1]["content"]
        (before if day < NEW_MODEL else after).add((applicant, row["reply"]))
        if day < date(2025, 1, 27):
            applicants_early.add(applicant)
    assert before == usual and after - usual and after <= usual | swapped_in
    assert len(applicants_early) == 24
    assert {row["model"] for row in rows} == {"risk-rater-latest"}
    assert all("constructed" in row["note"] for row in rows)


def test_the_changes_and_the_regression_sets_match_the_prose(tmp_path):
    log = vendor_log(tmp_path)
    trace = harness.ingest(log.path, output=tmp_path / "production.jsonl", map=COLUMNS)
    changes = harness.trend(trace).changes
    assert {change.start for change in changes} == {NEW_QUESTIONS, NEW_MODEL}
    ratings = [(change.start, change.questions_changed) for change in changes if change.measure == "decisions"]
    assert ratings == [(NEW_QUESTIONS, True), (NEW_MODEL, False)]
    assert [change.start for change in changes if change.measure == "agreement"] == [NEW_MODEL]

    failing, changed = (
        {row["question"] for row in harness.dataset.add(choice, trace, since=NEW_MODEL, **{choice: True}).rows}
        for choice in ("failing", "changed")
    )
    assert (len(failing), len(changed)) == (16, 13) and changed < failing
    usual, swapped_in = ({call.prompt for call in run.calls() if call.correct} for run in log.models.values())
    assert (len(changed & usual), len(changed & swapped_in)) == (11, 0)
    assert not (failing - changed) & usual
