"""`explain`: from traces to causes and remedies."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.core.evidence import Source
from harness.core.stats import percent
from harness.core.trace import Trace, is_trace
from harness.display import Block, Shown, Table, counted
from harness.errors import InputError
from harness.explaining.causes import ADVICE, UNKNOWN, Cause, find_causes
from harness.explaining.observed import LEVELS, Seen, Setting, drift_in, grouped, observe
from harness.explaining.remedies import Remedy, remedies_for
from harness.measuring.drift import source_paths

_REMEDY_COLUMNS = ("remedy", "agreement", "accuracy", "referred", "calls", "seconds", "how")


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """The `causes` of the drift, likeliest first, and its `remedies`. Both are empty if nothing drifts."""

    cases: int  # that have two answers or more
    drifting: dict[str, int]  # how many of them differ in the decision, in the facts, and in the wording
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
        first = self.causes[0].cause
        return f"Of {counted(self.cases, 'case')}, answers differ in {counts}. The likeliest cause is {first}."

    def to_dict(self) -> dict[str, Any]:
        return {"summary": self.summary} | asdict(self) | {"causes": [cause.to_dict() for cause in self.causes]}

    def blocks(self) -> list[Block]:
        rows = [(one.cause, f"{one.share:.0%}", "\n".join(one.evidence), ADVICE[one.cause]) for one in self.causes]
        blocks: list[Block] = [self.summary]
        if rows:
            blocks.append(Table(("cause", "share", "evidence", "what to do"), rows))
        for run in dict.fromkeys(remedy.run for remedy in self.remedies):
            estimates = [_row(one) for one in self.remedies if one.run == run]
            blocks += [f"Estimates for one answer of {run}:", Table(_REMEDY_COLUMNS, estimates)]
        return [*blocks, "\n".join(self.notes)] if self.notes else blocks


def _row(remedy: Remedy) -> tuple[str | None, ...]:
    name = f"{remedy.remedy} (rough)" if remedy.rough else remedy.remedy
    if remedy.agreement is None:
        return name, "not measured", None, None, None, None, remedy.how
    accuracy = None if remedy.accuracy is None else percent(remedy.accuracy)
    costs = percent(remedy.referred), f"{remedy.calls:.1f}", f"{remedy.seconds:.2f}"
    return name, f"{percent(remedy.agreement)} in {remedy.agree_on}", accuracy, *costs, remedy.how


def explain(*traces: Source | Iterable[Source]) -> Explanation:
    """Why the answers in these traces drift, and what each remedy would give and cost. No model is asked.

    Traces of the same cases under other settings serve as experiments.
    """
    paths = source_paths(traces)
    if not paths:
        raise InputError("Name at least one trace.")
    calls, notes = _read(paths)
    broken = [f"Warning: {path.name}: {seal.reason}" for path in paths if not (seal := Trace(path).verify()).passed]
    runs = {}
    for setting, own in grouped(calls, lambda call: call.setting).items():
        cases = grouped(own, lambda call: call.case).values()
        runs[setting] = [cell for cell in cases if sum(call.reading is not None for call in cell) > 1]
    answered = {setting: [[call for call in cell if call.reading] for cell in run] for setting, run in runs.items()}
    cells = [cell for run in answered.values() for cell in run]
    drifting = {level: sum(drift_in([cell], level) > 0 for cell in cells) for level in LEVELS}

    gravest = next((level for level in LEVELS if drifting[level]), None)
    causes = find_causes(cells, gravest) if gravest else []
    if not cells:
        causes = [Cause(UNKNOWN, 1, ["It takes at least two answers to a case under the same settings."])]
    names = {cause.cause for cause in causes}
    unsteady = [setting for setting, run in answered.items() if drift_in(run, "wording")]
    remedies = [one for setting in unsteady for one in remedies_for(setting, runs, _label(setting, runs), names)]
    if any(remedy.rough for remedy in remedies):
        notes.append("An estimate is rough where a case has fewer repeats than votes.")
    if any(remedy.agreement is None for remedy in remedies):
        notes.append("To measure other settings, run the same cases with them, and explain both traces.")
    return Explanation(len(cells), drifting, causes, remedies, broken + notes, bool(cells) and not broken)


def _read(paths: list[Path]) -> tuple[list[Seen], list[str]]:
    """Each call once, though a copy, a replay or a regrade of its trace is named too."""
    calls = {}
    notes: dict[str, None] = {}
    for path in paths:
        trace = Trace(path)
        if not is_trace(path):
            raise InputError(f"{path.name} is not a driftlab trace. Turn a log into one with driftlab ingest.")
        for line in trace.calls():
            if line.recorded:
                notes[f"{line.model}: replayed from a recording of {line.model_identity['name']}."] = None
            if line.votes:
                notes["Each vote is taken as a call of its own. For the voted answers, see driftlab drift."] = None
            if line.cached:
                notes["Answers that came from a cache cannot show drift, and are left out."] = None
            for call in (one for one in line.votes or [line] if not one.cached):
                calls[call.case_key, call.repeat, call.started_at, call.latency_s, call.response_hash] = observe(call)
    return list(calls.values()), list(notes)


def _label(setting: Setting, settings: Iterable[Setting]) -> str:
    """With whatever else tells it from the others."""
    further = ("top_p", "concurrency", "flash_attention", "prompt_cache")
    varying = [name for name in further if len({getattr(one, name) for one in settings}) > 1]
    details = [f"{name.replace('_', ' ')} {getattr(setting, name)}" for name in varying]
    return ", ".join([f"{setting.model} on {setting.task} at temperature {setting.temperature:g}", *details])
