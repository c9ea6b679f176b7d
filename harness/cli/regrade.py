import argparse

import harness
from harness.cli.common import given, show


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", metavar="TRACE", help="a finished trace")
    add("--task", help="the task to grade by (default: the built-in one that the trace names)")
    add("--output", required=True, metavar="FILE", help="the new trace")
    add("--cases", metavar="FILE", help="take the cases from CSV, xlsx or JSONL")
    add("--corpus", metavar="FOLDER", help="retrieve from this folder")
    add("--database", metavar="FILE", help="use this SQLite file")
    add("--overwrite", action="store_true", help="replace the new trace")


def main(args: argparse.Namespace) -> int:
    show(harness.regrade(**given(args)), args)
    return 0
