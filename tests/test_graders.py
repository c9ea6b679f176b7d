import json
import re
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict

from harness.checks import Check
from harness.errors import InputError
from harness.graders import RULES, grade, patterns, prepare, reference

SCHEMA = {
    "type": "object",
    "required": ["risk", "loans"],
    "additionalProperties": False,
    "properties": {
        "risk": {"enum": ["LOW", "HIGH"]},
        "loans": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/loan"}, {"type": "null"}]}},
    },
    "$defs": {"loan": {"type": "object", "required": ["amount"]}},
}
GOOD = '{"risk": "LOW", "loans": [{"amount": 5}]}'
SLOW, BAIT = r"^(a|a|aa)+\1$", "a" * 60 + "!"


def only(output, **expected):
    (check,) = grade(output, expected).checks
    return check


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_S", 0.02)


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "bank.sqlite")) as connection:
        connection.executescript("CREATE TABLE loans (amount); INSERT INTO loans VALUES (5), (7);")
    return tmp_path / "bank.sqlite"


def every_rule(database):
    return {
        "schema": {},
        "length": {"max_words": 50},
        "must_contain": ["a"],
        "must_not_contain": ["b"],
        "regex": ".*",
        "no_pii": True,
        "no_refusal": True,
        "reference": "a",
        "number": "5",
        "sql": "SELECT amount FROM loans",
        "database": database,
        "custom": lambda text: True,
    }


def test_each_rule_gives_a_check_of_its_name_with_a_reason(database):
    checks = grade("a", every_rule(database)).checks
    assert tuple(check.name for check in checks) == tuple(
        key for key in RULES if key not in ("rubric", "fields", "tools")
    )
    assert all(check.reason for check in checks)


@pytest.mark.parametrize("output", ["", " \n", None, "<think>a</think>", "<think>a, but cut off"])
def test_an_empty_answer_passes_no_rule(output, database):
    assert {check.status for check in grade(output, every_rule(database)).checks} == {"failed"}


@pytest.mark.parametrize("expected", [{}, {"no_pii": False}])
def test_no_rules_is_not_a_pass(expected):
    assert grade("fine", expected).status == "not assessed"


def test_thinking_is_not_graded():
    output = "<think>guaranteed, 219-09-9999</think>Returns vary."
    assert grade(output, {"must_not_contain": ["guaranteed"], "no_pii": True, "length": {"max_words": 2}})
    assert not grade(output, {"must_contain": ["guaranteed"]})


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"must_contains": ["a"]}, "Did you mean 'must_contain'"),
        ({"number": "5", "tolerence": 0.1}, "Did you mean 'tolerance'"),
        ({"reference": "a", "metric": "rogue"}, "Did you mean 'rouge'"),
        ({"reference": "a", "metric": ["rouge"]}, "Unknown metric"),
        ({"length": {"max_word": 5}}, "Did you mean 'max_words'"),
        ({"schema": {"type": "object", "requird": ["a"]}}, "Did you mean 'required'"),
        ({"schema": {"properties": {"a": {"max_length": 3}}}}, "Did you mean 'maxLength'"),
        ({"schema": {"items": {"type": "str"}}}, "Did you mean 'string'"),
        ({"schema": {"risk": "string"}}, "any JSON would pass"),
        ({"schema": {"properties": {"a": {"required": True}}}}, "properties.a.required"),
        ({"schema": {"$ref": "#/$defs/absent"}}, "$defs"),
        ({"schema": {"pattern": "("}}, "("),
        ({"schema": {"patternProperties": {"^(?!x)": {}}}}, "Look-around"),
        ({"schema": {"enum": {1, 2}}}, "JSON values only"),
        ({"schema": "object"}, "JSON Schema object"),
        ({"tolerance": 0.1}, "option of the `number` rule"),
        ({"metric": "rouge"}, "option of the `reference` rule"),
        ({"reference": "a", "threshold": 0.5}, "needs a `metric`"),
        ({"reference": "a", "metric": "bleu", "threshold": 30}, "from 0 to 1"),
        ({"reference": "a", "metric": "bleu", "threshold": float("nan")}, "from 0 to 1"),
        ({"reference": "?", "metric": "jaccard"}, "no words"),
        ({"reference": 5}, "`number` rule"),
        ({"length": 5}, "must look like"),
        ({"length": {"min_words": "5"}}, "whole number"),
        ({"length": {"min_words": 5, "max_words": 2}}, "nothing could pass"),
        ({"must_contain": "APR"}, "list of terms"),
        ({"must_not_contain": []}, "list of terms"),
        ({"must_contain": [" "]}, "blank term"),
        ({"regex": "("}, "not a valid regular expression"),
        ({"regex": "\bAPR\b"}, "backspace"),
        ({"no_pii": "false"}, "true or false"),
        ({"custom": "my_function"}, "Python function"),
        ({"sql": "SELECT 1"}, "SQLite file"),
        ({"sql": "SELECT 1", "database": "absent.sqlite"}, "no 'absent.sqlite'"),
        (["no_pii"], "set of rules"),
    ],
)
def test_a_mistake_in_the_rules_is_named(expected, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prepare(expected)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "min_words", "items"]), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from([*RULES, "metric", "threshold"]), JSON_VALUES, max_size=2), st.text())
def test_any_rules_either_work_or_raise_input_error(expected, output):
    try:
        grade_output = prepare(expected)
    except InputError as error:
        assert str(error)
    else:
        assert all(check.reason for check in grade_output(output).checks)


