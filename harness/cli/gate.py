import argparse
import os
from pathlib import Path

import harness
from harness.cli.common import given, show

_SHARES = {
    "identity": "equal to its commonest answer",
    "facts": "with its commonest figures, dates and citations",
    "decisions": "with its commonest decision",
    "paths": "with its commonest ordered list of tools",
    "schema": "that fit the schema",
    "accuracy": "that are right",
    "rules": "that pass its other rules and compliance checks",
}


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "thresholds", "For each case. Shares are 1 by default; 0 switches one off."
    ).add_argument
    add("--min-answers", type=int, metavar="N", help="least number of answers (default 16)")
    for name, meaning in _SHARES.items():
        add(f"--min-{name}", type=float, metavar="SHARE", help=f"share of answers {meaning}")
    add("--allow-refusals", action="store_true", help="for cases that the model should decline")
    add("--allow-recorded", action="store_true", help="accept replayed answers; the verdict says so")
    add = parser.add_argument_group(
        "thresholds over all cases",
        "With an overall or a label accuracy, a case may be wrong, but must still not drift.",
    ).add_argument
    add("--min-overall-accuracy", type=float, metavar="SHARE", help="mean accuracy of a task's cases")
    add("--min-label-accuracy", type=float, metavar="SHARE", help="the same, for each expected decision")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="each is judged on its own, and all must pass")
    parser.add_argument("--junit", metavar="FILE", help="write JUnit XML")
    parser.add_argument("--summary", metavar="FILE", help="write Markdown (GitHub's job summary gets it unasked)")
    add_thresholds(parser)


def main(args: argparse.Namespace) -> int:
    options = given(args)
    verdict = harness.gate(options.pop("traces"), **options)
    show(verdict, args)
    if job_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(job_summary).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"\n{verdict.markdown()}")
    return 0 if verdict.passed else 1
