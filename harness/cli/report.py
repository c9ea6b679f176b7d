import argparse

import harness
from harness.cli.common import given, show
from harness.cli.gate import add_thresholds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="traces, judge audits, probe results, baselines or evidence packs")
    add("--output", metavar="FILE", default="report.html", help="ends in .html or .pdf (default report.html)")
    add("--title", help="the heading (default: Model output report)")
    add("--public-key", metavar="FILE", help="the key that you trust to have signed packs (default: your own)")
    add("--materiality", type=float, help="a figure has moved beyond this (default 0.05)")
    add_thresholds(parser)


def main(args: argparse.Namespace) -> int:
    """A report of a failure is a job done, so it exits 0. Stopping a pipeline is the gate's job."""
    options = given(args)
    show(harness.report(options.pop("files"), **options), args)
    return 0
