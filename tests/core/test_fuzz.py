"""Damaged task files, traces and logs end in a result or an InputError, and damage to a trace never verifies."""

import copy
import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import harness
from harness.errors import InputError

TASK = {
    "system_prompt": "Rate the loan.",
    "template": "{question} {score}",
    "temperature": 0.0,
    "seed": 42,
    "examples": [{"question": "q", "answer": "a"}],
    "compliance_requirements": ["ECOA"],
    "output_schema": {"type": "object", "required": ["risk"], "properties": {"risk": {"enum": ["LOW", "HIGH"]}}},
    "expected": {"length": {"min_words": 1}, "must_contain": ["due"], "number": "$5", "tolerance": 0.1},
    "prompts": [{"question": "q", "expected_risk": "LOW", "profile": {"score": 1}, "settings": {"seed": 1}}],
}
ROW = {"case_id": "a", "model": "m", "temperature": 0, "response": "$5", "decision": "y", "tool_names": ["t"]}
ODD = st.sampled_from([None, True, 0, -1, 1.5, 10**30, float("inf"), "", "nan", "\ud800", "{", [], [None], [{}], {}])


def model(messages):
    return '{"risk": "LOW", "why": "$5 is due"}'


def places(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*above, key)
        yield from places(value[key], (*above, key))


def changed(value, place, new):
    value = copy.deepcopy(value)
    reduce(getitem, place[:-1], value)[place[-1]] = new
    return value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def sealed(folder):
    harness.run({"loans": TASK}, model, repeats=2, output=folder / "sealed.jsonl")
    assert harness.verify(folder / "sealed.jsonl").passed
    assert harness.gate(folder / "sealed.jsonl", min_answers=1).passed
    return (folder / "sealed.jsonl").read_bytes()


def assert_noticed(path, content):
    path.write_bytes(content)
    with suppress(InputError):
        repr(harness.drift(path))
    with suppress(InputError):
        assert not harness.verify(path).passed
    with suppress(InputError):
        assert not harness.gate(path, min_answers=1).passed


@given(st.sampled_from(list(places(TASK))), ODD)
@example(("prompts", 0, "settings", "seed"), None)
def test_a_task_file_with_an_odd_value_runs_or_is_refused(folder, place, new):
    (path := folder / "task.json").write_text(json.dumps({"loans": changed(TASK, place, new)}), encoding="ascii")
    with suppress(InputError):
        trace = harness.run(str(path), model, repeats=1, output=folder / "run.jsonl", overwrite=True)
        assert [call["status"] for call in trace] == ["ok"]


@given(st.data(), ODD)
def test_an_edited_trace_never_passes(folder, sealed, data, new):
    calls = [json.loads(line) for line in sealed.splitlines()]
    edited = changed(calls, data.draw(st.sampled_from(list(places(calls)))), new)
    if edited != calls:
        assert_noticed(folder / "edited.jsonl", "".join(json.dumps(call) + "\n" for call in edited).encode())


@given(st.data())
def test_a_trace_with_a_piece_missing_never_passes(folder, sealed, data):
    start = data.draw(st.integers(0, len(sealed) - 20))
    end = data.draw(st.integers(start + 10, len(sealed)))
    assert_noticed(folder / "cut.jsonl", sealed[:start] + sealed[end:])


@given(st.sampled_from(list(places(ROW))), ODD)
@example(("temperature",), "nan")
def test_a_log_with_an_odd_value_counts_every_call_or_is_refused(folder, place, new):
    (path := folder / "log.jsonl").write_text(2 * (json.dumps(changed(ROW, place, new)) + "\n"), encoding="ascii")
    with suppress(InputError):
        figures = json.loads(json.dumps(harness.drift(path).to_dict(), allow_nan=False))
        assert sum(case["calls"] for case in figures["cases"]) == 2
