"""The one runner: models x temperatures x cases x repeats, into a trace."""

import asyncio
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

from msgspec import structs

from harness.core.call import (
    FORMAT,
    MOST_ANSWER_CHARACTERS,
    OK,
    REFERRED,
    SPOILT,
    STEP_LIMIT,
    Attempt,
    Call,
    RepeatsKey,
    Reply,
    status_of,
)
from harness.core.case import DEFAULT_SEED, Case
from harness.core.estimate import cost_of
from harness.core.journal import Journal, open_journal
from harness.core.majority import Count
from harness.core.model import Model
from harness.core.rereading import seeds_served, upgraded
from harness.core.scoring import Scoring, Task, by_majority, with_verdicts
from harness.core.sender import Pacing, Sendable, Sender, Sent
from harness.core.trace import Trace
from harness.core.votes import came_back, gathered
from harness.display import progress_bar
from harness.errors import InputError, RunStopped
from harness.hashing import text_sha256

# What a replay keeps of its recording, in place of its own.
_AS_RECORDED = ("started_at", "latency_s", "concurrency", "engine", "ignored", "request", "seed")
# By case and repeat, the votes of an answer that a stopped run left unsettled.
Begun = dict[tuple[RepeatsKey, int], list[Call]]


class Job(Sendable):
    """A call that has yet to be made."""

    model: Model
    task: Task
    case: Case

    @property
    def case_key(self) -> RepeatsKey:
        return self.model.name, self.request["temperature"], self.task.name, self.case.id

    @property
    def scoring(self) -> Scoring:
        return self.task.scoring[self.case.id]


class Stopper:
    """Watches the calls, and says which are still needed. This one needs them all."""

    # The cases and repeats planned, if it may stop the whole run. Cases then come in a random order, breadth first.
    sequential: tuple[int, int] | None = None

    def add(self, call: Call) -> None:
        """See a finished call."""

    def look(self) -> None:
        """Think again, now that no call is under way."""

    def needs(self, case: RepeatsKey, repeat: int) -> bool:
        return True

    def prospects(self) -> str:
        """For a dry run: what a run of this size can show."""
        return ""


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    models: Sequence[Model]
    temperatures: Sequence[float | None]  # None leaves it to the task
    repeats: int
    fixed_seed: bool = False
    pacing: Pacing = Pacing()
    prices: Mapping[str, Sequence[float]] = field(default_factory=dict)  # per million tokens in and out
    stopper: Stopper = field(default_factory=Stopper)
    sender: type[Sender] = Sender
    votes: int = 1

    def __len__(self) -> int:
        return len(self.models) * len(self.temperatures) * sum(len(task.cases) for task in self.tasks) * self.repeats

    def jobs(self, model: Model) -> Iterator[Job]:
        cases = [(chosen, task, case) for chosen in self.temperatures for task in self.tasks for case in task.cases]
        order: Iterable[tuple[Any, int]] = product(cases, range(self.repeats))
        if self.stopper.sequential:
            seed = self.tasks[0].cases[0].settings.get("seed", DEFAULT_SEED)
            random.Random(seed).shuffle(cases)
            order = ((one, repeat) for repeat in range(self.repeats) for one in cases)
        for (chosen, task, case), repeat in order:
            temperature = float(case.settings.get("temperature", 0) if chosen is None else chosen)
            number = repeat * self.votes
            request = case.request(temperature, number, self.fixed_seed)
            yield Job(model, task, case, request=request, repeat=number, functions=case.functions)

    def next_vote(self, job: Job, votes: Sequence[Call]) -> Job:
        """The first of its repeat's votes that is not among these."""
        first = job.repeat - job.repeat % self.votes
        number = min(set(range(first, first + self.votes)) - {one.repeat for one in votes})
        request = job.case.request(job.request["temperature"], number, self.fixed_seed)
        return structs.replace(job, repeat=number, request=request)


