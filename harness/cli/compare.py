import argparse

import harness
from harness.cli.common import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="traces or logs; the first model is the reference")
    parser.add_argument("--materiality", type=float, default=0.05, help="figures differ beyond this (default 0.05)")


def main(args: argparse.Namespace) -> int:
    """It does not judge, but an unfinished or edited trace is no basis for a comparison."""
    comparison = harness.compare(args.files, materiality=args.materiality)
    show(comparison, args)
    return 0 if comparison.figures.intact else 1
