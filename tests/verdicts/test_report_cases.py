import lxml.html
import pytest

import harness
from harness import report
from harness.reporting.page import as_html

LABELLED = {"case": {"expected_decision": "APPROVE"}, "labels": ["APPROVE", "DENY"]}


def cases_of(page):
    return lxml.html.fromstring(page).get_element_by_id("cases")


def answers_of(details):
    return [(count.text, answer.text_content()) for count, answer in zip(*map(details.iter, ("dt", "dd")), strict=True)]


def test_every_case_opens_to_its_answers_and_failing_ones_come_first(trace_of):
    answers = {f"case-{n}": ["It is $5."] * 4 for n in range(500)}
    answers["case-321"] = ["It is $5.", "It is $6 today.", "It is $5.", TimeoutError("too slow")]
    first, *others = cases_of(report(trace_of(answers), min_answers=3).html()).iter("details")
    assert first.find("summary").text_content().startswith("failed case-321 ")
    (many, usual), (few, other) = answers_of(first)
    assert (many, usual, few) == ("2 \u00d7", "It is $5.", "1 \u00d7")
    assert other.startswith("It is $6 today.") and "Added: 6 USD" in other
    assert [mark.text for mark in first.iter("mark")] == ["6 today"]
    assert "too slow" in first.text_content() and "2 of 3 answers state the same facts" in first.text_content()
    assert [one.findtext("summary/b") for one in others] == ["passed"] * 499


def test_cases_are_ranked_by_harm(trace_of):
    answers = {f"worded-{n}": [f"APPROVE{'!' * repeat}" for repeat in range(16)] for n in range(2)}
    answers |= {f"flip-{n}": ["APPROVE"] * 15 + ["DENY"] for n in range(5)}
    answers |= {f"wrong-{n}": ["DENY"] * 16 for n in range(10)}
    answers["split"] = ["APPROVE", "DENY"] * 8
    trace = trace_of(answers, **LABELLED)
    kinds = [case.label.split("-")[0] for case in harness.gate(trace).failing]
    assert kinds == ["split", *["wrong"] * 10, *["flip"] * 5, *["worded"] * 2]
    headings = [heading.text for heading in lxml.html.fromstring(report(trace).html()).iter("h3")]
    assert headings[:2] == ["Case split", "Case wrong-0"]


def test_long_answers_show_their_differences_at_both_ends(trace_of):
    answers = [f"{opening} {'filler ' * 3000}{ending}" for opening, ending in (("Alpha", "up"), ("Beta", "down"))]
    page = lxml.html.fromstring(report(trace_of(answers)).html())
    assert [mark.text.strip() for mark in page.iter("mark")] == ["Alpha", "up", "Beta", "down", "Beta", "down"]


@pytest.mark.parametrize(
    ("secret", "other"),
    [
        ("4111111111111111", "5555555555554444"),
        ("4111 1111 1111 1111", "5555 5555 5555 4444"),
        ("219-09-9999", "457-55-5462"),
        ("(415) 555-2671", "(415) 555-2672"),
        ("ann.lee@example.com", "bo.kim@example.com"),
    ],
)
@pytest.mark.parametrize("form", ["It is {}, for $5.", '{{"detail": "{}", "fee": 5}}'])
def test_personal_data_is_masked_in_every_spelling(trace_of, form, secret, other):
    trace = trace_of({f"for {secret}": [form.format(secret), form.format(other), "None, for $6."]})
    text = "".join(filter(str.isalnum, lxml.html.fromstring(report(trace).html()).body.text_content()))
    assert [one for one in (secret, other) if "".join(filter(str.isalnum, one)) in text] == []


def test_past_its_budget_it_keeps_a_row_for_each_case(trace_of):
    answers = {f"case-{n}": ["Yes. " * 40, "No. " * 40 if n % 2 else "Yes. " * 40] for n in range(600)}
    page = as_html(report(trace_of(answers), min_answers=2).document, 100_000)
    opening, bare = (list(cases_of(page).iter(tag)) for tag in ("details", "li"))
    assert len(page.encode()) < 115_000 and opening and len(opening) + len(bare) == 600
    assert f"the prompts and answers of the last {len(bare)} cases" in page
    assert {"case-599: failed", "case-598: passed"} <= {row.text for row in bare}


def test_past_its_budget_cases_share_the_room_for_answers(trace_of):
    answers = {name: [f"Answer {n}. {'word ' * 30}" for n in range(400)] for name in "ab"}
    page = as_html(report(trace_of(answers)).document, 80_000)
    first, second = (len(answers_of(details)) for details in cases_of(page).iter("details"))
    assert len(page.encode()) < 95_000 and 20 < first < 400 and abs(first - second) <= 1
    assert f"{400 - first} more distinct answers" in page


def test_search_and_filter_work_in_a_notebooks_frame_and_it_reads_without_scripts(trace_of, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    answers = {"steady": ["Yes."] * 2, "flipping": ["Yes.", "No."], "wordy": ["It is blue.", "It is azure."]}
    made = report(trace_of(answers), min_answers=2, output=tmp_path / "r.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.set_content(made._repr_html_())
        frame = page.frame_locator("iframe")
        shown = frame.locator("summary:visible")
        frame.get_by_label("Search cases").fill("AZURE")
        assert [text.split()[1] for text in shown.all_text_contents()] == ["wordy"]
        frame.get_by_label("Search cases").fill("")
        frame.get_by_label("Filter cases").select_option(label="Status: passed (1)")
        assert [text.split()[1] for text in shown.all_text_contents()] == ["steady"]

        page = browser.new_context(java_script_enabled=False).new_page()
        page.goto(made.path.as_uri())
        page.locator("summary", has_text="wordy").click()
        assert page.locator("details[open] dd", has_text="azure").is_visible()
        assert not page.locator("#controls").is_visible()


def test_a_highlight_takes_a_word_with_its_vowel_signs():
    accepted = "\u0938\u094d\u0935\u0940\u0915\u0943\u0924"
    assert str(harness.diff(accepted, f"\u0905{accepted}").first) == f"[[{accepted}]]"
