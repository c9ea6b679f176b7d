"""While installed, a replay that lacks some calls makes them on the real model and adds them to the recordings."""

import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.core.model import Model
from harness.core.trace import Trace
from harness.errors import InputError
from harness.hashing import digest
from harness.models.choose import choose_model
from harness.models.recorded import RecordedModel
from harness.models.weights import BUILT_IN
from harness.paths import resource
from harness.running import run as workflow
from harness.running.runner import Job, Plan, execute

# recording -> the model that makes it. `python -m tools.ollama` serves the last one.
SOURCES = {name: f"local:{name}" for name in BUILT_IN} | {"ollama-135m": "ollama:smollm2-135m"}


def install(record: bool = True) -> None:
    """Each recording that serves a call is noted in the file that DRIFTLAB_USED_RECORDINGS names, if set."""
    if record:
        for name in SOURCES:
            resource("data", "recordings", name).mkdir(exist_ok=True)

    def execute_recording(plan: Plan, *arguments: object) -> Trace:
        models = [_completed(plan, model, record) if _is_shipped(model) else model for model in plan.models]
        return execute(dataclasses.replace(plan, models=models), *arguments)  # type: ignore[arg-type]

    workflow.execute = execute_recording  # type: ignore[assignment]


def _key(job: Job) -> tuple[object, ...]:
    return job.task.name, job.case.id, job.request["temperature"], job.repeat


def _is_shipped(model: Model) -> bool:
    return isinstance(model, RecordedModel) and model.name.removeprefix("recorded:") in SOURCES


def _completed(plan: Plan, model: Model, record: bool) -> Model:
    assert isinstance(model, RecordedModel)
    name = model.name.removeprefix("recorded:")
    missing = {_key(job): job for job in plan.jobs(model) if not model.find(job.request, job.repeat)}

    if missing and record:
        _record(plan, model, missing)
        model = RecordedModel(name, model.engine, model.asked_concurrency)
        model.concurrency = model.asked_concurrency or model.concurrency
    if log := os.environ.get("DRIFTLAB_USED_RECORDINGS"):
        used = {found[0] for job in plan.jobs(model) if (found := model.find(job.request, job.repeat))}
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
    # Kept outside the project until it is finished, where a second try can resume it.
    partial = Path(tempfile.gettempdir(), f"driftlab-recording-{name}-{label}.jsonl")
    trace = execute(MissingOnly(**vars(plan) | {"models": [live]}), partial, resume=True, progress=False)
    if lost := trace.summary["failures"].keys() - {"cut_off", "empty"}:
        raise InputError(f"The recording has failed calls: {', '.join(lost)}. See {partial}.")
    shutil.move(partial, resource("data", "recordings", name, f"{task}-{label}.jsonl"))
