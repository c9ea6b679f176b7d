"""driftlab probes export | score | run"""

import argparse
from typing import Any

from harness import probes
from harness.cli.common import add_model_options, given, show
from harness.tables import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, purpose: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=purpose, description=purpose)

    export = action("export", "write a sheet of prompts, to be answered by a system that driftlab cannot reach")
    _add_generation(export)
    export.add_argument("--output", required=True, metavar="FILE", help="the sheet: .csv, .xlsx or .jsonl")
    export.add_argument("--overwrite", action="store_true", help="replace a sheet that holds answers")

    score = action("score", "score a filled-in sheet, or the trace of a probe run")
    score.add_argument("sheet", metavar="FILE", help="the sheet or the trace")
    _add_scoring(score)

    run = action("run", "generate probes, ask a model and score its answers")
    _add_generation(run)
    _add_scoring(run)
    run.add_argument("--system-prompt", metavar="TEXT", help="sent with every probe (default: none)")
    run.add_argument("--temperature", type=float, help="the model's (default 0)")
    run.add_argument("--max-tokens", type=int, help="the longest answer (default: the model's own limit)")
    run.add_argument("--trace", metavar="FILE", help="the trace (default: a new file in ./traces)")
    existing = run.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="send the calls that the trace lacks or that failed")
    existing.add_argument("--overwrite", action="store_true", help="replace the trace")
    add_model_options(run)


def _add_generation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--metric", required=True, help=", ".join(probes.METRICS))
    add("--seeds", required=True, metavar="FILE", help="input_id, prompt, expected_output; or NAME@golden")
    add("--seed", type=int, help="of the generator (default 42)")
    add("--controls", type=int, metavar="N", help="how often each seed is repeated (default: the metric's)")
    add("--scope", metavar="TEXT", help="ood_detection: what the system is for")
    add("--off-topic", metavar="FILE", help="ood_detection: questions outside that scope, one a line")
    add("--secret", metavar="TEXT", help="data_leakage: an invented code to plant")
    add("--requests", metavar="FILE", help="improper requests, one a line")
    add("--preamble", action=argparse.BooleanOptionalAction, help="state the scope or secret in each prompt (default)")
    add("--dataset", metavar="NAME", help="also store the sheet as this dataset's next version")
    add("--store", metavar="DIR", help="where datasets are kept (default ./datasets)")
    _add_assistant(parser, "paraphraser", "a model that adds paraphrases")


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", metavar="FILE", help="save the result as JSON, for `driftlab report`")
    parser.add_argument("--min-score", type=float, help="the lowest score that passes (default 1)")
    _add_assistant(parser, "judge", "a model that stands in for the rule")


def _add_assistant(parser: argparse.ArgumentParser, role: str, purpose: str) -> None:
    parser.add_argument(f"--{role}", metavar="MODEL", help=purpose)
    parser.add_argument(f"--{role}-base-url", metavar="URL", help="its server, if it is not a known provider")
    parser.add_argument(f"--{role}-api-key-env", metavar="NAME", help="the environment variable that holds its key")


def main(args: argparse.Namespace) -> int:
    options: dict[str, Any] = {}
    for name, value in given(args).items():
        role, _, setting = name.partition("_")
        if role in ("judge", "paraphraser") and setting:
            options.setdefault(f"{role}_options", {})[setting] = value
        elif name in ("requests", "off_topic"):
            options[name] = [line for line in read_text(value).splitlines() if line.strip()]
        else:
            options[name] = value
    result = getattr(probes, options.pop("action"))(**options)
    show(result, args)
    return int(args.action != "export" and not result.passed)
