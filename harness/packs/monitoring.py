"""`monitor`: the next pack in a folder of history, once or on a schedule."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any

from filelock import FileLock, Timeout

from harness.checks import Result
from harness.core.evidence import Evidence
from harness.core.model import JudgeChoice, ModelChoice
from harness.display import Block, Table
from harness.errors import InputError, RunStopped
from harness.packs import webhooks
from harness.packs.documents import Pack
from harness.packs.history import History
from harness.packs.signing import Keys
from harness.packs.workflow import check, trusted_baseline
from harness.paths import Source

SOONEST_RETRY = 900  # seconds after an outage
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_MOST_LISTED = 10


@dataclass(frozen=True, repr=False)
class Monitored(Evidence):
    """The newest `pack`, the `history` that it joined, and the file of that history's `plot`."""

    title = "Evidence pack"

    pack: Pack
    history: History
    plot: Path
    upkeep: Result  # the chain of packs, and the webhook if it was due

    @property
    def verdict(self) -> str:
        return self.pack.verdict

    @property
    def result(self) -> Result:
        return Result(self.pack.result.checks + self.upkeep.checks, self.pack.result.not_applicable)

    @property
    def verification(self) -> Result:
        return Result((*self.pack.verification.checks, self.history.chain()))

    def to_dict(self) -> dict[str, Any]:
        history = [entry.to_dict() for entry in self.history.entries]
        return self.pack.to_dict() | {"history": history, "plot": str(self.plot), "upkeep": self.upkeep.to_dict()}

    def blocks(self) -> list[Block]:
        rows = [
            (entry.number, f"{entry.created:%Y-%m-%d %H:%M}", entry.verdict, entry.notable)
            for entry in self.history.entries[-_MOST_LISTED:]
        ]
        notes = ["\n".join((check.reason, *check.evidence)) for check in self.upkeep.checks]
        return [
            *self.pack.blocks(),
            Table(("pack", "made (UTC)", "verdict", "lanes"), rows),
            *notes,
            f"Plot: {self.plot}",
        ]


def monitor(
    baseline: Source,
    model: ModelChoice | None = None,
    *,
    history: Source = "history",
    every: str | None = None,
    webhook: str | None = None,
    key: Source | None = None,
    public_key: Source | None = None,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
    notify: Callable[[Monitored | str], object] = print,
    **options: Any,
) -> Monitored:
    """Add a pack to the folder `history`, plot the folder, and post to the webhook on ALERT.

    With `every`, such as "24h", it goes on until interrupted, and gives each result or setback to `notify`.
    `options` are those of `check`.
    """
    interval = None if every is None else seconds_in(every)
    address = webhooks.checked(webhook or os.environ.get("DRIFTLAB_WEBHOOK"))
    baseline_id = trusted_baseline(baseline, key, public_key).id
    folder, keys = Path(history).expanduser(), Keys.of(key, public_key)
    options = {"accumulate": True} | options
    options |= {"key": key, "public_key": public_key, "judge": judge, "judge_options": judge_options}
    if folder.is_file():
        raise InputError(f"{folder} is a file. --history takes a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")

    read_history = partial(History.of, folder, baseline_id, keys)

    def run(path: Path) -> Monitored:
        # The marker comes first, so that a crash between the pack and the post cannot lose an alert.
        if address:
            webhooks.marker(path).touch()
        pack = check(baseline, model, output=path, **options)
        if address:
            webhooks.marker(pack.path).touch()  # a `check` in this folder may have taken the number
        after = read_history(hash_all=True)
        posted = webhooks.deliver(after, address) if address else []
        plot = folder / "history.png"
        after.plot(plot)
        return Monitored(pack, after, plot, Result((after.chain(), *posted)))

    if interval is None:
        try:
            with lock.acquire(timeout=0):
                return run(read_history().next_path())
        except Timeout:
            raise RunStopped(f"Another monitor is making a pack in {folder}, so this one did not.", folder) from None
    while True:
        try:
            with lock:
                # The schedule is read from the packs, so a restart or a second monitor adds none too early.
                before = read_history()
                wait = _wait(before, interval)
                if not wait:
                    notify(run(before.next_path()))
                    wait = _wait(read_history(), interval)
                elif address:
                    webhooks.deliver(before, address)
        except (InputError, RunStopped, OSError) as error:
            wait = min(interval, SOONEST_RETRY)
            notify(f"No pack was made: {error} Trying again in {wait:g} seconds.")
        sleep(min(wait, SOONEST_RETRY))  # a long sleep would not count the time that the computer was suspended


def seconds_in(every: str) -> float:
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhd])", str(every).strip().lower())
    seconds = float(found[1]) * _SECONDS[found[2]] if found else 0
    if seconds < 1:
        raise InputError(f"--every takes a time of a second or more, such as 30m, 24h or 7d, not {every!r}.")
    return seconds


def _wait(history: History, interval: float) -> float:
    if not history.last:
        return 0
    pause = min(interval, SOONEST_RETRY) if history.last.outage else interval
    age = (datetime.now(UTC) - history.last.created).total_seconds()
    return max(0, pause - age) if age >= 0 else 0  # a pack from the future must not silence the monitor
