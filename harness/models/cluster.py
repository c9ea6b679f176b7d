"""Spread a run over Dask workers. Each asks its own model with its own keys; grading and the trace stay here."""

import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby, islice
from typing import Any

from harness.core.loop import run_blocking
from harness.core.model import CallError, Model
from harness.core.sender import Pacing, Sendable, Sender, Sent
from harness.errors import InputError
from harness.models.access import header_lines
from harness.models.choose import choose_model

try:
    import distributed
except ImportError:
    raise InputError("--scheduler needs Dask. Install driftlab's `cluster` extra.") from None

WAIT_FOR_WORKERS = 60
# Two cases at once would double a worker's concurrency, or load its embedded model twice.
_one_case_at_a_time = threading.Lock()


@contextmanager
def workers(address: str) -> Iterator[tuple[Callable[..., Model], type[Sender]]]:
    """How to choose a model on the scheduler's workers, and how to send to it."""
    with _connect(address) as client:
        yield partial(WorkersModel, client), WorkersSender


def _connect(address: str) -> distributed.Client:
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"There is no Dask scheduler at {address}.") from None
    if not _has_workers(client):
        client.close()
        raise InputError(f"The scheduler at {address} has no workers.")
    return client


def _has_workers(client: distributed.Client) -> bool:
    with suppress(OSError, RuntimeError):
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
        return True
    return False


class WorkersModel(Model):
    """Stands for the model that each worker builds from a name and options, neither of which holds a key."""

    def __init__(self, client: distributed.Client, choice: object, **options: Any) -> None:
        if not isinstance(choice, str):
            raise InputError("With a scheduler, name the model. A function could carry your keys to the workers.")
        if not all("${" in line for line in header_lines(options.get("header"))):
            raise InputError("With a scheduler, write a header's value as ${VARIABLE}, and set that on each worker.")
        self.client, self.options = client, options | {"choice": choice}
        vars(self).update(client.submit(_describe, self.options, pure=False).result())


class WorkersSender(Sender):
    """All repeats of a case are one Dask task, so that different hardware is not mistaken for drift.

    If a worker dies, Dask gives its cases to another. Only a finished task is saved, so no call is saved twice.
    """

    whole_cases = True
    model: WorkersModel

    def send_all(self, jobs: Iterator[Any], save: Callable[[Any, Sent], Awaitable[None]]) -> None:
        client = self.model.client
        cases = (list(case) for _, case in groupby(jobs, key=lambda job: job.case_key))
        running: dict[distributed.Future, list[Any]] = {}
        one_finished = threading.Event()
        while _has_workers(client):
            room = 0 if self.stopped_by else 2 * len(client.nthreads()) - len(running)
            for case in islice(cases, max(0, room)):
                requests = [Sendable(request=job.request, repeat=job.repeat) for job in case]
                work = (self.model.options, self.model.identity, self.pacing, requests)
                running[future := client.submit(_send_case, *work, pure=False)] = case
                future.add_done_callback(lambda _: one_finished.set())
            if not running:
                return
            one_finished.wait(1)
            one_finished.clear()
            for future in [future for future in running if future.done()]:
                outcomes = self._collect(future)
                for job in running.pop(future):
                    if job.repeat in outcomes:
                        run_blocking(save(job, outcomes[job.repeat]))
        self.stopped_by = CallError("unreachable", "The scheduler or all of its workers have gone.")

    def _collect(self, future: distributed.Future) -> dict[int, Sent]:
        try:
            outcomes, stopped_by = future.result(timeout=WAIT_FOR_WORKERS)
        except (distributed.KilledWorker, CancelledError, OSError, InputError) as error:
            outcomes, stopped_by = {}, CallError("error", f"A worker could not run a case: {error}")
        self.stopped_by = self.stopped_by or stopped_by
        return outcomes


def _describe(options: dict[str, Any]) -> dict[str, Any]:
    return _description(choose_model(**options), options)


def _description(model: Model, options: dict[str, Any]) -> dict[str, Any]:
    described = {name: getattr(model, name) for name in ("name", "engine", "ignored", "concurrency", "recorded")}
    # Each worker may have its own address for a provider, but the weights must be the same.
    identity = {name: value for name, value in model.identity.items() if name != "endpoint" or options["base_url"]}
    return described | {"identity": identity}


def _send_case(
    options: dict[str, Any], identity: dict[str, Any], pacing: Pacing, jobs: list[Sendable]
) -> tuple[dict[int, Sent], CallError | None]:
    worker = str(distributed.get_worker().name)
    outcomes = {}
    with _one_case_at_a_time:
        model = choose_model(**options)
        if _description(model, options)["identity"] != identity:
            raise InputError(f"{worker} has other weights, or another engine, for {model.name}.")
        model.expect(("a case", job.request, job.repeat) for job in jobs)

        async def keep(job: Sendable, outcome: Sent) -> None:
            outcome.worker = worker
            outcomes[job.repeat] = outcome

        sender = Sender(model, pacing)
        sender.send_all(iter(jobs), keep)
    return outcomes, sender.stopped_by
