"""The speed benchmarks still run, at tiny sizes and without the peers. Nothing here judges a time."""

import sys

import pytest

from benchmarks.speed import contenders, jobs, overhead
from benchmarks.speed.__main__ import main
from benchmarks.speed.server import serving
from benchmarks.speed.usage import measure


def test_overhead_counts_every_contenders_calls(capsys, monkeypatch):
    monkeypatch.setattr(overhead, "ROUNDS", 1)
    main(["overhead", "--no-peers", "--cases", "1"])
    printed = capsys.readouterr().out
    for name in ("driftlab, light route", "driftlab, openai route", "bare aiohttp loop", "bare openai loop"):
        row = next(line for line in printed.splitlines() if line.startswith(name))
        assert row.removeprefix(name).split()[0] == "16"
    assert "it imports none" in printed


def test_a_contender_that_skips_its_calls_gets_no_figure(tmp_path):
    with serving() as server, pytest.raises(RuntimeError, match="0 of 2 calls arrived"):
        overhead.perform(lambda work: [sys.executable, "-c", "pass"], contenders.Work(tmp_path, server, 1, 2, 1))


def test_scale_and_limits_print_their_tables(capsys):
    main(["scale", "commands", "validators", "--shrink", "5000"])
    main(["limits", "repeats"])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("run, over HTTP", "verify", "GDPR", "from 1 to 100,000"))


@pytest.mark.parametrize("part", sorted(jobs.PARTS.keys() - {"retriever"}))
def test_every_job_gives_a_result(part):
    for name, job in jobs.PARTS[part][2].items():
        assert job(20)() is not None, name


def test_a_childs_memory_counts_and_the_cap_kills(tmp_path):
    child = "import time; held = b'x' * 100_000_000; time.sleep(30)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    usage = measure([sys.executable, "-c", parent], tmp_path, most_mb=80)
    assert usage.peak > 80
    assert usage.code != 0
