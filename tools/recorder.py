"""While installed, a replay that lacks some calls makes them on the real model and adds them to the recordings."""

import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.core import run as workflow
from harness.core.call import OK, SPOILT, Call
from harness.core.majority import Count
from harness.core.model import Model
from harness.core.runner import Job, Plan, execute
from harness.core.trace import Trace
from harness.errors import InputError
from harness.hashing import digest
from harness.models.choose import choose_model
from harness.models.recorded import RecordedModel
from harness.models.weights import BUILT_IN
from harness.paths import resource

RECORDINGS = resource("data", "recordings")
# recording -> the model that makes it. `python -m tools.ollama` serves the last one.
SOURCES = {name: f"local:{name}" for name in BUILT_IN} | {"ollama-135m": "ollama:smollm2-135m"}


def install(record: bool = True) -> None:
    """Each recording that serves a call is noted in the file that DRIFTLAB_USED_RECORDINGS names, if set."""
    if record:
        for name in SOURCES:
            (RECORDINGS / name).mkdir(exist_ok=True)

    def execute_recording(plan: Plan, *arguments: object) -> Trace:
        models = [_completed(plan, model, record) if _is_shipped(model) else model for model in plan.models]
        return execute(dataclasses.replace(plan, models=models), *arguments)  # type: ignore[arg-type]

    workflow.execute = execute_recording  # type: ignore[assignment]


def recordings() -> set[Path]:
    return set(RECORDINGS.glob("*/*.jsonl"))


@contextmanager
def replacing(stale: set[Path]) -> Iterator[None]:
    """Hide these recordings, and delete them once the block has finished. If it fails, all is put back as it was."""
    others = recordings() - stale
    hidden = {path: path.rename(path.with_suffix(".stale")) for path in stale}
    try:
        yield
    except BaseException:
        for new in recordings() - others:
            shutil.move(new, _unfinished(new))
        for path, old in hidden.items():
            old.rename(path)
        raise
    for old in hidden.values():
        old.unlink()


def _unfinished(recording: Path) -> Path:
    """Where it is kept, outside the project, for a second try to resume."""
    return Path(tempfile.gettempdir(), f"driftlab-recording-{recording.parent.name}-{recording.name}")


def _key(job: Job) -> tuple[object, ...]:
    return job.task.name, job.case.id, job.request["temperature"], job.repeat


def _is_shipped(model: Model) -> bool:
    return isinstance(model, RecordedModel) and model.name.removeprefix("recorded:") in SOURCES


def _files_of(plan: Plan, model: RecordedModel, job: Job) -> set[Path]:
    """The recordings that answer a job, with every vote that it takes. Empty if one is lacking."""
    files = set()
    votes: list[Call] = []
    while found := model.find(job.request, job.repeat):
        file, call = found
        files.add(file)
        if plan.votes == 1:
            return files
        votes.append(job.task.scoring[job.case.id](call))
        if Count.of(votes, plan.votes).is_settled:
            return files
        job = plan.next_vote(job, votes)
    return set()


def _completed(plan: Plan, model: Model, record: bool) -> Model:
    assert isinstance(model, RecordedModel)
    name = model.name.removeprefix("recorded:")
    missing = {_key(job): job for job in plan.jobs(model) if not _files_of(plan, model, job)}

    if missing and record:
        _record(plan, model, missing)
        model = RecordedModel(name, model.engine, model.asked_concurrency)
        model.concurrency = model.asked_concurrency or model.concurrency
    if log := os.environ.get("DRIFTLAB_USED_RECORDINGS"):
        used = {path for job in plan.jobs(model) for path in _files_of(plan, model, job)}
        with Path(log).open("a", encoding="utf-8") as file:
            file.writelines(f"{path}\n" for path in used)
    return model


def _record(plan: Plan, model: RecordedModel, missing: dict[tuple[object, ...], Job]) -> None:
    class MissingOnly(Plan):
        def jobs(self, model: Model) -> Iterator[Job]:
            return (job for job in super().jobs(model) if _key(job) in missing)

    name = model.name.removeprefix("recorded:")
    live = choose_model(SOURCES[name], concurrency=model.asked_concurrency, **model.engine)  # type: ignore[arg-type]
    label = digest([model.engine, live.concurrency, [(job.request, job.repeat) for job in missing.values()]])[:8]
    task = re.sub(r"\W+", "_", plan.tasks[0].name)
    recording = RECORDINGS / name / f"{task}-{label}.jsonl"
    partial = _unfinished(recording)
    trace = execute(MissingOnly(**vars(plan) | {"models": [live]}), partial, resume=True, progress=False)
    statuses = {one.status for call in trace.calls() for one in call.votes or [call]}
    if lost := statuses - {OK, *SPOILT}:
        raise InputError(f"The recording has failed calls: {', '.join(lost)}. See {partial}.")
    shutil.move(partial, recording)
