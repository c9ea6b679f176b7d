"""`report`: from evidence to one document with one verdict."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.checks import Check, Result
from harness.core.evidence import Evidence
from harness.display import Block, shortened
from harness.errors import InputError
from harness.gating.cases import CaseVerdict
from harness.gating.thresholds import Thresholds
from harness.gating.verdict import Gate, headline_of
from harness.gating.workflow import judge_traces
from harness.measuring.comparison import Comparison
from harness.measuring.drift import field_tables
from harness.paths import Source, replacing, shown_paths
from harness.reporting import files, findings, frameworks, models, opening
from harness.reporting.cases import worst_cases
from harness.reporting.configuration import SetUps, configuration
from harness.reporting.document import Note, Outline, Part, Section, bounded, masked
from harness.reporting.exhibits import Exhibit, sort_sources
from harness.reporting.page import as_html
from harness.reporting.wording import Glossary
from harness.trending import Trend

TITLE = "Model output report"
MATERIALITY = 0.05
_NOTEBOOK_BYTES = 1_000_000  # the frame is saved with the notebook
SectionParts = tuple[str, Iterable[Part]]  # a section's title and parts


@dataclass(frozen=True, repr=False)
class Report(Evidence):
    """A report, which is true only if all its evidence passed. It shows itself in a notebook; `save` writes it."""

    title = "Report"

    document: Outline
    verdicts: Result
    path: Path | None = None

    @property
    def result(self) -> Result:
        return self.verdicts

    def html(self) -> str:
        """The whole page."""
        return as_html(self.document)

    def save(self, output: Source, overwrite: bool = False) -> Path:
        """Write the report as HTML or PDF, by the file's ending. Unless `overwrite`, it replaces only a report."""
        path = files.report_path(output, overwrite)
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
        page = as_html(self.document, _NOTEBOOK_BYTES).replace("<head>", '<head><base href="about:srcdoc">', 1)
        frame = f'<iframe sandbox="allow-scripts" title="Report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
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
    overwrite: bool = False,
    **thresholds: Any,
) -> Report:
    """Report on traces, comparisons, judge audits, probe results, packs and baselines, given as files or as results.

    Traces are judged by the gate, whose keywords this takes. `output` ends in .html or .pdf, and replaces only an
    earlier report unless you `overwrite`. Packs and baselines must be signed by `public_key`, by default your own.
    """
    chosen = Thresholds.of(thresholds)
    traces, others, names = sort_sources(sources, public_key)
    if not traces and not others:
        raise InputError("Name at least one trace or other evidence file. The file to write goes in --output.")
    old = Path(chosen.against) if chosen.against else None
    if old and not traces:
        raise InputError("--against needs a new trace to judge.")
    if old:
        names = shown_paths([*names, old])
    path = None if output is None else files.report_path(output, overwrite, names)
    if path:
        files.refuse_signed(path, others)
    set_ups = SetUps()
    verdict = judge_traces(traces, chosen, names, materiality, set_ups.add) if traces else None

    options = chosen.flags(names[old] if old else None)
    if materiality != MATERIALITY:
        options += ["--materiality", str(materiality)]
    if title != TITLE:
        options.append(f"--title={title}")
    material = _Material(verdict, set_ups, others, materiality)
    outline = material.outline(title, files.recompute(names, others, options, public_key, old))
    made = Report(outline, material.result, path)
    if path:
        made.save(path, overwrite)
    return made


class _Material:
    """All that a report is written from. `verdict` is None without a trace."""

    def __init__(self, verdict: Gate | None, set_ups: SetUps, others: Sequence[Exhibit], materiality: float) -> None:
        self.verdict, self.set_ups, self.others, self.materiality = verdict, set_ups, others, materiality
        # One check for each piece of evidence, so that one with no checks counts as not assessed.
        checks = [other.check for other in others]
        self.sides: list[models.Side] = []
        self.ranked: list[CaseVerdict] = []
        if verdict is not None:
            checks.insert(0, Check(verdict.title, verdict.result.status, verdict.reason))
            self.sides = models.sides(verdict)
            self.ranked = sorted(verdict.cases, key=lambda case: case.rank)
        self.result = Result(tuple(checks))

    def outline(self, title: str, recomputing: Iterable[Part]) -> Outline:
        verdict, others = self.verdict, self.others
        is_recorded = any(getattr(source, "recorded", False) for source in (verdict, *(one.shown for one in others)))
        headline = headline_of(self.result, verdict is not None and bool(verdict.imported), is_recorded)
        found = opening.standings(verdict, others)
        reason = masked(opening.reason(found, verdict, others))
        compared = list(bounded(self._comparisons()))
        facts = [(name, shortened(masked(text), 300)) for name, text in opening.facts(verdict, others)]

        drafts: list[SectionParts] = [("Summary", [opening.summary(found)])] if len(found) > 1 else []
        drafts += [*self._sections(), (files.TITLE, recomputing)]
        glossary = Glossary(other.title for other in others)
        terms = glossary.explain([headline, reason, *compared, *map(" ".join, facts)])
        sections = []
        for heading, draft in drafts:
            if parts := list(bounded(draft)):
                new_terms = glossary.explain([heading, *parts])
                sections.append(Section(masked(heading), [Note(new_terms), *parts] if new_terms else parts))
        title = shortened(masked(title), 200)
        return Outline(title, self.result.status, headline, reason, compared, facts, terms, sections, self.ranked)

    def _comparisons(self) -> Iterator[Part]:
        if len(self.sides) > 1:
            yield from models.comparison([side.model for side in self.sides], [side.verdict for side in self.sides])
        for other in self.others:
            if isinstance(other.shown, Comparison):
                yield from models.comparison(other.shown.figures.models)

    def _sections(self) -> Iterator[SectionParts]:
        """To add a section, yield its title and its parts. One with no parts is left out."""
        verdict, ranked = self.verdict, self.ranked
        tallies = frameworks.tally_checks(ranked, self.others)
        if verdict is not None:
            yield "Drift gate", findings.gate_checks(verdict)
            yield "The change from the old system", verdict.against.blocks() if verdict.against else ()
        if verdict is not None and ranked:
            measured = [side.model for side in self.sides]
            yield "Worst cases", worst_cases(ranked)
            yield "Rates", findings.rates(measured, ranked)
            yield "Models compared", models.pair_by_pair(measured, self.materiality)
            yield "Accuracy by label", findings.by_label(verdict)
            yield "Accuracy by field", field_tables(measured)
            yield "Faults by kind", findings.faults(ranked, self.materiality)
            yield "Rules and compliance checks", frameworks.rules(tallies)
        for other in self.others:
            shown = other.shown
            yield other.name, findings.over_time(shown) if isinstance(shown, Trend) else shown.blocks()
        yield "Evidence by framework", frameworks.frameworks(verdict, self.others, tallies, self.set_ups.frameworks)
        if verdict is not None and ranked:
            yield "Configuration", configuration(verdict, self.set_ups)
        yield "Limits", findings.limits(verdict)