def execute(plan: Plan, path: Path, resume: bool, progress: bool) -> Trace:
    """Make the plan's calls. Without `resume`, whatever `path` held is replaced."""
    for model in plan.models:
        model.expect((f"{job.task.name}/{job.case.id}", job.request, job.repeat) for job in plan.jobs(model))
    each_once = replace(plan, repeats=1)
    job_of_case = {job.case_key: job for model in plan.models for job in each_once.jobs(model)}
    with open_journal(path) as journal:
        begun: Begun = {}
        if resume:
            begun = _take_up(journal, plan, job_of_case)
        else:
            journal.file.truncate(0)
        done = journal.saved - len(journal.failed)
        quiet = not progress or all(model.recorded for model in plan.models)
        try:
            with progress_bar(quiet, total=len(plan), initial=done, unit="call") as advance:
                pacing = plan.pacing
                for model in plan.models:
                    sender = plan.sender(model, pacing)
                    _send_missing(plan, sender, journal, begun, advance)
                    if pacing.max_calls is not None:
                        pacing = replace(pacing, max_calls=pacing.max_calls - sender.sent)
            journal.seal(job_of_case)
        except OSError as error:
            raise RunStopped(f"Could not write the trace: {error}. {_how_to_resume(journal, plan)}", path) from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt(_how_to_resume(journal, plan)) from None
    return Trace(path)


