import argparse

import harness
from harness.cli.common import add_model_options, given, show


def add_pack_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline", metavar="BASELINE", help="it gives the suite, the policy and, unless you name one, the model")
    add("--key", metavar="FILE", help="the private key to sign with (default: your own)")
    add("--public-key", metavar="FILE", help="the key that signed the baseline, if it is not yours")
    add_model_options(parser)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="FILE", help="the pack (default: the next one beside the baseline)")
    add("--overwrite", action="store_true", help="replace the file")
    add("--seed", type=int, help="fixes the calls' seeds and order (default: new ones for each pack)")
    add_pack_options(parser)


def main(args: argparse.Namespace) -> int:
    pack = harness.check(**given(args))
    show(pack, args)
    return 0 if pack.result.passed else 1
