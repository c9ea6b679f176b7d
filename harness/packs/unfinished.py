"""A baseline's calls until it is signed: kept so that it can resume, and given up where it never could be signed."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from harness.core.call import OK, Call, RepeatsKey
from harness.core.runner import Stopper
from harness.core.trace import Trace
from harness.display import counted
from harness.errors import InputError, RunStopped
from harness.packs.calls import Asked, Asking, ask, mark_copies
from harness.packs.items import section_of

_MOST_UNANSWERED = 24


class Unfinished:
    def __init__(self, output: Path, reach: Mapping[str, Any], resume: bool, overwrite: bool) -> None:
        self.folder, self.reach = output.with_name(f"{output.name}.unfinished"), reach
        if resume:
            return
        if not overwrite and any(Trace(file).summary["answers"] for file in self.folder.glob("*.jsonl")):
            raise InputError(f"{output} was begun earlier. Finish it with --resume, or start again with --overwrite.")
        self.remove()

    def ask_all(self, stage: str, askings: Sequence[Asking], seed: int) -> list[Asked]:
        """Lost calls get one more try, unless every call was lost."""
        if not askings:
            return []
        trace, wanted = self.folder / f"{stage}.jsonl", sum(asking.draws for asking in askings)
        silence = _Silence(trace)
        calls = ask(askings, seed, trace, self.reach, silence)
        losses = sum(call.is_lost for call in calls)
        if silence.has_lasted and not losses:
            self.check_answered(calls)
        if len(calls) == wanted and 0 < losses < wanted:
            calls = ask(askings, seed, trace, self.reach)
        mark_copies(calls)
        if copies := sum(call.cached for call in calls):
            cause = f"{counted(copies, 'answer')} came from a cache, which hides the system's noise"
            self._give_up(cause, "Switch the cache off for these calls.")
        lost = [f"{call.case_id}: {call.status}. {call.error}" for call in calls if call.is_lost]
        if lost or len(calls) < wanted:
            cause = lost[-1] if lost else "The calls could not be saved."
            raise RunStopped(f"Calls were lost, so nothing was signed. {cause} To carry on, add --resume.", trace)
        return calls

    def check_answered(self, calls: list[Asked]) -> None:
        """Silence that later stayed silent would pass for no change."""
        answered = {section_of(call) for call in calls if call.status == OK}
        for call in reversed(calls):
            if section_of(call) not in answered:
                self._give_up(f"No prompt in {section_of(call)} was answered", call.error)

    def _give_up(self, cause: str, advice: str | None) -> NoReturn:
        self.remove()  # resuming cannot mend it
        raise RunStopped(f"{cause}, so nothing was signed. {advice}", self.folder)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class _Silence(Stopper):
    """Stops once a section's first calls have all gone unanswered, before the rest are paid for."""

    def __init__(self, trace: Path) -> None:
        earlier = Trace(trace).calls() if trace.is_file() else ()
        self.answered = {section_of(call) for call in earlier if call.status == OK}
        self.unanswered: Counter[str] = Counter()

    @property
    def has_lasted(self) -> bool:
        return any(count >= _MOST_UNANSWERED for name, count in self.unanswered.items() if name not in self.answered)

    def add(self, call: Call) -> None:
        if call.status == OK:
            self.answered.add(section_of(call))
        else:
            self.unanswered[section_of(call)] += 1

    def needs(self, case: RepeatsKey, repeat: int) -> bool:
        return not self.has_lasted
