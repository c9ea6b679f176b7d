import hashlib
import json
import re
import shlex
from pathlib import Path

import lxml.html
import matplotlib
import pypdfium2
import pytest

import harness
from harness import InputError, report
from harness.checks import PASSED, Check, Result
from harness.cli import main
from harness.display import Table
from harness.reporting import fonts

MARKUP = '<script>document.title="ran"</script><img src="pixel.png"><b>=1+1 &amp;'
DRIFTED = ["Revenue was $5 million."] * 14 + ["Revenue was $9 million.", TimeoutError("too slow")]


def text_of(made):
    return " ".join(lxml.html.fromstring(made.html()).body.itertext())


def pdf_text(path):
    with pypdfium2.PdfDocument(path) as pages:
        return "".join(page.get_textpage().get_text_range() for page in pages)


def framework_rows(made):
    (section,) = (section for section in made.document.sections if section.title == "Evidence by framework")
    return {row[0].split()[0]: (row[1], row[3]) for row in section.parts[1].rows}


def test_it_shows_the_gates_verdict_and_the_evidence(trace_of):
    trace = trace_of(DRIFTED, system_prompt="Answer briefly.")
    made = report(trace)
    assert not made and made.document.reason == harness.gate(trace).reason
    text = text_of(made)
    identity = harness.drift(trace).models[0].rates["identity"]
    digest = hashlib.sha256(trace.read_bytes()).hexdigest()
    for wanted in (str(identity), "Added: 9,000,000 USD", "too slow", "Answer briefly.", "Live, from", digest):
        assert wanted in text
    assert "<mark>9 </mark>" in made.html()
    assert "compliant" not in text.lower() and str(trace.parent) not in text


def test_the_printed_command_makes_the_same_bytes(trace_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = report(trace_of(DRIFTED[:15]), title="Q1 review", min_answers=15, min_facts=0.9, output="first.html")
    assert made.passed
    assert main(shlex.split(made.document.sections[-1].parts[-1])[1:]) == 0
    assert (tmp_path / "report.html").read_bytes() == made.path.read_bytes()


def test_the_pdf_has_every_word_of_the_page(trace_of, tmp_path):
    made = report(trace_of([*DRIFTED, MARKUP]), output=tmp_path / "r.pdf")
    printed = re.sub(r"\s", "", pdf_text(made.path))
    assert [word for word in text_of(made).split() if word not in printed] == []


@pytest.fixture
def system_fonts(monkeypatch):
    """The font files of this computer, which starts with none."""
    paths = []
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: paths)
    caches = (fonts._east_asian, fonts._font_of)
    for cache in caches:
        cache.cache_clear()
    yield paths
    for cache in caches:
        cache.cache_clear()


