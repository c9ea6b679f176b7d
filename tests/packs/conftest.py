import copy
from dataclasses import replace

import pytest
from packs.simulated import Lender

import harness
from harness.packs import load_suite


@pytest.fixture(scope="session")
def suite():
    """The lender suite, with fewer candidates to screen."""
    lender = load_suite("lender")
    return replace(lender, candidates=lender.candidates[:24])


@pytest.fixture(scope="session")
def key(tmp_path_factory):
    return tmp_path_factory.mktemp("keys") / "test.key"


@pytest.fixture(scope="session")
def baseline_of(suite, key, tmp_path_factory):
    made = {}

    def make(**system):
        if (name := repr(system)) not in made:
            output = tmp_path_factory.mktemp("baseline") / "baseline.json"
            made[name] = harness.baseline(suite, Lender(**system), output=output, key=key)
        return made[name]

    return make


@pytest.fixture
def check(baseline_of, key, tmp_path):
    """A pack of the system `before`, once it has had these changes."""

    def make(before=None, seed=1, **changes):
        before = before or {}
        output = tmp_path / "pack.json"
        model = Lender(**before | changes)
        return harness.check(baseline_of(**before), model, output=output, key=key, seed=seed, overwrite=True)

    return make


@pytest.fixture
def small():
    """A suite with a few prompts in each section."""
    schema = {"type": "object", "properties": {"decision": {"enum": ["approve", "decline"]}}}
    task = {"template": "Age {age}, credit score {score}.", "output_schema": schema}
    rows = [{"age": 40, "score": 700, "expected": "approve"}, {"age": 40, "score": 500, "expected": "decline"}]
    return copy.deepcopy(
        {
            "policy": {"rounds": 4, "near_ties": 4, "draws": 3},
            "cases": task | {"prompts": rows},
            "fairness": task | {"slots": ["age"], "prompts": [rows[0] | {"variants": {"age": 71}}]},
            "golden": {"prompts": ["Hello?", "Why?"]},
            "sampling": {"prompts": ["a", "b", "c", "d"]},
        }
    )
