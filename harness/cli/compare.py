import argparse

import harness
from harness.cli.common import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="traces or logs; the first model is the reference")
    parser.add_argument("--materiality", type=float, default=0.05, help="figures differ beyond this (default 0.05)")


def main(args: argparse.Namespace) -> int:
    show(harness.compare(args.files, materiality=args.materiality), args)
    return 0
