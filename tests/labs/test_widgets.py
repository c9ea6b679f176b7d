"""The widgets and self-checks that the labs share."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import harness
from harness import notebook as lab
from harness.models.weights import BUILT_IN
from harness.notebook import memory, scoreboard
from harness.notebook.sources import caption, labelled
from harness.notebook.wording import as_keywords, reworded

FIRST = "00.unlike_the_first"
PICKER = sys.modules["harness.notebook.picker"]


def right(answers):
    return len(answers) - answers.count(answers[0])


def board(*number):
    return lab.progress(*number).children[0]


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTLAB_MODEL", "")
    monkeypatch.setenv("DRIFTLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(scoreboard, "_boards", [])
    monkeypatch.setattr(memory, "_unsaved", {})
    monkeypatch.setattr(PICKER, "_typed", {})


def type_in(*texts):
    menu, fields, status = lab.picker().children
    menu.value = "other"
    for box, text in zip(fields.children, texts, strict=False):
        box.value = text
    return status.value


def test_the_picker_sets_the_model():
    menu = lab.picker().children[0]
    assert (lab.model("1.7b"), lab.model("1.7b", live=True)) == ("recorded:1.7b", "local:1.7b")
    menu.value = "live"
    assert lab.model("1.7b") == lab.model("1.7b", swap=False) == "local:1.7b"
    assert "may charge" in type_in("ollama:mine")
    assert lab.model("1.7b") == lab.model("1.7b", live=True) == "ollama:mine"
    assert lab.model("135m", swap=False) == "recorded:135m"


def test_each_notebook_keeps_its_server_and_calls_it_only_once_it_is_chosen_again(monkeypatch, serve):
    server = serve()
    monkeypatch.setenv("JPY_SESSION_NAME", "labs/one.ipynb")
    monkeypatch.setenv("MY_KEY", "sesame")
    type_in("gpt-4o", server.url, "MY_KEY")
    PICKER._typed.clear()
    menu, fields, status = lab.picker().children
    assert [box.value for box in fields.children] == ["gpt-4o", server.url, "MY_KEY"]
    assert lab.model("135m") == "recorded:135m" and "last called gpt-4o" in status.value
    with pytest.raises(harness.InputError, match="last called gpt-4o"):
        lab.model("135m", live=True)
    menu.value = "other"
    assert caption(harness.run({"prompts": ["q"]}, lab.model("135m"), 1)) == "Source: LIVE gpt-4o"
    assert server.received[0].headers["authorization"] == "Bearer sesame"
    monkeypatch.setenv("JPY_SESSION_NAME", "labs/another.ipynb")
    assert lab.model("135m") == "recorded:135m"


def test_a_built_in_model_stays_live_after_a_restart():
    lab.picker().children[0].value = "local:360m"
    PICKER._typed.clear()
    assert lab.model("135m") == lab.picker().children[0].value == "local:360m"


def test_a_new_setting_overrules_an_older_choice(monkeypatch):
    type_in("ollama:mine")
    monkeypatch.setenv("DRIFTLAB_MODEL", "local:360m")
    assert lab.model("135m") == "local:360m"
    lab.picker().children[0].value = ""
    assert lab.model("135m") == "recorded:135m"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ([""], "Type the model"),
        (["gpt-4o"], "openai:NAME"),
        (["http://localhost:8000/v1?key=sesame"], "under Server"),
        (["mine", "localhost:8000"], "must look like"),
        (["ollama:mine", "http://me:sesame@localhost:8000/v1"], "cannot hold a key"),
        (["mine", "http://localhost:8000/v1", "sesame"], "is not set"),
    ],
)
def test_a_mistyped_model_is_refused_and_no_key_is_kept(typed, advice):
    status = type_in(*typed)
    assert "Not yet" in status and advice in status and " --" not in status
    with pytest.raises(harness.InputError, match=advice):
        lab.model("135m")
    assert "sesame" not in memory.RECORD.read_text() + status


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("Run it live, or pass --allow-recorded.", "Run it live, or pass allow_recorded=True."),
        (
            "Finish it with --resume, or choose a new --output.",
            "Finish it with resume=True, or choose a new `output=`.",
        ),
        ("Name one, such as --judge local:granite.", 'Name one, such as judge="local:granite".'),
        ("--balanced needs --sample N, and cases", "balanced=True needs sample=N, and cases"),
        ("it stops at --repeats 16. To ask", "it stops at repeats=16. To ask"),
        ('with --output "a b.jsonl" --resume (in Python: resume=True).', 'with output="a b.jsonl" resume=True.'),
        ("Fetch one: driftlab doctor --model local:135m", 'Fetch one: harness.doctor(model="local:135m")'),
        ("--json lists them all.", ".to_dict() lists them all."),
        ("SELECT 1 --total, well--output", "SELECT 1 --total, well--output"),
    ],
)
def test_a_flag_is_said_as_its_keyword(message, said):
    assert as_keywords(message) == said


def test_a_results_reasons_are_reworded_but_not_what_it_quotes():
    result = harness.Result((harness.Check("live", "failed", "Use --resume.", ("SELECT 1 --output",)),))
    assert "Use resume=True." in repr(reworded(result)) and "SELECT 1 --output" in repr(reworded(result))


def test_a_source_is_read_from_the_evidence_and_a_mixture_is_called_one(serve):
    replay = harness.run("summary", "recorded:135m", 2, only=["inheritance"])
    live = harness.run({"prompts": ["q"]}, "mine", 2, base_url=serve().url)
    for evidence in (replay, harness.drift(replay), replay.to_frame(), [replay, replay], {"a": replay, "b": replay}):
        assert caption(evidence) == "Source: REPLAYED recorded:135m"
    assert caption(harness.drift(replay, live)) == "MIXED SOURCES: REPLAYED recorded:135m; LIVE mine"
    both = {"before": replay, "after": live}
    assert repr(lab.source(both)) == "MIXED SOURCES: REPLAYED recorded:135m (before); LIVE mine (after)"
    assert labelled("after", both) == "after [LIVE mine]"


def test_quiz_answers_come_back():
    _, choices, feedback = lab.quiz("01").children[1].children
    choices.index = 2
    untouched, answered, *_ = lab.quiz("01").children
    assert (answered.children[1].index, answered.children[2].value) == (2, feedback.value)
    assert untouched.children[1].index is None


def test_a_demonstration_starts_in_an_empty_folder_and_removes_nothing():
    note = lab.demo_folder("12") / "note.txt"
    note.touch()
    assert list(lab.demo_folder("12").iterdir()) == [] and note.exists()


def test_an_answer_that_lacks_the_cells_above_keeps_its_tick():
    answer = "lambda answers: max([Counter(answers)[one] for one in answers]) / len(answers)"
    assert lab.check("01.identity", eval(answer, {"Counter": Counter})).state == "correct"
    assert "Run the cells above" in lab.check("01.identity", eval(answer, {})).hint
    assert "1 of 3" in board("01").value
    assert "check the spelling" in lab.check("01.identity", eval(answer.replace("Counter", "Countr"), {})).hint


def test_the_picker_names_only_the_downloads_that_are_missing(monkeypatch, tmp_path):
    monkeypatch.setattr(PICKER, "converted_path", tmp_path.joinpath)

    def label():
        return list(lab.picker("1.7b", "135m").children[0].options)[1]

    assert label().endswith("(downloads 3.4 GB + 270 MB)")
    (tmp_path / "135m").touch()
    assert label().endswith("(downloads 3.4 GB)")
    (tmp_path / "1.7b").touch()
    assert "downloads" not in label()


@pytest.mark.parametrize("sizes", [(), ("135m",), ("1.7b",), ("135m", "1.7b")])
def test_the_picker_keeps_a_model_chosen_before_it(monkeypatch, sizes):
    monkeypatch.setenv("DRIFTLAB_MODEL", "local:135m")
    lab.picker(*sizes)
    assert {lab.model(size) for size in sizes or ["360m"]} == {"local:135m"}


def test_the_explorer_shows_the_prompt_and_each_answer_as_text():
    answers = ["same", "same", "<script>alert(1)</script>", "third"]
    trace = harness.run({"prompts": ["q", "<i>"]}, lambda prompt, repeat: "x" if prompt == "q" else answers[repeat], 4)
    menus, view = lab.explorer(trace).children
    assert "&lt;script" in view.value and "<script" not in view.value and "&lt;i&gt;" in view.value
    menus.children[1].value = 2
    assert "third" in view.value
    menus.children[0].value = 1
    assert "identical" in view.value


def drawn(monkeypatch, plot, *arguments):
    shown = []
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: shown.extend(pyplot.gcf().axes))
    plot(*arguments)
    return shown[0].get_title("left"), [label.get_text() for label in shown[0].get_yticklabels()]


def test_a_chart_of_many_cases_shows_the_least_stable_and_says_so(monkeypatch):
    task = {"prompts": [f"q{number}" for number in range(70)]}
    figures = harness.drift(harness.run(task, lambda prompt, repeat: f"${repeat}" if prompt == "q69" else "$1", 2))
    title, labels = drawn(monkeypatch, lab.plots.splits, figures)
    assert title.endswith("the 60 least stable of 70 cases") and (len(labels), labels[0]) == (60, "70")
    with pytest.raises(harness.InputError, match="room for 60"):
        lab.plots.bars(dict.fromkeys(task["prompts"], 1), "Title", "x")


def test_two_tasks_cases_of_one_id_each_get_a_row(monkeypatch):
    trace = harness.run([{"name": name, "prompts": ["q"]} for name in "ab"], lambda prompt: "$1", 2)
    assert drawn(monkeypatch, lab.plots.by_case, harness.drift(trace), "identity")[1] == ["1", "1 (b, row 2)"]


def test_each_built_in_model_has_a_colour_of_its_own():
    assert len({lab.plots.colour(f"local:{size}") for size in BUILT_IN}) == len(BUILT_IN)


def test_show_keeps_text_as_text_and_only_a_named_index():
    frame = pd.DataFrame({"reply": ["<b>$5</b>", None]}, index=["one", "two"])
    assert repr(lab.show(frame)).split() == ["reply", "---------", "<b>$5</b>"]
    html = lab.show("<i>", frame.rename_axis("case"))._repr_html_()
    assert "<i>" not in html and "<b>" not in html and ">two<" in html


def test_progress_follows_the_checks():
    shown = board("00")
    assert "0 of 1" in shown.value
    lab.check(FIRST, right)
    assert "1 of 1" in shown.value
    lab.check(FIRST, len)
    assert "0 of 1" in shown.value and "\u2717" in shown.value


def test_progress_is_shared_by_the_kernels_of_one_folder(monkeypatch, tmp_path):
    lab.check(FIRST, right)
    other = "from harness import notebook as lab; lab.check('01.identity', lambda a: max(map(a.count, a)) / len(a))"
    subprocess.run([sys.executable, "-c", other], check=True)
    course = board().value
    assert "<b>2 of" in course and "Lab 12" in course and "\u2713 1. identity" in course
    monkeypatch.chdir(tmp_path)
    assert "<b>0 of" in board().value


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b"{}", b'{"exercises": 1}', b'{"exercises": {"a": []}}'])
def test_a_damaged_record_of_progress_is_started_again(damage):
    memory.RECORD.parent.mkdir()
    memory.RECORD.write_bytes(damage)
    assert lab.check(FIRST, right).state == "correct" and "1 of 1" in board("00").value


def test_checks_work_where_progress_cannot_be_saved():
    Path("work").touch()
    assert lab.check(FIRST, right).state == "correct" and "1 of 1" in board("00").value
