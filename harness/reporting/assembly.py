"""`report`: from evidence to one document with one verdict."""

import html
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.checks import Check, Result
from harness.core.evidence import Evidence, Source
from harness.core.stats import percent, wilson
from harness.display import Block, Table, counted, listed
from harness.errors import InputError
from harness.gating.thresholds import Thresholds
from harness.gating.verdict import Gate, describe, judge_traces
from harness.hashing import file_sha256
from harness.paths import replacing, shown_path
from harness.reporting import findings, frameworks
from harness.reporting.configuration import configuration, period
from harness.reporting.document import Command, Document, Part, Section, bounded, clipped
from harness.reporting.exhibits import Exhibit, sort_sources
from harness.reporting.page import as_html

TITLE = "Model output report"
MATERIALITY = 0.05
_TRACE_LIMITS = (
    "Agreement is not correctness: a model can repeat a wrong answer perfectly. Accuracy covers only cases with a "
    "right answer on record.",
    "Facts, refusals and compliance checks are read by rules written for English, which can miss and can misfire.",
    "The seal shows an edited, lost or reordered line. Someone who recomputes it can hide an edit; only a signed "
    "evidence pack resists that.",
    "Card, IBAN, social security and phone numbers and email addresses are masked in quoted answers and prompts. "
    "Names and other personal data are not, and the trace holds everything unmasked.",
)


