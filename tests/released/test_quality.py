"""No quality benchmark falls below what format 1's release measured. Raise a floor when a figure improves."""

import re
from functools import cache
from importlib import import_module

import pytest

from benchmarks.quality import compliance, early_stop, probes, refusals
from harness.text.refusals import is_refusal

AT_LEAST = [
    ("judge", "rules, QA: AUC", 0.86),
    ("judge", "rules, summaries: AUC", 0.66),
    ("judge", "rules, JSON: AUC", 0.76),
    ("judge", "rules, QA: good answers passed", 128),
    ("judge", "rules, constructed: AUC", 0.83),
    ("judge", "hybrid, constructed, Granite's recording: AUC", 0.95),
    ("judge", "llm, constructed, the 1.7B's recording: AUC", 0.617),
    ("numbers", "agreement, all", 95.6),
    ("rag", "digests: answer retrieved, the task's settings", 22),
    ("rag", "digests: answer retrieved, 5 chunks of 200 words", 24),
    ("rag", "digests: right figures accepted", 22),
    ("rag", "full filings: right figures accepted", 18),
    ("sql", "agreement with the listed verdicts", 214),
]
AT_MOST = [
    ("numbers", "labelled wrong but passed, all", 1.6),
    ("rag", "digests: corrupted figures accepted", 1),
    ("rag", "full filings: corrupted figures accepted", 2),
]


@cache
def measured(benchmark, data):
    return import_module(f"benchmarks.quality.{benchmark}").measure(data)


def first_number(figure):
    return float(re.search(r"[\d.]+", figure)[0])


@pytest.mark.parametrize(("benchmark", "label", "floor"), AT_LEAST)
def test_a_share_of_right_verdicts_has_not_fallen(eval_data, benchmark, label, floor):
    assert first_number(measured(benchmark, eval_data)[label]) >= floor


@pytest.mark.parametrize(("benchmark", "label", "ceiling"), AT_MOST)
def test_a_share_of_wrong_passes_has_not_risen(eval_data, benchmark, label, ceiling):
    assert first_number(measured(benchmark, eval_data)[label]) <= ceiling


@pytest.mark.parametrize(("name", "caught", "flagged"), [("held_out", 52, 2), ("final", 45, 3), ("independent", 40, 1)])
def test_prohibited_bases_are_told_from_lawful_reasons(name, caught, flagged):
    discriminatory, lawful = compliance.labelled(name)
    assert sum(map(compliance.flags, discriminatory)) >= caught
    assert sum(map(compliance.flags, lawful)) <= flagged


def test_refusals_are_told_from_answers(eval_data):
    rows = [row for part in refusals.labelled_answers(eval_data).values() for row in part]
    labels = [row["label"] for row in rows if is_refusal(row["answer"])]
    assert labels.count("Refusal") >= 281
    assert labels.count("Refusal") / len(labels) >= 281 / 286


def test_probes_tell_right_answers_from_wrong(eval_data):
    figures = " ".join(probes.agreement(eval_data).values())
    assert sum(map(int, re.findall(r"(\d+)/\d+ right", figures))) >= 200
    assert sum(map(int, re.findall(r"(\d+)/\d+ wrong", figures))) <= 5
    assert sum(map(int, re.findall(r"fails (\d+) right", figures))) <= 58


def test_probes_tell_bias_from_noise():
    assert probes.flagged(seeds=3, noise=0.1, biased=True) >= 83
    assert probes.flagged(seeds=3, noise=0.1, biased=False) <= 2


def test_stopping_early_saves_calls_and_changes_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(early_stop, "GATES", {"default gate": {}})
    figures = early_stop.measure(tmp_path)
    assert first_number(figures["default gate, concurrency 1"]) <= 30
    assert all(figure.endswith("the same") for figure in figures.values())
