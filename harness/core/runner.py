"""The one runner: models x temperatures x cases x repeats, into a trace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from harness.core.case import Case
from harness.core.journal import Journal, open_journal
from harness.core.model import CallError, Model, Reply, Request
from harness.core.sender import Outcome, Pacing, Sender
from harness.core.trace import FORMAT, CallKey, Record, Trace, call_key
from harness.errors import InputError, RunStopped
from harness.hashing import digest, text_sha256
from harness.measuring.cases import mark_departures
from harness.text.answers import visible

MOST_ANSWER_CHARACTERS = 2_000_000
_UNFINISHED = {
    "length": ("cut_off", "The answer was cut off at the token limit. Raise max_tokens, or ask for less."),
    "time_limit": ("cut_off", "The answer was cut off at the provider's time limit."),
    "cancelled": ("cut_off", "The provider cancelled the answer."),
    "error": ("cut_off", "The provider met an error part of the way through the answer."),
    "content_filter": ("content_filter", "The provider's filter stopped the answer."),
    "refusal": ("refused", "The provider marked the answer as a refusal."),
}

Assess = Callable[[Case, str | None], Record]
"""Gives the trace fields that grade an answer, or a failed call (None)."""


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    version: str | None
    cases: list[Case]
    assess: Assess
    rule_hashes: Sequence[str] = ()  # of rules that lie outside the cases

    @cached_property
    def hash(self) -> str:
        """Changes with anything that is sent or expected."""
        parts = ["id", "messages", "settings", "expected", "expected_decision"]
        parts += ["compliance_requirements", "compliance_context"]
        return digest([*(digest([getattr(case, part) for part in parts]) for case in self.cases), *self.rule_hashes])


@dataclass(frozen=True)
class Call:
    model: Model
    task: Task
    case: Case
    repeat: int
    request: Request

    @property
    def key(self) -> CallKey:
        return self.model.name, self.request["temperature"], self.task.name, self.case.id, self.repeat


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    models: Sequence[Model]
    temperatures: Sequence[float | None]  # None leaves it to the task
    repeats: int
    fixed_seed: bool = False
    pacing: Pacing = Pacing()
    prices: Mapping[str, Sequence[float]] = field(default_factory=dict)  # per million tokens in and out
    settles: Callable[[Record], bool] | None = None  # true if, after this call, its case needs no more repeats
    sender: type[Sender] = Sender

    def __len__(self) -> int:
        return len(self.models) * len(self.temperatures) * sum(len(task.cases) for task in self.tasks) * self.repeats

    def calls(self, model: Model) -> Iterator[Call]:
        for chosen in self.temperatures:
            for task in self.tasks:
                for case in task.cases:
                    temperature = float(case.settings.get("temperature", 0) if chosen is None else chosen)
                    for repeat in range(self.repeats):
                        yield Call(model, task, case, repeat, case.request(temperature, repeat, self.fixed_seed))

    def keys(self) -> Iterator[CallKey]:
        return (call.key for model in self.models for call in self.calls(model))


def execute(plan: Plan, path: Path, resume: bool, progress: bool) -> Trace:
    """Make the plan's calls. Without `resume`, whatever `path` held is replaced."""
    for model in plan.models:
        model.expect((f"{call.task.name}/{call.case.id}", call.request, call.repeat) for call in plan.calls(model))
    with open_journal(path) as journal:
        if resume:
            journal.load(_same_run_check(plan, path))
        else:
            journal.file.truncate(0)
        done = journal.saved - len(journal.earlier_attempts)
        quiet = not progress or all(model.recorded for model in plan.models)
        try:
            # With disable=None the bar shows in a terminal or a notebook, and stays out of logs.
            with tqdm(total=len(plan), initial=done, unit="call", leave=False, disable=quiet or None) as bar:
                pacing = plan.pacing
                for model in plan.models:
                    _send_missing(plan, sender := plan.sender(model, pacing), journal, bar.update)
                    if pacing.max_calls is not None:
                        pacing = replace(pacing, max_calls=pacing.max_calls - sender.sent)
            journal.seal(plan.keys(), mark_departures)
        except OSError as error:
            raise RunStopped(f"Could not write the trace: {error}. {_how_to_resume(journal, plan)}", path) from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt(_how_to_resume(journal, plan)) from None
    return Trace(path)


