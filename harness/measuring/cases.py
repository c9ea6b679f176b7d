"""How far the answers to one case agree."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from harness.core.stats import Rate, rate
from harness.core.trace import Record
from harness.text.answers import visible
from harness.text.diffs import Diff, diff, edit_distance
from harness.text.facts import Facts, moved, read_facts

MEASURES = (
    "identity",
    "edit_distance",
    "fact_agreement",
    "material_drift",
    "schema_validity",
    "decision_agreement",
    "path_agreement",
    "accuracy",
    "pass_rate",
)
T = TypeVar("T", bound=Hashable)


class Answer(NamedTuple):
    """What the measures need of an answered call. None means that the call has no such thing."""

    text: str | None
    decision: str | None = None  # "" when a decision was due and none could be read
    path: tuple[str, ...] | None = None
    correct: bool | None = None
    schema_valid: bool | None = None
    passed: bool | None = None

    @classmethod
    def of(cls, record: Record) -> "Answer":
        decision = (record["decision"] or "") if record["decision_field"] else None
        valid = record["compliance_metrics"]["schema_valid"]
        return cls(visible(record["response"]), decision, None, record["correct"], valid, record["passed"])


class CaseKey(NamedTuple):
    model: str
    temperature: float | None
    task: str
    case_id: str
    prompt_hash: str | None  # the same id under another prompt is another case


@dataclass(frozen=True)
class CaseDrift:
    """One case: its `key`, its distinct answers with their counts in `groups`, and its `rates` by measure."""

    key: CaseKey
    calls: int
    answers: list[Answer]
    groups: list[tuple[str, int]]  # each distinct answer with its count, commonest first
    rates: dict[str, Rate | None]

    @property
    def decisions(self) -> Counter[str]:
        """How often each decision was given."""
        return Counter(answer.decision for answer in self.answers if answer.decision is not None)

    @property
    def flips(self) -> int | None:
        """Answers that did not give the commonest decision."""
        agreement = self.rates["decision_agreement"]
        return round(agreement.total - agreement.count) if agreement else None

    @property
    def same_decision_other_path(self) -> bool:
        return self.flips == 0 and len({answer.path for answer in self.answers}) > 1

    def diff(self, group: int = 1) -> Diff:
        """The commonest answer beside another group's."""
        if not self.groups:
            return diff("", "", ("no call was answered", ""))
        (first, many), (second, few) = self.groups[0], self.groups[min(group, len(self.groups) - 1)]
        total = len(self.answers)
        other = "the same answer" if first == second else f"{few} of {total} answers"
        return diff(first, second, (f"{many} of {total} answers", other))

    def to_dict(self) -> dict[str, Any]:
        return (
            self.key._asdict()
            | {"calls": self.calls, "answers": len(self.answers), "distinct": len(self.groups), "flips": self.flips}
            | {"same_decision_other_path": self.same_decision_other_path}
            | flatten(self.rates)
        )


def flatten(rates: dict[str, Rate | None]) -> dict[str, Any]:
    values = {name: found and found.value for name, found in rates.items()}
    return values | {"intervals": {name: dict(vars(found)) for name, found in rates.items() if found}}


def commonest(values: Iterable[T]) -> T | None:
    """A tie goes to the value that came first."""
    return next((value for value, _ in Counter(values).most_common(1)), None)


def measure_case(key: CaseKey, calls: int, answers: list[Answer], materiality: float) -> CaseDrift:
    texts = [answer.text for answer in answers if answer.text is not None]
    groups = Counter(texts).most_common()
    rates: dict[str, Rate | None] = dict.fromkeys(MEASURES)
    if len(texts) > 1:
        rates["identity"] = rate(groups[0][1], len(texts))
        rates["edit_distance"] = rate(sum(n * edit_distance(groups[0][0], text) for text, n in groups), len(texts))
        facts = _count_facts(groups)
        if any(facts):
            usual, agreeing = facts.most_common(1)[0]
            rates["fact_agreement"] = rate(agreeing, len(texts))
            if any(stated.figures for stated in facts):
                far = sum(n for stated, n in facts.items() if moved(stated, usual, materiality))
                rates["material_drift"] = rate(far, len(texts))
    rates["decision_agreement"] = _agreement([answer.decision for answer in answers])
    rates["path_agreement"] = _agreement([answer.path for answer in answers])
    rates["accuracy"] = _share([answer.correct for answer in answers])
    rates["schema_validity"] = _share([answer.schema_valid for answer in answers])
    rates["pass_rate"] = _share([answer.passed for answer in answers])
    return CaseDrift(key, calls, answers, groups, rates)


def _count_facts(groups: list[tuple[str, int]]) -> Counter[Facts]:
    counts: Counter[Facts] = Counter()
    for text, count in groups:
        counts[read_facts(text)] += count
    return counts


def _agreement(values: Sequence[Hashable]) -> Rate | None:
    """One answer cannot agree or disagree, and unreadable decisions do not agree with each other."""
    counts = Counter(value for value in values if value is not None)
    readable = (count for value, count in counts.items() if value != "")
    return rate(max(readable, default=0), counts.total()) if counts.total() > 1 else None


def _share(verdicts: list[bool | None]) -> Rate | None:
    return rate(verdicts.count(True), len(verdicts) - verdicts.count(None))


def mark_departures(records: list[Record]) -> None:
    """Fill in which of one case's calls depart from its commonest decision and facts."""
    answered = [(record["compliance_metrics"], Answer.of(record)) for record in records if record["status"] == "ok"]
    groups = Counter(answer.text or "" for _, answer in answered).most_common()
    # A lone text cannot depart from itself, which spares reading the facts of every stable case.
    facts = {text: read_facts(text) if len(groups) > 1 else None for text, _ in groups}
    usual_facts = commonest(facts[text] for text, count in groups for _ in range(count))
    usual_decision = commonest(answer.decision for _, answer in answered if answer.decision)
    for metrics, answer in answered:
        metrics["factual_drift"] = facts[answer.text or ""] != usual_facts
        metrics["decision_flip"] = answer.decision is not None and answer.decision != usual_decision
