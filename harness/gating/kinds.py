"""The checks that the gate makes of each case, with all that is known about each."""

from typing import NamedTuple

from harness.checks import FAILED, Status


class CheckKind(NamedTuple):
    fault: str  # what a failure is called
    told: int  # its place in the verdict's sentence: what a reviewer would want to hear of first
    # What one answer with the fault costs, where a wrong answer costs 1. At most half the answers can depart from the
    # commoner of two decisions, so an even split weighs as much as being always wrong.
    harm: float = 0
    # The rest is for the checks that ask something of a share of the answers.
    must: str = ""  # what those answers must do
    lack: str = ""  # why a case may not have the measure
    is_agreement: bool = False  # it takes two answers
    # A wrong answer also differs from the right ones, so `--min-accuracy 0.8` would change nothing if identity still
    # had to be 100%. The answers that one of these lets through are excused from this check, unless it was set too.
    excused_by: tuple[str, ...] = ()


CHECKS = {
    "calls": CheckKind("failed calls", told=6, harm=0.5),
    "answers": CheckKind("too few answers", told=8),
    "referrals": CheckKind("referrals to a person", told=7),
    "refusals": CheckKind("mostly refusals", told=1, harm=1),
    "identity": CheckKind(
        "changed wording",
        told=11,
        harm=0.01,
        must="are identical",
        lack="the case has no text",
        is_agreement=True,
        excused_by=("facts", "decisions", "paths", "fields", "schema", "accuracy", "rules"),
    ),
    "facts": CheckKind(
        "changed facts",
        told=10,
        harm=0.8,
        must="state the same facts",
        lack="the task's answers state no figure, date or citation",
        is_agreement=True,
        excused_by=("decisions", "fields", "schema", "accuracy", "rules"),
    ),
    "decisions": CheckKind(
        "flipped decisions",
        told=3,
        harm=2,
        must="give the same decision",
        lack="the task has no decision",
        is_agreement=True,
        excused_by=("schema", "accuracy"),
    ),
    "paths": CheckKind(
        "changed tools",
        told=4,
        harm=0.3,
        must="make the same tool calls",
        lack="no answer called a tool",
        is_agreement=True,
    ),
    "fields": CheckKind(
        "wrong or changed fields",
        told=5,
        harm=0.8,
        must="agree in each field",
        lack="the case has no right values by field",
        excused_by=("facts", "schema", "accuracy"),
    ),
    "schema": CheckKind("schema violations", told=9, harm=0.8, must="fit the schema", lack="the case has no schema"),
    "accuracy": CheckKind(
        "wrong answers",
        told=12,
        harm=1,
        must="are right",
        lack="the case has no right answer on record",
        excused_by=("decisions", "fields", "schema"),
    ),
    "rules": CheckKind("broken rules", told=2, harm=3, must="pass the other rules", lack="the case has no other rules"),
}
SHARES = [name for name, kind in CHECKS.items() if kind.must]


def fault_name(check: str, status: Status) -> str:
    return CHECKS[check].fault if status == FAILED else f"{check} not assessed"
