import argparse

import harness
from harness.cli.common import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a trace, a judge audit, a baseline or a pack")
    parser.add_argument("--public-key", metavar="FILE", help="the key you trust, for a pack (default: your own)")


def main(args: argparse.Namespace) -> int:
    result = harness.verify(args.file, args.public_key)
    show(result, args)
    return 0 if result.passed else 1