def _send_missing(plan: Plan, sender: Sender, journal: Journal, begun: Begun, advance: Callable[[int], Any]) -> None:
    stopper = plan.stopper

    def missing() -> Iterator[Job]:
        for case_key, repeats in groupby(plan.jobs(sender.model), key=lambda job: job.case_key):
            jobs = list(repeats)
            unanswered = [job for job in jobs if not journal.is_answered(case_key, job.repeat // plan.votes)]
            if unanswered and sender.whole_cases:
                unanswered = jobs
            for job in unanswered:
                if stopper.needs(case_key, job.repeat):
                    votes = begun.get((case_key, job.repeat // plan.votes))
                    yield plan.next_vote(job, votes) if votes else job

    async def scored(job: Job, outcome: Sent, earlier: list[Attempt]) -> Call:
        call = _unscored_call(job, outcome, plan.prices.get(job.model.name))
        call.attempts = earlier + outcome.attempts
        call.sequential = stopper.sequential
        score = job.scoring
        return await asyncio.to_thread(score, call) if score.has_users_own else score(call)

    async def voted(job: Job, votes: list[Call]) -> Call:
        count = Count.of(votes, plan.votes)
        while not count.is_settled:
            job = plan.next_vote(job, votes)
            outcome = await sender.one_more(job)
            if outcome is None:
                break
            votes.append(await scored(job, outcome, []))
            count.add(votes[-1].reading)
        call = by_majority(gathered(votes, plan.votes, sender.stopped_by))
        if sender.stopped_by and call.status not in (OK, REFERRED):
            begun[call.case_key, call.repeat] = votes
        return call

    async def save(job: Job, outcome: Sent) -> None:
        answer = job.case_key, job.repeat // plan.votes
        call = await scored(job, outcome, journal.failed.pop(answer, []))
        if plan.votes > 1:
            call = await voted(job, [*begun.pop(answer, ()), call])
        try:
            journal.append(call)
        except InputError as error:
            call = _without_reply(call, str(error))
            journal.append(call)
        stopper.add(call)
        advance(1)

    stopper.look()
    while not sender.stopped_by and next(missing(), None):
        sender.send_all(missing(), save)
        stopper.look()  # the calls that were under way may have unsettled it
        if not stopper.sequential:
            break
    error = sender.stopped_by
    if error and (journal.saved < len(plan) or begun):
        raise RunStopped(f"{sender.model.name}: {error.status}. {error} {_how_to_resume(journal, plan)}", journal.path)


def _unscored_call(job: Job, outcome: Sent, price: Sequence[float] | None) -> Call:
    model, task, case = job.model, job.task, job.case
    if isinstance(outcome.result, Reply):
        reply = outcome.result
        status, error = status_of(reply, case.settings.get("opening_only", False))
    else:
        reply, status, error = Reply(), outcome.result.status, str(outcome.result)
    if isinstance(reply, Call) and reply.status == STEP_LIMIT:
        status, error = reply.status, reply.error
    reply.steps = outcome.steps or reply.steps
    reply.response = reply.response[:MOST_ANSWER_CHARACTERS]
    delivered, ignored = outcome.delivered
    call = Call(
        **reply.reply_fields(),
        task=task.name,
        case_id=case.id,
        repeat=job.repeat,
        model=model.name,
        temperature=job.request["temperature"],
        seed=job.request["seed"],
        status=status,
        error=error,
        prompt=case.question,
        response_hash=text_sha256(reply.response),
        started_at=outcome.started_at,
        latency_s=outcome.latency_s,
        request=delivered,
        ignored=ignored,
        concurrency=model.concurrency,
        engine=model.engine,
        recorded=model.recorded,
        model_identity=model.identity,
        worker=outcome.worker,
        task_version=task.version,
        task_hash=task.hash,
        prompt_hash=case.prompt_hash,
        retrieval=case.retrieval,
        meta=case.meta,
    )
    if price and (reply.prompt_tokens or reply.completion_tokens):
        call.cost = cost_of(price, reply.prompt_tokens or 0, reply.completion_tokens or 0)
    if isinstance(reply, Call):
        return structs.replace(call, **{name: getattr(reply, name) for name in _AS_RECORDED})
    return call


def _without_reply(call: Call, why: str) -> Call:
    """One reply that cannot be saved is a failed call, and does not stop the run."""
    nothing = Reply().reply_fields() | {"response_hash": text_sha256(""), "votes": []}
    return with_verdicts(structs.replace(call, **nothing, status="error", error=why), None, ())


def _take_up(journal: Journal, plan: Plan, job_of_case: Mapping[RepeatsKey, Job]) -> Begun:
    """Keep an earlier run's calls. Those that other rules may have scored are scored again, at no model call."""
    stale = set()
    begun: Begun = {}

    def check(call: Call) -> None:
        job = job_of_case.get(call.case_key)
        if change := _what_changed(call, job, plan):
            advice = "Run it as it was, or choose a new --output."
            raise InputError(f"{journal.path.name} cannot be resumed: {change}. {advice}")
        if plan.stopper.sequential and call.status in (OK, REFERRED):
            plan.stopper.add(upgraded(call))
        begun.pop((call.case_key, call.repeat), None)
        if call.votes and call.status not in (OK, REFERRED, *SPOILT):
            begun[call.case_key, call.repeat] = came_back(call.votes)
        if call.format < FORMAT or job_of_case[call.case_key].scoring.has_users_own:
            stale.add(call.case_key)

    journal.load(check)
    is_unfinished = journal.saved - len(journal.failed) < len(plan)
    if journal.saved and is_unfinished and any(job.functions for job in job_of_case.values()):
        warnings.warn("Unfinished and failed episodes start again, so a tool may run twice.", stacklevel=1)
    for call in journal.calls(stale):
        journal.append(job_of_case[call.case_key].scoring(call))
    return begun


def _what_changed(call: Call, job: Job | None, plan: Plan) -> str | None:
    if job is None or call.repeat not in range(plan.repeats):
        which = f"repeat {call.repeat} of {call.task}/{call.case_id}"
        return f"this run leaves out {which} on {call.model} at temperature {call.temperature}"
    if call.most_votes != plan.votes:
        return f"it was run with --votes {call.most_votes}"
    seed = job.case.request(call.temperature, call.repeat * plan.votes, plan.fixed_seed)["seed"]
    if call.task_hash != job.task.hash or seed not in seeds_served(call):
        return f"the task {call.task!r} or its settings have changed"
    if call.model_identity != job.model.identity or call.engine not in (job.model.engine, {}):
        return f"the model {call.model} or its engine settings have changed"
    return None


def _how_to_resume(journal: Journal, plan: Plan) -> str:
    return (
        f"{journal.saved} of {len(plan)} calls are saved. To finish, run it again with "
        f'--output "{journal.path}" --resume (in Python: output=..., resume=True).'
    )