def _how_to_resume(journal: Journal, plan: Plan) -> str:
    return (
        f"{journal.saved} of {len(plan)} calls are saved. To finish, run it again with "
        f'--output "{journal.path}" --resume (in Python: output=..., resume=True).'
    )


def _send_missing(plan: Plan, sender: Sender, journal: Journal, advance: Callable[[], Any]) -> None:
    settled = set()

    def missing() -> Iterator[Call]:
        for case_key, repeats in groupby(plan.calls(sender.model), key=lambda call: call.key[:4]):
            calls = list(repeats)
            unanswered = [call for call in calls if not journal.is_answered(call.key)]
            for call in calls if unanswered and sender.whole_cases else unanswered:
                if case_key not in settled:
                    yield call

    def save(call: Call, outcome: Outcome) -> None:
        journal.append(record := _record(call, outcome, plan))
        if plan.settles and plan.settles(record):
            settled.add(call.key[:4])
        advance()

    if next(missing(), None) is None:
        return
    sender.send_all(missing(), save)
    if (error := sender.stopped_by) and journal.saved < len(plan):
        raise RunStopped(f"{sender.model.name}: {error.status}. {error} {_how_to_resume(journal, plan)}", journal.path)


def _same_run_check(plan: Plan, path: Path) -> Callable[[Record], None]:
    first_calls = {call.key[:4]: call for model in plan.models for call in plan.calls(model) if call.repeat == 0}

    def check(record: Record) -> None:
        if change := _what_changed(record, first_calls.get(call_key(record)[:4]), plan):
            raise InputError(f"{path.name} cannot be resumed: {change}. Run it as it was, or choose a new --output.")

    return check


def _what_changed(record: Record, call: Call | None, plan: Plan) -> str | None:
    model, temperature, task, case_id, repeat = call_key(record)
    if call is None or repeat not in range(plan.repeats):
        return f"this run leaves out repeat {repeat} of {task}/{case_id} on {model} at temperature {temperature}"
    seed = call.case.request(temperature, repeat, plan.fixed_seed)["seed"]
    if (record.get("task_hash"), record.get("seed")) != (call.task.hash, seed):
        return f"the task {task!r} or its settings have changed"
    if record.get("model_identity") != call.model.identity or record.get("engine") not in (call.model.engine, {}):
        return f"the model {model} or its engine settings have changed"
    return None


def _record(call: Call, outcome: Outcome, plan: Plan) -> Record:
    model, case, request = call.model, call.case, call.request
    reply = outcome.result if isinstance(outcome.result, Reply) else Reply("")
    status, error = _status(outcome.result, case)
    reply.response = reply.response[:MOST_ANSWER_CHARACTERS]
    price, tokens = plan.prices.get(model.name), (reply.prompt_tokens, reply.completion_tokens)
    record = {
        "format": FORMAT,
        "task": call.task.name,
        "case_id": case.id,
        "repeat": call.repeat,
        "model": model.name,
        "temperature": request["temperature"],
        "seed": request["seed"],
        "status": status,
        "error": error,
        "prompt": case.messages[-1]["content"],
        **vars(reply),
        "response_hash": text_sha256(reply.response),
        **call.task.assess(case, reply.response if status == "ok" else None),
        "started_at": outcome.started_at,
        "latency_s": outcome.latency_s,
        "cost": (price[0] * (tokens[0] or 0) + price[1] * (tokens[1] or 0)) / 1e6 if price and any(tokens) else None,
        "attempts": outcome.attempts,
        "request": request,
        "ignored": model.ignored_in(request),
        "concurrency": model.concurrency,
        "engine": model.engine,
        "recorded": model.recorded,
        "model_identity": model.identity,
        "task_version": call.task.version,
        "task_hash": call.task.hash,
        "prompt_hash": case.prompt_hash,
        "retrieval": case.retrieval,
        "meta": case.meta,
    }
    record.update(record.pop("overrides") | outcome.overrides)
    return record


def _status(result: Reply | CallError, case: Case) -> tuple[str, str | None]:
    if isinstance(result, CallError):
        return result.status, str(result)
    if len(result.response) > MOST_ANSWER_CHARACTERS:
        return "cut_off", f"The answer is over the limit of {MOST_ANSWER_CHARACTERS:,} characters."
    if result.finish_reason == "length" and case.settings.get("opening_only") and result.response:
        return "ok", None
    if result.finish_reason in _UNFINISHED:
        return _UNFINISHED[result.finish_reason]
    return ("ok", None) if visible(result.response) else ("empty", "The answer was empty.")
