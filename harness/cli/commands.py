"""Each command: the public function behind it, what it takes by position, and what its exit code says."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness.cli.parsing import Command, Keywords
from harness.display import Block, Shown, printable
from harness.errors import InputError
from harness.options import MODEL_OPTIONS, OPTIONS, THRESHOLDS, Option

Workflow = Callable[..., Any]
Show = Callable[[Any], None]

_GENERATION = ("seed", "controls", "scope", "off_topic", "secret", "requests", "preamble")
_CHANGE = ("against", "margin")
_PROBE_RUN = ("temperature", "max_tokens", "resume", "overwrite")
_VERSION = {"ref": Option("NAME for the latest version, NAME@v2 or NAME@golden", "VERSION")}
_BASELINE = {"baseline": Option("it gives the suite, the policy and, unless you name one, the model", "BASELINE")}
_GENERATOR_SEED = {"seed": Option("of the generator (default 42)", int)}


def say(message: object) -> None:
    """One line on standard error, which leaves standard output to the result."""
    print(f"driftlab: {printable(message)}", file=sys.stderr)


def _exits_by(succeeded: Callable[[Any], object]) -> Callable[[Workflow, Keywords, Show], int]:
    def main(function: Workflow, options: Keywords, show: Show) -> int:
        files = options.pop("files", [])
        result = function(*files, **options)
        show(result)
        return 0 if succeeded(result) else 1

    return main


_does_a_job = _exits_by(lambda _: True)
_gives_a_verdict = _exits_by(bool)


@dataclass(frozen=True, repr=False)
class _RunSummary(Shown):
    path: Path
    figures: Any
    is_named: bool

    def to_dict(self) -> dict[str, Any]:
        return {"trace": str(self.path)} | self.figures.provenance[0].to_dict() | {"drift": self.figures.to_dict()}

    def blocks(self) -> list[Block]:
        (provenance,) = self.figures.provenance
        is_kept = self.is_named or len(provenance.recorded) < len(provenance.identities)
        where = f"Trace: {self.path}" if is_kept else "Add --output to keep the trace of a replay."
        return [str(provenance), *self.figures.blocks(), where]


def _run(run: Workflow, options: Keywords, show: Show) -> int:
    thresholds = {name: options.pop(name) for name in THRESHOLDS if name in options and name not in _CHANGE}
    if options.get("stop_early"):
        options["stop_early"] = thresholds
    elif thresholds:
        raise InputError("`run` does not judge. Thresholds go with --stop-early, or with `driftlab gate`.")
    trace = run(**options)
    if options.get("dry_run"):
        show(trace)
        return 0
    figures = harness.drift(trace)
    show(_RunSummary(trace.path, figures, "output" in options))
    return 0 if figures.complete else 1


def _gate(gate: Workflow, options: Keywords, show: Show) -> int:
    verdict = gate(options.pop("files"), **options)
    show(verdict)
    if job_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(job_summary).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"\n{verdict.markdown()}")
    return 0 if verdict else 1


def _report(report: Workflow, options: Keywords, show: Show) -> int:
    """A report of a failure is a job done, so it exits 0. Stopping a pipeline is the gate's job."""
    return _does_a_job(report, {"output": "report.html"} | options, show)


def _judge(judge: Workflow, options: Keywords, show: Show) -> int:
    if "resend" in options:
        from harness.judging import resend

        if unused := options.keys() & {"method", "sample", "output", "resume", "overwrite"}:
            raise InputError(f"--resend does not take --{min(unused)}.")
        options |= {"audit": options.pop("source"), "query_ids": options.pop("resend")}
        return _gives_a_verdict(resend, options, show)
    if "repeats" in options:
        raise InputError("--repeats goes with --resend. Judge once, then send the audit's requests again.")
    code = _exits_by(lambda audit: audit.complete)(judge, options, show)
    where = f"Audit: {options['output']}" if "output" in options else "Add --output FILE to keep the audit."
    print(where, file=sys.stderr)
    return code


def _probes(action: Workflow, options: Keywords, show: Show) -> int:
    from harness.tables import read_text

    for name in options.keys() & {"requests", "off_topic"}:
        options[name] = [line for line in read_text(options[name]).splitlines() if line.strip()]
    return _exits_by(lambda result: getattr(result, "passed", True))(action, options, show)


