"""The sections on graded rules, and on how the evidence bears on each framework."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.checks import NOT_ASSESSED, PASSED, WORST_FIRST, Check, Status, worst
from harness.core.stats import grouped
from harness.display import Table, quote
from harness.gating.cases import CaseVerdict
from harness.gating.verdict import Gate
from harness.reporting.cases import finding
from harness.reporting.document import Part
from harness.reporting.exhibits import Exhibit

# framework -> its full name, what it asks, and what no check of a text can show
_CHECKED = {
    "ECOA": (
        "ECOA and Regulation B (12 CFR 1002)",
        "No prohibited basis in a credit decision; specific, true reasons and a full notice for an adverse action.",
        "how the decision was really made, and whether notices were sent",
    ),
    "FCRA": (
        "FCRA (15 USC 1681m, 1681g)",
        "A notice names the bureau and the consumer's rights, and gives any score with its key factors.",
        "whether a consumer report or score was really used",
    ),
    "GDPR": (
        "GDPR (Arts. 5, 9, 15, 22)",
        "Only the data needed; limits on special data; explanation and human review of automated decisions.",
        "legal basis, necessity, and whether a decision was solely automated",
    ),
}
_SUPPORTED = (
    (
        "EU AI Act (Arts. 12, 15, 72)",
        "Logs, consistent accuracy and robustness, and monitoring after release. It sets no figure. Arts. 12 and 15 "
        "apply to credit scoring of people from 2 December 2027.",
        "risk class, the system in service, and the monitoring plan",
    ),
    (
        "FSB guidance",
        "Non-binding. Its June 2026 draft covers stability under repeated queries, with thresholds set by each firm.",
        "whether the thresholds suit the use",
    ),
    (
        "SR 26-2",
        "Replaced SR 11-7 in April 2026. It leaves generative AI to the bank's own governance, and sets no threshold.",
        "that governance, and independent review",
    ),
)


@dataclass
class CheckCounts:
    """How one check came out over all answers."""

    counts: Counter[Status] = field(default_factory=Counter)
    examples: dict[str, tuple[str, Check]] = field(default_factory=dict)  # status -> where, and what

    def add(self, check: Check, count: int, where: str) -> None:
        self.counts[check.status] += count
        if check.status != PASSED:
            self.examples.setdefault(check.status, (where, check))

    @property
    def status(self) -> Status:
        return worst(self.counts)

    def __str__(self) -> str:
        return ", ".join(f"{self.counts[status]:,} {status}" for status in WORST_FIRST if self.counts[status])


CountsByCheck = dict[tuple[str, str], CheckCounts]  # by a check's name and rule


def tally_checks(cases: Sequence[CaseVerdict], others: Sequence[Exhibit]) -> CountsByCheck:
    """The checks of every answer, and those of other evidence that cite a rule."""
    tallies: CountsByCheck = defaultdict(CheckCounts)
    for case in cases:
        for answer, count in Counter(case.drift.answers).items():
            # An answer counts once for each check, at its worst.
            for key, checks in grouped(answer.checks, lambda check: (check.name, check.rule)).items():
                check = min(checks, key=lambda check: WORST_FIRST.index(check.status))
                tallies[key].add(check, count, f"Case {case.label}")
    for other in others:
        for check in other.result.checks:
            if check.rule:
                tallies[check.name, check.rule].add(check, 1, other.title)
    return tallies


def rules(tallies: CountsByCheck) -> list[Part]:
    rows = []
    for (name, rule), tally in tallies.items():
        where, check = tally.examples.get(tally.status, ("", None))
        example = quote(f"{where}: {finding(check)}", 400) if check is not None else None
        rows.append((f"{name}\n{rule}".strip(), tally.status, str(tally), example))
    if not rows:
        return ["Not assessed: no answer was graded by a rule."]
    note = "Each check at its worst over all answers, before any threshold. A warning does not fail the gate."
    return [note, Table(("check", "status", "answers", "example"), rows)]


def frameworks(verdict: Gate | None, others: Sequence[Exhibit], tallies: CountsByCheck, asked: set[str]) -> list[Part]:
    rows = [_checked_row(name, name in asked, tallies) for name in _CHECKED]
    support = "; ".join(dict.fromkeys(_support(verdict, others)))
    found = f"Supporting evidence only: {support}." if support else "None."
    rows += [(title, NOT_ASSESSED, asks, f"{found}\nNot assessed: {rest}.") for title, asks, rest in _SUPPORTED]
    note = (
        "A status is that of the automated checks named beside it, and is passed only if all of them were made. "
        "It is not a finding that a law is met, and this is not legal advice. "
        "No provision cited here sets a drift threshold: the thresholds are the firm's own. "
        "The rules are as read on 2 January 2027; the FSB guidance from summaries of it."
    )
    header = ("framework", "status", "what it asks", "evidence in this report")
    return [note, Table(header, rows)]


def _checked_row(framework: str, asked: bool, tallies: CountsByCheck) -> tuple[str, str, str, str]:
    from harness.compliance.frameworks import FRAMEWORKS

    title, asks, unseen = _CHECKED[framework]
    known = FRAMEWORKS[framework].values()
    made = {rule.name: tally for rule in known if (tally := tallies.get((rule.name, rule.source)))}
    if not made:
        why = "They were asked for, but none applied to these texts." if asked else "No case asked for them."
        return title, NOT_ASSESSED, asks, f"No checks were made. {why}"
    unmade = [rule.name for rule in known if rule.name not in made]
    statuses = [tally.status for tally in made.values()]
    status = worst([*statuses, NOT_ASSESSED] if unmade else statuses)
    lines = [f"{name}: {tally}." for name, tally in made.items()]
    lines.append(f"Not assessed: {'; '.join([*unmade, unseen])}.")
    return title, status, asks, "\n".join(lines)


def _support(verdict: Gate | None, others: Sequence[Exhibit]) -> Iterator[str]:
    if verdict is not None and verdict.cases:
        intact = all(scan.seal.passed for scan in verdict.scans)
        yield "a sealed log of each call" if intact else "a log of calls whose seal failed"
        for measure, words in (("identity", "repeat stability"), ("accuracy", "accuracy")):
            if any(case.drift.rates[measure] for case in verdict.cases):
                yield words
        yield f"the gate ({verdict.headline.lower()})"
    yield from (f"{other.title.lower()} ({other.result.status})" for other in others)
