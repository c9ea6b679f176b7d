import argparse

import harness
from harness.cli.common import add_model_options, given, show


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)


def main(args: argparse.Namespace) -> int:
    result = harness.doctor(**given(args))
    show(result, args)
    return 0 if result.passed else 1
