import argparse
import sys

import harness
from harness.cli.common import add_model_options, given, show


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--suite", metavar="NAME_OR_FILE", help="a suite or a task (default: the built-in lender suite)")
    add("--cases", metavar="FILE", help="take the cases from a table, as run does")
    add("--sample", type=int, metavar="N", help="keep a seeded sample of the cases")
    add("--balanced", action="store_true", help="draw the sample evenly from each right decision")
    add("--skip", nargs="+", action="extend", metavar="SECTION", help="leave out sampling, golden or another section")
    add("--dry-run", action="store_true", help="count the calls and list the gaps, and send nothing")
    add("--output", metavar="FILE", help="the signed baseline (default: baseline.json)")
    add("--key", metavar="FILE", help="the private key to sign with (default: your own; made on first use)")
    add("--resume", action="store_true", help="finish a baseline that was interrupted")
    add("--overwrite", action="store_true", help="replace the file, or an unfinished baseline")
    add_model_options(parser)


def main(args: argparse.Namespace) -> int:
    from harness.packs.signing import public_key_path

    show(harness.baseline(**given(args)), args)
    if not args.dry_run:
        print(f"Reviewers need your public key: {public_key_path(args.key)}", file=sys.stderr)
    return 0
