import argparse
import sys

import harness
from harness.cli.check import add_pack_options
from harness.cli.common import given, say, show


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--history", metavar="FOLDER", help="where the packs and their plot go (default: history)")
    add("--every", metavar="TIME", help="keep going, such as every 24h (default: once)")
    add("--webhook", metavar="URL", help="post JSON there on ALERT (default: DRIFTLAB_WEBHOOK, if set)")
    add_pack_options(parser)


def main(args: argparse.Namespace) -> int:
    def notify(news: object) -> None:
        if isinstance(news, str):
            say(news)
        else:
            show(news, args)
            sys.stdout.flush()

    outcome = harness.monitor(**given(args), notify=notify)
    show(outcome, args)
    return 0 if outcome.result.passed else 1
