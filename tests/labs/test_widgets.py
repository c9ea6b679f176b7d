"""The widgets and self-checks that the labs share."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness import notebook as lab
from harness.notebook import scoreboard

FIRST = "00.unlike_the_first"


def right(answers):
    return len(answers) - answers.count(answers[0])


def board(*number):
    return lab.progress(*number).children[0]


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTLAB_MODEL", "")
    monkeypatch.setenv("DRIFTLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(scoreboard, "_boards", [])
    monkeypatch.setattr(scoreboard, "_unsaved", {})


def test_the_picker_sets_the_model():
    menu, other, status = lab.picker().children
    assert (lab.model("1.7b"), lab.model("1.7b", live=True)) == ("recorded:1.7b", "local:1.7b")
    menu.value = "live"
    assert lab.model("1.7b") == "local:1.7b"
    menu.value = "other"
    assert lab.model("1.7b") == "recorded:1.7b" and "Type the model" in status.value
    other.value = "ollama:mine"
    assert lab.model("1.7b") == lab.model("1.7b", live=True) == "ollama:mine"
    assert lab.picker().children[1].value == lab.model("135m") == "ollama:mine"


def test_the_picker_names_only_the_downloads_that_are_missing(monkeypatch, tmp_path):
    monkeypatch.setattr(sys.modules["harness.notebook.picker"], "converted_path", tmp_path.joinpath)

    def label():
        return list(lab.picker("1.7b", "135m").children[0].options)[1]

    assert label().endswith("(downloads 3.4 GB and 270 MB)")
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
    scoreboard.RECORD.parent.mkdir()
    scoreboard.RECORD.write_bytes(damage)
    assert lab.check(FIRST, right).state == "correct" and "1 of 1" in board("00").value


def test_checks_work_where_progress_cannot_be_saved():
    Path("work").touch()
    assert lab.check(FIRST, right).state == "correct" and "1 of 1" in board("00").value
