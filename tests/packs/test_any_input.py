"""Whatever stands in a suite, a sheet or a signed file, the result is a value or a message, and never a crash."""

import copy
import functools
import operator
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from packs.simulated import Lender

import harness
from harness.errors import InputError
from harness.packs import Draft, load, load_suite, signing
from harness.tables import write_table

WORDS = st.sampled_from(["", "age", "cases", "task", "approve", "{age}", "{", "a/b", "credit_risk", "None", "é"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 200) | st.floats(-1, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
SUITE_KEYS = ["task", "cases", "sample", "balanced", "slots", "variants", "factors", "skip", "temperature", "name"]
shares_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def places(value, path=()):
    """The path to each part, but for the later items of a list."""
    members = value.items() if isinstance(value, dict) else enumerate(value[:1] if isinstance(value, list) else ())
    for key, member in members:
        yield (*path, key)
        yield from places(member, (*path, key))


def with_one_part_changed(content, data, new_keys=()):
    changed = copy.deepcopy(content)
    *path, key = data.draw(st.sampled_from(list(places(content))))
    holder = functools.reduce(operator.getitem, path, changed)
    if isinstance(holder, dict):
        key = data.draw(st.sampled_from([key, *new_keys]))
    holder[key] = data.draw(JSON)
    return changed


@shares_fixtures
@given(data=st.data())
def test_any_suite_loads_or_is_refused(small, data):
    small["drafts"] = {"prompts": [{"question": "Say why.", "factors": "late payments"}]}
    with suppress(InputError):
        assert "calls a pack" in repr(load_suite(with_one_part_changed(small, data, SUITE_KEYS)))


@shares_fixtures
@given(st.lists(st.fixed_dictionaries(dict.fromkeys(["ID", "Age", "Label", "Reasons"], WORDS)), min_size=1, max_size=4))
def test_any_sheet_is_refused_or_gives_a_suite_that_opens_again(rows):
    write_table("sheet.csv", rows)
    try:
        draft = Draft.from_table("sheet.csv")
        saved = draft.save("suite.json", overwrite=True)
    except InputError:
        return
    assert Draft.from_table(saved).content() == draft.content()


@pytest.fixture
def genuine(small):
    baseline = harness.baseline(small, Lender())
    pack = harness.check(baseline, Lender(declines="71"))
    return baseline.content, pack.content, harness.sign(pack, by="Ann", decision="approved", output="a.json").content


@shares_fixtures
@given(data=st.data())
def test_any_edit_fails_and_whatever_the_keys_owner_signs_can_be_shown(genuine, data):
    content = data.draw(st.sampled_from(genuine))
    edited, path = with_one_part_changed(content, data), Path("edited.json")
    with suppress(InputError):
        signing.write(path, edited)
        assert edited == content or not load(path).verification
    with suppress(InputError):
        signing.write(path, signing.sign(edited, signing.private_key()))
        document = load(path)
        assert repr(document) and document.to_dict()
