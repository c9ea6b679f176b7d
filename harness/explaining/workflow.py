"""`explain`: from traces to causes and remedies."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.core.evidence import source_paths
from harness.core.stats import grouped, percent
from harness.core.trace import Line, open_trace
from harness.display import Block, Shown, Table, counted
from harness.errors import InputError
from harness.explaining.causes import ADVICE, UNKNOWN, Cause, find_causes
from harness.explaining.observed import ANYTHING, LEVELS, Cell, Seen, Setting, drift_in, observe
from harness.explaining.remedies import Remedy, remedies_for
from harness.paths import Source

_REMEDY_COLUMNS = ("remedy", "agreement", "accuracy", "referred", "calls", "seconds", "how")


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """The `causes` of the drift, likeliest first, and its `remedies`. Both are empty if nothing drifts."""

    cases: int  # that have two answers or more
    drifting: dict[str, int]  # how many of them differ in the decision, the facts, the tool calls and the wording
    causes: list[Cause]
    remedies: list[Remedy]
    notes: list[str]
    intact: bool  # every trace is finished and as it was sealed

    @property
    def summary(self) -> str:
        if not self.cases:
            return "No case has two answers, so drift cannot show."
        if not self.causes:
            return f"There is no drift to explain: the answers are identical in each of {counted(self.cases, 'case')}."
        counts = "{wording:,} in wording, {facts:,} in facts and {decision:,} in the decision".format(**self.drifting)
        if in_tools := self.drifting["tool_calls"]:
            counts = f"{in_tools:,} in tool calls, {counts}"
        first = self.causes[0].cause
        return f"Of {counted(self.cases, 'case')}, answers differ in {counts}. The likeliest cause is {first}."

    def to_dict(self) -> dict[str, Any]:
        return {"summary": self.summary} | asdict(self) | {"causes": [cause.to_dict() for cause in self.causes]}

    def blocks(self) -> list[Block]:
        rows = [(one.cause, f"{one.share:.0%}", "\n".join(one.evidence), ADVICE[one.cause]) for one in self.causes]
        blocks: list[Block] = [self.summary]
        if rows:
            blocks.append(Table(("cause", "share", "evidence", "what to do"), rows))
        for run, remedies in grouped(self.remedies, lambda remedy: remedy.run).items():
            blocks += [f"Estimates for one answer of {run}:", Table(_REMEDY_COLUMNS, list(map(_row, remedies)))]
        return [*blocks, "\n".join(self.notes)] if self.notes else blocks


def _row(remedy: Remedy) -> tuple[str | None, ...]:
    name = f"{remedy.remedy} (rough)" if remedy.rough else remedy.remedy
    if remedy.agreement is None:
        return name, "not measured", None, None, None, None, remedy.how
    accuracy = None if remedy.accuracy is None else percent(remedy.accuracy)
    costs = percent(remedy.referred), f"{remedy.calls:.1f}", f"{remedy.seconds:.2f}"
    agree_on = remedy.agree_on.replace("_", " ")
    return name, f"{percent(remedy.agreement)} in {agree_on}", accuracy, *costs, remedy.how


def explain(*traces: Source | Iterable[Source]) -> Explanation:
    """Why the answers in these traces drift, and what each remedy would give and cost. No model is asked.

    Traces of the same cases under other settings serve as experiments.
    """
    paths = source_paths(traces)
    if not paths:
        raise InputError("Name at least one trace.")
    calls, notes, broken = _read(paths)
    runs = {}
    for setting, own in grouped(calls, lambda call: call.setting).items():
        cases = grouped(own, lambda call: call.case).values()
        runs[setting] = [cell for cell in cases if len(_answered(cell)) > 1]
    cells = [_answered(cell) for run in runs.values() for cell in run]
    drifting = {level: sum(drift_in([cell], level) > 0 for cell in cells) for level in LEVELS}

    gravest = next((level for level in LEVELS if drifting[level]), None)
    causes = find_causes(cells, gravest) if gravest else []
    if not cells:
        causes = [Cause(UNKNOWN, 1, ["It takes at least two answers to a case under the same settings."])]
    remedies = list(_remedies(runs, {cause.cause for cause in causes}))
    if len({setting.model for setting in runs}) > 1:
        notes.append("Each model is explained on its own. To see how they differ, use driftlab compare.")
    if any(remedy.rough for remedy in remedies):
        notes.append("An estimate is rough where a case has fewer repeats than votes.")
    if any(remedy.agreement is None for remedy in remedies):
        notes.append("To measure other settings, run the same cases with them, and explain both traces.")
    return Explanation(len(cells), drifting, causes, remedies, broken + notes, bool(cells) and not broken)


def _read(paths: list[Path]) -> tuple[list[Seen], list[str], list[str]]:
    """Each call once, though a copy, a replay or a regrade of its trace is named too. Then notes, and broken seals."""
    calls: dict[object, Seen] = {}
    notes: dict[str, None] = {}

    def see(trace: int, line: Line) -> None:
        whole = line.call
        if whole.recorded:
            notes[f"{whole.model}: replayed from a recording of {whole.model_identity['name']}."] = None
        if whole.votes:
            notes["Each vote is taken as a call of its own. For the voted answers, see driftlab drift."] = None
        if whole.cached:
            notes["Answers that came from a cache cannot show drift, and are left out."] = None
        for call in whole.votes or [whole]:
            if not call.cached:
                identity = call.case_key, call.repeat, call.started_at, call.latency_s, call.response_hash
                calls[identity] = observe(call, trace)

    seals = {path: open_trace(path).scan(partial(see, number)) for number, path in enumerate(paths)}
    broken = [f"Warning: {path.name}: {seal.reason}" for path, seal in seals.items() if not seal.passed]
    return list(calls.values()), list(notes), broken


def _answered(cell: Cell) -> Cell:
    return [call for call in cell if call.reading]


def _remedies(runs: dict[Setting, list[Cell]], causes: set[str]) -> Iterator[Remedy]:
    """For each run that drifts, which is named with whatever tells it from the others."""
    further = ("top_p", "concurrency", "flash_attention", "prompt_cache")
    varying = [name for name in further if len({getattr(setting, name) for setting in runs}) > 1]
    by_system = grouped(runs, lambda setting: setting.system)
    for setting, run in runs.items():
        if drift_in(map(_answered, run), ANYTHING):
            label = f"{setting.model} on {setting.task} at temperature {setting.temperature:g}"
            label += "".join(f", {name.replace('_', ' ')} {getattr(setting, name)}" for name in varying)
            siblings = {other: runs[other] for other in by_system[setting.system]}
            yield from remedies_for(setting, siblings, label, causes)
