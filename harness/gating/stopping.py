"""Tell, during a run, when a case can no longer pass the gate, so that its other repeats need not be paid for."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from harness.core.call import Call
from harness.gating.cases import cannot_pass
from harness.gating.thresholds import Thresholds
from harness.measuring.answers import Answer, Failure, outcomes
from harness.measuring.cases import CaseKey, measure_case
from harness.measuring.scan import key_of

_MOST_LOOKS = 32


class EarlyStop:
    """Call it with each call; it is true once that call's case is sure to fail."""

    def __init__(self, thresholds: bool | Mapping[str, Any], repeats: int) -> None:
        # With fewer repeats than the gate's default, every case would be given up at its first call.
        chosen: dict[str, Any] = {"min_answers": min(repeats, Thresholds.min_answers)}
        self.thresholds = Thresholds.of(chosen if isinstance(thresholds, bool) else chosen | dict(thresholds))
        self.repeats = repeats
        self.calls: dict[CaseKey, list[Answer | Failure]] = defaultdict(list)

    def __call__(self, call: Call) -> bool:
        key = key_of(call)
        self.calls[key] += outcomes(call)
        made = len(self.calls[key])
        if made >= self.repeats:
            del self.calls[key]
            return False
        # Each look measures the whole case, so a long one is looked at only now and then.
        if made > _MOST_LOOKS and made % max(1, self.repeats // _MOST_LOOKS):
            return False
        return cannot_pass(measure_case(key, self.calls[key]), self.thresholds, self.repeats - made)
