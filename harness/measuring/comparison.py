"""`compare`: the same cases on several models, with differences set against each side's own noise."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from operator import ne
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from harness.core.evidence import Source, source_paths
from harness.core.stats import commonest, paired_p_value, percent
from harness.core.trace import Trace, is_trace
from harness.display import Block, Shown, Table, counted, listed, shortened
from harness.errors import InputError
from harness.measuring.answers import Answer, any_moved, figures_by_turn, first_parting
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import MOST_SHOWN_CASES, TIER_NOTE, Drift, ModelDrift, drift, field_tables
from harness.measuring.fields import has_right_fields, values_by_field
from harness.text.diffs import Diff, diff
from harness.text.facts import Facts

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANCE = 0.05
MOST_PAIRED_ANSWERS = 32
_MOST_SHOWN_PARTINGS = 5
Differ = Callable[[Any, Any], bool]
FEWEST_CASES = 6  # with fewer, a two-sided test cannot reach p < 0.05


@dataclass(frozen=True)
class Parting:
    """The first `step`, from 1, at which two models' commonest episodes differ, and what each did there."""

    step: int
    first: str
    second: str


@dataclass(frozen=True)
class CaseDifference:
    """How the commonest answers of two models to one case differ. None where the case has no such thing."""

    task: str
    case_id: str
    words: bool | None
    figures: bool | None
    decision: bool | None
    first_decision: str | None
    second_decision: str | None
    path: bool | None  # the tools that were called, in order
    arguments: bool | None  # the same, with their arguments
    fields: bool | None  # any field that has a right value
    differing_fields: list[str]
    parts_at: Parting | None


