"""The sections on what the traces show: rates, the worst cases, and each kind of fault."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from harness.core.stats import Rate, percent
from harness.display import Table, counted
from harness.gating.accuracy import MOST_SHOWN_LABELS
from harness.gating.cases import why
from harness.gating.verdict import CaseVerdict, Gate, describe
from harness.graders.evidence import quote
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import TIER_NOTE, ModelDrift, measure_models
from harness.paths import shown_path
from harness.reporting.document import Bar, Chart, Heading, Part, Section
from harness.text.diffs import diff
from harness.text.facts import read_facts
from harness.text.pii import mask_pii

MOST_WORST_CASES = 5
MOST_LISTED_CASES = 10
MOST_PLOTTED_CASES = 24
_RATES = {
    "identity": "Identical answers",
    "fact_agreement": "Same facts",
    "decision_agreement": "Same decision",
    "path_agreement": "Same tools",
    "schema_validity": "Fit the schema",
    "accuracy": "Right answers",
    "pass_rate": "Pass every check",
}
_IDENTITY_BANDS = (1, 0.9, 0.75, 0.5, 0)


def rates(verdict: Gate) -> Section:
    parts: list[Part] = [
        "Each case was asked repeatedly. Agreement is the share of its answers that match its commonest one, in "
        "wording, in facts (figures, dates and citations) or in decision. Bars are means over cases; the dark lines "
        "and brackets are 95% intervals. Failed calls are left out of every rate."
    ]
    for scan in verdict.scans:
        for model in measure_models(case.drift for case in verdict.cases if case.trace == scan.path):
            name = f"{model.label} in {shown_path(scan.path)}" if len(verdict.scans) > 1 else model.label
            if bars := [_bar(title, found) for key, title in _RATES.items() if (found := model.rates[key])]:
                parts += [Chart(f"Rates: {name}", bars), _in_words(model)]
    if measured := [(case.label, found) for case in verdict.cases if (found := case.drift.rates["identity"])]:
        steady = len(measured) > MOST_PLOTTED_CASES and all(found.value == 1 for _, found in measured)
        parts += ["Within each case, all answers were identical." if steady else _identity_chart(measured), TIER_NOTE]
    return Section("Rates", parts if len(parts) > 1 else ["There are too few answers to measure."])


def _bar(label: str, found: Rate) -> Bar:
    return Bar(label, found.value, str(found), (found.low, found.high))


def _in_words(model: ModelDrift) -> str:
    figures, distance = model.to_dict(), model.rates["edit_distance"]
    text = f"Cases: {figures['cases']:,}. Calls answered: {figures['answers']:,} of {figures['calls']:,}."
    if distance:
        text += f" On average an answer differs from the commonest in {percent(distance.value)} of its words."
    if model.tier:
        return f"{text} Consistency tier {model.shown_tier}."
    return text + " Accuracy was not measured." * (not model.rates["accuracy"])


def _identity_chart(measured: list[tuple[str, Rate]]) -> Chart:
    if len(measured) <= MOST_PLOTTED_CASES:
        return Chart(
            "Identical answers, by case",
            [
                Bar(label, found.value, f"{found.count:.0f} of {found.total:,}", (found.low, found.high))
                for label, found in sorted(measured, key=lambda case: case[1].value)
            ],
        )
    counts = {"All identical": sum(found.value == 1 for _, found in measured)}
    for high, low in pairwise(_IDENTITY_BANDS):
        counts[f"{low:.0%} to under {high:.0%}"] = sum(low <= found.value < high for _, found in measured)
    bars = [Bar(band, count / len(measured), f"{count:,} of {len(measured):,}") for band, count in counts.items()]
    return Chart("Share of cases, by how many of their answers are identical", bars)


def by_label(verdict: Gate) -> Iterator[Section]:
    """Nothing, unless cases expect several decisions."""
    parts: list[Part] = []
    for accuracy in verdict.accuracies:
        if len(accuracy.labels) > 1:
            labels = accuracy.labels[:MOST_SHOWN_LABELS]
            bars = [_bar(f"{quote(one.name, 90)} ({counted(one.right.total, 'case')})", one.right) for one in labels]
            parts += [str(accuracy), Chart(f"Right answers, by expected decision{accuracy.where}", bars)]
            if len(accuracy.labels) > len(labels):
                parts.append(f"These are the {len(labels)} least accurate of {len(accuracy.labels):,} labels.")
            if rows := [(quote(one.name, 120), one.given_instead) for one in labels if one.given_instead]:
                parts.append(Table(("expected", "given instead"), rows))
    note = (
        "Each label's interval rests on its cases, not on their repeats. The overall figure holds for this mix of "
        "labels, which in a balanced sample is not the mix in service."
    )
    if parts:
        yield Section("Accuracy by label", [*parts, note])


def worst_cases(verdict: Gate) -> Section:
    tolerated = (
        case
        for case in verdict.cases
        if case.result.passed and (len(case.drift.groups) > 1 or _value(case, "accuracy") < 1)
    )
    candidates = verdict.failing + sorted(tolerated, key=lambda case: _value(case, "identity"))
    if not candidates:
        return Section("Worst cases", ["No case fell short, and none had answers that differ or are wrong."])
    shown = candidates[:MOST_WORST_CASES]
    parts: list[Part] = [
        f"Showing {len(shown)} of the {len(candidates):,} that fell short, or whose answers differ or are wrong, "
        "gravest first." + " Highlights mark the words that differ." * any(c.drift.groups[1:] for c in shown)
    ]
    for case in shown:
        drift = case.drift
        shortfalls = [(check.name, describe([check])) for check in case.faults]
        parts += [
            Heading(f"Case {case.label}"),
            f"Prompt: {_excerpt(case.set_up.prompt)}",
            Table(("check", "finding"), shortfalls) if shortfalls else _tolerated(case),
        ]
        if len(drift.groups) > 1:
            parts.append(_side_by_side(drift))
        elif drift.groups:
            parts.append(Table([f"{len(drift.answers)} of {len(drift.answers)} answers"], [[drift.groups[0][0]]]))
    return Section("Worst cases", parts)


def _tolerated(case: CaseVerdict) -> str:
    if _value(case, "accuracy") == 1:
        return "Its answers differ, within the thresholds."
    return " ".join(("It has wrong answers.", *why(case.drift, "accuracy")))


def _excerpt(prompt: str) -> str:
    """Both ends: a complaint opens with its subject, and a question comes after its passages."""
    # Masking comes before the cut, which would leave half a card number unrecognised.
    line = " ".join(mask_pii(prompt if len(prompt) <= 10_000 else f"{prompt[:5000]} {prompt[-5000:]}").split())
    if len(line) <= 700:
        return line
    return f"{line[:300].rsplit(' ', 1)[0]} [...] {line[-350:].split(' ', 1)[-1]}"


def _side_by_side(drift: CaseDrift) -> Table:
    """The commonest answer beside the one whose difference matters most."""
    decisions = {answer.text: answer.reading.decision for answer in drift.answers}
    (usual, many), *others = drift.groups
    flipped = next((group for group in others if decisions[group[0]] != decisions[usual]), None)
    other, few = flipped or _other_facts(drift) or others[0]
    titles = (f"Commonest: {many} of {len(drift.answers)} answers", f"Another: {few} of {len(drift.answers)} answers")
    changes = diff(mask_pii(usual), mask_pii(other), titles)
    return Table(titles, [(changes.first, changes.second)])


def _other_facts(drift: CaseDrift) -> tuple[str, int] | None:
    stated = {answer.text: answer.reading.stated for answer in drift.answers}
    (usual, _), *others = drift.groups
    return next((group for group in others if stated[group[0]] != stated[usual]), None)


def _value(case: CaseVerdict, measure: str) -> float:
    found = case.drift.rates[measure]
    return found.value if found else 1


def faults(verdict: Gate, materiality: float) -> Section:
    """These are listed whether or not a threshold tolerates them."""
    cases = verdict.cases
    return Section(
        "Faults by kind",
        [
            Heading("Decision flips"),
            *_departures(
                cases,
                "decision_agreement",
                "gave another decision than their case's commonest, or none",
                "decisions",
                _decisions,
            ),
            Heading("Factual drift"),
            *_departures(
                cases,
                "fact_agreement",
                "state other figures, dates or citations than most in their case",
                "what changed",
                _changed_facts,
            ),
            *_material(cases, materiality),
            Heading("Schema violations"),
            *_departures(cases, "schema_validity", "do not fit their schema", "example", _schema_fault),
            Heading("Failed calls"),
            *_failed_calls(cases),
        ],
    )


def _departures(
    cases: Sequence[CaseVerdict], measure: str, phrase: str, column: str, detail: Callable[[CaseVerdict], str]
) -> list[Part]:
    measured = [(case, found) for case in cases if (found := case.drift.rates[measure])]
    if not measured:
        return ["Not assessed: no case has this measure."]
    departing = sorted((pair for pair in measured if pair[1].value < 1), key=lambda pair: pair[1].value)
    count = sum(found.total - found.count for _, found in departing)
    text = f"{count:,.0f} of {sum(found.total for _, found in measured):,} answers {phrase}."
    if not departing:
        return [text]
    text += f" Cases affected: {len(departing):,} of {len(measured):,}."
    text += f" The worst {MOST_LISTED_CASES} are listed." * (len(departing) > MOST_LISTED_CASES)
    rows = [
        (case.label, f"{found.total - found.count:,.0f} of {found.total:,}", detail(case))
        for case, found in departing[:MOST_LISTED_CASES]
    ]
    return [text, Table(("case", "answers", column), rows)]


def _decisions(case: CaseVerdict) -> str:
    expected = case.set_up.expected_decision
    return " ".join(why(case.drift, "decisions")) + f"; expected {expected}" * (expected is not None)


def _changed_facts(case: CaseVerdict) -> str:
    usual, other = case.drift.groups[0], _other_facts(case.drift)
    ours, theirs = (_stated(group[0]) for group in (usual, other or usual))
    changes = {"Dropped": sorted(ours - theirs), "Added": sorted(theirs - ours)}
    lines = [f"{how}: {'; '.join(facts[:8])}{'; ...' * (len(facts) > 8)}" for how, facts in changes.items() if facts]
    return "\n".join(lines) or "A field or a masked number changed, or figures changed places."


def _stated(text: str) -> set[str]:
    facts = read_facts(mask_pii(text))
    figures = {f"{value.normalize():,f} {unit}".replace(" %", "%").strip() for value, unit in facts.figures}
    dates = {date.replace("--", "month-day ") for date in facts.dates}
    return figures | dates | {f"citation {name}" for name in facts.citations}


def _material(cases: Sequence[CaseVerdict], materiality: float) -> list[Part]:
    moved = [found.count for case in cases if (found := case.drift.rates["material_drift"])]
    text = f"Answers in which a figure was added, dropped or moved by over {materiality * 100:g}%: {sum(moved):,.0f}."
    return [text] if moved else []


def _schema_fault(case: CaseVerdict) -> str:
    found = (
        check for answer in case.drift.answers for check in answer.checks if check.name == "schema" and not check.passed
    )
    return next((quote(" ".join((check.reason, *check.evidence)), 300) for check in found), "")


def _failed_calls(cases: Sequence[CaseVerdict]) -> list[Part]:
    counts: Counter[str] = Counter()
    examples: dict[str, tuple[str, str]] = {}
    for case in cases:
        for status, error in case.drift.failures:
            counts[status] += 1
            examples.setdefault(status, (case.label, error))
    text = f"{counts.total():,} of {sum(case.drift.calls for case in cases):,} calls gave no answer."
    rows = [(kind, f"{count:,}", examples[kind][0], quote(examples[kind][1])) for kind, count in counts.most_common()]
    return [text, Table(("kind", "calls", "first case", "message"), rows)] if rows else [text]
