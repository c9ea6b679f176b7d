"""Ranking, determinism and the cache. The companies here are fictional."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.quality import retrieval as benchmark
from harness.deterministic_retriever import DeterministicRetriever, documents, index
from harness.deterministic_retriever.outline import STATEMENTS
from harness.errors import InputError
from harness.paths import resource
from harness.text.terms import terms


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("DRIFTLAB_CACHE", str(folder))
    return folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def filing(name, ticker, year, business="We make things."):
    return f"""FORM 10-K
For the fiscal year ended December 31, {year}
{name}
(Exact name of registrant as specified in its charter)
Common stock | {ticker} | New York Stock Exchange
\fItem 1. Business
{business} Our general policy is to keep cost down in all cities.
\fItem 7. Management's Discussion and Analysis
Revenue increased, driven by higher prices. Inventory turnover is something that we watch closely.
\fConsolidated Statements of Operations
(in millions) | {year} | {year - 1}
Net sales | 900 | 800
Cost of sales | 500 | 450
Net earnings | 120 | 100
\fConsolidated Balance Sheets
(in millions) | {year} | {year - 1}
Inventories | 70 | 60
Total assets | 1,500 | 1,400
Total liabilities | 600 | 550
\fConsolidated Statements of Cash Flows
(in millions) | {year} | {year - 1}
Net cash provided by operating activities | 200 | 190
Purchases of property and equipment | (45) | (40)
Net cash used in financing activities | (90) | (80)
"""


FILINGS = {
    "a.txt": filing("General Widget Corp.", "GWC", 2020, "We closed the zeppelin works."),
    "b.txt": filing("General Widget Corp.", "GWC", 2023),
    "c.txt": filing("Citiworks Inc.", "K", 2023),
    "d.txt": filing("Marsh & Moor Company", "COST", 2023),
}


@pytest.fixture
def retriever(tmp_path):
    return DeterministicRetriever(write(tmp_path, FILINGS))


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("General Widget's revenue in FY2020", "a"),
        ("general widget revenue fy20", "a"),
        ("GWC revenue in 2019", "a"),
        ("GWC revenue in 2021", "b"),
        ("GWC revenue", "b"),
        ("As of FY2020, what revenue did GWC expect in 2023?", "a"),
        ("GWC revenue, 2020 against 2023", "ba"),
        ("GWC zeppelin works", "a"),
        ("Citi revenue", "c"),
        ("K's revenue", "c"),
        ("M&M revenue", "d"),
        ("Marsh and Moor revenue", "d"),
        ("Compare the revenue of K, COST and GWC", "cdb"),
        ("General cost of Series K stock at Marsh & Moor", "dd"),
        ("Revenue in 2020", "a"),
    ],
)
def test_the_question_chooses_the_filing(retriever, query, sources):
    assert "".join(chunk["source"][0] for chunk in retriever.retrieve(query, len(sources))) == sources


@pytest.mark.parametrize(
    ("query", "top_k", "pages"),
    [
        ("Citiworks capex", 1, {6}),
        ("Citiworks bottom line", 1, {4}),
        ("Citiworks inventory turnover", 3, {3, 4, 5}),
        ("What does the statement of financial position of Citiworks show?", 1, {5}),
        ("Why did revenue at Citiworks rise?", 1, {3}),
    ],
)
def test_analysts_terms_reach_the_statements_that_they_need(retriever, query, top_k, pages):
    assert {chunk["page"] for chunk in retriever.retrieve(query, top_k)} == pages


def test_chunks_are_plain_data_in_falling_order(retriever):
    chunks = retriever.retrieve("Capex of Citiworks and GWC", 10)
    assert json.loads(json.dumps(chunks)) == chunks
    assert (chunks[0]["item"], chunks[0]["company"], chunks[0]["year"]) == ("8", "Citiworks Inc.", 2023)
    assert [chunk["score"] for chunk in chunks] == sorted((chunk["score"] for chunk in chunks), reverse=True)
    assert all(retriever.retrieve("Capex of Citiworks and GWC", k) == chunks[:k] for k in range(1, 10))
    assert len({chunk["id"] for chunk in retriever.chunks()}) == len(retriever)


def test_nothing_in_common_gives_nothing(retriever):
    assert retriever.retrieve("xylophone") == retriever.retrieve("???") == []


def test_a_filing_in_the_folder_does_not_take_over_other_documents(tmp_path):
    write(tmp_path, FILINGS | {"letter.txt": "The agency keeps calling about a debt of $10K that is not mine."})
    assert DeterministicRetriever(tmp_path).retrieve("debt that is not mine", 1)[0]["source"] == "letter.txt"


def test_ties_go_by_name_and_any_script_is_searchable(tmp_path):
    write(tmp_path, {"b.txt": "same words", "a.txt": "same words", "c.txt": "本行净利润增长", "d.txt": "ﬁnal Café"})
    retrieve = DeterministicRetriever(tmp_path).retrieve
    assert [chunk["source"] for chunk in retrieve("same")] == ["a.txt", "b.txt"]
    assert [retrieve(query)[0]["source"] for query in ("净利润", "final", "cafe\u0301")] == ["c.txt", "d.txt", "d.txt"]


def test_same_result_whatever_the_place_file_order_line_endings_and_hash_seed(tmp_path):
    script = (
        "import sys; from harness.deterministic_retriever import DeterministicRetriever as R; r = R(sys.argv[1]);"
        "print(r.fingerprint, r.retrieve('ROA of GWC and Citiworks', 9), r.retrieve('net cash', 9))"
    )
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in reversed(FILINGS.items())}
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script, write(tmp_path / seed, files)],
            env=os.environ | {"PYTHONHASHSEED": seed, "OMP_NUM_THREADS": seed},
        )
        for seed, files in (("1", FILINGS), ("2", windows))
    ]
    assert outputs[0] == outputs[1]
    assert b"Total assets" in outputs[0]


def test_threads_agree(tmp_path):
    write(tmp_path, FILINGS)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: DeterministicRetriever(tmp_path).retrieve("GWC quick ratio"), range(16)))
    assert results[0]
    assert all(result == results[0] for result in results)


def test_the_cache_is_used_until_a_byte_or_the_code_changes(tmp_path, monkeypatch):
    path = write(tmp_path, {"a.txt": "profit was 111"}) / "a.txt"
    before, stat = DeterministicRetriever(tmp_path), path.stat()
    builds, build = [], index.build_index
    monkeypatch.setattr(
        "harness.deterministic_retriever.cache.build_index", lambda *arguments: builds.append(1) or build(*arguments)
    )
    assert DeterministicRetriever(tmp_path).retrieve("profit") == before.retrieve("profit")
    assert not builds
    path.write_bytes(b"profit was 222")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = DeterministicRetriever(tmp_path)
    assert after.retrieve("profit")[0]["text"] == "profit was 222"
    assert after.fingerprint != before.fingerprint
    monkeypatch.setattr("harness.deterministic_retriever.cache._code_version", lambda: "newer")
    assert DeterministicRetriever(tmp_path).fingerprint == after.fingerprint
    assert len(builds) == 2


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"junk", lambda data: data[:-50], lambda data: data.replace(b"1,500", b"9,500")]
)
def test_a_damaged_cache_is_rebuilt(tmp_path, retriever, cache, damage):
    (stored,) = cache.rglob("*.npz")
    stored.write_bytes(damage(stored.read_bytes()))
    assert DeterministicRetriever(tmp_path).chunks() == retriever.chunks()


def test_works_without_a_writable_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFTLAB_CACHE", str(write(tmp_path, {"a.txt": "words"}) / "a.txt"))
    with pytest.warns(UserWarning, match="not cached"):
        assert DeterministicRetriever(tmp_path).retrieve("words")


def test_clutter_is_ignored_and_a_linked_folder_is_named(tmp_path):
    write(tmp_path, {"docs/a.txt": "words", "docs/Thumbs.db": "x", "docs/~$a.docx": "x", "other/b.txt": "more"})
    (tmp_path / "docs" / "more").symlink_to(tmp_path / "other", target_is_directory=True)
    with pytest.warns(UserWarning, match="a link to a folder"):
        assert list(DeterministicRetriever(tmp_path / "docs").skipped) == ["more"]


@pytest.mark.parametrize("corpus", ["", None, ["a.txt"]])
def test_a_blank_corpus_does_not_index_the_working_folder(corpus):
    with pytest.raises(InputError, match="one folder or file"):
        DeterministicRetriever(corpus)


def test_files_without_text_are_named_even_from_the_cache(tmp_path):
    write(tmp_path, {"a.txt": "words", "blank.md": " \n", "b.docx": "x", "c.pdf": "%PDF-1.4", ".DS_Store": "x"})
    for _ in range(2):
        with pytest.warns(UserWarning, match="b.docx.*blank.md.*c.pdf"):
            assert list(DeterministicRetriever(tmp_path).skipped) == ["b.docx", "blank.md", "c.pdf"]


def test_no_text_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        DeterministicRetriever(tmp_path / "missing")
    with pytest.raises(InputError, match="no text to search"):
        DeterministicRetriever(tmp_path)
    with pytest.raises(InputError, match="empty.html"):
        DeterministicRetriever(write(tmp_path, {"empty.html": ""}))


@pytest.mark.parametrize("sizes", [(0, 0), (50, 50), (50, -1), ("200", 50), (200.0, 50)])
def test_bad_sizes(tmp_path, sizes):
    with pytest.raises(InputError, match="chunk_size|overlap"):
        DeterministicRetriever(tmp_path, *sizes)


@pytest.mark.parametrize("arguments", [(" ",), (None,), ("a " * 20_000,), ("sales", 0)], ids=range(4))
def test_bad_queries(retriever, arguments):
    with pytest.raises(InputError):
        retriever.retrieve(*arguments)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(documents, "MAX_FILES"), (documents, "MAX_FILE_BYTES"), (documents, "MAX_CORPUS_BYTES"), (index, "MAX_CHUNKS")],
)
def test_limits(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="over the limit"):
        DeterministicRetriever(write(tmp_path, FILINGS))


def test_each_vocabulary_phrase_has_one_meaning():
    meanings = {}
    for entry in json.loads(resource("prompts", "finance_terms.json").read_text(encoding="utf-8"))["entries"]:
        assert set(entry.get("statements", ())) <= set(STATEMENTS)
        assert all(map(terms, entry["terms"] + entry.get("lines", [])))
        for phrase in entry["terms"]:
            assert meanings.setdefault(terms(phrase), entry) is entry, phrase


def test_finds_the_evidence_in_real_filings(eval_data):
    retrieve = DeterministicRetriever(eval_data / "financebench" / "docs").retrieve
    questions, own = benchmark.financebench(eval_data), benchmark.own_questions()
    assert sum(benchmark.holds_evidence(retrieve(q["question"]), q["evidence"]) for q in questions) >= 36
    assert sum(benchmark.holds_answer(retrieve(row["question"]), row) for row in own) >= 32


def test_keeps_up_with_plain_bm25_on_complaints(eval_data, tmp_path):
    for name, (ours, baseline) in benchmark.complaint_scores(eval_data, tmp_path).items():
        # Topic labels are a noisy proxy for relevance: one result in 185 is half a point.
        assert ours >= baseline - (0 if "source" in name else 0.02), name
