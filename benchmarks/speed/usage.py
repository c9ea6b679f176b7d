"""What a command costs, with every process that it starts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
DRIFTLAB = [sys.executable, "-m", "harness"]
_SAMPLE_EVERY = 0.02


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    memory: list[float]  # resident MB at each sample
    code: int
    output: str

    @property
    def peak(self) -> float:
        return max(self.memory, default=0)

    def checked(self, *codes: int) -> "Usage":
        """The time of a command that broke says nothing."""
        if self.code not in (codes or (0,)) or "Traceback (most recent" in self.output:
            raise RuntimeError(f"A benchmark's command exited with {self.code}:\n{self.output[-3000:]}")
        return self


def module(name: str, *arguments: object) -> list[str]:
    """The command that runs one of this folder's modules."""
    return [sys.executable, "-m", f"{__package__}.{name}", *map(str, arguments)]


def measure(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    most_seconds: float = 3600,
    most_mb: float = 8000,
) -> Usage:
    """Run a command in `folder`, and kill it if it passes either cap."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "DRIFTLAB_CACHE": str(folder / "cache"), **(variables or {})}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled already
    memory: list[float] = []
    sampled_cpu: dict[int, float] = {}
    reaped_before, start = _reaped_cpu(), time.perf_counter()
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = psutil.Popen(command, cwd=folder, env=environment, **streams)
        family = [process]
        try:
            for sample in count():
                time.sleep(_SAMPLE_EVERY)
                if process.poll() is not None:
                    break
                if sample % 10 == 0:  # finding children reads every process of the machine
                    with suppress(psutil.Error):
                        family = [process, *process.children(recursive=True)]
                memory.append(_sample(family, sampled_cpu))
                if memory[-1] > most_mb or time.perf_counter() - start > most_seconds:
                    break
        finally:
            wall = time.perf_counter() - start
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            code = process.wait()
        log.seek(0)
        output = log.read().decode(errors="replace")
    # The system's total is exact, but leaves out orphans, and Windows keeps none.
    return Usage(max(_reaped_cpu() - reaped_before, sum(sampled_cpu.values())), wall, memory, code, output)


def family_cpu() -> float:
    """CPU seconds so far of this process and its children, running or finished."""
    running = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return time.process_time() + _reaped_cpu() + running


def _reaped_cpu() -> float:
    return os.times().children_user + os.times().children_system


def _sample(family: list[psutil.Process], cpu: dict[int, float]) -> float:
    resident = 0
    for member in family:
        with suppress(psutil.Error):
            resident += member.memory_info().rss
            cpu[member.pid] = sum(member.cpu_times()[:2])
    return resident / 1e6
