"""May the new system replace the old? Accuracy on the same cases, overall and by label and field."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Status, worst
from harness.core.scoring import FIELD
from harness.core.stats import ALPHA, Difference, pair_agreement, paired_difference
from harness.display import Block, Table, counted, listed
from harness.errors import InputError
from harness.measuring.answers import REFERRAL, Answer
from harness.measuring.scan import Scan, scan_trace

ChangeVerdict = Literal["no worse", "worse", "undecided"]
GradedPart = tuple[str, str]  # a kind and a name, such as ("label", "HIGH")
CaseName = tuple[str, str]  # a task and a case id
OVERALL: GradedPart = ("overall", "accuracy")
OTHER_RULES: GradedPart = ("rules", "other rules")
MOST_SHOWN = 20
_MOST_CASES_NEEDED = 10**7
# Any sizes keep an always-valid interval valid. A part has few cases, so it can show only a large loss.
_OVERALL_GAP, _PART_GAP = 0.08, 0.5
_PLANNED_LOOK = 0.7  # the share of the usual allowance for error that each planned look gets
_STATUS: dict[ChangeVerdict, Status] = {"no worse": PASSED, "worse": FAILED, "undecided": NOT_ASSESSED}


@dataclass(frozen=True)
class Graded:
    """One side's answers to one case."""

    expected: str | None
    answers: list[Answer]

    def shares(self, unread_is_wrong: bool) -> dict[GradedPart, float]:
        """What could not be read counts against the new system, and must not lower the bar that the old one sets."""
        marks = defaultdict(list)
        for answer in self.answers:
            for part, result in _results_by_part(answer.checks, self.expected):
                if unread_is_wrong or result != NOT_ASSESSED:
                    marks[part].append(result in (PASSED, WARNING))
        return {part: sum(passes) / len(passes) for part, passes in marks.items()}

    @property
    def parts(self) -> set[GradedPart]:
        """Its label, whether or not it was answered, and the fields that it was graded on."""
        fields = {part for part in self.shares(unread_is_wrong=True) if part[0] == "field"}
        return fields if self.expected is None else fields | {("label", self.expected)}

    @property
    def steadiness(self) -> float | None:
        """The chance that two of its answers agree, which does not depend on how many there are."""
        said = [answer.text if answer.decision is None else answer.decision for answer in self.answers]
        # What is unread or referred agrees with nothing.
        told_apart = [value if value and value != REFERRAL else object() for value in said]
        return pair_agreement(told_apart) if len(said) > 1 else None


@lru_cache(maxsize=4096)
def _results_by_part(checks: tuple[Check, ...], expected: str | None) -> list[tuple[GradedPart, Status]]:
    accuracy = [check for check in checks if check.accuracy]
    parts = {OVERALL: accuracy, OTHER_RULES: [check for check in checks if not check.accuracy]}
    if expected is not None:
        parts["label", expected] = [check for check in accuracy if check.name == "decision"]
    for check in accuracy:
        if check.name.startswith(FIELD):
            parts["field", check.name.removeprefix(FIELD)] = [check]
    return [(part, worst(check.status for check in own)) for part, own in parts.items() if own]


def scan_old(trace: str) -> Scan:
    scan = scan_trace(Path(trace))
    if not scan.seal.passed:
        raise InputError(f"{scan.path.name} cannot serve for --against. {scan.seal.reason}")
    return scan


def graded_cases(scan: Scan) -> dict[CaseName, Graded]:
    """By task and case id. A lone task is paired whatever its name."""
    if len({(key.model, key.temperature) for key in scan.cases}) > 1:
        raise InputError(f"{scan.path.name} holds several models or temperatures. --against needs one on each side.")
    has_one_task = len({key.task for key in scan.cases}) == 1
    cases = {}
    for key, calls in scan.cases.items():
        answers = [one for one in calls.outcomes if isinstance(one, Answer)]
        cases["" if has_one_task else key.task, key.case_id] = Graded(calls.expected, answers)
    return cases


def common_cases(old: Mapping[CaseName, Graded], new: Mapping[CaseName, Graded]) -> list[CaseName]:
    common = sorted(old.keys() & new.keys())
    for key in common:
        if (old[key].expected or "").casefold() != (new[key].expected or "").casefold():
            raise InputError(
                f"Case {key[1]!r} expects {old[key].expected} in the old trace and {new[key].expected} in the new. "
                "Grade both by the same task, with driftlab regrade."
            )
    return common


