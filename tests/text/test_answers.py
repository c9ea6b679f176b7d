import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.answers import parse_json, payload, read_decision
from harness.text.strict_json import MAX_NESTING
from harness.text.thinking import visible

WRAPPINGS = [
    "@",
    "\ufeff @\n",
    "```json\n@\n```",
    "```JSON\r\n@\r\n```\r\n",
    "Here it is [1]:\n\n```\n@\n```\nHope that helps, {name}!",
    "```json @```",
    "~~~\n@\n~~~",
    "```json\n@",
    '<think>Try {"draft": 1} or ```sql\nSELECT 2\n```</think>\n@',
    'Try {"draft": 1}.</think>\n\n```json\n@\n```',
    '<think>Try {"draft": 1}.\n```json\n@\n```',
]
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8)
    | st.lists(st.sampled_from(["```", "```json", "<think>", "</think>", "\n", *'{}[]" a'])).map("".join),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(st.text(max_size=3), JSON, min_size=1, max_size=3)


@given(OBJECTS, st.sampled_from([None, 2]))
def test_wrapped_json_reads_back(content, indent):
    # The last wrapping is an unclosed thought, which a closing tag in the content would end.
    for wrapping in [*WRAPPINGS[:-1], "Sure: @ Anything else?"]:
        assert parse_json(wrapping.replace("@", json.dumps(content, indent=indent))) == content, wrapping


@given(OBJECTS, st.sampled_from(["@", "```json\n@\n```", "Sure: @"]))
def test_cut_off_json_is_never_a_value(content, wrapping):
    text = json.dumps(content)
    for end in range(len(text)):
        with pytest.raises(ValueError):
            parse_json(wrapping.replace("@", text[:end]))


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("query", ['SELECT "a"\nFROM t;', "SELECT\n1"])
def test_wrapped_sql_is_read(wrapping, query):
    assert payload(wrapping.replace("json", "sql").replace("@", query)) == query


def test_the_marked_fence_is_the_payload():
    assert payload("```\na | b\n```\nso\n```sqlite\nSELECT 1\n```\n```\n1\n```") == "SELECT 1"


@pytest.mark.parametrize(
    "broken",
    [
        *("", "no JSON here [1]", '{"a": 1,}', "{'a': 1}", '{a: {"b": 1}}', '{"a": {"b": 1}', '[{"a": 1}, {"a": 1}'),
        *('"a": {"b": 1}}', '"a": {"b": 1}', '{"a": 1}, "b": 2}', '{"a": 1}}', '{"a": 1}]', '{"a": 1} {"a":'),
        *('{"a": NaN}', '{"a": -Infinity}', '{"a": 1e999}', '{"a": 1, "a": 2}', '{"a": 1,000}', '{"a": "\\ud800"}'),
        *('{"a": 1} or {"a": 2}', '{"a": 1} {"a": true}', '```json\n{"a": 1}\n```\nor {"a": 2}'),
        *('```json\n{"a": 1\n```\n```json\n{"a": 1}\n```', '<think>perhaps {"a": 1}', '{"a": 1} "b": 2'),
        "[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1),
    ],
)
def test_broken_json_is_invalid(broken):
    with pytest.raises(ValueError):
        parse_json(broken)


def test_nesting():
    assert parse_json("[" * MAX_NESTING + "]" * MAX_NESTING)
    with pytest.raises(ValueError, match="nested"):
        parse_json("[" * 100_000)