@dataclass(frozen=True)
class PairedTest:
    """For accuracy, `observed` is the second model's and `reference` the first's.

    For any other measure, `observed` is how often an answer of one model differs from an answer of the
    other, and `reference` how often two answers of the same model do.
    """

    measure: str
    cases: int
    observed: float
    reference: float
    p_value: float

    @property
    def verdict(self) -> str:
        if self.p_value < SIGNIFICANCE:
            return "beyond noise"
        return "too few cases" if self.cases < FEWEST_CASES else "not shown"


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    cases: list[CaseDifference]
    tests: list[PairedTest]
    left_out: int  # cases that only one side answered
    other_prompts: int  # cases that share an id, but were not asked in the same words


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Each model's `figures` and `usage`, and for each of the `pairs` the cases that differ and the paired tests."""

    figures: Drift
    usage: dict[str, dict[str, float]]
    pairs: list[Pair]
    paths: list[Path]

    def diff(self, case_id: str, first: int = 0, second: int = 1) -> Diff:
        """The commonest answers of two of the models to a case, side by side."""
        models = [self.figures.models[first], self.figures.models[second]]
        cases = [Drift(model.cases, [model], 0, []).case(case_id) for model in models]
        left, right = (case.groups[0][0] if case.groups else "" for case in cases)
        return diff(left, right, (models[0].label, models[1].label))

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": [model.to_dict() | self.usage.get(model.label, {}) for model in self.figures.models],
            "pairs": [
                asdict(pair) | {"tests": [asdict(test) | {"verdict": test.verdict} for test in pair.tests]}
                for pair in self.pairs
            ],
            "notes": self.figures.notes,
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row per pair of models and case."""
        import pandas as pd

        return pd.DataFrame([{"first": p.first, "second": p.second} | asdict(c) for p in self.pairs for c in p.cases])

    def blocks(self) -> list[Block]:
        table = self.figures.model_table()
        usage = [
            [title, *(self.usage.get(model.label, {}).get(name) for model in self.figures.models)]
            for name, title in _USAGE_TITLES.items()
        ]
        blocks: list[Block] = [Table(table.header, [*table.rows, *(row for row in usage if any(row[1:]))])]
        blocks += field_tables(self.figures.models)
        for pair in self.pairs:
            blocks += _pair_blocks(pair, self.figures.materiality)
        method = f"Tests are paired over cases, at p < {SIGNIFICANCE}. 'Not shown' is no proof of equality."
        return [*blocks, "\n".join([method, TIER_NOTE, *self.figures.notes])]


_USAGE_TITLES = {
    "median_latency_s": "median seconds a call",
    "prompt_tokens": "tokens in, a call",
    "completion_tokens": "tokens out, a call",
    "cost": "cost, a call",
}


def _pair_blocks(pair: Pair, materiality: float) -> list[Block]:
    kinds = {"words": "words", "figures": f"figures (over {materiality * 100:g}%)", "decision": "decision"}
    kinds |= {"path": "path", "arguments": "path or arguments", "fields": "fields"}
    measured = [kind for kind in kinds if any(getattr(case, kind) is not None for case in pair.cases)]
    counts = ", ".join(f"{kinds[kind]} in {sum(bool(getattr(case, kind)) for case in pair.cases)}" for kind in measured)
    text = f"{pair.first} against {pair.second}: of {counted(len(pair.cases), 'case')}, "
    text += f"they differ on {counts}." if counts else "none has words or a decision on both sides."
    if pair.left_out:
        text += f" Left out, as only one side answered: {counted(pair.left_out, 'case')}."
    if pair.other_prompts:
        text += f" The prompts differ in {counted(pair.other_prompts, 'case')}."
    blocks: list[Block] = [text]
    rows = []
    for test in pair.tests:
        observed, reference = percent(test.observed), percent(test.reference)
        between = f"differ {observed} between models, {reference} within"
        finding = f"{reference} against {observed}" if test.measure == "accuracy" else between
        p_value = "<0.001" if test.p_value < 0.001 else f"{test.p_value:.3f}"
        rows.append([test.measure, finding, test.cases, p_value, test.verdict])
    if rows:
        blocks.append(Table(["measure", "finding", "cases", "p", "difference"], rows))
    for kind in measured[::-1]:
        names = [name for case in pair.cases if (name := _named_under(kind, case))]
        if names and (kind != "words" or len(names) < len(pair.cases)):
            blocks.append(f"Differ in {kind}: {listed(names, MOST_SHOWN_CASES)}.")
    return [*blocks, *_parting_table(pair)]


def _named_under(kind: str, case: CaseDifference) -> str | None:
    if not getattr(case, kind) or (kind == "arguments" and case.path):
        return None
    if kind == "decision":
        return f"{case.case_id} ({case.first_decision} / {case.second_decision})"
    return f"{case.case_id} ({listed(case.differing_fields, 6)})" if kind == "fields" else case.case_id


def _parting_table(pair: Pair) -> list[Table]:
    """Cases that differ in more than words come first."""
    cases = sorted(pair.cases, key=lambda case: not (case.decision or case.arguments or case.path or case.figures))
    rows: list[list[object]] = []
    for case in cases:
        if case.parts_at and len(rows) < _MOST_SHOWN_PARTINGS:
            steps = (shortened(" ".join(step.split()), 120) for step in (case.parts_at.first, case.parts_at.second))
            rows.append([case.case_id, case.parts_at.step, *steps])
    return [Table(["case", "parts at step", pair.first, pair.second], rows)] if rows else []


def compare(*sources: Source | Iterable[Source], materiality: float = 0.05) -> Comparison:
    """Compare each pair of models in these traces or logs, on the cases that both answered.

    If one model is in several files, as before and after a change, each file is a side of its own.
    """
    paths = source_paths(sources)
    measured = [drift(path, materiality=materiality) for path in paths]
    files_with = Counter(model.label for figures in measured for model in figures.models)
    models, usage = [], {}
    for number, (path, figures) in enumerate(zip(paths, measured, strict=True), 1):
        spent = _usage(path)
        for model in figures.models:
            side = replace(model, model=f"{model.model} (file {number})") if files_with[model.label] > 1 else model
            models.append(side)
            usage[side.label] = spent.get((model.model, model.temperature), {})
    if len(models) < 2:
        raise InputError("A comparison needs two models, two temperatures or two traces.")
    pairs = [pair for sides in combinations(models, 2) if (pair := paired(*sides, materiality)).cases]
    if not pairs:
        raise InputError("No case was answered by two models. Their tasks and case ids must match.")
    notes = list(dict.fromkeys(note for figures in measured for note in figures.notes))
    if len({frozenset(_answered(model)) for model in models}) > 1:
        notes.append("The models did not all answer the same cases, so only the paired tests compare like with like.")
    cases = [case for model in models for case in model.cases]
    intact = all(one.intact for one in measured)
    return Comparison(Drift(cases, models, materiality, notes, intact), usage, pairs, paths)


def _usage(path: Path) -> dict[tuple[str, float | None], dict[str, float]]:
    values: dict[tuple[str, float | None], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for call in Trace(path) if is_trace(path) else ():
        for name in ("latency_s", "prompt_tokens", "completion_tokens", "cost"):
            if call["status"] == "ok" and call[name] is not None:
                values[call["model"], call["temperature"]][name].append(call[name])
    return {
        model: {"median_latency_s": round(median(found.pop("latency_s")), 2)}
        | {name: round(fmean(numbers), 6 if name == "cost" else 1) for name, numbers in found.items()}
        for model, found in values.items()
    }


def _answered(model: ModelDrift) -> dict[tuple[str, str], CaseDrift]:
    return {(case.key.task, case.key.case_id): case for case in model.cases if case.answers}


def paired(first: ModelDrift, second: ModelDrift, materiality: float) -> Pair:
    left, right = _answered(first), _answered(second)
    both = [(left[key], right[key]) for key in left if key in right]

    def far_apart(ours: tuple[Facts, ...], theirs: tuple[Facts, ...]) -> bool:
        return any_moved(theirs, ours, materiality)

    measures: dict[str, tuple[Callable[[CaseDrift], list[Any]], Differ]] = {
        "words": (_texts, ne),
        "figures": (_figures, far_apart),
        "decision": (_folded_decisions, ne),
        "path": (lambda case: [answer.reading.path for answer in case.answers], ne),
        "arguments": (_arguments, ne),
        "fields": (lambda case: list(zip(*_graded_fields(case).values(), strict=True)), ne),
    }
    differs: list[dict[str, bool | None]] = [{} for _ in both]
    tests = []
    for name, (values_of, differ) in measures.items():
        shares = []
        for sides, found in zip(both, differs, strict=True):
            ours, theirs = map(values_of, sides)
            applies = bool(ours and theirs) and any((*ours, *theirs))
            found[name] = differ(commonest(ours), commonest(theirs)) if applies else None
            if applies and min(len(ours), len(theirs)) > 1:
                noise = (_disagreement(ours, None, differ) + _disagreement(theirs, None, differ)) / 2
                shares.append((_disagreement(ours, theirs, differ), noise))
        tests.append(_test(name, shares, either_way=False))
    accuracies = [(b.rates["accuracy"], a.rates["accuracy"]) for a, b in both]
    tests.append(_test("accuracy", [(b.value, a.value) for b, a in accuracies if a and b], either_way=True))
    cases = [_difference(a, b, found) for (a, b), found in zip(both, differs, strict=True)]
    hashes = ((a.key.prompt_hash, b.key.prompt_hash) for a, b in both)
    other_prompts = sum(None not in pair and pair[0] != pair[1] for pair in hashes)  # a log has no prompts
    left_out = len(left.keys() ^ right.keys())
    return Pair(first.label, second.label, cases, [test for test in tests if test], left_out, other_prompts)


def _difference(first: CaseDrift, second: CaseDrift, differs: dict[str, bool | None]) -> CaseDifference:
    ours, theirs = _graded_fields(first), _graded_fields(second)
    fields = [name for name in ours if name in theirs and commonest(ours[name]) != commonest(theirs[name])]
    parting = first_parting([_usual_episode(first), _usual_episode(second)])
    return CaseDifference(
        task=first.key.task,
        case_id=first.key.case_id,
        first_decision=_usual_decision(first),
        second_decision=_usual_decision(second),
        differing_fields=fields,
        parts_at=Parting(parting[0], *parting[1]) if parting else None,
        **differs | {"fields": bool(fields) if ours and theirs else None},
    )


def _usual_episode(case: CaseDrift) -> Answer:
    """The commonest of those that make the commonest calls."""
    calls = commonest([answer.reading.arguments for answer in case.answers])
    usual = Counter(answer for answer in case.answers if answer.reading.arguments == calls)
    return usual.most_common(1)[0][0]


def _graded_fields(case: CaseDrift) -> dict[str, list[tuple[str, ...]]]:
    if not has_right_fields(case.answers):
        return {}
    values = values_by_field(case.answers)
    return {name: values[name] for name in sorted(values) if case.fields[name]["accuracy"]}


def _arguments(case: CaseDrift) -> list[tuple[str, ...]]:
    """Nothing for a log that names its tools without their arguments."""
    return [answer.reading.arguments for answer in case.answers if answer.reading.arguments or not answer.reading.path]


def _figures(case: CaseDrift) -> list[tuple[Facts, ...]]:
    return [figures_by_turn(answer.reading) for answer in case.answers if answer.text]


def _texts(case: CaseDrift) -> list[str]:
    return [answer.text for answer in case.answers if answer.text is not None]


def _decisions(case: CaseDrift) -> list[str]:
    return list(case.decisions.elements())


def _folded_decisions(case: CaseDrift) -> list[str]:
    """A log's are in lower case."""
    return [decision.casefold() for decision in _decisions(case)]


def _usual_decision(case: CaseDrift) -> str | None:
    return commonest(_decisions(case)) or None


def _disagreement(ours: Sequence[Hashable], theirs: Sequence[Hashable] | None, differ: Differ) -> float:
    """The share of pairs that differ: one of ours with one of theirs, or with another of ours."""
    left, right = Counter(ours), Counter(theirs or ours)
    if differ is ne:
        differing = left.total() * right.total() - sum(count * right[value] for value, count in left.items())
    else:
        if max(len(left), len(right)) > MOST_PAIRED_ANSWERS:  # every pair has to be looked at, so thin them out
            return _disagreement(ours[: max(2, len(ours) // 2)], theirs and theirs[: max(2, len(theirs) // 2)], differ)
        differing = sum(m * n for a, m in left.items() for b, n in right.items() if a != b and differ(a, b))
    return differing / (len(ours) * (len(theirs) if theirs else len(ours) - 1))


def _test(measure: str, shares: list[tuple[float, float]], either_way: bool) -> PairedTest | None:
    if not shares:
        return None
    observed, reference = map(fmean, zip(*shares, strict=True))
    return PairedTest(measure, len(shares), observed, reference, paired_p_value([a - b for a, b in shares], either_way))
