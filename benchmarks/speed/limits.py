"""Go past each stated limit, under caps on time and memory, and show the refusal."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed.server import serving
from benchmarks.speed.usage import DRIFTLAB, measure
from harness.display import Block, Table

MOST_SECONDS, MOST_MB = 30, 1000
_TASK = json.dumps({"prompts": [{"question": "Rate this loan."}]})
_RUN = "run --model stand-in --base-url {url} --task"
_CASES = f"{_RUN} task.json --cases"
_TRACE_START = '{"format":1,"model_identity":{},"response":"'


@dataclass(frozen=True)
class Excess:
    name: str
    command: str  # driftlab's arguments, or Python that starts with "harness."
    refusal: str  # a pattern that the message must hold
    files: dict[str, int | Callable[[], str]] = field(default_factory=dict)  # a size in bytes, or the text
    padding: int = 0  # characters added to the server's answers


def _nested() -> str:
    return '{"question":' + "[" * 100_000 + "]" * 100_000 + "}\n"


def _questions(rows: int, header: str = "question") -> Callable[[], str]:
    return lambda: f"{header}\n" + "".join(f"Rate loan {number}\n" for number in range(rows))


def _long_judge_row() -> str:
    return json.dumps({"question": "Why?", "documents": ["word " * 500_000], "response": "Because."})


_EXCESSES = [
    Excess("task file of 600 MB", f"{_RUN} big.json", "500 MB", {"big.json": 600_000_000}),
    Excess("cases file of 600 MB", f"{_CASES} big.csv", "500 MB", {"big.csv": 600_000_000}),
    Excess("cases file of 2.1 million rows", f"{_CASES} a.csv", "2,000,000 rows", {"a.csv": _questions(2_100_000)}),
    Excess("report on a file of 600 MB", "report big.json", "500 MB", {"big.json": 600_000_000}),
    Excess("trace line of 70 MB", "drift t.jsonl", "Line 1", {"t.jsonl": lambda: _TRACE_START + "x" * 70_000_000}),
    Excess("log line of 70 MB", "ingest a.jsonl --output t.jsonl", "64 MB", {"a.jsonl": lambda: "x" * 70_000_000}),
    Excess("log nested 100,000 deep", "ingest deep.jsonl --output t.jsonl", "nested", {"deep.jsonl": _nested}),
    Excess("task nested 100,000 deep", f"{_RUN} deep.json", "nested", {"deep.json": _nested}),
    Excess("case nested 100,000 deep", f"{_CASES} deep.jsonl", "nest", {"deep.jsonl": _nested}),
    Excess("answer nested 100,000 deep", "harness.graders.grade('[' * 10**5 + ']' * 10**5, {'schema': {}})", "nest"),
    Excess("answer of 3 million characters", f"{_RUN} task.json --repeats 1", "2,000,000 char", padding=3_000_000),
    Excess("answer of 300 million characters", f"{_RUN} task.json --repeats 1", "limit", padding=300_000_000),
    Excess("3.2 million calls", f"{_CASES} a.csv", "2,000,000", {"a.csv": _questions(200_000)}),
    Excess("a million repeats", f"{_RUN} task.json --repeats 1000000", "100,000"),
    Excess("5,000 calls at once", f"{_RUN} task.json --concurrency 5000", "1,024"),
    Excess("6 million characters to validate", "harness.compliance.validate('word ' * 1_200_000, 'ECOA')", "5,000,000"),
    Excess(
        "SQL that returns endless rows",
        "harness.graders.grade('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n',"
        " {'sql': 'SELECT 1', 'database': 'toy_finance.sqlite'})",
        "100,000 rows",
    ),
    Excess(
        "document of 300 MB",
        "harness.deterministic_retriever.DeterministicRetriever('big.txt')",
        "200 MB",
        {"big.txt": 300_000_000},
    ),
    Excess(
        "30,000 probe seeds",
        "probes export --metric decision_flip --seeds a.csv --output p.csv",
        "20,000",
        {"a.csv": _questions(30_000, "prompt")},
    ),
    Excess(
        "judge row of 2.5 million characters",
        "judge rows.jsonl --method rules --output audit.json",
        "2,000,000",
        {"rows.jsonl": _long_judge_row},
    ),
]
_PYTHON = "import harness\ntry: print({})\nexcept harness.InputError as error: print(error)"


def exceed(folder: Path, words: list[str]) -> Iterator[Block]:
    chosen = [excess for excess in _EXCESSES if not words or any(word in excess.name for word in words)]
    rows = [_try(excess, folder / str(number)) for number, excess in enumerate(chosen)]
    yield f"Each is killed after {MOST_SECONDS} s, or above {MOST_MB:,} MB."
    yield Table(["Input", "Refused", "CPU s", "Peak MB", "Message"], rows)
    if failed := [row[0] for row in rows if row[1] != "yes"]:
        sys.exit(f"No quick, clear refusal of: {'; '.join(failed)}.")


def _try(excess: Excess, folder: Path) -> list[str]:
    folder.mkdir()
    for name, content in {"task.json": lambda: _TASK, **excess.files}.items():
        with (folder / name).open("wb") as file:
            if isinstance(content, int):
                file.write(b"{")  # the rest is left blank, which takes no time to write
                file.truncate(content)
            else:
                file.write(content().encode())
    with ExitStack() as stack:
        if excess.command.startswith("harness."):
            command = [sys.executable, "-c", _PYTHON.format(excess.command)]
        else:
            url = stack.enter_context(serving(padding=excess.padding)).url if "{url}" in excess.command else None
            command = [*DRIFTLAB, *excess.command.format(url=url).split()]
        usage = measure(command, folder, most_seconds=MOST_SECONDS, most_mb=MOST_MB)
    refusal = next((line for line in usage.output.splitlines() if re.search(excess.refusal, line)), None)
    clear = refusal and "Traceback" not in usage.output and usage.peak <= MOST_MB and usage.wall <= MOST_SECONDS
    message = " ".join((refusal or usage.output[-200:] or "killed").split())
    return [excess.name, "yes" if clear else "NO", f"{usage.cpu:.2f}", f"{usage.peak:.0f}", message[:200]]