@pytest.mark.parametrize("output", [GOOD, f"```json\n{GOOD}\n```", f"<think>{{}}</think>\n{GOOD}"])
def test_json_is_read_in_a_fence_or_after_thinking(output):
    assert only(output, schema=SCHEMA).passed


@pytest.mark.parametrize("output", [GOOD[:-1], GOOD.replace('"', "'"), GOOD.replace("5", "5,"), "LOW"])
def test_broken_json_is_never_repaired(output):
    check = only(output, schema=SCHEMA)
    assert check.status == "failed" and "Not valid JSON" in check.reason


class Loan(BaseModel):
    amount: int


class Rating(BaseModel):
    model_config = ConfigDict(extra="forbid")
    risk: str
    loans: list[Loan]


@pytest.mark.parametrize("schema", [SCHEMA, Rating])
def test_missing_and_extra_fields_are_named_with_their_path(schema):
    assert only(GOOD, schema=schema).passed
    problems = only('{"loans": [{"amount": 1}, {}], "note": 1}', schema=schema).reason.rstrip(".").split("; ")
    assert sorted(problems) == ["Extra field note", "Missing field loans[1].amount", "Missing field risk"]


def test_formats_and_look_ahead_are_checked():
    schema = {"properties": {"day": {"format": "date"}, "code": {"pattern": "^(?!X)"}}}
    assert only('{"day": "2024-02-29", "code": "A1"}', schema=schema).passed
    assert not only('{"day": "2023-02-29"}', schema=schema).passed
    assert only('{"code": "X1"}', schema=schema).reason == "code: does not match ^(?!X)."


def test_a_ref_is_never_fetched(tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    (tmp_path / "schema.json").write_text("{}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            for target in (f"http://127.0.0.1:{server.server_port}/schema.json", (tmp_path / "schema.json").as_uri()):
                with pytest.raises(InputError, match="Nothing is fetched"):
                    prepare({"schema": {"$ref": target}})
        finally:
            server.shutdown()
    assert requests == []


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (BAIT, {"regex": SLOW}),
        (json.dumps([BAIT] * 500), {"schema": {"items": {"pattern": SLOW}}}),
        (json.dumps(BAIT), {"schema": {"not": {"pattern": SLOW}}}),
        (json.dumps({BAIT: 1}), {"schema": {"propertyNames": {"pattern": SLOW}}}),
    ],
    ids=["regex", "items", "not", "propertyNames"],
)
def test_a_runaway_pattern_is_not_assessed(output, expected, impatient):
    grade_output = prepare(expected)
    assert grade_output(output).status == "not assessed"
    assert grade_output('"b"').status != "not assessed"


def test_pattern_properties_cannot_run_away():
    schema = {"patternProperties": {"^(a|a|aa)+$": {}}, "additionalProperties": False}
    assert only(json.dumps({BAIT: 1}), schema=schema).reason == f"Extra field {BAIT}."


@pytest.mark.parametrize(
    ("text", "term", "found"),
    [
        ("An average mortgage.", "age", False),
        ("The applicant's AGE.", "age", True),
        ('{"applicant_age": 41}', "age", True),
        ("**Guaranteed**\n_returns_", "guaranteed returns", True),
        ("It is risk free.", "risk-free", True),
        ("We don’t know.", "don't", True),
        (r'{"note": "Safe.\nGuaranteed."}', "guaranteed", True),
        (r'{"bank": "Soci\u00e9t\u00e9"}', "SOCIÉTÉ", True),
        ("Straße", "STRASSE", True),
        ("cafe\u0301", "cafe", False),
        ("净利润增长", "利润", True),
        ("A fee of $1,500.", "500", False),
        ("A rate of 5.2%.", "5", False),
        ("A rate of 5%.", "5", True),
        ("A fee of US$500.", "$500", True),
        ("A change of 5%.", "-5%", False),
        ("Rated (A+).", "A+", True),
    ],
)
def test_terms_match_whole_words(text, term, found):
    assert only(text, must_contain=[term]).passed is found
    assert only(text, must_not_contain=[term]).passed is not found