def _promote(promote: Workflow, options: Keywords, show: Show) -> int:
    try:
        return _does_a_job(promote, options, show)
    except harness.dataset.NotPromoted as refusal:
        say(refusal)
        return 1  # a verdict, not bad input


def _baseline(baseline: Workflow, options: Keywords, show: Show) -> int:
    from harness.packs.signing import public_key_path

    show(baseline(**options))
    if not options.get("dry_run"):
        print(f"Reviewers need your public key: {public_key_path(options.get('key'))}", file=sys.stderr)
    return 0


def _monitor(monitor: Workflow, options: Keywords, show: Show) -> int:
    def notify(news: object) -> None:
        if isinstance(news, str):
            say(news)
        else:
            show(news)

    return _gives_a_verdict(monitor, options | {"notify": notify}, show)


def _files(what: str) -> dict[str, Option]:
    return {"files": Option(what, "FILE", many=True)}


def _output(what: str) -> dict[str, Option]:
    return {"output": Option(what, "FILE")}


COMMANDS = {
    "run": Command(
        "ask a model each case many times, and save every call in a trace",
        "harness:run",
        _run,
        forwarded=THRESHOLDS,
        own=_output("the trace (default: a new file in ./traces)")
        | {name: OPTIONS[name]._replace(many=True) for name in ("task", "model", "temperature")},
    ),
    "regrade": Command(
        "read and score a trace's answers again, asking the model nothing",
        "harness:regrade",
        _does_a_job,
        {"trace": Option("a finished trace", "TRACE")},
        own=_output("the new trace"),
    ),
    "ingest": Command(
        "turn logs that other tools wrote into a trace",
        "harness:ingest",
        _does_a_job,
        _files("logs: OpenAI batches, OpenTelemetry spans, promptfoo, Inspect, or any JSONL, JSON, CSV or xlsx"),
        own=_output("the trace"),
    ),
    "drift": Command(
        "drift figures of traces, or of logs made elsewhere",
        "harness:drift",
        _exits_by(lambda figures: figures.intact and any(case.answers for case in figures.cases)),
        _files("traces, or logs that `ingest` reads with no --map"),
    ),
    "gate": Command(
        "pass or fail a trace, for CI",
        "harness:gate",
        _gate,
        _files("traces; each is judged on its own, and all must pass"),
        THRESHOLDS,
    ),
    "explain": Command(
        "say why answers drift, and what each remedy would give and cost",
        "harness:explain",
        _exits_by(lambda explanation: explanation.intact),
        _files("traces; runs of the same cases under other settings serve as experiments"),
    ),
    "compare": Command(
        "set models or providers side by side",
        "harness:compare",
        _exits_by(lambda comparison: comparison.figures.intact),
        _files("traces or logs; the first model is the reference"),
    ),
    "report": Command(
        "write an HTML or PDF report",
        "harness:report",
        _report,
        _files("traces, judge audits, probe results, reviews, baselines or evidence packs"),
        THRESHOLDS,
        _output("ends in .html or .pdf (default report.html)"),
    ),
    "judge": Command(
        "judge RAG answers, with an audit file",
        "harness:judge",
        _judge,
        {"source": Option("a rag trace, a table of question, documents and response, or an audit", "FILE")},
        MODEL_OPTIONS,
        _output("the audit file, such as audit.json")
        | {
            "temperature": Option("the judge's", float),
            "resend": Option("with an audit as FILE, send these query ids' requests again, or all", int, many=True),
            "repeats": Option("with --resend, times to send each (default 3)", int),
        },
    ),
    "trend": Command(
        "follow traffic over time, and date each change",
        "harness:trend",
        _gives_a_verdict,
        _files("traces, such as ingest makes of a log"),
        own=_output("save the result as JSON, for `driftlab report`")
        | {
            "every": Option("day, week or month", "PERIOD"),
            "timezone": Option("where a day begins, such as Europe/London", "ZONE"),
        },
    ),
    "review": Command(
        "draw a sheet for a person to label; then, given the sheet, say how far the checks agree with them",
        "harness:review",
        _gives_a_verdict,
        {"source": Option("a trace or a judge audit; or a sheet that has been filled in", "FILE")},
        own=_output("the sheet to draw: .xlsx or .csv")
        | {
            "seed": Option("of the sample", int),
            "drawn_from": Option("the sheet's trace or audit, if it has moved", "FILE"),
        },
    ),
    "probes export": Command(
        "write a sheet of prompts, to be answered by a system that driftlab cannot reach",
        "harness.probes:export",
        _probes,
        forwarded=_GENERATION,
        own=_output("the sheet: .csv, .xlsx or .jsonl") | _GENERATOR_SEED,
        needs=("output",),
    ),
    "probes score": Command(
        "score a filled-in sheet, or the trace of a probe run",
        "harness.probes:score",
        _probes,
        {"sheet": Option("the sheet or the trace", "FILE")},
        own=_output("save the result as JSON, for `driftlab report`"),
    ),
    "probes run": Command(
        "generate probes, ask a model and score its answers",
        "harness.probes:run",
        _probes,
        forwarded=(*_GENERATION, "dataset", "store", "paraphraser", *_PROBE_RUN, *MODEL_OPTIONS),
        own=_output("save the result as JSON, for `driftlab report`") | _GENERATOR_SEED,
    ),
    "dataset add": Command(
        "store a table, or a trace's prompts, as a dataset's next version",
        "harness.dataset:add",
        _does_a_job,
        {
            "name": Option("lower-case letters, digits, _ and -", "NAME"),
            "source": Option("CSV, xlsx, JSONL, JSON or Parquet; or a trace", "FILE"),
        },
        own={
            "seed": Option("the generator's seed", int),
            "failing": Option("of a trace, the calls that failed or did not pass", bool),
            "changed": Option("of a trace, the calls that differ from their case's usual answer before --since", bool),
            "since": Option("of a trace, only the calls from this date on, such as 2025-01-31", "DATE"),
        },
    ),
    "dataset check": Command(
        "check a version's quality; rules given here stay with the dataset",
        "harness.dataset:check",
        _gives_a_verdict,
        _VERSION,
    ),
    "dataset promote": Command("make a checked version the golden one", "harness.dataset:promote", _promote, _VERSION),
    "dataset log": Command(
        "list versions and promotions",
        "harness.dataset:log",
        _does_a_job,
        {"name": Option("one dataset (default: all)", "NAME")},
    ),
    "dataset path": Command("print a version's file, for --cases", "harness.dataset:path", _does_a_job, _VERSION),
    "baseline": Command(
        "record and sign how a system answers a suite",
        "harness:baseline",
        _baseline,
        forwarded=MODEL_OPTIONS,
        own=_output("the signed baseline"),
    ),
    "check": Command(
        "run a baseline's suite again, into a signed evidence pack",
        "harness:check",
        _gives_a_verdict,
        _BASELINE,
        MODEL_OPTIONS,
        _output("the pack (default: the next one beside the baseline)")
        | {"seed": Option("fixes the calls' seeds and order (default: new ones for each pack)", int)},
    ),
    "monitor": Command(
        "add the next pack to a folder of history", "harness:monitor", _monitor, _BASELINE, ("judge", *MODEL_OPTIONS)
    ),
    "sign": Command(
        "sign a decision on these exact files",
        "harness:sign",
        _does_a_job,
        _files("the traces, packs, reports or other files that the decision rests on"),
        own=_output("the sign-off, such as approval.json")
        | {
            "by": Option("who decides", "NAME"),
            "decision": Option("approved or rejected", "WORD"),
            "note": Option("the conditions of an approval, or the reason for a rejection", "TEXT"),
        },
    ),
    "verify": Command(
        "re-check a file of evidence, with no model and no network",
        "harness:verify",
        _gives_a_verdict,
        {"file": Option("a trace, a judge audit, a probe result, a baseline, a pack or a sign-off", "FILE")},
    ),
    "filings": Command(
        "download 10-Ks from EDGAR",
        "harness:filings",
        _does_a_job,
        {"tickers": Option("such as JPM or BRK.B, or a CIK number", "TICKER", many=True)},
        own={
            "output": Option("where to save them", "FOLDER"),
            "base_url": Option("a mirror of EDGAR (or set EDGAR_BASE_URL)", "URL"),
        },
    ),
    "init": Command(
        "lay out the labs in a folder",
        "harness:init",
        _does_a_job,
        {"folder": Option("a new folder, or one to complete; no file in it is replaced", "DIR")},
    ),
    "doctor": Command("check that this computer is ready", "harness:doctor", _gives_a_verdict, forwarded=MODEL_OPTIONS),
}
