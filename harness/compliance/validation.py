"""Apply rules to one output, or to the repeats of one request."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.checks import NOT_ASSESSED, PASSED, WARNING, Check, Result, worst
from harness.compliance import ecoa
from harness.compliance.context import Context, as_context
from harness.compliance.frameworks import FRAMEWORKS, choose_rules
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import OTHER
from harness.compliance.rule import Rule, quoted
from harness.core.agreement import DIFFERENT, UNREAD, agree
from harness.core.judge import NO_JUDGE, Judge, choose_judge
from harness.core.model import JudgeChoice
from harness.core.reading import RULES, Reading, read_answer
from harness.display import shortened
from harness.errors import InputError
from harness.hashing import as_text, digest
from harness.text.thinking import visible

MAX_CHARACTERS = 5_000_000
_DRIFT_SOURCE = "House policy; compare EU AI Act Art. 15(1)"

Frameworks = str | Path | Iterable[str | Path]
ContextChoice = Context | Mapping[str, Any] | None


@dataclass(frozen=True)
class Validator:
    """The chosen rules and context. Call it with one text, or with repeated answers to one request."""

    rules: Sequence[Rule]
    context: Context
    judge: Judge = NO_JUDGE

    @property
    def fingerprint(self) -> str:
        """Changes with the choice of rules, the wording of a house rule's file, or the context."""
        return digest([[(rule.name, rule.source) for rule in self.rules], vars(self.context)])

    def __call__(self, outputs: str | Iterable[str]) -> Result:
        repeats = Counter({Output(text): count for text, count in Counter(map(_text, _each(outputs))).items()})
        return self.judge.settle(lambda: self._result(repeats, self.judge))

    def checks(self, text: str, judge: Judge) -> tuple[Check, ...]:
        """For a run, which settles its own judge."""
        return self._result(Counter([Output(_text(text))]), judge).checks

    def _result(self, repeats: Counter[Output], judge: Judge) -> Result:
        if repeats.total() > 1:
            checks = {rule.name: _worst(rule, repeats, self.context, judge) for rule in self.rules}
            checks["drift"] = _drift(list(repeats))
        else:
            [output] = repeats
            checks = {rule.name: rule.apply(output, self.context, judge) for rule in self.rules} | {"drift": None}
        left_out = tuple(name for name, check in checks.items() if check is None)
        return Result(tuple(check for check in checks.values() if check is not None), left_out)


def validate(
    outputs: str | Iterable[str],
    frameworks: Frameworks,
    context: ContextChoice = None,
    *,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Result:
    """Check one text, or repeated answers to one request, where each check reports its worst finding."""
    return prepare(frameworks, context, judge=judge, judge_options=judge_options)(outputs)


def prepare(
    frameworks: Frameworks,
    context: ContextChoice = None,
    folder: Path | None = None,
    *,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Validator:
    """Find the rules once, to check many texts. Files of house rules are looked for in `folder` first."""
    if isinstance(frameworks, str):
        frameworks = re.findall(r"[^,;]+", frameworks)
    names = frameworks if isinstance(frameworks, Iterable) else filter(None, [frameworks])
    rules = choose_rules((str(name).strip() for name in names), folder)
    return Validator(rules, as_context(context), choose_judge(judge, judge_options))


def grade_draft(
    text: str, factors: Sequence[str], *, judge: JudgeChoice = None, judge_options: Mapping[str, Any] | None = None
) -> Result:
    """Grade an adverse-action draft: its reasons are specific, few, lawful, and the recorded `factors`."""
    validator = replace(draft_validator(factors), judge=choose_judge(judge, judge_options))
    return Result(validator(_text(text)).checks)


def draft_validator(factors: Sequence[str]) -> Validator:
    known, record = FRAMEWORKS["ECOA"], Context(kind="notice", factors=factors or ())
    # A draft is asked for the reasons themselves, so offering them on request is not enough.
    specific = replace(known["specific_reasons"], test=lambda draft, _: ecoa.gives_specific_reasons(draft))
    rules = [specific, *(known[name] for name in ("reasons_true", "reason_count", "prohibited_basis"))]
    return Validator(rules, record)


def _each(outputs: object) -> list[object]:
    # Iterating these would check a table's column names, or a trace's prompts.
    if hasattr(outputs, "columns") or (hasattr(outputs, "to_frame") and not hasattr(outputs, "dtype")):
        raise InputError('Pass the answers alone: table["response"], or trace.to_frame()["response"].')
    if isinstance(outputs, Iterable) and not isinstance(outputs, str | bytes | Mapping):
        return list(outputs) or [""]
    return [outputs]


def _text(output: object) -> str:
    if isinstance(output, dict):
        output = as_text(output)
    if output is None or (isinstance(output, float) and math.isnan(output)):  # a failed call, in a DataFrame too
        output = ""
    if not isinstance(output, str):
        raise InputError(f"An output must be text, not {type(output).__name__}. Pass the answer as the model gave it.")
    if len(output) > MAX_CHARACTERS:
        raise InputError(f"An output is over {MAX_CHARACTERS:,} characters long. Check it in parts.")
    return visible(output)


def _worst(rule: Rule, repeats: Counter[Output], context: Context, judge: Judge) -> Check | None:
    found = {output: check for output in repeats if (check := rule.apply(output, context, judge)) is not None}
    if not found:
        return None
    status = worst(check.status for check in found.values())
    alike = {output: check for output, check in found.items() if check.status == status}
    first, *others = dict.fromkeys(check.reason for check in alike.values())
    share = f"{sum(repeats[output] for output in alike)} of {repeats.total()} outputs"
    reason = f"In {share}. One of them: {first}" if others else f"In {share}: {first}"
    quotes = [] if status == PASSED else [quote for check in alike.values() for quote in check.evidence]
    return Check(rule.name, status, reason, quoted(quotes), rule.source)


def _drift(outputs: list[Output]) -> Check:
    if unread := next((output.unread for output in outputs if output.unread), ""):
        return Check("drift", NOT_ASSESSED, unread, rule=_DRIFT_SOURCE)
    readings = {_reading(output): output for output in outputs}
    first, *others = readings
    found = {one.status: one for one in (agree(first, other) for other in others)}
    if DIFFERENT in found:
        examples = {(reading.decision, reading.fields): output for reading, output in readings.items()}
        versions = (f"{one.decision or 'no decision'}: {_reasons_of(one)}" for one in examples.values())
        varies = {"decision": "decision varies", "fields": "reasons vary"}.get(found[DIFFERENT].part, "figures vary")
        return Check("drift", WARNING, f"The {varies} from run to run.", quoted(versions), _DRIFT_SOURCE)
    if UNREAD in found:
        return Check("drift", NOT_ASSESSED, f"Not compared: {found[UNREAD].reason}.", rule=_DRIFT_SOURCE)
    return Check("drift", PASSED, "The decision and the reasons are the same each time.", rule=_DRIFT_SOURCE)


def _reading(output: Output) -> Reading:
    """Its decision and the topics of its reasons, however worded. With neither, all that it says."""
    if not (output.decision or output.reasons):
        return read_answer(output.raw)
    topics = sorted({reason.topic for reason in output.reasons})
    fields = (("reasons", ", ".join(topics)),)
    unread = ("reasons",) if OTHER in topics else ()
    return Reading(RULES, output.plain, output.decision or None, fields=fields, unread=unread, added=())


def _reasons_of(output: Output) -> str:
    return shortened("; ".join(reason.text for reason in output.reasons), 400) or "no reason"
