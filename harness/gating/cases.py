"""Judge one case against the thresholds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, WORST_FIRST, Check, Result, worst
from harness.core.stats import Rate, percent, rate
from harness.display import listed, quote
from harness.gating.kinds import CHECKS
from harness.gating.thresholds import Thresholds
from harness.measuring.answers import UNREADABLE, Answer
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import where_they_part
from harness.measuring.fields import has_right_fields
from harness.paths import shown_path

_REGRADE = "A model can read them: run or regrade with --judge."
_DEFAULTS = Thresholds()


@dataclass(frozen=True)
class CaseVerdict:
    label: str
    trace: Path
    drift: CaseDrift
    result: Result

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.result.checks if not check.passed]

    @cached_property
    def rank(self) -> tuple[int, float, float]:
        """Lowest for the worst: by status, by the harm of its faults, then by the harm that the thresholds allow."""
        drift = self.drift
        affected = {name: 1 - found.value for name, found in _share_rates(drift, _DEFAULTS).items() if found}
        affected["calls"] = len(drift.failures) / drift.calls
        affected["refusals"] = sum(one.reading.refusal and not one.correct for one in drift.answers) / drift.calls
        harms = {name: CHECKS[name].harm * share for name, share in affected.items()}
        harm = sum(harms.get(check.name, 0) for check in self.faults)
        return WORST_FIRST.index(self.result.status), -harm, -sum(harms.values())

    def to_dict(self) -> dict[str, Any]:
        return {"trace": shown_path(self.trace)} | self.drift.to_dict() | self.result.to_dict()


def judge_case(case: CaseDrift, thresholds: Thresholds, task_has_facts: bool) -> Result:
    if thresholds.against:
        return Result((_calls(case), *_referrals(case, thresholds)))
    if thresholds.min_label_accuracy is not None and case.expected is None:
        thresholds = replace(thresholds, min_label_accuracy=None)  # no label's accuracy would cover this case
    checks = [_calls(case), _answers(case, thresholds), *_referrals(case, thresholds)]
    if not case.answers:
        return Result(tuple(checks))
    if not thresholds.allow_refusals:
        checks.append(_refusals(case))
    shares = list(_shares(case, thresholds, task_has_facts))
    is_in_accuracy = thresholds.pools_accuracy and case.rates["accuracy"]
    is_in_flip_rate = thresholds.pools_flips and case.rates["decision_agreement"]
    if not (shares or is_in_accuracy or is_in_flip_rate):
        shares = _nothing_measured(case, thresholds)
    return Result((*checks, *shares))


def cannot_pass(case: CaseDrift, thresholds: Thresholds, remaining: int) -> bool:
    """Whether the case fails even if its `remaining` calls all give the best answer."""
    answers = len(case.answers)
    if case.failures or answers + remaining < thresholds.min_answers:
        return True
    if not thresholds.allow_refusals and 2 * sum(map(_refuses, case.answers)) > answers + remaining:
        return True
    if thresholds.pools_flips:
        return False
    for name, found in _share_rates(case, thresholds).items():
        least = thresholds.share(name)
        if least is None:
            least = min((thresholds.share(other) or 1 for other in CHECKS[name].excused_by), default=1)
        # Whether unasked decisions are judged at all depends on the answers still to come.
        is_settled = name != "decisions" or case.answers[0].decision is not None
        if found and is_settled and (found.count + remaining) / (found.total + remaining) < least:
            return True
    return False


def _calls(case: CaseDrift) -> Check:
    if not case.failures:
        return Check("calls", PASSED, "Every call was answered.")
    kinds = ", ".join(dict.fromkeys(failure.status for failure in case.failures))
    reason = f"{len(case.failures)} of {case.calls} calls failed ({kinds})."
    return Check("calls", FAILED, reason, (quote(case.failures[0].error),))


def _answers(case: CaseDrift, thresholds: Thresholds) -> Check:
    if case.copies:
        reason = f"{case.copies} of its {len(case.answers)} answers came from a cache, so they cannot show drift."
        return Check("answers", NOT_ASSESSED, f"{reason} Switch the gateway's cache off.")
    reason = f"It has {len(case.answers)} of the {thresholds.min_answers} answers needed."
    return Check("answers", PASSED if len(case.answers) >= thresholds.min_answers else FAILED, reason)


def _referrals(case: CaseDrift, thresholds: Thresholds) -> list[Check]:
    """A referral is a wrong answer and a flip. It fails its case, unless a threshold allows for so many of those."""
    if not case.referred:
        return []
    reason = f"{case.referred} of {len(case.answers)} answers had no majority, and were referred to a person."
    as_wrong = case.rates["accuracy"] and (thresholds.against or thresholds.pools_accuracy or thresholds.min_accuracy)
    as_flips = case.rates["decision_agreement"] and (thresholds.pools_flips or thresholds.min_decisions)
    return [Check("referrals", WARNING if as_wrong or as_flips else FAILED, reason)]


def _refuses(answer: Answer) -> bool:
    """Refusals agree with each other perfectly. One that matches the case's reference is the answer, though."""
    return answer.reading.refusal and not (answer.correct and answer.decision is None)


