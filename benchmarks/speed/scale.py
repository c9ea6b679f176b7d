"""Every feature at the usual size and at ten times it: growth near 10x is linear."""

import csv
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.speed import audits, jobs, samples
from benchmarks.speed.server import serving
from benchmarks.speed.usage import DRIFTLAB, Usage, measure, module
from harness.display import Block, Table
from harness.errors import unknown

Measured = dict[str, Usage]
_RUN_OVER_HTTP = "run, over HTTP"


def grow(folder: Path, names: list[str], shrink: int) -> Iterator[Block]:
    for name in names:
        if name not in _PARTS:
            raise unknown("part", name, _PARTS)
    for name in names or _PARTS:
        if name == "retriever" and not os.environ.get("DRIFTLAB_EVAL_DATA"):
            yield "retriever: not measured. Set DRIFTLAB_EVAL_DATA."
            continue
        largest, unit, perform = _PARTS[name]
        sizes = [max(1, round(largest / shrink / step)) for step in (10, 1)]
        small, large = (perform(_new(folder / name / label), size) for label, size in zip("ab", sizes, strict=True))
        yield f"{name}: {sizes[0]:,} and {sizes[1]:,} {unit}"
        yield Table(
            ["", "CPU s", "Wall s", "Peak MB", "CPU growth"], [_row(job, small[job], large[job]) for job in small]
        )
        if run := large.get(_RUN_OVER_HTTP):
            tenths = (run.memory[len(run.memory) * tenth // 10] for tenth in range(1, 10))
            yield f"MB at each tenth of the larger run's time: {', '.join(f'{mb:.0f}' for mb in tenths)}."


def _new(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _row(job: str, small: Usage, large: Usage) -> list[str]:
    times = f"{small.cpu:.2f} / {large.cpu:.2f}", f"{small.wall:.2f} / {large.wall:.2f}"
    return [job, *times, f"{small.peak:.0f} / {large.peak:.0f}", f"{large.cpu / max(small.cpu, 1e-4):.1f}x"]


def _in_python(part: str, folder: Path, size: int) -> Measured:
    """Times leave out starting Python and building the input. Memory is the whole process's."""
    usages = {job: measure(module("jobs", part, job, size), folder).checked() for job in jobs.PARTS[part][2]}
    return {job: replace(usage, **json.loads(usage.output.splitlines()[-1])) for job, usage in usages.items()}


def _on_the_command_line(folder: Path, calls: int) -> Measured:
    def driftlab(arguments: str, *codes: int) -> Usage:
        return measure([*DRIFTLAB, *arguments.split()], folder).checked(*codes)

    cases = _write_task(folder, calls)
    with serving() as server:
        run = driftlab(
            f"run --task task.json --model stand-in --base-url {server.url} --concurrency 16 --output t.jsonl"
        )
        if (arrived := server.take_tally().calls) != cases * jobs.REPEATS:
            raise RuntimeError(f"{arrived} of {cases * jobs.REPEATS} calls arrived.")
    return {
        _RUN_OVER_HTTP: run,
        "drift": driftlab("drift t.jsonl"),
        "gate": driftlab("gate t.jsonl --junit gate.xml", 1),  # the answers drift, so it fails
        "report": driftlab("report t.jsonl --output report.html"),
        "verify": driftlab("verify t.jsonl"),
    }


def _in_a_notebook(folder: Path, calls: int) -> Measured:
    import nbformat

    _write_task(folder, calls)
    with serving() as server:
        cells = [
            "import harness",
            f"trace = harness.run('task.json', 'stand-in', base_url='{server.url}', concurrency=16)\ntrace",
            "harness.drift(trace)",
        ]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        nbformat.write(notebook, folder / "run.ipynb")
        execute = [sys.executable, "-c", "from nbclient.cli import main; main()", "run.ipynb"]
        return {"start a kernel, run, show drift": measure(execute, folder).checked()}


def _from_a_log(name: str, prompts: int, folder: Path, calls: int) -> Measured:
    """Half a year of traffic. It needs about 4 kB of disk a call."""
    rows = (samples.logged_call(number, number % prompts, number / calls) for number in range(calls))
    with (folder / name).open("w", encoding="utf-8", newline="") as file:
        if name.endswith(".csv"):
            writer = csv.DictWriter(file, samples.logged_call(0, 0, 0))
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    measured = {"ingest": measure([*DRIFTLAB, "ingest", name, "--output", "t.jsonl"], folder).checked()}
    measured["trend"] = measure([*DRIFTLAB, "trend", "t.jsonl"], folder).checked(0, 1)
    (folder / "t.jsonl").unlink()
    return measured


def _write_task(folder: Path, calls: int) -> int:
    cases = -(-calls // jobs.REPEATS)
    (folder / "task.json").write_text(json.dumps(samples.credit_task(cases)), encoding="utf-8")
    return cases


_PARTS: dict[str, tuple[int, str, Callable[[Path, int], Measured]]] = {
    "commands": (100_000, "calls, whole process", _on_the_command_line),
    "notebook": (10_000, "calls over HTTP, whole process with its client", _in_a_notebook),
    "log": (1_000_000, "calls in JSONL, no prompt twice", partial(_from_a_log, "log.jsonl", 10**9)),
    "csv-log": (1_000_000, "calls in CSV, to 20 prompts", partial(_from_a_log, "log.csv", 20)),
    "judge": (2_000, "answers on 300 words of documents, whole process", audits.judge_answers),
    "judge-row": (200_000, "words of documents for one answer, whole process", audits.judge_long_documents),
    "probe-commands": (9_000, "rows of decision_flip, whole process", audits.probe),
    **{part: (size, unit, partial(_in_python, part)) for part, (size, unit, _) in jobs.PARTS.items()},
}
