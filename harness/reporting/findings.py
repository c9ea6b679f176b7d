"""The sections on what the traces show: the gate's checks, rates, each kind of fault, and their limits."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from harness.core.stats import Rate, percent, wilson
from harness.display import Table, counted, quote
from harness.gating.accuracy import MOST_SHOWN_LABELS
from harness.gating.cases import CaseVerdict, why
from harness.gating.verdict import Gate
from harness.measuring.drift import TIER_NOTE, ModelDrift, shown_pass_k, where_they_part
from harness.reporting.cases import changed_facts
from harness.reporting.document import Bar, Chart, Heading, Part
from harness.reporting.wording import without_flags
from harness.trending.workflow import Trend, name_of

MOST_LISTED_CASES = 10
MOST_PLOTTED_CASES = 24
_RATES = {
    "identity": "Identical answers",
    "fact_agreement": "Same facts",
    "decision_agreement": "Same decision",
    "path_agreement": "Same tools",
    "argument_agreement": "Same tools and arguments",
    "schema_validity": "Fit the schema",
    "accuracy": "Right answers",
    "pass_rate": "Pass every check",
}
_IDENTITY_BANDS = (1, 0.9, 0.75, 0.5, 0)
_TRACE_LIMITS = (
    "Agreement is not correctness: a model can repeat a wrong answer perfectly. Accuracy covers only cases with a "
    "right answer on record.",
    "Facts, refusals and compliance checks are read by rules written for English, which can miss and can misfire.",
    "The seal shows an edited, lost or reordered line. Someone who recomputes it can hide an edit; only a signed "
    "evidence pack resists that.",
    "Card, IBAN, social security and phone numbers and email addresses are masked in quoted answers and prompts. "
    "Names and other personal data are not, and the trace holds everything unmasked.",
)


def gate_checks(verdict: Gate) -> Iterator[Part]:
    how = ", apart from accuracy" if verdict.thresholds.pools_accuracy else ""
    if verdict.against:
        yield "The gate judges the change from an old system on the same cases, in place of each case's thresholds."
    else:
        yield without_flags(f"The gate holds each case on its own to the thresholds below{how}. {verdict.terms()}")
    table = verdict.check_table()
    yield Table(table.header, [(*row, without_flags(str(reason))) for *row, reason in table.rows])


def rates(models: Sequence[ModelDrift], cases: Sequence[CaseVerdict]) -> Iterator[Part]:
    yield (
        "Each case was asked repeatedly. Agreement is the share of its answers that match its commonest one, in "
        "wording, in facts (figures, dates and citations) or in decision. Bars are means over cases; the dark lines "
        "and brackets are 95% intervals. Failed calls are left out of every rate."
    )
    for model in models:
        bars = [_bar(title, found) for key, title in _RATES.items() if (found := model.rates[key])]
        if bars:
            yield Chart(f"Rates: {model.label}", bars)
        yield _in_words(model) if bars else f"{model.label} has too few answers to measure."
    measured = [(case.label, found) for case, found in _with_measure(cases, "identity")]
    if measured:
        steady = len(measured) > MOST_PLOTTED_CASES and all(found.value == 1 for _, found in measured)
        yield "Within each case, all answers were identical." if steady else _identity_chart(measured)
        yield TIER_NOTE


def over_time(trend: Trend) -> Iterator[Part]:
    changes, *rest = trend.blocks()
    yield changes
    for series in trend.leading:
        starts = {change.start for change in trend.changes if change.measure == series.measure}
        shares = list(trend.shares(series).items())
        # Where there are too many to draw, those around the first change.
        middle = next((place for place, (start, _) in enumerate(shares) if start in starts), len(shares))
        first = max(0, min(middle - MOST_PLOTTED_CASES // 2, len(shares) - MOST_PLOTTED_CASES))
        shown = shares[first : first + MOST_PLOTTED_CASES]
        bars = [_bar(f"{start} (change)" if start in starts else str(start), found) for start, found in shown]
        yield Chart(f"Share of calls by {trend.traffic.every}, {name_of(series)}", bars)
    yield from rest


def _with_measure(cases: Sequence[CaseVerdict], measure: str) -> list[tuple[CaseVerdict, Rate]]:
    return [(case, found) for case in cases if (found := case.drift.rates[measure])]


def _bar(label: str, found: Rate) -> Bar:
    return Bar(label, found.value, str(found), (found.low, found.high))


def _in_words(model: ModelDrift) -> str:
    text = f"Cases: {len(model.cases):,}. Calls answered: {model.answers:,} of {model.calls:,}."
    if distance := model.rates["edit_distance"]:
        text += f" On average an answer differs from the commonest in {percent(distance.value)} of its words."
    if model.pass_k and any(answer.steps for case in model.cases for answer in case.answers):
        text += f" The chance that k repeats of a case all pass is {shown_pass_k(model.pass_k)}."
    if model.tier:
        return f"{text} Consistency tier {model.shown_tier}."
    return text if model.rates["accuracy"] else f"{text} Accuracy was not measured."


def _identity_chart(measured: list[tuple[str, Rate]]) -> Chart:
    if len(measured) <= MOST_PLOTTED_CASES:
        least_first = sorted(measured, key=lambda case: case[1].value)
        bars = [replace(_bar(label, one), text=f"{one.count:.0f} of {one.total:,}") for label, one in least_first]
        return Chart("Identical answers, by case", bars)
    counts = {"All identical": sum(found.value == 1 for _, found in measured)}
    for high, low in pairwise(_IDENTITY_BANDS):
        counts[f"{low:.0%} to under {high:.0%}"] = sum(low <= found.value < high for _, found in measured)
    bars = [Bar(band, count / len(measured), f"{count:,} of {len(measured):,}") for band, count in counts.items()]
    return Chart("Share of cases, by how many of their answers are identical", bars)


def by_label(verdict: Gate) -> list[Part]:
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
    return [*parts, note] if parts else []


def faults(cases: Sequence[CaseVerdict], materiality: float) -> Iterator[Part]:
    """These are listed whether or not a threshold tolerates them."""
    yield Heading("Decision flips")
    phrase = "gave another decision than their case's commonest, or none"
    yield from _departures(cases, "decision_agreement", phrase, "decisions", _decisions)
    yield Heading("Factual drift")
    phrase = "state other figures, dates or citations than most in their case"
    yield from _departures(cases, "fact_agreement", phrase, "what changed", _changed_facts)
    if moved := [found.count for _, found in _with_measure(cases, "material_drift")]:
        yield f"Answers with a figure added, dropped or moved by over {materiality * 100:g}%: {sum(moved):,.0f}."
    if any(case.drift.rates["argument_agreement"] for case in cases):
        yield Heading("Changed tool calls")
        phrase = "called other tools, in another order or with other arguments than most in their case"
        yield from _departures(cases, "argument_agreement", phrase, "where", lambda case: where_they_part(case.drift))
    yield Heading("Schema violations")
    yield from _departures(cases, "schema_validity", "do not fit their schema", "example", _schema_fault)
    yield Heading("Failed calls")
    yield from _failed_calls(cases)


def _departures(
    cases: Sequence[CaseVerdict], measure: str, phrase: str, column: str, detail: Callable[[CaseVerdict], str]
) -> list[Part]:
    measured = _with_measure(cases, measure)
    if not measured:
        return ["Not assessed: no case has this measure."]
    departing = sorted((pair for pair in measured if pair[1].value < 1), key=lambda pair: pair[1].value)
    count = sum(found.misses for _, found in departing)
    text = f"{count:,} of {sum(found.total for _, found in measured):,} answers {phrase}."
    if not departing:
        return [text]
    text += f" Cases affected: {len(departing):,} of {len(measured):,}."
    if len(departing) > MOST_LISTED_CASES:
        text += f" The worst {MOST_LISTED_CASES} are listed."
    worst = departing[:MOST_LISTED_CASES]
    rows = [(case.label, f"{found.misses:,} of {found.total:,}", detail(case)) for case, found in worst]
    return [text, Table(("case", "answers", column), rows)]


def _decisions(case: CaseVerdict) -> str:
    expected = case.drift.expected
    given = " ".join(why(case.drift, "decisions"))
    return given if expected is None else f"{given}; expected {expected}"


def _changed_facts(case: CaseVerdict) -> str:
    """From the commonest facts, in whatever words, to the next commonest."""
    example = {answer.reading.stated: answer for answer in case.drift.answers}
    stated = Counter(answer.reading.stated for answer in case.drift.answers)
    usual, other = (example[facts] for facts, _ in stated.most_common(2))
    return "\n".join(changed_facts(usual, other)) or "A masked number changed, or figures changed places."


def _schema_fault(case: CaseVerdict) -> str:
    for answer in case.drift.answers:
        for check in answer.checks:
            if check.name == "schema" and not check.passed:
                return quote(" ".join((check.reason, *check.evidence)), 300)
    return ""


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


def limits(verdict: Gate | None) -> Iterator[str]:
    yield "The findings hold for these cases, settings and dates. Other prompts, loads or hardware may differ."
    if verdict is None:
        yield "No trace was given, so the drift gate was not applied."
        return
    if verdict.imported:
        yield "Imported answers are as their log gave them. The seal shows only that they have not changed since."
    if verdict.recorded:
        yield "Recorded answers show how the model answered when it was recorded, not how it answers now."
    fewest = min((len(case.drift.answers) for case in verdict.cases if case.drift.answers), default=0)
    if fewest:
        yield (
            f"Rare drift can go unseen. After {counted(fewest, 'identical answer')} to a case, the 95% interval still "
            f"reaches down to {percent(wilson(1, fewest)[0])}."
        )
    yield from _TRACE_LIMITS
