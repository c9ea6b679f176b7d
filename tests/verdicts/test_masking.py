"""No card or social security number is shown, whatever it came from. The numbers are published test values."""

import json
import re
from xml.etree import ElementTree

import pypdfium2
import pytest

import harness
from harness.cli import main
from harness.display import Marked, printable, printable_json
from harness.text.diffs import diff

CARD, OTHER_CARD, SSN, OTHER_SSN = "4111 1111 1111 1111", "4111 1111 1117 1115", "219-09-9999", "078-05-1120"
ANSWERS = [json.dumps({"note": f"On file:\n{card}\n{SSN}"}) for card in [CARD] * 15 + [OTHER_CARD]]
LEAK = re.compile(r"4,?111|219\W?09|078\W?05")


def assert_masked(shown):
    text = re.sub(r"</?mark>|\[\[|\]\]|[0-9a-f]{12,}(?<!1111111111)", "", shown)
    assert not LEAK.search(text), text


def assert_masked_everywhere(result, folder):
    assert_masked(repr(result) + result._repr_html_() + printable_json(result.to_dict()))
    made = harness.report(result, output=folder / "report.pdf")
    assert_masked(made.html())
    with pypdfium2.PdfDocument(made.path) as pages:
        assert_masked("".join(page.get_textpage().get_text_range() for page in pages))


@pytest.fixture
def trace(trace_of):
    return trace_of({SSN: ANSWERS, OTHER_SSN: ANSWERS})


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize("command", ["drift", "gate", "compare"])
def test_printouts(trace, trace_of, command, flags, capsys):
    other = [str(trace_of({SSN: ["Fine."] * 16, OTHER_SSN: ANSWERS}))] if command == "compare" else []
    main([command, str(trace), *other, *flags])
    printed = capsys.readouterr().out
    assert_masked(printed)
    assert json.loads(printed) if flags else printed


def test_a_traces_report_junit_and_summary(trace):
    verdict = harness.gate(trace)
    assert_masked(verdict.junit() + verdict.markdown() + harness.report(trace).html())
    names = [test.get("name") for test in ElementTree.fromstring(verdict.junit()).iter("testcase")]
    assert names[-2:] == ["[ssn ****]", "[ssn ****] (2)"]
    assert CARD in trace.read_text(encoding="utf-8")


def test_an_audit(tmp_path):
    answer = f"It is {CARD.replace(' ', '')}, {SSN}."
    row = {"query_id": SSN, "question": "Which card?", "documents": ["None is held."], "response": answer}
    assert_masked_everywhere(harness.judge([row], method="rules"), tmp_path)


def test_probes(tmp_path):
    seeds = [{"input_id": SSN, "prompt": "The score is 780. Approve or deny?", "expected_output": "APPROVE"}]
    scores = harness.probes.run("decision_flip", seeds, lambda text: f"DENY {CARD}" if "71" in text else "APPROVE")
    assert_masked_everywhere(scores, tmp_path)


def test_a_pack(tmp_path):
    suite = {"policy": {"rounds": 4}, "golden": {"prompts": [{"id": SSN, "question": "Which?"}, "Why?"]}}
    key = tmp_path / "test.key"
    baseline = harness.baseline(suite, lambda _: "It is $5.", output=tmp_path / "baseline.json", key=key)
    pack = harness.check(baseline, lambda _: f"It is $9, on {CARD}.", output=tmp_path / "pack.json", key=key)
    assert "[card ****1111]" in repr(pack)
    assert_masked_everywhere(pack, tmp_path)


def test_a_diff_highlights_a_number_whole():
    changes = diff(f"Use {CARD} today.", f"Use {OTHER_CARD} today.")
    assert changes.second == Marked([("Use ", False), ("[card ****1115] ", True), ("today.", False)])


def test_keys_that_mask_alike_stay_apart_in_json():
    assert json.loads(printable_json({SSN: 1, OTHER_SSN: 2, 3: [SSN]})) == {
        "[ssn ****]": 1,
        "[ssn ****] (2)": 2,
        "3": ["[ssn ****]"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "e3b0c44298fc1c149afbf4c8996fb924a4111111111111111b7852b855",
        "2026-03-01T10:15:30.123456+00:00, 1772360130123, run-20260301-101530",
        "550e8400-e29b-41d4-a716-446655440000, id 123456789, 0000019617-25-000270",
        "$4,002,814,000,000 or 0.4111111111111111",
        "Experian, 1-888-555-0142; ann@example.com",
    ],
)
def test_what_a_reader_needs_stays(text):
    assert printable(text) == text
