"""Reading, outlining and chunking documents. The companies in constructed examples are fictional."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.deterministic_retriever import DeterministicRetriever
from harness.deterministic_retriever.chunking import chunk_texts
from harness.deterministic_retriever.covers import identify
from harness.deterministic_retriever.documents import read_pages
from harness.deterministic_retriever.lines import tidy_lines
from harness.deterministic_retriever.markup import html_text
from harness.deterministic_retriever.outline import DocumentSection, Place, find_statements, outline
from harness.errors import InputError


@pytest.mark.parametrize(
    "written",
    [
        "Net loss\n$\n(1,200\n)\n \n$\n950\xa0\nend",
        "Net loss $ (1,200) $ 950\nend",
        "Net loss..........   $(1,200)     $950\n------  -----\nend",
        "| **Net loss** | $(1,200) | $950 |\n|---|--:|--:|\nend",
        "Net loss | $(1,200) | $950\nend",
        html_text("<table><tr><td>Net <b>lo</b>ss<td>$<td>(1,200<td>)<td><td>$<td><p>950</p></table>end"),
    ],
)
def test_a_row_reads_the_same_however_it_was_written(written):
    assert tidy_lines(written) == ["Net loss\t$(1,200)\t$950", "end"]


@pytest.mark.parametrize(
    ("written", "lines"),
    [
        ("At December 31 2024 2023", ["At December 31\t2024\t2023"]),
        ("Total\n1,000\n2,000\n57", ["Total\t1,000\t2,000", "57"]),
        ("| Fees | | 5 |", ["Fees\t\t5"]),
        ("In millions | 2024 | % change", ["In millions\t2024\t% change"]),
        (html_text("<table><tr><td>Fees<td><td>5</table>"), ["Fees\t\t5"]),
        (html_text("<p>Fees of 125<sup>2</sup> rose"), ["Fees of 125 2 rose"]),
        (html_text("<div>" * 5000 + "deep"), ["deep"]),
    ],
)
def test_figures_stay_in_their_columns(written, lines):
    assert tidy_lines(written) == lines


def test_html_drops_what_a_reader_does_not_see_and_keeps_pages():
    text = html_text(
        '<?xml version="1.0" encoding="ASCII"?><html><head><title>no</title></head><body><script>no</script>'
        '<div style="display: none">no</div><ix:header><ix:resources>no</ix:resources></ix:header><!-- no -->'
        'R&amp;D é <ix:nonFraction>12</ix:nonFraction><hr style="page-break-after:always"/>two</body></html>'
    )
    assert list(map(tidy_lines, text.split("\f"))) == [["R&D é 12"], ["two"]]


def test_a_submission_keeps_only_what_was_written(tmp_path):
    parts = {
        "10-K": "one\n<PAGE> 2\ntwo",
        "GRAPHIC": "begin 644 a.jpg\nM_]C_X\nend",
        "EX-99": "\nbegin 644 a.pdf\nM_]C_X\nend",
        "EX-101.INS": "<xbrl>1</xbrl>",
        "EX-13": "<html><p>three",
    }
    body = "".join(f"<DOCUMENT>\n<TYPE>{kind}\n<TEXT>{text}</TEXT></DOCUMENT>\n" for kind, text in parts.items())
    (tmp_path / "a.txt").write_text("<SEC-DOCUMENT>\n<SEC-HEADER>envelope</SEC-HEADER>\n" + body, encoding="utf-8")
    assert list(map(tidy_lines, read_pages(tmp_path / "a.txt"))) == [["one"], ["two"], ["Exhibit 13", "three"]]


def test_pdf_pages_and_scans(tmp_path):
    import typst

    for name, pages in {"a.pdf": ["", "Sales 1,000 2,000"], "scan.pdf": [""]}.items():
        typst.compile("".join(f"#page[{text}]" for text in pages).encode(), tmp_path / name)
    assert list(map(tidy_lines, read_pages(tmp_path / "a.pdf"))) == [[], ["Sales\t1,000\t2,000"]]
    with pytest.raises(InputError, match="OCR"):
        read_pages(tmp_path / "scan.pdf")


COVER = "FORM 10-K\nFor the fiscal year ended {}\nCommission file number 1-2\n{}\n(Exact name of registrant)\nDelaware"


@pytest.mark.parametrize(
    ("source", "text", "company", "year"),
    [
        ("x.txt", COVER.format("June 30, 2021", "Acme Inc."), "Acme Inc.", 2021),
        ("x.txt", COVER.format("January 2, 2022", "Marsh & Moor"), "Marsh & Moor", 2021),
        ("acme_2021.txt", COVER.format("January 29, 2022", "Acme Inc."), "Acme Inc.", 2021),
        ("acme-10-k-2025-02-12.htm", COVER.format("December 31, 2024", "Acme Inc."), "Acme Inc.", 2024),
        ("acme_10k.txt", COVER.format("June 30, 2021", ""), "acme", 2021),
        ("ACME/10-K/0001-09-2/full-submission.txt", COVER.format("June 30, 2009", ""), "acme", 2009),
        ("x.md", "# Acme Bank (AB): digest of the Form 10-K for 2024", "Acme Bank", 2024),
    ],
)
def test_company_and_fiscal_year(source, text, company, year):
    filing = identify(source, tidy_lines(text))
    assert (filing.company, filing.year) == (company, year)


def test_mentioning_a_10k_does_not_make_a_filing():
    assert identify("memo.txt", ["I read their Form 10-K and lost $10K."]) is None


@pytest.mark.parametrize(
    ("line", "item"),
    [
        ("Items 1 and 2. Business and Properties", "1"),
        ("ITEMS 1. AND 2. BUSINESS AND PROPERTIES", "1"),
        ("Items 1. and 2. Business and Properties", "1"),
        ("Item 1 & 2: Business and Properties", "1"),
        ("Items 1., 1A., and 2. Business, Risk Factors and Properties", "1"),
        ("Item 7 and Item 7A. Management's Discussion and Market Risk", "7"),
        ("Items 10 through 14", "10"),
        ("Part III, Items 10-14. Directors and Other Matters", "10"),
        ("ITEMS 10, 11, 12 and 13. DIRECTORS AND OFFICERS", "10"),
        ("Items 1 and 2. Business and Properties | 3", None),
        ("Items 1 and 2 describe the wells.", None),
        ("Items 10-14 are in the proxy statement.", None),
        ("Items 1 and 2. Business and Properties” has more.", None),
    ],
)
def test_a_heading_for_several_items_counts_as_the_first(line, item):
    assert outline([tidy_lines(f"{line}\nWe drill.")], is_filing=True)[-1].place.item == item


def test_items_come_from_headings_not_contents_or_references():
    pages = [
        "Item 1. Business | 2\nItem 7. Discussion | 3",
        "ITEM 1 Business\nWe sell.\nItem 7. Discussion” has more.\nWe buy.",
        "Item 1A.\nRisk Factors\nRain.",
        "More rain.",
    ]
    places = [section.place for section in outline(list(map(tidy_lines, pages)), is_filing=True)]
    assert [(place.page, place.item) for place in places] == [(1, None), (2, "1"), (3, "1A"), (4, "1A")]


def test_the_primary_statement_is_not_a_summary_or_the_parents_own():
    rows = ["Cash\t1\t2", "Loans\t3\t4", "Total assets\t4\t6", "word " * 100]
    lines = ["Balance Sheet", *rows, "Consolidated Balance Shee t", *rows, "Condensed Balance Sheets", *rows]
    assert find_statements(lines) == {5: ("balance", 9)}


def test_each_chunk_of_a_table_has_its_heading_years_and_units():
    head = ["Balance Sheet", "(in millions)", "2024\t2023"]
    rows = [f"Line {number} label\t1,{number:03}\t({number})" for number in range(60)]
    chunks = list(chunk_texts(DocumentSection(Place(heading="Balance Sheet"), head + rows), 40, 10))
    assert all(chunk.split("\n")[:3] == head for chunk in chunks)
    assert {line for chunk in chunks for line in chunk.split("\n")[3:]} == set(rows)


def test_a_table_does_not_inherit_the_headings_of_the_one_before():
    lines = ["Sales\t2024\t2023", "Tea\t5\t6", "Staff\tEurope\tAsia", *["Clerks\t7\t8"] * 20]
    assert list(chunk_texts(DocumentSection(Place(), lines), 20, 0))[-1].startswith("Staff\tEurope\tAsia\nClerks")


def test_unbroken_text_overlaps_by_the_words_asked_for():
    words = [f"w{number}" for number in range(260)]
    chunks = chunk_texts(DocumentSection(Place(), [" ".join(words)]), 100, 20)
    assert [chunk.split() for chunk in chunks] == [words[:100], words[80:180], words[160:]]


PIECES = ["W", "W", "W W W W", "Wabc. Then", "1,200", "(5)", "$", "2024", "in millions", "\n", "\n", "|", "\t", "\n# "]


@given(st.lists(st.sampled_from(PIECES), max_size=150), st.integers(1, 40), st.integers(0, 39))
def test_chunks_keep_to_their_size_and_lose_no_word(pieces, size, overlap):
    numbers = iter(range(1000))
    text = re.sub("W", lambda _: f"w{next(numbers)}x", " ".join(pieces))
    sections = outline([tidy_lines(text)], is_filing=True)
    chunks = [chunk for section in sections for chunk in chunk_texts(section, size, overlap % size)]
    assert all(0 < len(chunk.split()) <= size for chunk in chunks)
    assert set(re.findall(r"w\d+x", " ".join(chunks))) == set(re.findall(r"w\d+x", text))


@given(st.text(st.sampled_from("ab1,.$()%| \n\t\xa0"), max_size=200))
def test_tidying_keeps_every_letter_and_digit_in_order(text):
    assert re.findall(r"\w", "".join(tidy_lines(text))) == re.findall(r"\w", text)


def test_real_filings_in_every_format(eval_data, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFTLAB_CACHE", str(tmp_path))
    retriever = DeterministicRetriever(eval_data / "filings")
    for query, figure in {
        "JPM net income": "58,471",
        "Citi net income": "12,682",
        "Goldman net income": "14,276",
        "BofA net income": "27,132",
        "Amex net income in 2024": "10,129",
        "Amex net income in 2022": "7,514",
        "AAPL net income": "93,736",
        "Apple net income in 2009": "5,704",
        "Mastercard net income": "12,874",
        "Visa net income": "19,743",
        "Microsoft net income": "1,453",
    }.items():
        assert any(figure in chunk["text"] and chunk["item"] == "8" for chunk in retriever.retrieve(query, 3)), query
    assert not any(re.search(r"us-gaap:|begin 644|<TABLE>|</", chunk["text"]) for chunk in retriever.chunks())


def test_html_blocks_do_not_run_together_and_deleted_text_is_left_out():
    page = "<header>Fees</header><article>Overdraft</article><article>Now <del>$35</del> $10</article>"
    assert tidy_lines(html_text(page)) == ["Fees", "Overdraft", "Now $10"]
