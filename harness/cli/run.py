import argparse
from dataclasses import dataclass
from typing import Any

import harness
from harness.cli.common import add_model_options, given, show
from harness.cli.gate import add_thresholds
from harness.display import Block, Shown
from harness.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", required=True, nargs="+", action="extend", help="a built-in task, a task file, or FILE:NAME")
    add("--cases", metavar="FILE", help="take the cases from CSV, xlsx or JSONL")
    add("--sample", type=int, metavar="N", help="draw a seeded sample of the cases")
    add("--balanced", action="store_true", help="draw the sample evenly from each right decision")
    add("--only", nargs="+", metavar="ID", help="run just these cases")
    add("--corpus", metavar="FOLDER", help="retrieve from this folder")
    add("--database", metavar="FILE", help="use this SQLite file")
    add("--repeats", type=int, help="answers to each case (default 16)")
    add("--temperature", type=float, nargs="+", action="extend", help="one or more (default: the task's, or 0)")
    add("--seed", type=int, help="default: the task's, or 42")
    add("--fixed-seed", action="store_true", help="above temperature 0, give every repeat the same seed")
    add("--max-tokens", type=int, help="the longest answer (default: the task's)")
    add("--top-p", type=float, help="default: the task's")
    add("--prices", type=float, nargs=2, metavar=("IN", "OUT"), help="per million tokens, for the cost")
    add("--output", metavar="FILE", help="the trace (default: a new file in ./traces)")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="send the calls that the trace lacks or that failed")
    existing.add_argument("--overwrite", action="store_true", help="replace the trace")
    add("--dry-run", action="store_true", help="count calls and tokens, and send nothing")
    add("--max-calls", type=int, metavar="N", help="stop after N requests, retries included; --resume carries on")
    add("--stop-early", action="store_true", help="stop repeating a case once it is sure to fail the gate")
    add("--scheduler", metavar="ADDRESS", help="spread the cases over this Dask scheduler's workers")
    add_model_options(parser, several=True)
    add_thresholds(parser)


@dataclass(frozen=True, repr=False)
class _RunSummary(Shown):
    trace: Any
    figures: Any
    kept: bool

    def to_dict(self) -> dict[str, Any]:
        return self.trace.to_dict() | {"drift": self.figures.to_dict()}

    def blocks(self) -> list[Block]:
        where = f"Trace: {self.trace.path}" if self.kept else "Add --output to keep the trace of a replay."
        return [*self.trace.blocks(), *self.figures.blocks(), where]


def main(args: argparse.Namespace) -> int:
    options = given(args)
    gate_flags = {name: options.pop(name) for name in list(options) if name.startswith(("min_", "allow_"))}
    if args.stop_early:
        options["stop_early"] = gate_flags
    elif any(value is not False for value in gate_flags.values()):
        raise InputError("`run` does not judge. Thresholds go with --stop-early, or with `driftlab gate`.")
    trace = harness.run(**options)
    if args.dry_run:
        show(trace, args)
        return 0
    figures = harness.drift(trace)
    kept = bool(args.output) or not all(source["recorded"] for source in trace.summary["models"].values())
    show(_RunSummary(trace, figures, kept), args)
    return 0 if figures.complete else 1