@dataclass(frozen=True)
class Change:
    """The new system's accuracy less the old one's, and the `verdict` at a `margin`."""

    old: Mapping[CaseName, Graded]
    new: Mapping[CaseName, Graded]
    margin: float
    planned: tuple[int, int] | None = None  # the cases and repeats of a run that could stop at any call
    old_source: str = "the old trace"

    @cached_property
    def always_valid(self) -> bool:
        """Whether the intervals must allow for every look. Two looks are planned: after one pass, and at the end."""
        if self.planned is None:
            return False
        cases, repeats = self.planned
        return len(self.new) < cases or {len(case.answers) for case in self.new.values()} not in ({1}, {repeats})

    @cached_property
    def pairs(self) -> dict[GradedPart, dict[str, tuple[float, float]]]:
        """For each part, each case's old and new share."""
        pairs: dict[GradedPart, dict[str, tuple[float, float]]] = defaultdict(dict)
        for key in common_cases(self.old, self.new):
            name = "/".join(filter(None, key))
            respelt = replace(self.old[key], expected=self.new[key].expected)  # the labels may differ in case
            before = respelt.shares(unread_is_wrong=False)
            after = self.new[key].shares(unread_is_wrong=True)
            for part in before.keys() & after.keys():
                pairs[part][name] = before[part], after[part]
        return dict(sorted(pairs.items()))

    def differences(self, part: GradedPart) -> list[float]:
        return [after - before for before, after in self.pairs[part].values()]

    def _measure(self, differences: list[float], alpha: float, likely_gap: float) -> Difference:
        if self.always_valid:
            return paired_difference(differences, alpha, likely_gap)
        return paired_difference(differences, alpha * _PLANNED_LOOK if self.planned else alpha)

    @cached_property
    def overall(self) -> Difference | None:
        return self._measure(self.differences(OVERALL), ALPHA, _OVERALL_GAP) if OVERALL in self.pairs else None

    @cached_property
    def parts(self) -> dict[GradedPart, Difference]:
        """They share one allowance for error (Bonferroni). The greatest loss comes first."""
        parts = [part for part in self.pairs if part != OVERALL]
        measured = {part: self._measure(self.differences(part), ALPHA / len(parts), _PART_GAP) for part in parts}
        return dict(sorted(measured.items(), key=lambda item: item[1].high))

    @cached_property
    def worse_parts(self) -> list[GradedPart]:
        return [part for part, found in self.parts.items() if found.high < -self.margin]

    @property
    def verdict(self) -> ChangeVerdict:
        if self.worse_parts or (self.overall and self.overall.high < -self.margin):
            return "worse"
        return "no worse" if self._clears_margin(self.overall) and not self._gap else "undecided"

    def _clears_margin(self, found: Difference | None) -> bool:
        return found is not None and found.low > -self.margin

    @cached_property
    def _gap(self) -> str | None:
        """What was left out of the comparison and could hide a loss, though the rest clears the margin."""
        if not self._clears_margin(self.overall):
            return None
        tested = {part for case in self.old.values() for part in case.parts}
        compared = {_named(part).casefold() for part in self.pairs}
        if uncompared := sorted(name for name in map(_named, tested) if name.casefold() not in compared):
            return f"No case was compared for {listed(uncompared)}, so a loss there could not show."
        unanswered = [case for key, case in self.new.items() if key in self.old and not self.old[key].answers]
        shares = (case.shares(unread_is_wrong=True) for case in unanswered)
        at_worst = [share[OVERALL] - 1 for share in shares if OVERALL in share]
        if self._clears_margin(self._measure(self.differences(OVERALL) + at_worst, ALPHA, _OVERALL_GAP)):
            return None
        cases = counted(len(at_worst), "case")
        return f"The old system did not answer {cases}, which could hide a loss. Finish its run with --resume."

    @cached_property
    def cases_needed(self) -> int | None:
        """How many more cases like these would settle it. None if no number would."""
        overall = self.overall
        if not overall:
            return None
        if self.verdict != "undecided":
            return 0
        if self._gap:
            return None
        sizes = range(overall.cases, _MOST_CASES_NEEDED)
        more = bisect_left(sizes, True, key=lambda cases: overall.would_exclude(-self.margin, cases))
        return more if more < len(sizes) else None

    @cached_property
    def steadiness(self) -> Difference | None:
        both = [(self.old[key].steadiness, self.new[key].steadiness) for key in self.old.keys() & self.new.keys()]
        differences = sorted(after - before for before, after in both if before is not None and after is not None)
        return paired_difference(differences) if differences else None

    @property
    def steadier(self) -> str:
        if not self.steadiness:
            return "not measured"
        if self.steadiness.low > 0:
            return "steadier"
        return "less steady" if self.steadiness.high < 0 else "not shown"

    @property
    def changed(self) -> list[tuple[str, float, float]]:
        """Each case whose accuracy changed, with the old and the new. The greatest loss comes first."""
        cases = [(name, *shares) for name, shares in self.pairs.get(OVERALL, {}).items() if shares[0] != shares[1]]
        return sorted(cases, key=lambda case: case[2] - case[1])

    @property
    def check(self) -> Check:
        return Check("against", _STATUS[self.verdict], f"{self.verdict.capitalize()}. {' '.join(self._reasons())}")

    def _reasons(self) -> Iterator[str]:
        if not self.overall:
            yield "No case with a right answer on record was answered and read in both traces."
            return
        cases = counted(self.overall.cases, "case")
        yield f"Against {self.old_source}, accuracy changed by {self.overall} over {cases}."
        if left_out := len(self.old.keys() | self.new.keys()) - self.overall.cases:
            yield f"Left out, as they were not graded in both traces: {counted(left_out, 'case')}."
        yield f"The margin is {self.margin * 100:g} points."
        if self.worse_parts:
            yield f"A loss beyond it is shown for {listed(map(_named, self.worse_parts))}."
        elif self._gap:
            yield self._gap
        elif self.verdict == "undecided" and self.cases_needed:
            yield f"It would take about {self.cases_needed:,} more cases like these."
        elif self.verdict == "undecided":
            yield "The change is so near the margin that more cases would not settle it."

    def blocks(self) -> list[Block]:
        overall = [(OVERALL, self.overall)] if self.overall else []
        rows = []
        for part, found in [*overall, *self.parts.items()][:MOST_SHOWN]:
            before, after = (f"{fmean(side):.1%}" for side in zip(*self.pairs[part].values(), strict=True))
            rows.append((_named(part), found.cases, before, after, found, "worse" if found.high < -self.margin else ""))
        blocks: list[Block] = [Table(("", "cases", "old", "new", "change (interval)", ""), rows)] if rows else []
        if self.changed:
            cases = (f"{name} ({before:.0%} to {after:.0%})" for name, before, after in self.changed)
            blocks.append(f"Accuracy changed in {counted(len(self.changed), 'case')}: {listed(cases, MOST_SHOWN)}.")
        return [*blocks, " ".join(self._notes())]

    def _notes(self) -> Iterator[str]:
        if self.steadiness:
            yield f"The chance that two answers to a case agree changed by {self.steadiness}: {self.steadier}."
        if any(case.shares(unread_is_wrong=False) != case.shares(unread_is_wrong=True) for case in self.old.values()):
            yield "Old answers that could not be read are left out, so that they do not lower the bar."
        yield "Intervals are 95%, and those of labels and fields are widened for their number."
        if self.planned:
            yield "All are widened too for a run that could stop at any call."

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "margin": self.margin,
            **_figures(self.overall),
            "cases_needed": self.cases_needed,
            "labels": self._rows("label"),
            "fields": self._rows("field"),
            "rules": _figures(self.parts.get(OTHER_RULES)) | {"worse": OTHER_RULES in self.worse_parts},
            "steadiness": _figures(self.steadiness) | {"verdict": self.steadier},
            "changed": [{"case_id": name, "old": before, "new": after} for name, before, after in self.changed],
            "always_valid": self.always_valid,
        }

    def _rows(self, kind: str) -> list[dict[str, Any]]:
        own = [part for part in self.parts if part[0] == kind]
        return [{kind: part[1], **_figures(self.parts[part]), "worse": part in self.worse_parts} for part in own]


def _named(part: GradedPart) -> str:
    kind, name = part
    return f"{kind} {name}" if kind in ("label", "field") else name


def _figures(found: Difference | None) -> dict[str, Any]:
    if found is None:
        return {"difference": None, "low": None, "high": None, "cases": 0}
    return {"difference": found.value, "low": found.low, "high": found.high, "cases": found.cases}
