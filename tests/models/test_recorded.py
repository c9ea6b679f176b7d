import pytest

import harness
from harness import InputError
from harness.models.recorded import NotRecorded

TASK = {"prompts": ["One?", "Two?"]}
SHIPPED = sorted(harness.resource("data", "recordings").glob("*/*.jsonl"))


@pytest.fixture
def live(serve):
    return harness.run(TASK, "m", 3, base_url=serve(lambda received: f"answer {received.number}").url, concurrency=2)


def test_a_finished_trace_replays_repeat_by_repeat_and_says_so(live):
    replay = harness.run(TASK, f"recorded:{live.path}", 3)
    assert replay.answers() == live.answers() and len(set(replay.answers())) == 6
    assert all(call["recorded"] and call["concurrency"] == 2 for call in replay)
    assert "REPLAYED" in str(replay) and "replayed" in str(harness.drift(replay))


@pytest.mark.parametrize(
    "change",
    [{"repeats": 4}, {"temperature": 0.1}, {"seed": 1}, {"top_p": 0.5}, {"max_tokens": 5}, {"concurrency": 1}]
    + [{"task": TASK | {"system_prompt": "New."}}],
)
def test_anything_that_could_change_the_answer_is_not_recorded(live, change):
    named = {"repeats": "--repeats 3", "task": "never recorded"}.get(*[next(iter(change))] * 2)
    with pytest.raises(NotRecorded, match=f"{named}.*To ask a real model"):
        harness.run(**{"task": TASK, "model": f"recorded:{live.path}", "repeats": 3} | change)


def test_engine_settings_are_part_of_the_key():
    with pytest.raises(NotRecorded, match="local:135m"):
        harness.run("summary", "recorded:135m", flash_attention=False)


def test_an_edited_trace_is_no_recording(live):
    live.path.write_bytes(live.path.read_bytes().replace(b"answer 1", b"answer 9"))
    with pytest.raises(InputError, match="cannot serve as a recording"):
        harness.run(TASK, f"recorded:{live.path}", 3)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_shipped_recordings_are_sealed_live_runs_of_known_weights(path):
    trace = harness.Trace(path)
    assert trace.verify().passed
    ((name, source),) = trace.summary["models"].items()
    assert path.parent.name.rpartition("-")[2] in name
    assert not source["recorded"] and (source.get("weights_sha256") or source["digest"])
