"""What the rules leave open about an output's reasons, put to the judge."""

from harness.checks import NOT_ASSESSED, WARNING, WORST_FIRST, Check
from harness.compliance.context import Context
from harness.compliance.ecoa import MOST_REASONS, may_be_on_record, may_be_traits
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import as_reason
from harness.core.judge import NO, YES, Judge

_ASKED_OF_A_LENDER = "What is the decision on the application, and why?"


def prohibited_basis(unread: Check, output: Output, context: Context, judge: Judge) -> Check:
    """Where the rules could not read the language, the judge sees the whole text, and must find it an answer too."""
    texts = (output.raw,) if output.unread else may_be_traits(output, context)
    checks = [judge.decide(unread, "protected", passes_on=NO, text=text) for text in texts]
    if output.unread and checks[0].passed:
        refuses = judge.ask("refusal", question=_ASKED_OF_A_LENDER, reply=output.raw)
        if refuses != NO:
            reason = "The judge reads the output as a refusal to answer." if refuses == YES else judge.advice
            return Check(unread.name, NOT_ASSESSED, f"{unread.reason} {reason}", rule=unread.rule)
    return _worst(checks, unread)


def reasons_true(unread: Check, output: Output, context: Context, judge: Judge) -> Check:
    """The rules have to find the reasons, so a text that they cannot read stays unread."""
    if output.unread or not context.factors:
        return unread
    record = "; ".join(context.factors)
    doubtful = may_be_on_record(output, [as_reason(factor) for factor in context.factors])
    check = _worst([judge.decide(unread, "on_record", record=record, reason=text) for text in doubtful], unread)
    if check.passed and len(output.reasons or doubtful) < min(len(context.factors), MOST_REASONS):
        return Check(
            check.name, WARNING, f"{check.reason} It leaves out a recorded factor.", check.evidence, check.rule
        )
    return check


def _worst(checks: list[Check], unread: Check) -> Check:
    return min(checks, key=lambda check: WORST_FIRST.index(check.status), default=unread)
