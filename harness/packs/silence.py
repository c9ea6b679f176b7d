"""Stop a baseline that could never be signed, before it has paid for all its calls."""

from collections import Counter
from pathlib import Path

from harness.core.call import OK, Call, CaseKey
from harness.core.trace import Trace
from harness.running.runner import Stopper

_MOST_UNANSWERED = 24


class Silence(Stopper):
    """Gives up once a section's first calls have all gone unanswered."""

    def __init__(self, trace: Path) -> None:
        earlier = Trace(trace).calls() if trace.is_file() else ()
        self.answered = {call.case_id.partition("/")[0] for call in earlier if call.status == OK}
        self.unanswered: Counter[str] = Counter()

    @property
    def has_lasted(self) -> bool:
        return any(count >= _MOST_UNANSWERED for name, count in self.unanswered.items() if name not in self.answered)

    def add(self, call: Call) -> None:
        section = call.case_id.partition("/")[0]
        if call.status == OK:
            self.answered.add(section)
        else:
            self.unanswered[section] += 1

    def needs(self, case: CaseKey, repeat: int) -> bool:
        return not self.has_lasted