@dataclass(frozen=True, repr=False)
class Report(Evidence):
    """A report, which is true only if all its evidence passed. It shows itself in a notebook; `save` writes it."""

    title = "Report"

    document: Document
    verdicts: Result
    path: Path | None = None

    @property
    def result(self) -> Result:
        return self.verdicts

    def html(self) -> str:
        """The whole page."""
        return as_html(self.document)

    def save(self, output: Source) -> Path:
        """Write the report as HTML or PDF, by the file's ending."""
        path = _output_path(output)
        with replacing(path) as scratch:
            if path.suffix.lower() == ".pdf":
                from harness.reporting.pdf import as_pdf

                scratch.write_bytes(as_pdf(self.document))
            else:
                scratch.write_bytes(self.html().encode(errors="replace"))
        return path

    def blocks(self) -> list[Block]:
        verdict = f"{self.document.headline}. {self.document.reason}"
        return [verdict, f"Report: {self.path}"] if self.path else [verdict]

    def _repr_html_(self) -> str:
        style = "width:100%;height:640px;border:1px solid #ccc"
        # Without a base of its own, the frame's links to its sections would lead to the notebook.
        page = html.escape(self.html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        frame = f'<iframe sandbox title="Report" style="{style}" srcdoc="{page}"></iframe>'
        return super()._repr_html_() + frame

    def to_dict(self) -> dict[str, Any]:
        verdict = {"verdict": self.document.headline, "reason": self.document.reason}
        return {"report": self.path and str(self.path)} | verdict | self.result.to_dict()


def report(
    *sources: Any,
    output: Source | None = None,
    title: str = TITLE,
    materiality: float = MATERIALITY,
    public_key: Source | None = None,
    **thresholds: Any,
) -> Report:
    """Report on traces, judge audits, probe results, packs and baselines, given as files or as results.

    Traces are judged by the gate, whose keywords this takes. `output` ends in .html or .pdf. Packs and baselines
    must be signed by `public_key`, by default your own.
    """
    chosen, path = Thresholds.of(thresholds), None if output is None else _output_path(output)
    traces, others = sort_sources(sources, public_key)
    if not traces and not others:
        raise InputError("Name at least one trace or other evidence file. The file to write goes in --output.")
    files = [*traces, *(other.path for other in others if other.path)]
    if path and path.resolve() in map(Path.resolve, files):
        raise InputError(f"{path} is one of the files to report on. Choose another --output.")
    verdict = judge_traces(traces, chosen, materiality) if traces else None
    result = Result(tuple(_verdicts(verdict, others)))
    options = chosen.flags() + ["--materiality", str(materiality)] * (materiality != MATERIALITY)
    options += ["--title", title] * (title != TITLE)
    options += ["--public-key", shown_path(Path(public_key))] if public_key else []
    sections = [*_sections(verdict, others, result, materiality), _recompute(verdict, others, files, options)]
    headline = "Passed" if result.passed else result.status.capitalize()
    recorded = any(getattr(source, "recorded", False) for source in (verdict, *(other.shown for other in others)))
    document = Document(
        clipped(title, 200),
        result.status,
        headline + ", on recorded answers" * recorded,
        clipped(_reason(verdict, others), 900),
        [(name, clipped(text, 300)) for name, text in _facts(verdict, others)],
        [bounded(section) for section in sections],
    )
    made = Report(document, result, path)
    if path:
        made.save(path)
    return made


def _output_path(output: Source) -> Path:
    path = Path(output).expanduser()
    if path.suffix.lower() not in (".html", ".htm", ".pdf") or path.is_dir():
        raise InputError(f"A report is a file whose name ends in .html or .pdf, not {path.name!r}.")
    return path


def _name(other: Exhibit) -> str:
    return f"{other.title}: {shown_path(other.path)}" if other.path else other.title


def _verdicts(verdict: Gate | None, others: Sequence[Exhibit]) -> Iterator[Check]:
    """One check for each piece of evidence, so that one with no checks counts as not assessed."""
    if verdict is not None:
        yield Check("Drift gate", verdict.result.status, verdict.reason)
    for other in others:
        checks = other.result.checks
        worst = [check for check in checks if check.status == other.result.status]
        tally = f"{other.result.status.capitalize()} in {len(worst)} of {counted(len(checks), 'check')}."
        detail = " ".join(f"{check.name}: {check.reason}" for check in worst[:2] if check.reason)
        yield Check(_name(other), other.result.status, clipped(f"{tally} {detail}".strip(), 400))


def _reason(verdict: Gate | None, others: Sequence[Exhibit]) -> str:
    checks = list(_verdicts(verdict, others))
    if len(checks) == 1:
        return checks[0].reason
    short = [f"{check.name}: {check.reason}" for check in checks if check.status != "passed"]
    return "\n".join(short) or f"All {len(checks)} pieces of evidence passed."


def _facts(verdict: Gate | None, others: Sequence[Exhibit]) -> Iterator[tuple[str, str]]:
    if verdict is not None and verdict.cases:
        drifts = [case.drift for case in verdict.cases]
        recorded = {model for scan in verdict.scans for model in scan.provenance.recorded}
        live = listed(dict.fromkeys(drift.key.model for drift in drifts if drift.key.model not in recorded))
        sources = [f"Live, from {live}"] * bool(live)
        sources += [f"Replayed from a recording of {listed(verdict.recorded)}"] * bool(recorded)
        answered, calls = sum(len(drift.answers) for drift in drifts), sum(drift.calls for drift in drifts)
        yield "Task", listed(dict.fromkeys(drift.key.task for drift in drifts))
        yield "Answers", ". ".join(sources)
        yield "Calls", f"{answered:,} of {calls:,} answered, over {counted(len(drifts), 'case')}"
        if len(verdict.accuracies) == 1 and (accuracy := verdict.accuracies[0].overall):
            yield "Accuracy", str(accuracy)
        yield "Recorded" if not live else "Run", period([one.provenance for one in verdict.scans if one.calls])
    if others:
        yield "Evidence", listed(_name(other) + f" ({listed(other.models)})" * bool(other.models) for other in others)


def _sections(verdict: Gate | None, others: Sequence[Exhibit], result: Result, materiality: float) -> Iterator[Section]:
    tallies = frameworks.tally_checks(() if verdict is None else verdict.cases, others)
    if len(result.checks) > 1:
        rows = [(check.name, check.status, check.reason) for check in result.checks]
        yield Section("Summary", [Table(("evidence", "status", "finding"), rows)])
    if verdict is not None:
        how = "Each case is judged on its own" + ", apart from accuracy" * verdict.thresholds.pools_accuracy
        yield Section("Drift gate", [f"{how}. {verdict.terms()}", verdict.check_table()])
        if verdict.cases:
            yield findings.rates(verdict)
            yield from findings.by_label(verdict)
            yield findings.worst_cases(verdict)
            yield findings.faults(verdict, materiality)
            yield frameworks.rules(tallies)
    for other in others:
        yield Section(_name(other), other.shown.blocks())
    yield frameworks.frameworks(verdict, others, tallies)
    if verdict is not None and verdict.cases:
        yield configuration(verdict)
    yield Section("Limits", list(_limits(verdict)))


def _limits(verdict: Gate | None) -> Iterator[str]:
    yield "The findings hold for these cases, settings and dates. Other prompts, loads or hardware may differ."
    if verdict is None:
        yield "No trace was given, so the drift gate was not applied."
        return
    if verdict.recorded:
        yield "Recorded answers show how the model answered when it was recorded, not how it answers now."
    if fewest := min(filter(None, (len(case.drift.answers) for case in verdict.cases)), default=0):
        yield (
            f"Rare drift can go unseen. After {counted(fewest, 'identical answer')} to a case, the 95% interval still "
            f"reaches down to {percent(wilson(1, fewest)[0])}."
        )
    yield from _TRACE_LIMITS


def _recompute(verdict: Gate | None, others: Sequence[Exhibit], files: list[Path], options: list[str]) -> Section:
    seals = {scan.path: describe([scan.seal]) for scan in (() if verdict is None else verdict.scans)}
    rows = [
        (shown_path(path), f"SHA-256 {file_sha256(path)}" + f"\nSeal: {seals.get(path)}" * (path in seals))
        for path in files
    ]
    parts: list[Part] = []
    if files:
        command = shlex.join(["driftlab", "report", *map(shown_path, files), *options, "--output", "report.html"])
        intro = f"Given these files, driftlab {version('driftlab')} makes this report again without calling a model:"
        parts += [Table(("file", "hashes"), rows), intro, Command(command)]
    if unsaved := [other.title for other in others if not other.path]:
        parts.append(f"Passed in from Python, so with no file to hash or recompute from: {listed(unsaved)}.")
    return Section("Files, and how to recompute this report", parts)
