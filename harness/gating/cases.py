"""Judge one case against the thresholds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.scoring import CORRECTNESS
from harness.core.stats import Rate, percent, rate
from harness.gating.reading import CaseRecord
from harness.gating.thresholds import SHARES, Thresholds
from harness.graders.evidence import quote
from harness.text.refusals import is_refusal

CHECKS = ("calls", "answers", "refusals", *SHARES)
_MEASURES = {
    "identity": "identity",
    "facts": "fact_agreement",
    "decisions": "decision_agreement",
    "schema": "schema_validity",
    "accuracy": "accuracy",
}
# A wrong answer also differs from the right ones, so `--min-accuracy 0.8` would change nothing if identity still
# had to be 100%. The answers that a loosened check lets through are excused from these others, unless they were set.
_EXCUSED_BY = {
    "identity": ("facts", "decisions", "schema", "accuracy", "rules"),
    "facts": ("decisions", "schema", "accuracy", "rules"),
    "decisions": ("schema", "accuracy"),
    "accuracy": ("decisions", "schema"),
}
_OWN_CHECKS = CORRECTNESS | {"schema"}
_LACKS = {
    "facts": "the task's answers state no figure, date or citation",
    "decisions": "the task has no decision",
    "schema": "the case has no schema",
    "accuracy": "the case has no right answer on record",
    "rules": "the case has no other rules",
}
_refuses = lru_cache(maxsize=4096)(is_refusal)


def judge_case(case: CaseRecord, thresholds: Thresholds, task_has_facts: bool) -> Result:
    if thresholds.min_label_accuracy is not None and case.set_up["expected_decision"] is None:
        thresholds = replace(thresholds, min_label_accuracy=None)  # no label's accuracy would cover this case
    answers = len(case.drift.answers)
    enough = f"It has {answers} of the {thresholds.min_answers} answers needed."
    checks = [_calls(case), Check("answers", PASSED if answers >= thresholds.min_answers else FAILED, enough)]
    if answers:
        checks += [] if thresholds.allow_refusals else [_refusals(case)]
        shares = list(_shares(case, thresholds, task_has_facts))
        nothing = Check("identity", NOT_ASSESSED, "One answer cannot show drift, and there is no rule to grade it by.")
        pooled = thresholds.pools_accuracy and case.drift.rates["accuracy"]
        checks += [nothing] if answers == 1 and not shares and not pooled else shares
    return Result(tuple(checks))


def cannot_pass(case: CaseRecord, thresholds: Thresholds, remaining: int) -> bool:
    """Whether the case fails even if its `remaining` calls all give the best answer."""
    answers = len(case.drift.answers)
    if answers < case.drift.calls or answers + remaining < thresholds.min_answers:
        return True
    if not thresholds.allow_refusals and _refused(case).total() * 2 > answers + remaining:
        return True
    for name, found in _rates(case).items():
        least = thresholds.share(name)
        if least is None:
            least = min([1, *(thresholds.share(other) or 1 for other in _EXCUSED_BY.get(name, ()))])
        if found and (found.count + remaining) / (found.total + remaining) < least:
            return True
    return False


def _calls(case: CaseRecord) -> Check:
    failures = [call.failure for call in case.calls if call.failure]
    if not failures:
        if spoilt := sorted({kind for call in case.calls for kind in call.spoilt}):
            again = sum(count for call, count in case.calls.items() if call.spoilt)
            reason = f"{again} of {case.drift.calls} answers replace a failed one ({', '.join(spoilt)})."
            return Check("calls", WARNING, f"{reason} The model is less steady than these figures say.")
        return Check("calls", PASSED, "Every call was answered.")
    lost = case.drift.calls - len(case.drift.answers)
    kinds = ", ".join(dict.fromkeys(kind for kind, _ in failures))
    return Check("calls", FAILED, f"{lost} of {case.drift.calls} calls failed ({kinds}).", (quote(failures[0][1]),))


def _refused(case: CaseRecord) -> Counter[str]:
    """Refusals agree with each other perfectly. One that matches the case's reference is the answer, though."""
    texts = (answer.text or "" for answer in case.drift.answers if not (answer.correct and answer.decision is None))
    return Counter(filter(_refuses, texts))


def _refusals(case: CaseRecord) -> Check:
    refused, total = _refused(case), len(case.drift.answers)
    reason = f"{refused.total()} of {total} answers are refusals."
    if refused.total() * 2 > total:
        return Check("refusals", FAILED, reason, (quote(next(iter(refused))),))
    return Check("refusals", PASSED, reason)


def _shares(case: CaseRecord, thresholds: Thresholds, task_has_facts: bool) -> Iterator[Check]:
    rates = _rates(case)
    let_through = {
        name: found.value
        for name, found in rates.items()
        if found and (asked := thresholds.share(name)) and asked <= found.value < 1
    }
    for name, found in rates.items():
        asked = thresholds.share(name)
        if found and asked != 0:
            excused = min([1, *(let_through.get(other, 1) for other in _EXCUSED_BY.get(name, ()))])
            yield _share(case, name, found, excused if asked is None else asked)
        elif asked and not (name == "facts" and task_has_facts):
            alone = len(case.drift.answers) == 1 and name in ("identity", "facts", "decisions")
            why = "one answer cannot agree or disagree" if alone else _LACKS[name]
            yield Check(name, NOT_ASSESSED, f"--min-{name} was asked for, but {why}.")


def _rates(case: CaseRecord) -> dict[str, Rate | None]:
    return {name: case.drift.rates[measure] for name, measure in _MEASURES.items()} | {"rules": _other_rules(case)}


def _other_rules(case: CaseRecord) -> Rate | None:
    """The core's pass rate includes accuracy and schema, which have thresholds of their own."""
    graded = passed = 0
    for call, count in case.calls.items():
        if any(name not in _OWN_CHECKS for name, _ in call.checked):
            graded += count
            passed += count * all(check.passed or check.name in _OWN_CHECKS for check in call.findings)
    return rate(passed, graded)


def _share(case: CaseRecord, name: str, found: Rate, least: float) -> Check:
    reason = f"{found.count:.0f} of {found.total} answers {SHARES[name]}"
    if found.value >= least:
        return Check(name, PASSED, f"{reason}.")
    return Check(name, FAILED, f"{reason}: {percent(found.value)}, below {least * 100:g}%.", why(case, name))


def why(case: CaseRecord, name: str) -> tuple[str, ...]:
    """The commonest reasons that the case's answers missed this check."""
    if name == "decisions":
        decisions = case.drift.decisions.most_common(5)
        return (", ".join(f"{count} {quote(label, 40) or 'unreadable'}" for label, count in decisions),)
    reasons: Counter[str] = Counter()
    for call, count in case.calls.items():
        for check in call.findings:
            owner = "accuracy" if check.name in CORRECTNESS else "schema" if check.name == "schema" else "rules"
            if owner == name and not check.passed:
                reasons[f"{check.name}: " * (name == "rules") + check.reason] += count
    return tuple(quote(reason) for reason, _ in reasons.most_common(3))
