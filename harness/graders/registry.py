"""The one registry of scorers: from what a case expects to the functions that check it."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.scoring import Scorer, right_decision
from harness.errors import InputError, unknown
from harness.graders.tools import check_names, sound_calls
from harness.hashing import as_text
from harness.paths import locate
from harness.text.sources import passage_of


class _RuleKey(NamedTuple):
    """A key of `expected`. `make` takes its value and its `options`, and gives a Scorer or a function of the text."""

    make: str
    options: tuple[str, ...] = ()
    accuracy: bool = False
    several: bool = False  # a list of values gives a check for each
    every_turn: bool = False  # it forbids something, so each answer of a conversation must pass it
    switch: bool = False  # its value is true or false, and `make` is the function itself


RULES = {
    "schema": _RuleKey("schema:schema_rule", several=True),
    "length": _RuleKey("wording:length_rule"),
    "must_contain": _RuleKey("wording:must_contain"),
    "must_not_contain": _RuleKey("wording:must_not_contain", every_turn=True),
    "regex": _RuleKey("patterns:regex_rule", several=True),
    "no_pii": _RuleKey("wording:no_pii", every_turn=True, switch=True),
    "no_refusal": _RuleKey("registry:NO_REFUSAL", switch=True),
    "reference": _RuleKey("reference:reference_rule", ("metric", "threshold"), accuracy=True),
    "number": _RuleKey("number:number_scorer", ("tolerance",), accuracy=True),
    "sql": _RuleKey("sql:sql_rule", ("database",), accuracy=True),
    "fields": _RuleKey("fields:fields_rule", accuracy=True),
    "tools": _RuleKey("tools:tools_rule"),
    "rubric": _RuleKey("registry:rubric", several=True),
    "custom": _RuleKey("custom:custom_scorer", several=True),
}
_RULE_OF_OPTION = {option: key for key, rule in RULES.items() for option in rule.options}


def scorers_for(case: Case, folder: Path | None = None) -> list[Scorer]:
    """Raises InputError for any mistake in the rules. Files that they name are looked for in `folder` first."""
    scorers = list(rule_scorers(case.expected, folder))
    if case.expected_decision is not None:
        scorers.append(Scorer(right_decision, accuracy=True))
    check_names(case)
    scorers.append(Scorer(sound_calls))
    if case.retrieval:
        from harness.rag import check_citations

        scorers.append(Scorer(lambda case, call, _: check_citations(call.response, case.retrieval or {})))
    else:
        scorers.append(Scorer(_own_sources))
    if case.compliance_requirements:
        prepare = pkgutil.resolve_name("harness.compliance:prepare")
        validator = prepare(case.compliance_requirements, case.compliance_context, folder, judge=False)
        scorers.append(
            Scorer(lambda _, call, judge: validator.checks(call.response, judge), fingerprint=validator.fingerprint)
        )
    return scorers


def rule_scorers(expected: Mapping[str, Any], folder: Path | None) -> Iterator[Scorer]:
    _check_keys(expected)
    if "sql" in expected:
        expected = {**expected, "database": _find_database(expected.get("database"), folder)}
    for key, rule in RULES.items():
        if key in expected:
            for made in _make(key, rule, expected):
                scorer = made if isinstance(made, Scorer) else _text_scorer(made, rule.every_turn)
                yield replace(scorer, accuracy=True) if rule.accuracy else scorer


def _make(key: str, rule: _RuleKey, expected: Mapping[str, Any]) -> list[Any]:
    make, value = pkgutil.resolve_name(f"harness.graders.{rule.make}"), expected[key]
    if rule.switch:
        if not isinstance(value, bool):
            raise InputError(f"`{key}` must be true or false, without quotes, not {value!r:.80}.")
        return [make] if value else []  # false lets one case switch off a rule of its task
    values = value if rule.several and isinstance(value, list | tuple) and value else [value]
    return [make(one, *map(expected.get, rule.options)) for one in values]


def _text_scorer(check: Callable[[str], Check], every_turn: bool) -> Scorer:
    def score(_: Case, call: Call, judge: Judge) -> list[Check]:
        text = "\n\n".join(call.answers) if every_turn else call.text
        return [check(text).masked()]

    return Scorer(score, uses_reading=False)


def _own_sources(case: Case, call: Call, _: Judge) -> list[Check]:
    if not call.sources:
        return []
    from harness.rag.citations import check_sources

    told = [*(message["content"] for message in case.messages), *case.turns]
    told += [as_text(tool.result) for tool in call.all_tool_calls]
    return check_sources(call.text, list(map(passage_of, call.sources)), "\n".join(told))


def rubric(test: object) -> Scorer:
    if not isinstance(test, str) or not test.strip():
        raise InputError(f'`rubric` must be a yes-or-no question, such as "Does it name the fee?", not {test!r:.80}.')
    unread = Check("rubric", NOT_ASSESSED, test)

    def score(case: Case, call: Call, judge: Judge) -> list[Check]:
        return [judge.decide(unread, "rubric", test=test, question=case.question, reply=call.text)]

    return Scorer(score, uses_reading=False)


def _no_refusal(_: Case, call: Call, judge: Judge) -> list[Check]:
    assert call.reading
    if call.reading.refusal:
        return [Check("no_refusal", FAILED, "Declines to answer, or says that it lacks the information.")]
    if "refusal" in call.reading.unread:
        return [Check("no_refusal", NOT_ASSESSED, f"The rules cannot tell whether this is a refusal. {judge.advice}")]
    return [Check("no_refusal", PASSED, "Not a refusal.")]


NO_REFUSAL = Scorer(_no_refusal)


def _check_keys(expected: Mapping[str, Any]) -> None:
    if not isinstance(expected, Mapping):
        raise InputError(f'`expected` must be a set of rules, such as {{"no_pii": true}}, not {expected!r:.80}.')
    for key in expected:
        if key not in RULES and key not in _RULE_OF_OPTION:
            raise unknown("rule", key, (*RULES, *_RULE_OF_OPTION))
    for option, rule in _RULE_OF_OPTION.items():
        if option in expected and rule not in expected:
            raise InputError(f"`{option}` is an option of the `{rule}` rule. Add `{rule}` beside it, or remove it.")


def _find_database(name: object, folder: Path | None) -> Path:
    if not isinstance(name, str | Path) or not str(name).strip():
        raise InputError('The `sql` rule needs the path of a SQLite file beside it: "database": "toy_finance.sqlite".')
    return locate(name, folder).resolve()
