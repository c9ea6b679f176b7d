"""Print speed figures: python -m benchmarks.speed {overhead,scale,limits,engine}."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.speed import engine, limits, overhead, scale
from harness.display import Block, Shown
from harness.errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("overhead", help="driftlab beside promptfoo, Inspect and two bare loops").add_argument
    add("--no-peers", action="store_true", help="leave out promptfoo and Inspect, which are installed on first use")
    add("--cases", type=int, default=125, help="each is asked 16 times (default 125)")
    add = commands.add_parser("scale", help="every feature at the usual size and at ten times it").add_argument
    add("parts", nargs="*", help="default: all. A name that is not a part lists them")
    add("--shrink", type=int, default=1, metavar="N", help="divide every size by N")
    add = commands.add_parser("limits", help="go past each stated limit, under caps on time and memory").add_argument
    add("names", nargs="*", help="only the limits with one of these words in their name")
    add = commands.add_parser("engine", help="the embedded model beside llama-server").add_argument
    add("--llama-server", default="llama-server", metavar="PROGRAM")
    add("--rounds", type=int, default=3)
    return parser


def _blocks(args: argparse.Namespace, folder: Path) -> Iterator[Block]:
    match args.command:
        case "overhead":
            return overhead.compare(folder, args.cases, with_peers=not args.no_peers)
        case "scale":
            return scale.grow(folder, args.parts, args.shrink)
        case "limits":
            return limits.exceed(folder, args.names)
        case _:
            return engine.compare(folder, args.llama_server, args.rounds)


@dataclass(frozen=True, repr=False)
class _Printed(Shown):
    block: Block

    def blocks(self) -> list[Block]:
        return [self.block]


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}. Load before starting: {psutil.getloadavg()[0]:.1f}.\n")
    with tempfile.TemporaryDirectory() as folder:
        for block in _blocks(args, Path(folder)):
            print(_Printed(block), end="\n\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