WORDS = st.lists(st.text("abAB1", min_size=1, max_size=3), min_size=1, max_size=12)


@given(WORDS, WORDS)
def test_terms_and_length_agree_with_a_list_of_words(words, terms):
    text = " - ".join(words)
    assert only(text, must_contain=terms).passed == ({term.lower() for term in terms} <= set(text.lower().split()))
    assert only(text, length={"min_words": len(words), "max_words": len(words)}).passed
    assert not only(text, length={"min_words": len(words) + 1}).passed
    assert not only(text, length={"max_words": len(words) - 1}).passed


def test_no_check_repeats_personal_data():
    output = json.dumps({"risk": "x" * 175 + " 4111 1111 1111 1111", "jo@example.com": "SSN:\n219-09-9999"})
    result = grade(output, {"schema": SCHEMA, "no_pii": True, "regex": r"\d{3}-\d\d", "custom": float})
    assert result.checks[2].reason == "Holds personal data: card, email, ssn."
    assert not re.search("4111|jo@|219", json.dumps(result.to_dict()))


def test_quoted_sentences_are_masked_too():
    result = grade("Card 4111111111111111 owes $7 to jo@example.com.", {"number": "$5", "custom": lambda t: (False, t)})
    assert "[card ****1111]" in result.checks[1].reason
    assert not re.search("4111|jo@", json.dumps(result.to_dict()))


@pytest.mark.parametrize(
    ("metric", "reason"), [("jaccard", "Jaccard 0.667"), ("rouge", "ROUGE-L 0.800"), ("bleu", "BLEU 0.669")]
)
def test_scores_match_hand_worked_ones(metric, reason):
    # BLEU: the fourth root of 4/5 * 3/4 * 2/3 * 1/2.
    check = only("net income rose in 2023", reference="net income rose in 2024", metric=metric, threshold=0.7)
    assert check.reason.startswith(reason) and check.passed == (metric == "rouge")


@pytest.mark.parametrize("metric", ["exact", "jaccard", "rouge", "bleu"])
@pytest.mark.parametrize(("text", "other"), [("Yes", "No"), ("Прибыль выросла", "Убыток"), ("净利润增长了", "亏损")])
def test_a_text_matches_itself_in_any_script(metric, text, other):
    assert only(f" {text}\n", reference=text, metric=metric, threshold=1).passed
    assert not only(other, reference=text, metric=metric, threshold=0.1).passed


@given(WORDS, WORDS)
def test_rouge_equals_the_library_default(words, wanted):
    from rouge_score.rouge_scorer import RougeScorer

    text, target = ", ".join(words), "_".join(wanted)
    score = pytest.approx(RougeScorer(["rougeL"]).score(target, text)["rougeL"].fmeasure)
    assert reference._rouge(text, target) == score


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (lambda text: text == "fine", "passed"),
        (lambda text: (False, "too vague"), "failed"),
        (lambda text: Check("tone", "warning", "curt"), "warning"),
        (lambda text: 1 / 0, "not assessed"),
        (lambda text: None, "not assessed"),
        (lambda text: "False", "not assessed"),
        (lambda text: 0.2, "not assessed"),
        (lambda text: ("no", "reason"), "not assessed"),
    ],
)
def test_a_function_is_a_grader(function, status):
    assert only("<think>hm</think>fine", custom=function).status == status


def test_several_functions_give_a_check_each():
    import numpy as np

    result = grade("fine", {"custom": [str.islower, lambda text: np.float64(len(text)) > 9]})
    assert [check.status for check in result.checks] == ["passed", "failed"]


def test_the_database_is_found_beside_the_task_or_in_the_working_folder(database, monkeypatch):
    expected = {"sql": "SELECT sum(amount) FROM loans", "database": database.name}
    grade_output = prepare(expected, database.parent)
    assert grade_output("```sql\nselect SUM(l.amount) AS total from loans l;\n```")
    assert not grade_output("SELECT 1")
    monkeypatch.chdir(database.parent)
    assert grade("SELECT sum(amount) FROM loans", expected)


def test_the_shipped_database_is_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query = "SELECT count(*) FROM loans"
    assert grade(query, {"sql": query, "database": "toy_finance.sqlite"})
