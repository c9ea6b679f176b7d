import re

import lxml.html
import pypdfium2
import pytest
import typst
from conftest import need

from harness import report

MARKUP = '<b>=1+1 &amp; #read("page.typ") *bold* $x$ @name // \\ `raw`'


def pages_of(path):
    with pypdfium2.PdfDocument(path) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


def text_of(path):
    return re.sub(r"\s", "", "".join(pages_of(path)))


def test_it_has_every_word_of_the_page_and_the_same_bytes_each_time(trace_of, tmp_path):
    made = report(trace_of(["It is $5."] * 3 + [MARKUP, TimeoutError("too slow")]), output=tmp_path / "r.pdf")
    page = lxml.html.fromstring(made.html())
    *parts, _every_case = page.xpath("//header/*[not(self::nav)] | //section")
    words = " ".join(text for part in parts for text in part.itertext())
    printed = text_of(made.path).replace("\ufffe", "-")  # how pdfium gives a hyphen that ends a line
    assert [word for word in words.split() if word not in printed] == []
    assert MARKUP.replace(" ", "") in printed
    assert made.save(tmp_path / "again.pdf").read_bytes() == made.path.read_bytes()


def test_the_appendix_has_every_failing_case(trace_of, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.reporting.cases._APPENDIX_CASES", 110)
    answers = {f"case{n}x": ["Yes.", "No." if n % 2 else "Yes."] for n in range(260)}
    text = text_of(report(trace_of(answers), min_answers=2, output=tmp_path / "r.pdf").path)
    appendix = text.partition("Appendix:casesthatfellshort")[2]
    assert re.findall(r"(?<!Prompt:)case(\d+)x", appendix) == [str(n) for n in range(1, 260, 2)]
    assert appendix.count("1No.") == 110


@pytest.mark.parametrize(
    ("word", "families"),
    [
        ("\u0645\u0631\u0641\u0648\u0636", None),
        ("\u05e0\u05d3\u05d7\u05d4", None),
        ("\u0938\u094d\u0935\u0940\u0915\u0943\u0924\u093f", "Devanagari|Nirmala"),
        ("\u6279\u51c6\u3042\ud55c", "CJK|Micro Hei"),
    ],
)
def test_it_draws_other_scripts(trace_of, tmp_path, word, families):
    if families:
        need(re.search(families, " ".join(typst.Fonts().families())), f"a font such as {families}")
    text = text_of(report(trace_of([word] * 2), output=tmp_path / "r.pdf").path)
    assert "[U+" not in text and set(word) <= set(text)


def test_what_is_invisible_or_has_no_font_is_a_code_point(trace_of, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.reporting.pdf.SYSTEM_FONTS", False)
    answers = ["\u041a\u0440\u0435\u0434\u0438\u0442 \u20ac \u4e2d \u202e\x00 " + end for end in ("", "\n\u4e2d" * 300)]
    text = text_of(report(trace_of({"\u4e2d" * 200: answers}), title="\u4e2d", output=tmp_path / "r.pdf").path)
    assert "\u041a\u0440\u0435\u0434\u0438\u0442\u20ac[U+4E2D][U+202E]" in text


@pytest.mark.parametrize("lines", [14, 140])
def test_a_tall_row_is_split_and_loses_nothing(trace_of, tmp_path, lines):
    answers = ["\n".join(f"line{n} {end}" for n in range(lines)) for end in "ab"]
    pages = pages_of(report(trace_of(answers), output=tmp_path / "r.pdf").path)
    assert max(page.count("what it asks") for page in pages) == 1
    assert "".join(pages).partition("Appendix")[0].count(f"line{lines - 1}") == 2
