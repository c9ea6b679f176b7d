"""`trend` on constructed logs."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

import harness
from benchmarks.quality.trend import Traffic, dated
from harness.cli import main
from harness.errors import InputError
from harness.trending import load_trend
from harness.trending.changes import find_changes
from harness.trending.counting import Series

MONDAY = datetime(2026, 1, 5, 9, tzinfo=UTC)


def traffic(folder, row, weeks=10, calls_a_day=25):
    """A trace of calls that `row` makes from the week's number and a seeded generator."""
    generator = random.Random(0)
    rows = [
        {"timestamp": (MONDAY + timedelta(days=day, minutes=call)).isoformat(), "model": "m"}
        | {"prompt": f"Review the card payment {generator.randrange(10**5, 10**6)}", "response": "APPROVE"}
        | row(day // 7, generator)
        for day in range(7 * weeks)
        for call in range(calls_a_day)
    ]
    (folder / "log.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))
    harness.ingest(folder / "log.jsonl", output=folder / "t.jsonl")
    return folder / "t.jsonl"


def escalating(week, generator):
    return {"response": "ESCALATE" if generator.random() < (0.5 if week >= 6 else 0.1) else "APPROVE"}


def steady(week, generator):
    return escalating(0, generator)


def test_a_rise_in_escalations_is_dated_and_is_not_put_down_to_the_questions(tmp_path):
    found = harness.trend(traffic(tmp_path, escalating))
    (change,) = [one for one in found.changes if one.measure == "decisions"]
    assert (str(change.start), change.value, change.questions_changed) == ("2026-02-16", "escalate", False)
    assert (change.before, change.after) == pytest.approx((0.1, 0.5), abs=0.04)
    assert found.changes[0] is change
    assert not found
    assert [period["calls"] for period in found.periods] == [175] * 10


def test_new_questions_are_told_from_a_new_model(tmp_path):
    def row(week, generator):
        is_wire = generator.random() < (0.5 if week >= 6 else 0.1)
        return (
            {"prompt": f"Review the wire {generator.randrange(10**5, 10**6)}", "response": "ESCALATE"}
            if is_wire
            else {}
        )

    change = harness.trend(traffic(tmp_path, row)).changes[0]
    assert change.questions_changed
    assert "wire" in change.question_words


@pytest.mark.parametrize(
    ("measure", "later"),
    [
        ("model", {"model": "n"}),
        ("failed_calls", {"response": "", "error": "HTTP 500"}),
        ("refusals", {"response": "I'm sorry, but I can't help with that."}),
        ("length", {"response": "APPROVE. " + "The payment fits the account's history. " * 5}),
    ],
)
def test_each_measure_is_followed(tmp_path, measure, later):
    trace = traffic(tmp_path, lambda week, generator: later if week >= 3 and generator.random() < 0.4 else {}, weeks=6)
    assert ("2026-01-26", measure) in {(str(one.start), one.measure) for one in harness.trend(trace).changes}


def test_a_change_and_its_undoing_are_both_dated(tmp_path):
    trace = traffic(tmp_path, lambda week, generator: escalating(9 if 3 <= week < 7 else 0, generator))
    starts = [str(one.start) for one in harness.trend(trace).changes if one.measure == "decisions"]
    assert starts == ["2026-01-26", "2026-02-23"]


def test_the_exit_code_says_whether_anything_changed(tmp_path, capsys):
    (tmp_path / "steady").mkdir()
    assert main(["trend", str(traffic(tmp_path / "steady", steady))]) == 0
    capsys.readouterr()
    assert main(["trend", str(traffic(tmp_path, escalating)), "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert {"start": "2026-02-16", "measure": "decisions"}.items() <= printed["changes"][0].items()


def test_one_period_is_no_pass(tmp_path):
    found = harness.trend(traffic(tmp_path, steady, weeks=1))
    assert not found
    assert "a change needs two" in str(found)


def test_a_handful_of_calls_is_no_pass(tmp_path):
    found = harness.trend(traffic(tmp_path, steady, weeks=2, calls_a_day=1))
    assert found.result.status == "not assessed" and "too few calls" in str(found)


def test_decisions_that_were_not_read_are_not_called_steady(tmp_path):
    trace = traffic(tmp_path, lambda week, generator: {"response": "See the attached memo."}, weeks=2)
    assert "No decision was read" in str(harness.trend(trace))
    labelled = harness.regrade(trace, {"labels": ["APPROVE", "DENY"]}, output=tmp_path / "labelled.jsonl")
    found = harness.trend(labelled)
    assert found.result.status == "not assessed" and "unread in 100.0%" in str(found)


@pytest.mark.parametrize(
    ("wording", "status"),
    [
        ("I recommend that we {} this £ facility.", "failed"),
        ("On balance it looks like one to {} today.", "not assessed"),
    ],
)
def test_a_shift_in_prose_without_labels_is_no_pass(tmp_path, wording, status):
    def prose(week, generator):
        approves = generator.random() < (0.5 if week < 2 else 0.8)
        return {"response": wording.format("approve" if approves else "decline")}

    assert harness.trend(traffic(tmp_path, prose, weeks=4)).result.status == status


def test_prose_that_only_reports_a_decline_can_pass(tmp_path):
    assert harness.trend(traffic(tmp_path, lambda week, generator: {"response": "Revenue declined."}, weeks=2))


def test_a_week_without_calls_is_named(tmp_path):
    trace = traffic(tmp_path, lambda week, generator: {"timestamp": None} if week == 1 else {}, weeks=3)
    assert "no calls in 1 week: 2026-01-12" in str(harness.trend(trace))


def test_a_day_begins_where_the_time_zone_says(tmp_path):
    trace = traffic(tmp_path, steady, weeks=1)
    assert harness.trend(trace, every="day").periods[0]["start"] == "2026-01-05"
    assert harness.trend(trace, every="day", timezone="Pacific/Honolulu").periods[0]["start"] == "2026-01-04"
    with pytest.raises(InputError, match="Europe/London"):
        harness.trend(trace, timezone="London")


def test_an_edited_trace_is_refused(tmp_path):
    trace = traffic(tmp_path, escalating, weeks=2)
    trace.write_text(trace.read_text().replace("ESCALATE", "APPROVE", 1))
    with pytest.raises(InputError, match="cannot be followed"):
        harness.trend(trace)


def test_a_saved_trend_verifies_until_it_is_edited_and_reaches_the_report(tmp_path):
    saved = tmp_path / "trend.json"
    found = harness.trend(traffic(tmp_path, escalating), output=saved)
    assert "<img" in found._repr_html_()
    assert harness.verify(saved)
    harness.report(saved, output=tmp_path / "report.html")
    assert "From 2026-02-16" in (tmp_path / "report.html").read_text()
    reordered = json.loads(saved.read_text(), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    saved.write_text(json.dumps(reordered))
    assert harness.verify(saved) and load_trend(saved).changes == found.changes
    saved.write_text(saved.read_text().replace('"week"', '"month"'))
    assert not harness.verify(saved)


def test_false_alarms_are_rare_with_a_weekly_rhythm_and_uneven_volume():
    assert sum(bool(Traffic().changes(seed)) for seed in range(100)) <= 5


def test_a_step_from_a_tenth_to_a_fifth_is_dated_within_a_week():
    assert sum(dated(Traffic(step_week=6), seed) for seed in range(100)) >= 90


def test_an_earlier_change_of_questions_is_not_blamed_for_a_later_change_of_model(tmp_path):
    def row(week, generator):
        is_wire = generator.random() < (0.6 if week >= 3 else 0.1)
        asked = {"prompt": "Review the wire", "response": "ESCALATE"} if is_wire else {}
        return asked | {"model": "n" if week >= 7 else "m"}

    found = {one.measure: one.questions_changed for one in harness.trend(traffic(tmp_path, row)).changes}
    assert (found["decisions"], found["model"]) == (True, False)


def test_no_change_is_found_between_two_steps():
    days = [MONDAY.date() + timedelta(days=number) for number in range(105)]
    shares = [0.3] * 35 + [0.48] * 14 + [0.52] * 21 + [0.7] * 35  # the middle's halves are within chance of each other
    series = Series("decisions", "", {day: (round(25 * share), 25) for day, share in zip(days, shares, strict=True)})
    assert [one.start for one in find_changes([series], [], days[::7])] == [days[35], days[70]]


def test_a_column_of_decisions_keeps_its_own_labels(tmp_path):
    trace = traffic(tmp_path, lambda week, generator: {"decision": escalating(week, generator)["response"]}, weeks=2)
    assert set(harness.trend(trace).periods[0]["decisions"]) == {"approve", "escalate"}


def test_a_time_past_the_calendar_is_an_edit_and_no_crash(tmp_path):
    trace = traffic(tmp_path, steady, weeks=1)
    trace.write_text(trace.read_text().replace('"started_at":', '"started_at":999999', 1))
    with pytest.raises(InputError, match="seal breaks"):
        harness.trend(trace)


def test_a_saved_trend_with_any_value_changed_is_refused_or_does_not_pass(tmp_path):
    saved = tmp_path / "trend.json"
    harness.trend(traffic(tmp_path, escalating, weeks=8, calls_a_day=3), output=saved)
    whole, generator = saved.read_text(), random.Random(0)
    for _ in range(60):
        content = holder = json.loads(whole)
        key = "counted"
        while isinstance(holder[key], dict | list) and holder[key] and generator.random() < 0.85:
            holder = holder[key]
            key = generator.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = generator.choice([None, -1, 10**18, "year", [], {}, [0, 0], {"1999-01-01": [1, 2]}])
        saved.write_text(json.dumps(content))
        with suppress(InputError):
            assert "edited" in harness.report(saved).document.reason
