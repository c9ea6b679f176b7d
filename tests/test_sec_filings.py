"""The digests and the rag task's questions, checked against the full filings."""

import re
from collections import defaultdict
from functools import cache

import pytest

from benchmarks.quality.rag import BANKS, copy_full_filings, rag_task, retrieved
from harness.graders import grade
from harness.paths import resource
from harness.rag import check_citations, has_answer
from harness.text.figures import read_figures

DIGESTS = resource("data", "sec_filings")
BANK_OF_CASE = {"jpm": "jpmorgan", "citi": "citigroup", "gs": "goldman_sachs"}
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
COPIED_RUN = 10


def digest(bank):
    return (DIGESTS / f"{bank}_2024_digest.md").read_text(encoding="utf-8")


@cache
def filing(eval_data, bank):
    return (eval_data / "filings" / "text" / f"{bank}_2024_10k.txt").read_text(encoding="utf-8")


def stems(text):
    return {word[:4] for word in re.findall(r"[a-z]{3,}", text.lower())} - {"the", "and", "for", "was", "mill", "bill"}


@cache
def lines_by_number(text):
    lines = defaultdict(list)
    for line in text.splitlines():
        for number in set(NUMBER.findall(line)):
            lines[number].append(line)
    return lines


def unsupported(digest_text, filing_text):
    """Table rows that the filing lacks, in that order under a like label, and prose figures that it never prints."""
    index = lines_by_number(filing_text)
    missing = []
    for line in digest_text.splitlines():
        if line.startswith("|") and "| 2024 |" not in line and "---" not in line:
            label, cells = line.strip("| ").split("|", 1)
            numbers = NUMBER.findall(cells)
            in_order = re.compile(r"(?<![\d,.])" + r"\D+".join(map(re.escape, numbers)) + r"(?!\d)")
            if not any(in_order.search(row) and stems(label) & stems(row) for row in index.get(numbers[0], ())):
                missing.append(line)
        elif not line.startswith(("|", "#")):
            missing += [f.text for f in read_figures(line) if NUMBER.search(f.text) and not is_printed(f.text, index)]
    return missing


def is_printed(figure, index):
    """A table leaves the unit to its heading. In prose, the filing must use the same one."""
    number = NUMBER.search(figure)[0]
    with_unit = figure[figure.index(number) :]
    return any("|" in line or with_unit in line for line in index.get(number, ()))


def runs(text):
    words = re.findall(r"[a-z0-9]+", text.lower())
    return set(zip(*(words[start:] for start in range(COPIED_RUN)), strict=False))


def copied(digest_text, filing_text):
    """Sentences that the filing holds whole, or that share a long run of words with it."""
    prose = " ".join(line for line in digest_text.splitlines() if not line.startswith(("#", "|")))
    theirs, flat = runs(filing_text), " ".join(filing_text.lower().split())
    return [s for s in re.split(r"(?<=[a-z\d%]\.) +", prose.strip()) if runs(s) & theirs or s.lower() in flat]


@pytest.mark.parametrize("bank", BANKS)
def test_a_digest_says_what_it_is_and_is_long_enough_to_get_lost_in(bank):
    text = digest(bank)
    assert "teaching digest, not the filing" in text[:200]
    assert len(re.findall(r"\S*\w\S*", text)) >= 2000
    assert {"1", "1A", "3", "5", "7", "8"} <= set(re.findall(r"^## Item (\w+)\.", text, re.M))


@pytest.mark.parametrize("bank", BANKS)
def test_the_figures_of_a_digest_are_in_the_filing(eval_data, bank):
    assert unsupported(digest(bank), filing(eval_data, bank)) == []


@pytest.mark.parametrize(
    "wrong",
    [
        "Net income was $58,417 million.",
        "The market value was $573,443,601,053 million.",
        "| Net income | $49,552 | $58,471 | $37,676 |",
        "| Marketing | $58,471 | $49,552 | $37,676 |",
    ],
)
def test_a_wrong_digit_unit_year_or_label_is_caught(eval_data, wrong):
    assert len(unsupported(wrong, filing(eval_data, "jpmorgan"))) == 1


@pytest.mark.parametrize("bank", BANKS)
def test_no_sentence_is_copied(eval_data, bank):
    text = filing(eval_data, bank)
    planted = re.search(r"(?<=\. )The(?: [a-z]+){12,}\.", text)[0]
    assert copied(f"{digest(bank)}\n{planted}", text) == [planted]


def test_each_question_has_its_answer_in_the_digest_and_a_rule_that_can_fail():
    cases = rag_task()["prompts"]
    assert len(cases) >= 20
    for case in cases:
        reference = case["expected"]["number"]
        assert has_answer({"chunks": [{"text": digest(BANK_OF_CASE[case["id"].split("_")[0]])}]}, reference)
        assert grade(f"In 2024 it was {reference} [2].", case["expected"]).passed
        assert not grade(f"It was {re.sub('[0-9]', '6', reference, count=1)} [2].", case["expected"]).passed


def test_the_worked_examples_pass_the_checks_they_teach():
    for example in rag_task()["examples"]:
        passages = re.findall(r"^\[(\d)\] \S+\n(.*?)(?=\n\n|\Z)", example["context"], re.M | re.S)
        retrieval = {"chunks": [{"label": label, "text": text} for label, text in passages]}
        assert [check.status for check in check_citations(example["answer"], retrieval)] == ["passed", "passed"]


def test_most_answers_are_retrieved_from_the_digests():
    assert len(retrieved(DIGESTS)) >= 22


def test_most_answers_are_retrieved_from_the_full_filings(eval_data, tmp_path):
    corpus = copy_full_filings(eval_data, tmp_path)
    assert len(retrieved(corpus)) >= 18
    assert len(retrieved(corpus, top_k=5, chunk_size=200, overlap=50)) >= 21
