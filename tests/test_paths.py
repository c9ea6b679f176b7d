from pathlib import Path

import pytest

from harness.errors import InputError
from harness.paths import output_path, unused


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    Path("old.json").write_text("{}")
    Path("folder.json").mkdir()


@pytest.mark.parametrize(
    ("name", "may_exist", "cause"),
    [("folder.json", True, "is a folder"), ("new.txt", True, "End the name in .json"), ("old.json", False, "exists")],
)
def test_an_output_is_refused_with_its_cause(name, may_exist, cause):
    with pytest.raises(InputError, match=cause):
        output_path(name, may_exist, (".json",))


@pytest.mark.parametrize("spelling", ["old.json", "~/old.json", "folder.json/../old.json"])
def test_overwrite_never_replaces_an_input(spelling):
    with pytest.raises(InputError, match="is being read"):
        output_path("old.json", True, inputs=[None, [{"rows": "in memory"}], spelling])


def test_an_output_may_be_in_the_home_folder_and_in_capitals(tmp_path):
    assert output_path("~/NEW.JSON", False, (".json",)) == tmp_path / "NEW.JSON"


def test_a_taken_name_gets_the_first_free_number():
    Path("old-2.json").touch()
    assert unused(Path("old.json")) == Path("old-3.json")
    assert unused(Path("new.json")) == Path("new.json")
