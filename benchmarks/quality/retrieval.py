"""Whether the retriever finds the evidence in 10-Ks, keeps up with plain BM25 elsewhere, and how fast it is."""

import csv
import json
import math
import os
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import Stemmer

from harness.deterministic_retriever import DeterministicRetriever
from harness.tables import read_table

Search = Callable[[str], list[dict]]
_STEMMER = Stemmer.Stemmer("english")


def plain_bm25(folder: Path, size: int = 200, overlap: int = 50) -> Search:
    """The baseline: textbook BM25 over stemmed windows of words. It shares no code with the retriever."""
    chunks, lengths, postings = [], [], defaultdict(list)
    for path in sorted(folder.iterdir()):
        words = path.read_text(encoding="utf-8").split()
        for start in range(0, max(1, len(words) - overlap), size - overlap):
            text = " ".join(words[start : start + size])
            stems = _stems(text)
            for stem, count in Counter(stems).items():
                postings[stem].append((len(chunks), count))
            chunks.append({"source": path.name, "text": text})
            lengths.append(len(stems))
    average = mean(lengths)

    def search(query: str) -> list[dict]:
        scores: dict[int, float] = defaultdict(float)
        for stem in _stems(query):
            rarity = math.log(1 + (len(chunks) - len(postings[stem]) + 0.5) / (len(postings[stem]) + 0.5))
            for chunk, count in postings[stem]:
                scores[chunk] += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * lengths[chunk] / average))
        return [chunks[chunk] for chunk in sorted(scores, key=lambda chunk: -scores[chunk])[:5]]

    return search


def _stems(text: str) -> list[str]:
    return _STEMMER.stemWords(re.findall(r"\w+", text.lower()))


def holds_evidence(chunks: list[dict], passages: list[str]) -> bool:
    """Whether the first 1,000 words hold at least half of the 30-character windows of some passage."""
    found = _squeeze(" ".join(" ".join(chunk["text"] for chunk in chunks).split()[:1000]))
    return any(
        mean(passage[start : start + 30] in found for start in range(max(1, len(passage) - 29))) >= 0.5
        for passage in map(_squeeze, passages)
    )


def _squeeze(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def financebench(data: Path) -> list[dict]:
    lines = (data / "financebench" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def own_questions() -> list[dict]:
    """Model-written questions on the filings that have no FinanceBench question here."""
    with Path(__file__).with_name("retrieval_questions.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def holds_answer(chunks: list[dict], row: dict) -> bool:
    right_filing = (chunk["text"] for chunk in chunks if chunk["source"].startswith(row["filing"]))
    return any(row["answer"] in " ".join(text.split()) for text in right_filing)


def complaint_scores(data: Path, folder: Path) -> dict[str, tuple[float, float]]:
    """With each complaint as a document, the retriever's and the baseline's score on four kinds of query."""
    rows = read_table(data / "complaints" / "cfpb_complaints.csv")
    by_name = {f"{row['complaint_id']}.txt": row for row in rows}
    for name, row in by_name.items():
        (folder / name).write_text(row["narrative"], encoding="utf-8")
    searches = DeterministicRetriever(folder).retrieve, plain_bm25(folder)
    draw = random.Random(0)
    spans, scattered = [], []
    for row in draw.sample([row for row in rows if len(row["narrative"].split()) > 30], 400):
        words = row["narrative"].split()
        start = draw.randrange(len(words) - 6)
        spans.append((" ".join(words[start : start + 6]), row["narrative"]))
        scattered.append((" ".join(draw.sample(words, 8)), row["narrative"]))
    openings = draw.sample(rows, 400)
    issues = [(issue, issue) for issue, count in sorted(Counter(row["issue"] for row in rows).items()) if count >= 5]

    def score(queries: list[tuple[str, str]], column: str, combine: Callable) -> tuple[float, float]:
        ours, baseline = (
            mean(combine(by_name[hit["source"]][column] == right for hit in search(query)) for query, right in queries)
            for search in searches
        )
        return ours, baseline

    def same_product(search: Search) -> float:
        return mean(
            found["product"] == row["product"]
            for row in openings
            for hit in search(" ".join(row["narrative"].split()[:25]))
            if (found := by_name[hit["source"]])["narrative"] != row["narrative"]
        )

    return {
        "400 six-word phrases, source in top five": score(spans, "narrative", any),
        "400 sets of eight scattered words, source in top five": score(scattered, "narrative", any),
        f"{len(issues)} issue labels, precision at five": score(issues, "issue", lambda hits: sum(hits) / 5),
        "400 openings, other results on the same product": (same_product(searches[0]), same_product(searches[1])),
    }


def _timed(function: Callable, argument: object) -> tuple:
    start = time.process_time()
    return function(argument), time.process_time() - start


def measure(data: Path) -> dict[str, str]:
    filings, questions, own = data / "financebench" / "docs", financebench(data), own_questions()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DRIFTLAB_CACHE=cache):
        _, indexing = _timed(DeterministicRetriever, filings)
        retriever, reopening = _timed(DeterministicRetriever, filings)
        with tempfile.TemporaryDirectory() as folder:
            complaints = complaint_scores(data, Path(folder))
    figures = {}
    for name, search in (("retriever", retriever.retrieve), ("plain BM25", plain_bm25(filings))):
        hits = sum(holds_evidence(search(row["question"]), row["evidence"]) for row in questions)
        figures[f"FinanceBench evidence in top five, {name}"] = f"{hits}/{len(questions)} ({hits / len(questions):.0%})"
        hits = sum(holds_answer(search(row["question"]), row) for row in own)
        figures[f"own questions, answer in top five, {name}"] = f"{hits}/{len(own)} ({hits / len(own):.0%})"
    for name, (ours, baseline) in complaints.items():
        figures[f"complaints, {name}"] = f"{ours:.1%} (plain BM25 {baseline:.1%})"
    queries = [_timed(retriever.retrieve, row["question"])[1] * 1000 for row in questions + own]
    return figures | {
        f"CPU to index {len(retriever.sources)} filings": f"{indexing:.1f} s",
        "CPU to reopen": f"{reopening:.2f} s",
        "CPU per query": f"median {median(queries):.1f} ms, slowest {max(queries):.1f} ms",
    }