def test_a_repeated_value_is_one_value():
    assert parse_json('{"a": 1, "b": 2}\nAgain: {"b": 2, "a": 1}') == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("<think>a</think> b ", "b"),
        ("<THINKING>a</THINKING><think>b</think>c", "c"),
        ("a</think>b", "b"),
        ("[1] says a</think>b", "b"),
        ("<think>it is $5, or", ""),
        ("[THINK]a[/THINK]b", "b"),
        ("◁think▷a◁/think▷b", "b"),
        *((f"<{tag}>a</{tag}>\nb", "b") for tag in ("thought", "reasoning", "mm:think", "seed:think", "scratchpad")),
        ("<|begin_of_thought|>a<|end_of_thought|><|begin_of_solution|>b<|end_of_solution|>", "b"),
        ("<|START_THINKING|>a<|END_THINKING|><|START_RESPONSE|>b<|END_RESPONSE|>", "b"),
        ("<|channel>thought\na<channel|>b", "b"),
        ("<thinking>a<reflection>b</reflection>c</thinking>d", "d"),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b<|return|>", "b"),
        ("<|channel|>final <|constrain|>json<|message|>{}", "{}"),
        ("analysisWe need a figure.assistantfinal$5", "$5"),
        ("<|channel|>analysis<|message|>It is $5", ""),
        ("<reasoning>It is $5.</reasoning>", ""),
        ("<r><reasoning>a</reasoning><risk>b</risk></r>", "<r><risk>b</risk></r>"),
        ("<risk>b</risk><reasoning>a</reasoning>", "<risk>b</risk>"),
        ("~~$5~~ $6", "$6"),
        ("<del>$5</del><s>$6</s>$7", "$7"),
    ],
)
def test_visible(raw, expected):
    assert visible(raw) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Models write <think> first",
        "End it with `</think>` and go on",
        "~~~\nSELECT a~~b~~c\n~~~",
        "```xml\n<reasoning>a</reasoning><s>b</s>\n```",
        '{"note": "~~a~~ <reasoning>b</reasoning> [THINK] <|channel|>final<|message|>c"}',
        "From ~5 to ~~ 6",
        "analysis of the final figures",
    ],
)
def test_content_is_not_taken_for_thinking(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ('{"risk_level": "low", "explanation": "not HIGH"}', "LOW"),
        ('{"risk_level": "Severe"}', "Severe"),
        ('{"risk_level": true}', "true"),
        ('{"risk_level": null}', None),
        ('{"risk_level": ""}', None),
        ('{"other": "LOW"}', None),
        ('{"risk_level": "LOW", "explanation": "cut o', None),
        ('"low"', "LOW"),
        ("low.", "LOW"),
        ("**High** risk", "HIGH"),
        ("VERY HIGH", "VERY_HIGH"),
        ("MEDIUM - the score is low but income is high", "MEDIUM"),
        ("Risk level: High\nThe applicant has a low income.", "HIGH"),
        ("risk_level: low", "LOW"),
        ("The risk is low because income is high.", "LOW"),
        ("The risk is low.", "LOW"),
        ("With a high income, this is a low-risk applicant.", "LOW"),
        ("It is not HIGH but MEDIUM.", "MEDIUM"),
        ("LOW needs 700 and HIGH is under 600. Decision: MEDIUM", "MEDIUM"),
        ("<think>HIGH?</think>LOW", "LOW"),
        ("The applicant has a low income.", None),
        ("Low income is a concern.", None),
        ("The following is highly relevant.", None),
        ("This is not a HIGH risk.", None),
        ("I wouldn't call it low risk.", None),
        ("LOW or MEDIUM", None),
        ("Risk level: medium-high", None),
        ("Risk: LOW to MEDIUM", None),
        ("Decision: LOW\nDecision: HIGH", None),
        ("If the score falls it is HIGH.", None),
        ("", None),
    ],
)
def test_read_decision(raw, expected):
    assert read_decision(raw, "risk_level", ["LOW", "MEDIUM", "HIGH", "VERY_HIGH"]) == expected


@pytest.mark.parametrize(
    ("raw", "labels", "expected"),
    [
        ("I would approve this loan.", ["approve", "deny"], "approve"),
        ("We cannot approve this loan.", ["approve", "deny"], "deny"),
        ("No, there is no sign of it.", ["yes", "no"], "no"),
        ("There is no way to tell.", ["yes", "no"], None),
        ("It is not fraud.", ["fraud", "not fraud"], "not fraud"),
        ("This is a weak case.\nRating: A", ["A", "B"], "A"),
        ("This is a weak case.", ["A", "B"], None),
        ('{"verdict": "Yes", "why": "no doubt"}', ["yes", "no"], "yes"),
        ("anything", [], None),
    ],
)
def test_read_decision_without_a_field(raw, labels, expected):
    assert read_decision(raw, None, labels) == expected


@given(st.text(), st.lists(st.text(max_size=4), max_size=3))
def test_prose_gives_a_label_or_nothing(text, labels):
    assert read_decision("Well, " + text.replace("{", ""), None, labels) in [*labels, None]
