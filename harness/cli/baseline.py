import argparse
import sys

import harness
from harness.cli.common import add_model_options, given, show


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--suite", metavar="NAME_OR_FILE", help="a suite file, or the built-in lender (the default)")
    add("--output", metavar="FILE", help="default: baseline.json")
    add("--key", metavar="FILE", help="the private key to sign with (default: your own; made on first use)")
    add("--resume", action="store_true", help="finish a baseline that was interrupted")
    add("--overwrite", action="store_true", help="replace the file")
    add_model_options(parser)


def main(args: argparse.Namespace) -> int:
    from harness.packs.signing import public_key_path

    show(harness.baseline(**given(args)), args)
    print(f"Reviewers need your public key: {public_key_path(args.key)}", file=sys.stderr)
    return 0
