"""The embedded model against llama.cpp's own server, on the same weights, settings and calls."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import httpx2

import harness
from harness.display import Block, Table
from harness.errors import InputError
from harness.models.weights import fetch

_SLOT_TOKENS = 512
_TOPICS = ["bonds", "mortgages", "inflation", "audits", "dividends", "liquidity", "pensions", "insurance"]
# Every answer reaches the token limit, so both engines do the same work even where their words differ.
_TASK = {
    "max_tokens": 24,
    "opening_only": True,
    "prompts": [{"question": f"Write a long essay on {topic} for a new bank analyst."} for topic in _TOPICS],
}
_SCHEMA = {"type": "object", "required": ["essay"], "properties": {"essay": {"type": "string", "minLength": 600}}}
_WORKLOADS: dict[str, tuple[int, dict[str, Any]]] = {
    "one call at a time": (1, {}),
    "8 at once": (8, {}),
    "8 at once, temperature 0.8, JSON schema": (8, {"temperature": 0.8, "output_schema": _SCHEMA}),
}


def compare(folder: Path, program: str, rounds: int) -> Iterator[Block]:
    if not shutil.which(program):
        raise InputError(f"There is no {program}. Install conda-forge's llama.cpp, and name it with --llama-server.")
    weights, _ = fetch("135m")
    speeds: dict[str, list[tuple[float, float]]] = {name: [] for name in _WORKLOADS}
    for _ in range(rounds):  # in turns, so that a busy spell slows both
        for name, (slots, settings) in _WORKLOADS.items():
            ours = _speed(folder, settings, model="local:135m", concurrency=slots)
            with _llama_server(program, weights, slots) as url:
                theirs = _speed(folder, settings, model="135m", base_url=url, concurrency=slots)
            speeds[name].append((ours, theirs))
            print(f"{name}: {ours:.0f} against {theirs:.0f}", file=sys.stderr)
    yield f"Generated tokens a second, with prompts read but loading aside: median (range) of {rounds} rounds."
    yield Table(["Workload", "Embedded", "llama-server", "Ratio"], [_row(*workload) for workload in speeds.items()])


def _row(name: str, speeds: list[tuple[float, float]]) -> list[str]:
    ours, theirs = zip(*speeds, strict=True)
    shown = (f"{median(each):.0f} ({min(each):.0f}-{max(each):.0f})" for each in (ours, theirs))
    return [name, *shown, f"{median(ours) / median(theirs):.2f}"]


def _speed(folder: Path, settings: dict[str, Any], **model: Any) -> float:
    options = {"repeats": 1, "output": folder / "trace.jsonl", "overwrite": True, "progress": False}
    summary = harness.run(_TASK | settings, **model, **options).summary
    if summary["failures"]:
        raise RuntimeError(f"Calls failed: {summary['failures']}")
    return summary["completion_tokens"] / summary["seconds"]


@contextmanager
def _llama_server(program: str, weights: Path, slots: int) -> Iterator[str]:
    """Started as harness/models/engine.py and local.py set up the embedded one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --offline --no-warmup --cache-ram 0 --flash-attn on --verbosity 1 "
    options += f"--parallel {slots} --ctx-size {slots * _SLOT_TOKENS} --top-k 0 --top-p 1 --min-p 0"
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "--model", str(weights), *options.split()], **quiet) as server:
        try:
            _wait_until_loaded(server, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _wait_until_loaded(server: subprocess.Popen[bytes], health: str) -> None:
    with httpx2.Client(trust_env=False) as client:
        while server.poll() is None:
            time.sleep(0.1)
            with suppress(httpx2.TransportError):
                if client.get(health).is_success:
                    return
    raise RuntimeError(f"llama-server stopped with {server.returncode}: {server.args!r}")
