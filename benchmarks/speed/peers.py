"""Install promptfoo and Inspect on first use, each in an environment of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.errors import InputError
from harness.paths import cache

PROMPTFOO_VERSION = "0.126.0"
INSPECT_VERSION = "0.3.299"
LEAST_NODE = (22, 22)


def promptfoo() -> list[str]:
    """The command that starts promptfoo."""
    node, npm = shutil.which("node"), shutil.which("npm")
    if not (node and npm and _node_version(node) >= LEAST_NODE):
        raise InputError("promptfoo needs Node {}.{} or later on PATH. Or pass --no-peers.".format(*LEAST_NODE))
    folder = cache("benchmarks") / f"promptfoo-{PROMPTFOO_VERSION}"
    # Install scripts would fetch browsers and model runtimes that this work never uses.
    options = ["--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    _install_once(folder, [npm, "install", *options, f"promptfoo@{PROMPTFOO_VERSION}"])
    return [node, str(folder / "node_modules" / "promptfoo" / "dist" / "src" / "entrypoint.js")]


def inspect() -> list[str]:
    """The command that starts Inspect."""
    folder = cache("benchmarks") / f"inspect-{INSPECT_VERSION}"
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    _install_once(
        folder,
        [sys.executable, "-m", "venv", str(folder)],
        [str(programs / "python"), "-m", "pip", "install", "-q", f"inspect-ai=={INSPECT_VERSION}", "openai"],
    )
    return [str(programs / "inspect")]


def _node_version(node: str) -> tuple[int, ...]:
    return tuple(map(int, subprocess.check_output([node, "--version"], text=True).strip("v\n").split(".")[:2]))


def _install_once(folder: Path, *commands: list[str]) -> None:
    finished = folder / "installed"
    if not finished.exists():
        print(f"Installing {folder.name} in {folder.parent}. This happens once.", file=sys.stderr)
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr)
        finished.touch()
