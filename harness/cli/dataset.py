"""driftlab dataset add | check | promote | log | path"""

import argparse
import json

from harness import dataset
from harness.cli.common import given, say, show

_REF = "NAME for the latest version, NAME@v2 or NAME@golden"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, purpose: str) -> argparse.ArgumentParser:
        made = actions.add_parser(name, help=purpose, description=purpose)
        made.add_argument("--store", metavar="DIR", help=f"where datasets are kept (default ./{dataset.STORE})")
        return made

    add = action("add", "store a table as a dataset's next version")
    add.add_argument("name", metavar="NAME", help="lower-case letters, digits, _ and -")
    add.add_argument("source", metavar="FILE", help="CSV, xlsx, JSONL, JSON or Parquet")
    add.add_argument("--parent", metavar="VERSION", help="what it was made from (default: the version before)")
    add.add_argument("--generator", help="what made it")
    add.add_argument("--seed", type=int, help="the generator's seed")
    add.add_argument("--run", help="the run or trace that it came from")

    check = action("check", "check a version's quality; rules given here stay with the dataset")
    check.add_argument("ref", metavar="VERSION", help=_REF)
    check.add_argument("--min-rows", type=int, metavar="N", help="warn below this many distinct inputs (at first 10)")
    check.add_argument("--required", nargs="*", action="extend", metavar="COLUMN", help="columns that must be filled")
    check.add_argument("--cover", nargs="*", action="extend", metavar="COLUMN[=VALUE]", help="classes that must occur")
    check.add_argument("--fictional", action=argparse.BooleanOptionalAction, help="its personal data is invented")

    promote = action("promote", "make a checked version the golden one")
    promote.add_argument("ref", metavar="VERSION", help=_REF)
    promote.add_argument("--force", action="store_true", help="accept a WARN; needs --reason")
    promote.add_argument("--reason", help="for the audit log")
    promote.add_argument("--by", metavar="WHO", help="for the audit log (default: your login name)")

    log = action("log", "list versions and promotions")
    log.add_argument("name", metavar="NAME", nargs="?", help="one dataset (default: all)")

    action("path", "print a version's file, for --cases").add_argument("ref", metavar="VERSION", help=_REF)


def main(args: argparse.Namespace) -> int:
    options = given(args)
    try:
        result = getattr(dataset, options.pop("action"))(**options)
    except dataset.NotPromoted as refusal:
        say(refusal)
        return 1  # A verdict, not bad input.
    if args.action == "path":
        print(json.dumps({"path": str(result)}) if "json" in args else result)
    else:
        show(result, args)
    return 1 if args.action == "check" and not result.passed else 0
