"""Tell, during a run, when a case can no longer pass the gate, so that its other repeats need not be paid for."""

from collections import Counter, defaultdict

from harness.core.trace import Record
from harness.gating.cases import cannot_pass
from harness.gating.reading import Call, CaseRecord, read_call
from harness.gating.thresholds import Thresholds
from harness.measuring.cases import CaseKey, measure_case

_MOST_LOOKS = 32


class EarlyStop:
    """Call it with each record; it is true once that record's case is sure to fail."""

    def __init__(self, thresholds: Thresholds, repeats: int) -> None:
        self.thresholds, self.repeats = thresholds, repeats
        self.calls: dict[CaseKey, Counter[Call]] = defaultdict(Counter)

    def __call__(self, record: Record) -> bool:
        key, call = read_call(record)
        calls = self.calls[key]
        calls[call] += 1
        made = calls.total()
        if made == self.repeats:
            del self.calls[key]
        # Each look measures the whole case, so a long one is looked at only now and then.
        if made == self.repeats or (made > _MOST_LOOKS and made % max(1, self.repeats // _MOST_LOOKS)):
            return False
        answers = [one.answer for one in calls.elements() if one.answer]
        case = CaseRecord(measure_case(key, made, answers, 0.05), calls, {})
        return cannot_pass(case, self.thresholds, self.repeats - made)
