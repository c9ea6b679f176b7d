import argparse

import harness
from harness.cli.common import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="traces, or logs with case_id and response or decision"
    )
    parser.add_argument("--materiality", type=float, default=0.05, help="a figure has moved beyond this (default 0.05)")


def main(args: argparse.Namespace) -> int:
    figures = harness.drift(args.files, materiality=args.materiality)
    show(figures, args)
    return 0 if figures.intact and any(case.answers for case in figures.cases) else 1
