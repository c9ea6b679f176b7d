import argparse

import harness
from harness.cli.common import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new folder, or one to complete; no file in it is replaced")


def main(args: argparse.Namespace) -> int:
    show(harness.init(args.folder), args)
    return 0