def _refusals(case: CaseDrift) -> Check:
    refused = list(filter(_refuses, case.answers))
    unread = [answer for answer in case.answers if "refusal" in answer.reading.unread and not answer.correct]
    reason = f"{len(refused)} of {len(case.answers)} answers are refusals."
    if 2 * len(refused) > len(case.answers):
        return Check("refusals", FAILED, reason, (quote(refused[0].text or ""),))
    if 2 * len(refused + unread) > len(case.answers):
        reason = f"The rules cannot tell whether {len(unread)} of {len(case.answers)} answers are refusals."
        return Check("refusals", NOT_ASSESSED, f"{reason} {_REGRADE}", (quote(unread[0].text or ""),))
    return Check("refusals", PASSED, reason)


def _nothing_measured(case: CaseDrift, thresholds: Thresholds) -> list[Check]:
    if len(case.answers) == 1:
        return [Check("identity", NOT_ASSESSED, "One answer cannot show drift, and there is no rule to grade it by.")]
    could_be_judged = any(found for name, found in _share_rates(case, thresholds).items() if name != "identity")
    if len(case.groups) > 1 and not could_be_judged:
        reason = "The answers differ in wording, and hold no fact or decision by which to tell whether they agree."
        return [Check("identity", NOT_ASSESSED, reason)]
    return []


def _shares(case: CaseDrift, thresholds: Thresholds, task_has_facts: bool) -> Iterator[Check]:
    rates = _share_rates(case, thresholds)
    let_through = _let_through(case, thresholds, rates)
    for name, found in rates.items():
        kind, asked = CHECKS[name], thresholds.share(name)
        if found and asked != 0:
            excused = min((let_through.get(other, 1) for other in kind.excused_by), default=1)
            yield _share(case, name, found, asked or excused, thresholds.phrase(name))
        elif asked and not (name == "facts" and task_has_facts):
            is_alone = kind.is_agreement and len(case.answers) == 1
            lack = "one answer cannot agree or disagree" if is_alone else kind.lack
            yield Check(name, NOT_ASSESSED, f"--min-{name} was asked for, but {lack}.")


def _let_through(case: CaseDrift, thresholds: Thresholds, rates: dict[str, Rate | None]) -> dict[str, float]:
    """For each check that passes only because its threshold was lowered, the share of answers that met it."""
    shares = {}
    for name, found in rates.items():
        asked = thresholds.share(name)
        if found and asked and asked <= found.value < 1:
            shares[name] = found.value
    if thresholds.pools_flips and rates["decisions"]:
        shares["decisions"] = rates["decisions"].value
    if "fields" in shares:  # each field may go wrong in another answer
        as_a_whole = min(found.value for found in (rates["accuracy"], rates["facts"], rates["identity"]) if found)
        spoilt_at_most = sum(1 - found.value for found in _field_rates(case, thresholds))
        shares["fields"] = max(as_a_whole, 1 - spoilt_at_most)
    return shares


