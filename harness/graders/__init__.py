"""Grade an answer against `expected`, a set of rules. docs/graders.md lists them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, Check, Result
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import choose_judge
from harness.core.model import JudgeChoice
from harness.core.plugins import with_users_functions
from harness.core.scoring import Scoring
from harness.errors import InputError
from harness.graders.custom import scorer
from harness.graders.registry import RULES, rule_scorers
from harness.hashing import as_text

__all__ = ["grade", "prepare", "scorer"]


def grade(
    output: str,
    expected: Mapping[str, Any],
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Result:
    """Check an answer against `expected`, such as {"number": "$5m", "no_pii": True}: one check per rule.

    `judge` is a model that reads what the rules cannot. To grade many answers by the same rules, use `prepare`.
    """
    return prepare(expected, judge=judge, judge_options=judge_options)(output)


def prepare(
    expected: Mapping[str, Any],
    base: Path | None = None,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Callable[[str], Result]:
    """Validate the rules once, and return a function that grades an answer. `database` is relative to `base`."""
    scorers = list(rule_scorers(with_users_functions(expected, base), base))
    scoring = Scoring(Case(expected=dict(expected)), scorers)
    reader = choose_judge(judge, judge_options)
    needs_reading = any(one.uses_reading for one in scorers)

    def grade_output(output: str) -> Result:
        if isinstance(output, dict):
            output = as_text(output)
        if not isinstance(output, str | None):
            raise InputError(f"The output to grade must be text, not {type(output).__name__}.")
        if not scorers:
            return Result((Check("expected", NOT_ASSESSED, "There are no rules to grade by."),))
        call = Call(response=output or "")
        if not call.text:
            asked = [key for key in RULES if expected.get(key, False) is not False]
            return Result(tuple(Check(key, FAILED, "The answer is empty.") for key in asked))
        if needs_reading:
            return Result(reader.settle(lambda: scoring(call, reader).checks))
        return Result(reader.settle(lambda: scoring.checks(call, reader)))

    return grade_output
