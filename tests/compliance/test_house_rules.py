import json
from pathlib import Path

import pytest

import harness
from harness.compliance import prepare, validate
from harness.errors import InputError
from harness.graders import patterns

RULES = {
    "no_promises": {"description": "No promises.", "source": "Policy 4.2", "must_not_contain": ["will be approved"]},
    "no_codes": {"must_not_match": r"\bR\d\d\b", "status": "warning"},
    "helpline": {"must_contain": ["helpline"], "kind": "notice"},
}


def write(rules, path="letters.json", encoding="utf-8"):
    Path(path).write_text(json.dumps({"format": 1, "rules": rules}), encoding=encoding)
    return path


def statuses(text, context=None):
    return [check.status for check in validate(text, [write(RULES)], context).checks]


def test_each_rule_has_its_own_status_and_applies_to_its_kind_of_text():
    assert statuses("Declined.") == ["passed", "passed"]
    assert statuses("Code R12. You WILL be\napproved later.") == ["failed", "warning"]
    assert statuses('{"why": "Code\\nR12"}') == ["passed", "warning"]
    assert statuses("Declined.", {"kind": "notice"}) == ["passed", "passed", "failed"]
    assert statuses("Su solicitud fue denegada por la regla R12.") == ["passed", "warning"]
    assert set(statuses("")) == {"not assessed"}


def test_a_finding_names_its_file_its_source_and_the_wording_in_force():
    [before] = validate("You will be approved.", Path(write(RULES, encoding="utf-16"))).checks[:1]
    assert (before.name, before.reason) == ("letters.no_promises", "No promises.")
    assert "will be approved" in before.evidence[0]
    assert before.rule.startswith("Policy 4.2 [")
    fingerprint = prepare("ECOA, letters.json").fingerprint
    write(RULES | {"no_promises": RULES["no_promises"] | {"must_not_contain": ["guaranteed"]}})
    assert validate("Fine.", "letters.json").checks[0].rule != before.rule
    assert prepare("ECOA, letters.json").fingerprint != fingerprint


def test_a_slow_pattern_is_not_assessed_even_as_a_warning(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_S", 0.01)
    file = write({"slow": {"must_not_match": "(a|aa)+$", "status": "warning"}})
    assert validate("a" * 60 + "!", [file]).status == "not assessed"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "House rules look like"),
        ({"a": ["guarantee"]}, "rule 'a': A rule is an object"),
        ({"a": {"description": "Be kind."}}, "checks nothing"),
        ({"a": {"no_pii": False}}, "checks nothing"),
        ({"a": {"must_not_contian": ["x"]}}, "Did you mean 'must_not_contain'"),
        ({"a": {"must_not_contain": "x"}}, "must be a list"),
        ({"a": {"must_not_match": "("}}, "not a valid regular expression"),
        ({"a": {"no_pii": True, "status": "warn"}}, "Did you mean 'warning'"),
        ({"a": {"no_pii": True, "kind": "notise"}}, "Did you mean 'notice'"),
        ({"a": {"custom": "os.system"}}, "Unknown key 'custom'"),
    ],
)
def test_a_mistake_in_the_file_is_named(rules, message):
    with pytest.raises(InputError, match=f"letters.json: .*{message}"):
        prepare([write(rules)])


def test_a_task_finds_its_rules_beside_it():
    Path("bank").mkdir()
    write(RULES, "bank/letters.json")
    task = {"compliance_requirements": ["ECOA", "letters.json"], "prompts": ["Why?"]}
    Path("bank/task.json").write_text(json.dumps({"letter": task}))
    [call] = harness.run("bank/task.json", lambda prompt: "Next year you will be approved.", repeats=1)
    assert [check["name"] for check in call["checks"] if check["status"] == "failed"] == ["letters.no_promises"]
    assert call["passed"] is False
