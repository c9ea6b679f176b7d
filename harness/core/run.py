"""`run`: from a user's choices to a finished trace."""

import os
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Literal, overload

from harness.core.case import TaskChoice
from harness.core.estimate import Estimate, estimate
from harness.core.judge import choose_judge
from harness.core.model import JudgeChoice, ModelChoice, default_model
from harness.core.plugins import plugin
from harness.core.regrade import ready_for, rescore, stored_judgements
from harness.core.runner import Plan, Stopper, execute
from harness.core.scoring import Task
from harness.core.sender import Pacing, Sender
from harness.core.trace import Trace
from harness.errors import InputError, refuse_repeats, unknown
from harness.options import check_ranges, several
from harness.paths import Source, output_path, unused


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
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Trace | Estimate:
    """Ask each model each case `repeats` times at each temperature, and save every call.

    docs/running.md describes the options. Raises InputError before any call is made, and RunStopped if the run
    cannot go on; other failures are lines of the trace.
    """
    temperatures = list(dict.fromkeys(several(temperature)))
    choices = several(default_model() if model is None else model)
    check_ranges(repeats=repeats, concurrency=concurrency, sample=sample, max_calls=max_calls)
    check_ranges(votes=votes, rate=rate, retries=retries, timeout=timeout)
    for value in temperatures:
        check_ranges(temperature=value)
    path = _named_output(output, resume, overwrite, [*several(task), cases, database, against])
    is_resumed = resume and path is not None and path.exists()
    providers = {str(choice).partition(":")[0] for choice in choices}
    if (api_key_env or header) and not base_url and len(providers) > 1:
        raise InputError("--api-key-env or --header would send one secret to several providers. Run each by itself.")
    if scheduler and (max_calls or stop_early is not False or votes > 1):
        raise InputError("--max-calls, --stop-early and --votes do not work with --scheduler.")
    if votes > 1 and fixed_seed:
        raise InputError("With --fixed-seed every vote would be the same draw. Leave it out.")

    calls_each = len(temperatures) * repeats * votes
    overrides = {"seed": seed, "max_tokens": max_tokens, "top_p": top_p}
    rows = {"cases": cases, "sample": sample, "balanced": balanced, "only": only}
    tasks = plugin("tasks")(task, calls_each * len(choices), overrides, **rows, corpus=corpus, database=database)
    refuse_repeats("task", [one.name for one in tasks])
    if scheduler and any(case.functions for one in tasks for case in one.cases):
        raise InputError("Tools with a function cannot run on a scheduler's workers. Leave out --scheduler.")
    stopper = _stopper(stop_early, {"against": against, "margin": margin}, tasks, repeats, dry_run)
    if stopper.sequential and len(choices) * len(temperatures) > 1:
        raise InputError("--against needs one model at one temperature.")
    if dry_run:
        names = [str(choice) for choice in choices]
        price_of = _prices(prices, names)
        answered = _answered(path) if path and is_resumed else 0
        each_price = [price_of.get(name) for name in names]
        return estimate(tasks, calls_each, each_price, answered * votes, stopper.prospects(), votes)

    reader = choose_judge(judge, judge_options, stored_judgements(path) if path and is_resumed else ())
    if reader.name and stop_early is not False:
        raise InputError("--stop-early would give up on answers that the judge has yet to read. Choose one.")
    if judge is not False:
        tasks = ready_for(reader, tasks)
    server = {"base_url": base_url, "api_key_env": api_key_env, "header": header, "client_cert": client_cert}
    engine = {"concurrency": concurrency, "flash_attention": flash_attention, "prompt_cache": prompt_cache}
    pacing = Pacing(rate, retries, timeout, max_calls)
    place = plugin("workers")(scheduler) if scheduler else nullcontext((plugin("model"), Sender))
    with place as (choose_model, sender):
        models = [choose_model(choice, **server, **engine, reasoning_effort=reasoning_effort) for choice in choices]
        names = [one.name for one in models]
        refuse_repeats("model", names)
        price_of = _prices(prices, names)
        plan = Plan(tasks, models, temperatures, repeats, fixed_seed, pacing, price_of, stopper, sender, votes)
        path = path or _new_path(plan)
        trace = execute(plan, path, resume, progress)
    if not reader.name:
        return trace
    by_name = {one.name: one for one in tasks}
    return rescore(path, path, lambda call: by_name[call.task].scoring[call.case_id](call, reader), reader)


def _named_output(output: Source | None, resume: bool, overwrite: bool, inputs: list[object]) -> Path | None:
    if output is not None:
        advice = "Finish it with --resume, replace it with --overwrite"
        return output_path(output, resume or overwrite, inputs=inputs, advice=advice)
    if resume:
        raise InputError("To resume, name the trace with --output.")
    return None


def _answered(path: Path) -> int:
    summary = Trace(path).summary
    return summary["answers"] + summary["referred"]


def _stopper(stop_early: Any, change: dict[str, Any], tasks: list[Task], repeats: int, dry_run: bool) -> Stopper:
    chosen = {name: value for name, value in change.items() if value is not None}
    if stop_early is False and chosen and not dry_run:
        raise InputError("`run` does not judge. --against and --margin go with --stop-early, --dry-run or `gate`.")
    if stop_early is False and not chosen:
        return Stopper()
    return plugin("early stop")(chosen if isinstance(stop_early, bool) else {**stop_early, **chosen}, tasks, repeats)


def _prices(prices: Any, names: list[str]) -> dict[str, Sequence[float]]:
    if not prices:
        return {}
    by_model = dict(prices) if isinstance(prices, Mapping) else dict.fromkeys(names, prices)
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
        return unused(Path(_scratch().name, f"{name}.jsonl"))
    return unused(Path("traces", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.jsonl"))
