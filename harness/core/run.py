"""`run`: from a user's choices to a finished trace."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Literal, overload

from harness.core.estimate import Estimate, estimate
from harness.core.model import Model
from harness.core.runner import Plan, Task, execute
from harness.core.scoring import prepare_task
from harness.core.sender import Pacing, Sender
from harness.core.trace import Record, Trace
from harness.errors import InputError, unknown
from harness.models.choose import ModelChoice, choose_model
from harness.tasks.fields import Row
from harness.tasks.rows import select_rows
from harness.tasks.taskfile import SETTING_TYPES, Spec, TaskChoice, at, check_types, load_tasks

MOST_CALLS = 2_000_000
_RANGES = {
    "repeats": (1, 100_000),
    "concurrency": (1, 1024),
    "sample": (1, MOST_CALLS),
    "max_calls": (1, 10**9),
    "retries": (0, 100),
    "max_tokens": (1, 1_000_000),
    "seed": (0, 2**31 - 1),
    "top_logprobs": (0, 20),
    "temperature": (0.0, 2.0),
    "top_p": (0.0, 1.0),
    "rate": (0.01, 1e9),
    "timeout": (0.01, 86_400.0),
}


@overload
def run(*args: Any, dry_run: Literal[True], **options: Any) -> Estimate: ...
@overload
def run(*args: Any, **options: Any) -> Trace: ...
def run(  # type: ignore[misc]
    task: TaskChoice | Sequence[TaskChoice],
    model: ModelChoice | Sequence[ModelChoice] | None = None,
    repeats: int = 16,
    *,
    temperature: float | Sequence[float] | None = None,
    seed: int | None = None,
    fixed_seed: bool = False,
    max_tokens: int | None = None,
    top_p: float | None = None,
    cases: Any = None,
    sample: int | None = None,
    balanced: bool = False,
    only: Sequence[str] | None = None,
    corpus: str | os.PathLike[str] | None = None,
    database: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int | None = None,
    flash_attention: bool = True,
    prompt_cache: bool = True,
    rate: float | None = None,
    retries: int = Pacing.retries,
    timeout: float = Pacing.timeout,
    prices: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    dry_run: bool = False,
    max_calls: int | None = None,
    stop_early: bool | Mapping[str, Any] = False,
    scheduler: str | None = None,
) -> Trace | Estimate:
    """Ask each model each case `repeats` times at each temperature, and save every call.

    docs/running.md describes the options. Raises InputError before any call is made, and RunStopped if the run
    cannot go on; other failures are lines of the trace.
    """
    _check_ranges(repeats=repeats, concurrency=concurrency, sample=sample, rate=rate, retries=retries, timeout=timeout)
    _check_ranges(max_calls=max_calls)
    if resume and not output:
        raise InputError("To resume, name the trace with --output.")
    if output and Path(output).is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as trace.jsonl.")
    if output and Path(output).exists() and not (resume or overwrite):
        raise InputError(
            f"{output} exists. Finish it with --resume, replace it with --overwrite, or choose a new name."
        )
    temperatures = list(dict.fromkeys(_several(temperature)))
    for value in temperatures:
        _check_ranges(temperature=value)
    overrides = {"seed": seed, "max_tokens": max_tokens, "top_p": top_p}
    overrides = {name: value for name, value in overrides.items() if value is not None}
    check_types(overrides, SETTING_TYPES)
    specs = [_pointed_at(spec, corpus, database) for choice in _several(task) for spec in load_tasks(choice)]
    if len(specs) > 1 and cases is not None:
        raise InputError("--cases needs one task. Choose it with FILE:NAME.")
    choices = _several(os.environ.get("DRIFTLAB_MODEL") or "local" if model is None else model)
    if api_key_env and not base_url and len({str(choice).partition(":")[0] for choice in choices}) > 1:
        raise InputError("--api-key-env would send one key to several providers. Use each one's usual variable.")
    if scheduler and (max_calls or stop_early is not False):
        raise InputError("--max-calls and --stop-early do not work with --scheduler.")
    rows = []
    for spec in specs:
        with at(f"task {spec['name']!r}"):
            rows.append(select_rows(spec, cases, sample, only, balanced))
    if (planned := sum(map(len, rows)) * len(temperatures) * repeats * len(choices)) > MOST_CALLS:
        raise InputError(f"That is {planned:,} calls; the limit for one run is {MOST_CALLS:,}. Use --sample.")
    tasks = [_task(spec, its_rows, overrides) for spec, its_rows in zip(specs, rows, strict=True)]
    if dry_run:
        all_cases = [case for task in tasks for case in task.cases]
        names = [str(choice) for choice in choices]
        answered = Trace(output).summary["answers"] if output and resume and Path(output).exists() else 0
        return estimate(all_cases, len(temperatures) * repeats, [*map(_prices(prices, names).get, names)], answered)
    options: Spec = {"base_url": base_url, "api_key_env": api_key_env, "concurrency": concurrency}
    options |= {"flash_attention": flash_attention, "prompt_cache": prompt_cache}
    with _models(choices, options, scheduler) as (models, sender):
        for kind, names in (("tasks", [task.name for task in tasks]), ("models", [model.name for model in models])):
            if len(set(names)) < len(names):
                raise InputError(f"Two {kind} have the same name: {', '.join(names)}.")
        priced = _prices(prices, [model.name for model in models])
        pacing = Pacing(rate, retries, timeout, max_calls)
        plan = Plan(
            tasks, models, temperatures, repeats, fixed_seed, pacing, priced, _settles(stop_early, repeats), sender
        )
        return execute(plan, Path(output) if output else _new_path(plan), resume, progress)


@contextmanager
def _models(choices: list[Any], options: Spec, scheduler: str | None) -> Iterator[tuple[list[Model], type[Sender]]]:
    if not scheduler:
        yield [choose_model(choice, **options) for choice in choices], Sender
        return
    from harness.models import cluster

    with cluster.connect(scheduler) as client:
        yield [cluster.WorkersModel(client, choice, **options) for choice in choices], cluster.WorkersSender


def _settles(stop_early: bool | Mapping[str, Any], repeats: int) -> Callable[[Record], bool] | None:
    if stop_early is False:
        return None
    from harness.gating.stopping import EarlyStop
    from harness.gating.thresholds import Thresholds

    # With fewer repeats than the gate's default, every case would be given up at its first call.
    chosen = {"min_answers": min(repeats, Thresholds.min_answers), **({} if stop_early is True else stop_early)}
    return EarlyStop(Thresholds.of(chosen), repeats)


def _several(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise InputError("A list of tasks, models or temperatures cannot be empty.")
    return list(value)


def _check_ranges(**values: Any) -> None:
    for name, value in values.items():
        if name in _RANGES and value is not None:
            low, high = _RANGES[name]
            whole = isinstance(low, int)
            if not (isinstance(value, int if whole else int | float) and low <= value <= high):
                raise InputError(f"{name} must be a {'whole ' * whole}number from {low:,} to {high:,}, not {value!r}.")


def _pointed_at(spec: Spec, corpus: Any, database: Any) -> Spec:
    if corpus:
        spec = spec | {"retrieval": spec.get("retrieval", {}) | {"corpus": Path(corpus).absolute()}}
    if database:
        # The path as typed goes into the trace, so it has to be found from the working folder.
        beside_task = "folder" in spec and Path(spec["folder"], database).exists()
        spec = spec | {"database": str(Path(database).absolute() if beside_task else database)}
    return spec


def _task(spec: Spec, rows: list[Row], overrides: Spec) -> Task:
    with at(f"task {spec['name']!r}"):
        task = prepare_task(spec, rows, overrides)
        for case in task.cases:
            _check_ranges(**case.settings)
        return task


def _prices(prices: Any, names: list[str]) -> dict[str, Sequence[float]]:
    by_model = dict(prices if isinstance(prices, Mapping) else dict.fromkeys(names if prices else (), prices))
    for name, price in by_model.items():
        if name not in names:
            raise unknown("model in prices", name, names)
        is_pair = isinstance(price, list | tuple) and len(price) == 2
        if not (is_pair and all(isinstance(part, int | float) and part >= 0 for part in price)):
            raise InputError("A price is two numbers: per million tokens in, and per million out.")
    return by_model


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="driftlab-", ignore_cleanup_errors=True)


def _new_path(plan: Plan) -> Path:
    """Live calls are kept in ./traces. A replay can be made again, so it lasts only as long as this process."""
    name = re.sub(r"\W+", "_", plan.tasks[0].name)[:60]
    if all(model.recorded for model in plan.models):
        folder = Path(_scratch().name)
    else:
        folder, name = Path("traces"), f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    paths = (folder / f"{name}{f'-{number}' if number > 1 else ''}.jsonl" for number in count(1))
    return next(path for path in paths if not path.exists())
