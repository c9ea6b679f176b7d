import argparse

import harness
from harness.cli.common import given, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tickers", nargs="+", metavar="TICKER", help="such as JPM or BRK.B, or a CIK number")
    parser.add_argument("--year", type=int, required=True, help="the year in which the fiscal year ended")
    parser.add_argument("--output", metavar="FOLDER", help="where to save them (default: filings)")
    parser.add_argument("--user-agent", help="your organisation and email, for the SEC (or set EDGAR_USER_AGENT)")
    parser.add_argument("--base-url", metavar="URL", help="a mirror of EDGAR (or set EDGAR_BASE_URL)")


def main(args: argparse.Namespace) -> int:
    show(harness.filings(**given(args)), args)
    return 0
