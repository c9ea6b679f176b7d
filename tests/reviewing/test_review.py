"""The answers and the labels here are constructed."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from benchmarks.quality.review import SOURCES, simulate
from harness import InputError
from harness.core.stats import kappa
from harness.tables import read_table, write_table


def make_trace(answer=None, cases=40, repeats=1, output="T.jsonl"):
    """The right decision is always APPROVE. By default, every fourth case is denied."""
    rows = [{"id": f"c{n}", "question": f"Case {n}", "expected_decision": "APPROVE"} for n in range(cases)]
    Path("task.json").write_text(json.dumps({"name": "loans", "labels": ["APPROVE", "DENY"], "prompts": rows}))
    answer = answer or (lambda number: "APPROVE" if number % 4 else "DENY")

    def model(prompt):
        return answer(int(prompt.split()[-1]))

    return harness.run("task.json", model, repeats=repeats, output=output, overwrite=True, progress=False, judge=False)


def make_audit(**options):
    texts = [f"The fee for account {n} is ${n + 10}." for n in range(10)]
    rows = [{"question": "What is the fee?", "documents": [text], "response": text} for text in texts]
    return harness.judge(rows, method="rules", **options)


def truthful(row):
    return "yes" if row["answer"] == "APPROVE" else "no"


def fill(sheet, label=truthful, only=None, reviewer="A. Tester"):
    rows = read_table(sheet)
    for row in rows[:only]:
        row["label"] = label(row)
    rows[-1]["reviewer"] = reviewer
    write_table(sheet, rows)
    return rows


def in_turn(*labels):
    waiting = iter(labels)
    return lambda row: next(waiting)


@pytest.fixture
def sheet():
    return harness.review(make_trace(), sample=20, output="S.csv").path


@pytest.mark.parametrize("name", ["S.xlsx", "S.csv"])
def test_labels_that_bear_the_checks_out_pass(name):
    drawn = harness.review(make_trace(), sample=20, output=name)
    assert drawn and drawn.to_dict()["rows"] == 20
    fill(drawn)
    found = harness.review(name)
    assert found and found.result.status == "passed"
    assert (found.kappa, found.reviewers, found.disagreements) == (1, ["A. Tester"], [])
    assert found.corrected.low < found.corrected.value == found.machine_rate == 0.75 < found.corrected.high
    assert json.loads(json.dumps(found.to_dict()))["labelled"] == 20
    assert harness.verify(name)


def test_the_sheet_is_the_same_whatever_the_machine_said():
    def drawn(passes):
        def own(text):
            return passes(text)

        task = {"name": "t", "expected": {"custom": own}, "prompts": [{"question": f"Q{n}"} for n in range(30)]}
        trace = harness.run(task, lambda prompt: f"A{prompt}", repeats=1, progress=False)
        rows = read_table(harness.review(trace, sample=12, output="S.csv", overwrite=True))
        return {call.passed for call in trace.calls()}, [row | {"source": "", "draw": ""} for row in rows]

    (one, first), (other, second) = drawn(lambda text: True), drawn(lambda text: "1" in text)
    assert one != other and first == second


def test_the_seed_chooses_the_sample():
    trace = make_trace()
    sheets = [harness.review(trace, sample=10, seed=seed, output=f"{n}.csv") for n, seed in enumerate((1, 1, 2))]
    first, again, other = ([row["review_id"] for row in read_table(one)] for one in sheets)
    assert first == again != other
    assert "decision: APPROVE" in read_table(sheets[0])[0]["criteria"]


def test_repeats_are_one_row_and_failed_calls_never_pass():
    answers = ["APPROVE", "DENY", "", "We shall see what the committee makes of it."]
    sheet = harness.review(make_trace(answers.__getitem__, cases=4, repeats=5))
    assert (sheet.path.name, sheet.rows, sheet.calls) == ("T.review.xlsx", 3, 20)
    fill(sheet, lambda row: "no" if row["answer"] == "DENY" else "yes")
    found = harness.review(sheet)
    assert found and found.agreement.total == 2
    assert found.confusion["not assessed"] == {"pass": 1, "fail": 0}
    assert found.machine_rate == 0.25
    assert found.corrected.low == found.corrected.value == found.corrected.high == 0.5


def test_one_wrong_verdict_on_the_commonest_answer_fails():
    drifting = count()

    def answer(number):
        return f"DENY. Reference {next(drifting)}." if number == 0 else "APPROVE"

    sheet = harness.review(make_trace(answer, cases=4, repeats=20))
    fill(sheet, lambda row: "no" if row["question"].endswith("Case 1") else truthful(row))
    found = harness.review(sheet)
    assert found.kappa > 0.6 and not found
    assert "25.0% of all calls" in repr(found)


def test_tool_calls_and_earlier_turns_are_shown():
    tools = iter(["look_up", "look_up", "pay"])

    def agent(prompt):
        return {"response": "Done.", "tool_calls": [{"name": next(tools), "arguments": {"id": 7}, "result": "fine"}]}

    trace = harness.run({"name": "t", "prompts": [{"question": "Go"}]}, agent, repeats=3, progress=False)
    steps = {row["steps"] for row in read_table(harness.review(trace))}
    assert steps == {'[tool] look_up({"id":7}) gave fine', '[tool] pay({"id":7}) gave fine'}

    task = {"name": "chat", "prompts": [{"turns": ["Hello", "Bye"]}]}
    trace = harness.run(task, lambda prompt, messages: messages[-1]["content"] + " too", repeats=1, progress=False)
    (row,) = read_table(harness.review(trace))
    assert (row["question"], row["steps"], row["answer"]) == ("Hello", "[assistant] Hello too\n[user] Bye", "Bye too")


def test_an_empty_sheet_is_called_empty():
    Path("S.csv").touch()
    with pytest.raises(InputError, match="is empty"):
        harness.review("S.csv")


def test_a_judge_that_the_labels_contradict_fails_the_report():
    audit = make_audit(output="A.json")
    sheet = harness.review("A.json", output="S.xlsx")
    rows = fill(sheet, in_turn("supported", *["unsupported"] * 9))
    rows[1]["note"] = "<b>Another account</b>"
    write_table(sheet, rows)
    found = harness.review(sheet)
    assert audit and not found and found.result.status == "failed"
    assert (found.kappa, len(found.disagreements), found.corrected.value) == (0, 9, 0.1)
    for evidence in ("S.xlsx", found):
        report = harness.report("A.json", evidence)
        assert not report
        assert "A. Tester" in report.html() and "&lt;b&gt;Another account" in report.html()


def test_an_audit_that_was_never_saved_is_named_again():
    audit = make_audit()
    fill(harness.review(audit, output="S.csv"), lambda row: "yes")
    with pytest.raises(InputError, match="never saved"):
        harness.review("S.csv")
    assert harness.review("S.csv", drawn_from=audit)
    assert harness.report(audit, "S.csv")


@pytest.mark.parametrize(
    ("labels", "noes", "status"),
    [
        (0, 0, "not assessed"),
        (9, 0, "not assessed"),
        (10, 0, "warning"),
        (10, 1, "failed"),
        (20, 1, "warning"),
        (20, 2, "failed"),
        (40, 2, "warning"),
        (80, 3, "failed"),
    ],
)
def test_a_machine_that_passes_everything(labels, noes, status):
    sheet = harness.review(make_trace(lambda number: "APPROVE", cases=80), sample=80, output="S.csv")
    fill(sheet, in_turn(*["no"] * noes, *["yes"] * 80), only=labels)
    found = harness.review(sheet)
    assert found.result.checks[0].status == status
    assert bool(found) == (status == "warning")
    assert (found.corrected is None) == (labels < 10)
    assert found.kappa == (0 if noes else None)
    assert status in repr(found)


@pytest.mark.parametrize("pair", ["Y/N", "Pass/FAIL", "right/wrong", "1/0", "TRUE/FALSE", " Yes. /no", "✔️/x", "X/no"])
def test_labels_are_read_as_people_type_them(sheet, pair):
    good, bad = pair.split("/")
    fill(sheet, lambda row: good if row["answer"] == "APPROVE" else bad)
    assert harness.review(sheet).kappa == 1


@pytest.mark.parametrize("labels", [("yes", "maybe"), ("", "x"), ("yes", "x", "no"), ("no", "0.5"), ("no", ".")])
def test_a_label_that_is_not_plain_names_its_row(sheet, labels):
    rows = fill(sheet, in_turn(*labels), only=len(labels))
    with pytest.raises(InputError, match=rf"row 3 \({rows[1]['review_id']}\)"):
        harness.review(sheet)


def test_sorting_doubling_and_deleting_rows(sheet):
    rows = fill(sheet)
    before = harness.review(sheet).to_dict()
    write_table(sheet, sorted(rows + rows[:2], key=lambda row: row["question"]))
    assert harness.review(sheet).to_dict() == before
    write_table(sheet, rows[5:])
    found = harness.review(sheet)
    assert (found.drawn, len(found.labelled), found.result.status) == (20, 15, "warning")
    write_table(sheet, [*rows, rows[0] | {"label": "no" if rows[0]["label"] == "yes" else "yes"}])
    with pytest.raises(InputError, match="other label"):
        harness.review(sheet)


@pytest.mark.parametrize("column", ["answer", "question", "criteria", "review_id", "draw"])
def test_an_edited_cell_is_refused(sheet, column):
    rows = fill(sheet)
    rows[4][column] += " not"
    write_table(sheet, rows)
    with pytest.raises(InputError, match="row 6"):
        harness.review(sheet)


def test_any_edit_of_a_cell_gives_the_same_verdicts_or_a_message(sheet):
    rows = fill(sheet)
    drawn = {one.review_id: (one.answer, one.machine) for one in harness.review(sheet).labelled}
    typed = st.sampled_from(["", "x", "no", "..", "T.jsonl", rows[1]["review_id"], rows[0]["draw"][:-1]]) | st.text()

    @given(st.sampled_from([[0], [7], range(len(rows))]), st.sampled_from(list(rows[0])), typed)
    def check(places, column, text):
        write_table(sheet, [row | {column: text} if place in places else row for place, row in enumerate(rows)])
        with suppress(InputError):
            assert all(drawn[one.review_id] == (one.answer, one.machine) for one in harness.review(sheet).labelled)

    check()


def test_answers_stay_text():
    answers = ["=1+1", "007", "-5%", "1/2", "@SUM(A1)", "a\r\nb\x07", "TRUE"]
    sheet = harness.review(make_trace(answers.__getitem__, cases=len(answers)))
    assert {row["answer"] for row in fill(sheet)} == set(answers)
    assert len(harness.review(sheet).labelled) == len(answers)


def test_the_sheet_finds_its_source():
    sheet = harness.review(make_trace(output="job/traces/T.jsonl"), output="job/sheets/S.csv")
    fill(sheet)
    shutil.move("job", "moved")
    assert harness.review("moved/sheets/S.csv")
    shutil.move("moved/traces/T.jsonl", "moved/sheets/T.jsonl")
    assert harness.review("moved/sheets/S.csv")
    shutil.move("moved/sheets/T.jsonl", "renamed.jsonl")
    with pytest.raises(InputError, match="--drawn-from"):
        harness.review("moved/sheets/S.csv")
    assert harness.review("moved/sheets/S.csv", drawn_from="renamed.jsonl")
    assert "A. Tester" in harness.report("renamed.jsonl", "moved/sheets/S.csv").html()


def test_a_changed_source_is_refused(sheet):
    fill(sheet)
    trace = Path("T.jsonl")
    trace.write_bytes(trace.read_bytes().replace(b"\n", b"\r\n"))
    assert harness.review(sheet)
    trace.write_bytes(trace.read_bytes().replace(b'"passed":false', b'"passed":true'))
    for edited in (sheet, trace):
        with pytest.raises(InputError, match="cannot be reviewed"):
            harness.review(edited)
    make_trace()
    with pytest.raises(InputError, match="is different"):
        harness.review(sheet)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("T.jsonl", {"output": "S.csv"}, "--overwrite"),
        ("T.jsonl", {"output": "T.jsonl", "overwrite": True}, "being read"),
        ("T.jsonl", {"output": "S.docx"}, ".xlsx"),
        ("T.jsonl", {"sample": 0}, "whole number"),
        ("T.jsonl", {"drawn_from": "T.jsonl"}, "reading a sheet back"),
        ("S.csv", {"sample": 5}, "without --sample"),
        ("task.json", {}, "review_id"),
        ("lost.jsonl", {"output": "N.csv"}, "no file"),
        ("lost.csv", {}, "no file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_replaced(sheet, source, options, message):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    with pytest.raises(InputError, match=message):
        harness.review(source, **options)
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_kappa_by_hand():
    # They agree on 35 of 50, or 0.7. By chance they would on 0.5 * 0.6 + 0.5 * 0.4, or 0.5. (0.7 - 0.5) / 0.5 is 0.4.
    assert kappa([(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15) == 0.4
    assert kappa([(True, False), (False, True)]) == -1
    assert kappa([(False, False)] * 3) is None


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("labels", "rate", "judge"), [(10, 0.98, "passes all"), (20, 0.5, "coin"), (40, 0.1, "good")])
def test_the_interval_covers_and_is_of_use(labels, rate, judge, source):
    trials = list(simulate(labels, rate, judge, source, trials=100, answers=120))
    assert fmean(found.low <= true <= found.high for true, found in trials) >= 0.95
    assert abs(fmean(found.value - true for true, found in trials)) < 0.04
    assert fmean(found.high - found.low for _, found in trials) < 3 / labels**0.5
