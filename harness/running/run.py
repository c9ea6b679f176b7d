"""`run`: from a user's choices to a finished trace."""

import os
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Literal, overload

from harness.core.evidence import Source
from harness.core.judge import choose_judge
from harness.core.model import ModelChoice
from harness.core.plugins import plugin
from harness.core.scoring import Task
from harness.core.trace import Trace
from harness.errors import InputError, unknown
from harness.options import PLACE_OPTIONS, check_ranges, several
from harness.running.estimate import Estimate, estimate
from harness.running.rescoring import check_rubrics, remembering, rescore, stored_judgements
from harness.running.runner import Plan, Stopper, execute
from harness.running.sender import Pacing, Sender

TaskChoice = Source | Mapping[str, Any]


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
    votes: int = 1,
    max_tokens: int | None = None,
    top_p: float | None = None,
    cases: Any = None,
    sample: int | None = None,
    balanced: bool = False,
    only: Sequence[str] | None = None,
    corpus: Source | None = None,
    database: Source | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    header: Sequence[str] | Mapping[str, str] | None = None,
    client_cert: Source | None = None,
    reasoning_effort: str | None = None,
    concurrency: int | None = None,
    flash_attention: bool = True,
    prompt_cache: bool = True,
    rate: float | None = None,
    retries: int = Pacing.retries,
    timeout: float = Pacing.timeout,
    prices: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    output: Source | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    dry_run: bool = False,
    max_calls: int | None = None,
    stop_early: bool | Mapping[str, Any] = False,
    against: Source | None = None,
    margin: float | None = None,
    scheduler: str | None = None,
    judge: ModelChoice | Literal[False] | None = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Trace | Estimate:
    """Ask each model each case `repeats` times at each temperature, and save every call.

    docs/running.md describes the options. Raises InputError before any call is made, and RunStopped if the run
    cannot go on; other failures are lines of the trace.
    """
    place = {name: value for name, value in locals().items() if name in (*PLACE_OPTIONS, "concurrency")}
    temperatures = list(dict.fromkeys(several(temperature)))
    choices = several(os.environ.get("DRIFTLAB_MODEL") or "local" if model is None else model)
    check_ranges(repeats=repeats, concurrency=concurrency, sample=sample, max_calls=max_calls)
    check_ranges(votes=votes, rate=rate, retries=retries, timeout=timeout)
    for value in temperatures:
        check_ranges(temperature=value)
    if output is not None:
        check_output(Path(output), resume or overwrite, "Finish it with --resume, replace it with --overwrite")
    elif resume:
        raise InputError("To resume, name the trace with --output.")
    if (api_key_env or header) and not base_url and len({str(choice).partition(":")[0] for choice in choices}) > 1:
        raise InputError("--api-key-env or --header would send one secret to several providers. Run each by itself.")
    if scheduler and (max_calls or stop_early is not False or votes > 1):
        raise InputError("--max-calls, --stop-early and --votes do not work with --scheduler.")
    if votes > 1 and fixed_seed:
        raise InputError("With --fixed-seed every vote would be the same draw. Leave it out.")

    calls_each = len(temperatures) * repeats * votes
    overrides = {"seed": seed, "max_tokens": max_tokens, "top_p": top_p}
    rows = {"cases": cases, "sample": sample, "balanced": balanced, "only": only}
    tasks = plugin("tasks")(task, calls_each * len(choices), overrides, **rows, corpus=corpus, database=database)
    _check_distinct("tasks", [one.name for one in tasks])
    stopper = _stopper(stop_early, {"against": against, "margin": margin}, tasks, repeats, dry_run)
    if stopper.sequential and len(choices) * len(temperatures) > 1:
        raise InputError("--against needs one model at one temperature.")
    if dry_run:
        names = [str(choice) for choice in choices]
        kept = Trace(output).summary if output is not None and resume and Path(output).exists() else {}
        answered = kept.get("answers", 0) + kept.get("referred", 0)
        each_price = [*map(_prices(prices, names).get, names)]
        return estimate(tasks, calls_each, each_price, answered * votes, stopper.prospects(), votes)

    here = nullcontext((plugin("model"), Sender))
    with plugin("workers")(scheduler) if scheduler else here as (choose_model, sender):
        models = [choose_model(choice, **place) for choice in choices]
        names = [one.name for one in models]
        _check_distinct("models", names)
        pacing = Pacing(rate, retries, timeout, max_calls)
        plan = Plan(
            tasks, models, temperatures, repeats, fixed_seed, pacing, _prices(prices, names), stopper, sender, votes
        )
        path = _new_path(plan) if output is None else Path(output)
        reader = choose_judge(judge, judge_options, stored_judgements(path) if resume and path.is_file() else ())
        if judge is not False:
            check_rubrics(reader, tasks)
        if reader.name and stop_early is not False:
            raise InputError("--stop-early would give up on answers that the judge has yet to read. Choose one.")
        if reader.name:
            plan = replace(plan, tasks=[remembering(one) for one in tasks])
        trace = execute(plan, path, resume, progress)
    if not reader.name:
        return trace
    by_name = {one.name: one for one in plan.tasks}
    return rescore(path, path, lambda call: by_name[call.task].scoring[call.case_id](call, reader), reader)


def _stopper(stop_early: Any, change: dict[str, Any], tasks: list[Task], repeats: int, dry_run: bool) -> Stopper:
    chosen = {name: value for name, value in change.items() if value is not None}
    if stop_early is False and chosen and not dry_run:
        raise InputError("`run` does not judge. --against and --margin go with --stop-early, --dry-run or `gate`.")
    if stop_early is False and not chosen:
        return Stopper()
    return plugin("early stop")(chosen if isinstance(stop_early, bool) else {**stop_early, **chosen}, tasks, repeats)


def check_output(path: Path, may_exist: bool, advice: str = "Replace it with --overwrite") -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as trace.jsonl.")
    if path.exists() and not may_exist:
        raise InputError(f"{path} exists. {advice}, or choose a new name.")


def _check_distinct(kind: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"Two {kind} have the same name: {', '.join(names)}.")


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