def _share_rates(case: CaseDrift, thresholds: Thresholds) -> dict[str, Rate | None]:
    """The pass rate includes accuracy and schema, which have thresholds of their own, so the rest is counted here."""
    others = (_checks_of(answer, "rules") for answer in case.answers)
    passes = [all(checks) for checks in others if checks]
    return {
        "identity": case.rates["identity"],
        "facts": case.rates["fact_agreement"],
        "decisions": case.rates["decision_agreement"],
        "paths": case.rates["argument_agreement"] or case.rates["path_agreement"],
        "schema": case.rates["schema_validity"],
        "accuracy": case.rates["accuracy"],
        "rules": rate(sum(passes), len(passes)),
        "fields": min(_field_rates(case, thresholds), key=lambda found: found.value, default=None),
    }


def _field_rates(case: CaseDrift, thresholds: Thresholds) -> list[Rate]:
    """Unless --min-fields is given, whether they are right is left to the accuracy check."""
    if not has_right_fields(case.answers):
        return []
    measures = ("agreement",) if thresholds.min_fields is None else ("agreement", "accuracy")
    graded = (rates for rates in case.fields.values() if rates["accuracy"])
    return [found for rates in graded for measure in measures if (found := rates[measure])]


def _checks_of(answer: Answer, share: str) -> list[Check]:
    return [check for check in answer.checks if _counted_in(check) == share]


def _counted_in(check: Check) -> str:
    if check.accuracy:
        return "accuracy"
    return "schema" if check.name == "schema" else "rules"


def _share(case: CaseDrift, name: str, found: Rate, least: float, phrase: str) -> Check:
    reason = f"{found.count:.0f} of {found.total} answers {phrase}"
    if found.value >= least:
        return Check(name, PASSED, f"{reason}.")
    unread = _unread(case, name)
    if (found.count + unread) / found.total >= least:
        advice = _REGRADE if name == "decisions" else ""  # a rule gives its own
        reason = f"{reason}, and {unread} could not be assessed. {advice}".strip()
        return Check(name, NOT_ASSESSED, reason, why(case, name))
    return Check(name, FAILED, f"{reason}: {percent(found.value)}, below {least * 100:g}%.", why(case, name))


def _unread(case: CaseDrift, name: str) -> int:
    """The answers that missed this check only because the rules could not read them."""
    if name == "decisions":
        return case.decisions[UNREADABLE]
    graded = (_checks_of(answer, name) for answer in case.answers)
    return sum(worst(check.status for check in checks) == NOT_ASSESSED for checks in graded if checks)


def why(case: CaseDrift, name: str) -> tuple[str, ...]:
    """The commonest reasons that the case's answers missed this check."""
    if name == "decisions":
        decisions = case.decisions.most_common(5)
        return (", ".join(f"{count} {quote(label, 40) or 'unreadable'}" for label, count in decisions),)
    if name == "paths" or (name in ("identity", "facts") and case.parting):
        return (quote(where_they_part(case), 500),)
    if name == "fields":
        shares = {f"{field} {measure}": one for field, rates in case.fields.items() for measure, one in rates.items()}
        return (listed(f"{which} {percent(one.value)}" for which, one in shares.items() if one and one.value < 1),)
    reasons: Counter[str] = Counter()
    for answer, count in Counter(case.answers).items():
        for check in _checks_of(answer, name):
            if not check.passed:
                reasons[f"{check.name}: {check.reason}" if name == "rules" else check.reason] += count
    return tuple(quote(reason) for reason, _ in reasons.most_common(3))
