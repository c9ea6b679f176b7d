"""Making the labs' recordings, with a function in the real model's place."""

import pytest

import harness
from harness.core import run as workflow
from harness.models import recorded
from harness.models.choose import choose_model
from tools import recorder

TASK = {"name": "pick", "prompts": ["Left or right?"], "temperature": 1}


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """The seeds that the model is sent while the recorder is installed."""
    seeds = []

    def model(prompt, seed):
        seeds.append(seed)
        return ["Left.", "Right."][seed % 2]

    folder = tmp_path / "data" / "recordings"
    folder.mkdir(parents=True)
    monkeypatch.setattr(recorded, "resource", tmp_path.joinpath)
    monkeypatch.setattr(recorder, "RECORDINGS", folder)
    monkeypatch.setattr(recorder, "choose_model", lambda *_, **__: choose_model(model))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(workflow, "execute", workflow.execute)  # so that it is put back
    recorder.install()
    return seeds


def test_later_votes_are_recorded_although_the_first_is_there(asked):
    harness.run(TASK, "recorded:135m", 1)
    (call,) = harness.run(TASK, "recorded:135m", 1, votes=5).calls()
    assert call.status == "ok" and len(call.votes) == len(set(asked)) == 5
    asked.clear()
    harness.run(TASK, "recorded:135m", 1, votes=5)
    assert not asked


def test_a_recording_is_replaced_only_when_all_is_done_and_a_second_try_resumes(asked):
    harness.run(TASK, "recorded:135m", 2)
    (path,) = recorder.recordings()
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), recorder.replacing({path}):
        harness.run(TASK, "recorded:135m", 2)
        raise KeyboardInterrupt
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before

    with recorder.replacing({path}):
        harness.run(TASK, "recorded:135m", 2)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() != before
    assert len(asked) == 4