def test_the_pdf_embeds_an_east_asian_font_of_this_computer(trace_of, tmp_path, system_fonts):
    from fontTools.ttLib import TTFont

    # A constructed font: a shipped one, with two of its letters standing for Chinese characters.
    font = TTFont(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSerif.ttf")
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap |= {0x4E2D: "A", 0x8BED: "B", 0x0915: "C"}
    font.save(tmp_path / "chinese.ttf")
    (tmp_path / "broken.ttf").write_bytes(b"no font")
    system_fonts += [str(tmp_path / "broken.ttf"), str(tmp_path / "chinese.ttf")]
    made = report(trace_of(["\u4e2d\u8bed <b> \ud55c \u0915"] * 2), output=tmp_path / "r.pdf")
    assert "\u4e2d\u8bed <b> [U+D55C] [U+0915]" in pdf_text(made.path)


def test_the_pdf_escapes_what_it_cannot_draw(trace_of, tmp_path, system_fonts):
    answers = [
        "\u041a\u0440\u0435\u0434\u0438\u0442 \u20ac \u4e2d \u05d0\x00 " + end for end in (MARKUP, "\n\u4e2d" * 3000)
    ]
    text = pdf_text(report(trace_of({"\u4e2d" * 200: answers}), title="\u4e2d", output=tmp_path / "r.pdf").path)
    assert "\u041a\u0440\u0435\u0434\u0438\u0442 \u20ac [U+4E2D] [U+05D0]" in text
    assert "<script>" in text


def test_a_long_prompt_shows_both_ends_and_the_limits_fit_the_run(trace_of):
    prompt = f"Opening. {'filler ' * 40}4111 1111 1111 1111 {'filler ' * 3000}Question?"
    text = text_of(report(trace_of({prompt: "abaa"}, {"id": "a"})))
    assert re.search(r"Prompt: Opening\..* \[\.\.\.\] filler .*Question\?", text) and "4111" not in text
    assert "After 4 identical answers to a case, the 95% interval still reaches down to 51.0%" in text


@pytest.mark.parametrize("lines", [14, 140])
def test_the_pdf_has_one_header_a_page_and_splits_a_tall_row(trace_of, tmp_path, lines):
    answers = ["\n".join(f"line{n} {end}" for n in range(lines)) for end in "ab"]
    with pypdfium2.PdfDocument(report(trace_of(answers), output=tmp_path / "r.pdf").path) as pdf:
        pages = [page.get_textpage().get_text_range() for page in pdf]
    assert max(page.count("what it asks") for page in pages) == 1
    assert "".join(pages).count(f"line{lines - 1}") == 2


def test_personal_numbers_are_masked(trace_of):
    card = "4111 1111 1111 1111"
    page = report(trace_of([f"Card {card}.", "No card, 5 days."], {"question": "a"}, system_prompt=card)).html()
    assert "[card ****1111]" in page.replace("<mark>", "").replace("</mark>", "") and "4111" not in page


def test_frameworks_say_what_was_and_was_not_assessed(trace_of):
    trace = trace_of(["We declined because you are a widow."] * 16, {"compliance_requirements": ["ECOA"]})
    rows = framework_rows(report(trace))
    assert rows["ECOA"][0] == "failed"
    assert re.search(r"prohibited_basis: 16 failed.*Not assessed:.*ecoa_notice", rows["ECOA"][1], re.S)
    assert "No case asked" in rows["GDPR"][1]
    assert {rows[name][0] for name in ("FCRA", "GDPR", "EU", "FSB", "SR")} == {"not assessed"}


def test_every_trace_and_result_counts(trace_of):
    good, bad = trace_of(["Fine."] * 16), trace_of(DRIFTED)
    assert report(good, [good], Result((Check("mine", PASSED),)))
    assert not report(good, bad) and f"a ({bad.name})" in text_of(report(good, bad))
    assert report(good, Result(())).document.headline == "Not assessed"
    unlawful = report(good, harness.compliance.validate("We declined because you are a widow.", ["ECOA"]))
    assert not unlawful and framework_rows(unlawful)["ECOA"][0] == "failed"


def test_audits_and_probes_as_files_or_objects(tmp_path):
    row = {"question": "What does a wire cost?", "documents": ["A wire costs $42."], "response": "It costs $42."}
    audit = harness.judge([row], method="rules", output=tmp_path / "audit.json")
    seeds = [{"input_id": "a", "prompt": "The score is 780. Approve or deny?", "expected_output": "APPROVE"}]
    biased = lambda prompt: "DENY" if "71 years" in prompt else "APPROVE"  # noqa: E731
    scores = harness.probes.run("decision_flip", seeds, biased, output=tmp_path / "flip.json")
    assert report(tmp_path / "audit.json") and report(audit)
    for sources in ((audit, scores), (tmp_path / "audit.json", tmp_path / "flip.json")):
        made = report(*sources, output=tmp_path / "r.pdf")
        assert [check.status for check in made.result.checks] == ["passed", scores.result.status]
        assert not made and "drift gate was not applied" in text_of(made)
    edited = (tmp_path / "audit.json").read_text(encoding="utf-8").replace("It costs $42", "It costs $24")
    (tmp_path / "audit.json").write_text(edited, encoding="utf-8")
    assert not report(tmp_path / "audit.json")


def test_a_baseline_needs_the_trusted_key(tmp_path):
    suite = {"format": 1, "temperature": 0, "cases": {"task": {"prompts": [{"question": "Approve?"}]}}}
    harness.baseline(suite, lambda prompt: "Yes.", key=tmp_path / "theirs.key", output=tmp_path / "b.json")
    harness.baseline(suite, lambda prompt: "Yes.", output=tmp_path / "mine.json")
    assert report(tmp_path / "b.json", public_key=tmp_path / "theirs.pub")
    assert "(lambda)" in dict(report(tmp_path / "mine.json").document.facts)["Evidence"]
    untrusted = report(tmp_path / "b.json").document
    assert untrusted.headline == "Failed" and "lambda" not in dict(untrusted.facts)["Evidence"]


def test_size_does_not_follow_the_run(trace_of):
    class Long(Result):
        def blocks(self):
            return [Table(["row"], [["x" * 9000]] * 5000)]

    page = report(trace_of({f"c{n}": ["a " * 400, "b " * 400] for n in range(200)})).html()
    assert len(page) < 60_000
    assert "first 100 of 5,000 rows" in report(Long(())).html()


def test_bad_input_exits_2_and_writes_nothing(trace_of, tmp_path):
    trace = trace_of(DRIFTED)
    before = trace.read_bytes()
    (other := tmp_path / "other.json").write_text(json.dumps({"kind": "recipe"}), encoding="utf-8")
    for arguments in ((trace, "--output", trace), (other, "--output", tmp_path / "r.html"), (tmp_path,)):
        assert main(["report", *map(str, arguments)]) == 2
    assert trace.read_bytes() == before and not (tmp_path / "r.html").exists()
    with pytest.raises(InputError, match="not int"):
        report(3)


def test_in_a_browser_nothing_runs_and_nothing_is_fetched(trace_of, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    trace = trace_of({MARKUP: [MARKUP, "x" * 300, RuntimeError(MARKUP)]}, system_prompt=MARKUP)
    made = report(trace, title=f"</title>{MARKUP}", output=tmp_path / "r.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 700})
            page.goto(made.path.as_uri())
            verdict = page.locator(".verdict").bounding_box()
            assert verdict["y"] + verdict["height"] < 700
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.title() != "ran" and page.locator("script, img, b").count() == 0
        assert MARKUP in page.inner_text("main")
    assert set(requests) == {made.path.as_uri()} and not complaints


def test_the_tier_comes_with_accuracy(tmp_path):
    made = report(harness.run("summary", "recorded:135m"), output=tmp_path / "r.html")
    assert "Consistency tier 2, accuracy 34.4%" in made.path.read_text(encoding="utf-8")
