"""Tell, during a run, when more calls could not change the gate's verdict, so that they need not be paid for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from harness.core.call import Call, RepeatsKey
from harness.core.runner import Stopper
from harness.core.scoring import Task
from harness.core.stats import paired_difference
from harness.display import counted
from harness.errors import InputError
from harness.gating.cases import cannot_pass
from harness.gating.change import OVERALL, Change, Graded, common_cases, graded_cases, scan_old
from harness.gating.thresholds import Thresholds
from harness.measuring.answers import Answer, Outcome, outcomes
from harness.measuring.cases import key_of, measure_case

_MOST_LOOKS = 32
_FEWEST_CALLS_A_LOOK = 10
_SUSPECT = 0.2  # the chance at which a label's loss is worth more calls


def stopper_for(chosen: Mapping[str, Any], tasks: Sequence[Task], repeats: int) -> Stopper:
    if chosen.get("against") is not None:
        return StopWhenSettled(Thresholds.of(dict(chosen)), tasks, repeats)
    # With fewer repeats than the gate's default, every case would be given up at its first call.
    return StopFailingCases(Thresholds.of({"min_answers": min(repeats, Thresholds.min_answers), **chosen}), repeats)


class StopFailingCases(Stopper):
    """A case is given up once it is sure to fail."""

    def __init__(self, thresholds: Thresholds, repeats: int) -> None:
        self.thresholds, self.repeats = thresholds, repeats
        self.calls: dict[RepeatsKey, list[Outcome]] = defaultdict(list)
        self.given_up: set[RepeatsKey] = set()

    def add(self, call: Call) -> None:
        calls = self.calls[call.case_key]
        calls += outcomes(call)
        remaining = self.repeats - len(calls)
        # Each look measures the whole case, so a long one is looked at only now and then.
        is_due = len(calls) <= _MOST_LOOKS or len(calls) % max(1, self.repeats // _MOST_LOOKS) == 0
        if remaining <= 0:
            del self.calls[call.case_key]
        elif is_due and cannot_pass(measure_case(key_of(call), calls), self.thresholds, remaining):
            self.given_up.add(call.case_key)

    def needs(self, case: RepeatsKey, repeat: int) -> bool:
        return case not in self.given_up


class StopWhenSettled(Stopper):
    """The whole run stops once it is shown to be worse, or no worse, than an old trace."""

    def __init__(self, thresholds: Thresholds, tasks: Sequence[Task], repeats: int) -> None:
        scan = scan_old(thresholds.against or "")
        self.margin, self.old = thresholds.margin, graded_cases(scan)
        self.has_one_task = len(tasks) == 1
        planned = {
            self._key(task.name, case.id): Graded(case.expected_decision, []) for task in tasks for case in task.cases
        }
        self.cases, self.repeats = len(planned), repeats
        self.sequential = self.cases, repeats
        self.is_first_pass = True
        shares = (self.old[key].shares(unread_is_wrong=False) for key in common_cases(self.old, planned))
        self.accuracies = [one[OVERALL] for one in shares if OVERALL in one]
        if not self.accuracies:
            raise InputError(f"{scan.path.name} has none of these cases with a right answer. Their ids must match.")
        self.new: dict[tuple[str, str], Graded] = {}
        self.seen: set[tuple[RepeatsKey, int]] = set()
        self.next_look, self.is_settled = _FEWEST_CALLS_A_LOOK, False

    def _key(self, task: str, case_id: str) -> tuple[str, str]:
        return "" if self.has_one_task else task, case_id

    def add(self, call: Call) -> None:
        if (call.case_key, call.repeat) not in self.seen:
            self.seen.add((call.case_key, call.repeat))
            case = self.new.setdefault(self._key(call.task, call.case_id), Graded(call.expected_decision, []))
            case.answers.extend(one for one in outcomes(call) if isinstance(one, Answer))
        if len(self.seen) >= self.next_look and not self.is_settled:
            self._judge()

    def look(self) -> None:
        self._judge()
        self.is_first_pass = len(self.new) < self.cases

    def _judge(self) -> None:
        self.next_look = len(self.seen) + max(_FEWEST_CALLS_A_LOOK, len(self.seen) // 25)
        change = Change(self.old, self.new, self.margin, self.sequential)
        self.is_settled = change.verdict == "worse" or (change.verdict == "no worse" and not self._suspects(change))

    def _suspects(self, change: Change) -> bool:
        """Whether a rare label looks worse, and cases are left that could show it."""
        glances = (paired_difference(change.differences(part), _SUSPECT) for part in change.parts)
        return len(self.new) < self.cases and any(glance.high < -self.margin for glance in glances)

    def needs(self, case: RepeatsKey, repeat: int) -> bool:
        return not self.is_settled and (repeat == 0 or not self.is_first_pass)

    def prospects(self) -> str:
        cases, accuracy = len(self.accuracies), fmean(self.accuracies)
        alike = paired_difference([0.0] * cases)
        swapped = round(cases * accuracy * (1 - accuracy))
        unlike = paired_difference([1.0, -1.0] * swapped + [0.0] * (cases - 2 * swapped))
        return (
            f"With {counted(cases, 'case')} in common, an equally accurate system can be shown no worse at a margin of "
            f"{-alike.low * 100:.1f} points if it errs on the same cases, or {-unlike.low * 100:.1f} if on others. "
            f"Yours is {self.margin * 100:g}."
        )
