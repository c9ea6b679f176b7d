"""Which checks make up each framework, and how they are run."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, Result, Status
from harness.compliance import ecoa, gdpr, notices
from harness.compliance.context import Context, as_context
from harness.compliance.output import Output
from harness.compliance.sentences import read_sentences
from harness.errors import InputError, unknown

MAX_CHARACTERS = 5_000_000
_MOST_QUOTES = 10
_LONG_NUMBER = re.compile(r"(?<![$€£\d])(?!\d{4}-\d\d-\d\d\b|\d{4}-\d{4}\b(?![ -]\d))\d(?:[ -]?\d){6,}")
_DRIFT_RULE = "House policy; compare EU AI Act Art. 15(1)"


@dataclass(frozen=True)
class Rule:
    name: str
    source: str
    test: Callable[[Output, Context], Check | None]


def _rules(*cited: tuple[Callable[[Output, Context], Check | None], str]) -> dict[str, Rule]:
    return {test.__name__: Rule(test.__name__, source, test) for test, source in cited}


FRAMEWORKS = {
    "ECOA": _rules(
        (ecoa.prohibited_basis, "Regulation B, 12 CFR 1002.6(b)"),
        (ecoa.specific_reasons, "Regulation B, 12 CFR 1002.9(a)(2), (b)(2)"),
        (ecoa.reason_count, "Regulation B, comment 9(b)(2)-1"),
        (ecoa.reasons_true, "Regulation B, comment 9(b)(2)-2"),
        (notices.ecoa_notice, "Regulation B, 12 CFR 1002.9(a)(2), (b)(1)"),
    ),
    "FCRA": _rules(
        (notices.fcra_notice, "15 USC 1681m(a)"),
        (notices.key_factors, "15 USC 1681g(f)(1)(C), (9)"),
    ),
    "GDPR": _rules(
        (gdpr.identifiers, "GDPR Art. 5(1)(c)"),
        (gdpr.special_data, "GDPR Arts. 9, 22(4)"),
        (gdpr.human_review, "GDPR Art. 22(3)"),
        (gdpr.explanation, "GDPR Art. 15(1)(h)"),
    ),
}
_BUILT_IN = {name: rule for rules in FRAMEWORKS.values() for name, rule in rules.items()}


def validate(
    outputs: str | Iterable[str], frameworks: str | Iterable[str], context: Context | Mapping[str, Any] | None = None
) -> Result:
    """Check one text, or repeated answers to one request, where each check reports its worst finding."""
    rules, record, texts = _chosen(frameworks), as_context(context), _texts(outputs)
    read = {text: _read(text) for text in texts}
    checks = {rule.name: _worst(rule, texts, read, record) for rule in rules}
    checks["drift"] = _drift([read[text] for text in texts]) if texts.total() > 1 else None
    return Result(tuple(filter(None, checks.values())), tuple(name for name, check in checks.items() if not check))


def grade_draft(text: str, factors: Sequence[str]) -> Result:
    """Grade an adverse-action draft: its reasons are specific, few, lawful, and the recorded `factors`."""
    output, record = _read(_one_text(text)), Context(kind="notice", factors=factors or ())
    # A draft is asked for the reasons themselves, so offering them on request is not enough.
    specific = replace(_BUILT_IN["specific_reasons"], test=lambda draft, _: ecoa.gives_specific_reasons(draft))
    rules = [specific, *(_BUILT_IN[name] for name in ("reasons_true", "reason_count", "prohibited_basis"))]
    return Result(tuple(filter(None, (_apply(rule, output, record) for rule in rules))))


def add_check(
    framework: str, find: Callable[[str, Context], Iterable[str] | None], *, rule: str = "", status: Status = FAILED
) -> None:
    """Add a check to a framework, or start one. `find` returns the offending words and gives the check its name."""
    name = find.__name__
    if name in _BUILT_IN or name == "drift" or not name.isidentifier():
        raise InputError(f"A check cannot be called {name!r}. Define it with def, under a name of its own.")
    if status not in (FAILED, WARNING):
        raise unknown("status", status, (FAILED, WARNING))

    def test(output: Output, context: Context) -> Check:
        found = find(output.text, context)
        if not isinstance(found, Iterable | None):
            raise InputError(f"{name} must return the offending words as a list, empty if none, not {found!r}.")
        quotes = tuple(map(str, [found] if found and isinstance(found, str) else found or ()))
        return Check(name, status if quotes else PASSED, (find.__doc__ or "").strip(), quotes)

    FRAMEWORKS.setdefault(framework.strip().upper(), {})[name] = Rule(name, rule or "House rule", test)


def _chosen(frameworks: str | Iterable[str]) -> list[Rule]:
    names = re.findall(r"[^,;]+", frameworks) if isinstance(frameworks, str) else frameworks
    rules: dict[str, Rule] = {}
    for name in names if isinstance(names, Iterable) else ():
        if (key := str(name).strip().upper()) not in FRAMEWORKS:
            raise unknown("framework", name, FRAMEWORKS)
        for rule in FRAMEWORKS[key].values():
            # Two frameworks may each have a check of one name; neither may hide the other.
            label = f"{rule.name} ({key})" if rules.get(rule.name, rule) is not rule else rule.name
            rules[label] = rule if label == rule.name else replace(rule, name=label)
    if not rules:
        raise InputError(f"Name at least one framework, in a list. Choose from: {', '.join(FRAMEWORKS)}.")
    return list(rules.values())


def _texts(outputs: str | Iterable[str]) -> Counter[str]:
    several = isinstance(outputs, Iterable) and not isinstance(outputs, str | bytes | Mapping)
    return Counter(map(_one_text, outputs if several else [outputs])) or Counter([""])


def _one_text(output: object) -> str:
    if isinstance(output, dict):
        output = json.dumps(output, ensure_ascii=False, default=str)
    if not isinstance(output, str | None):
        raise InputError(f"An output must be text, not {type(output).__name__}. Pass the answer as the model gave it.")
    if output and len(output) > MAX_CHARACTERS:
        raise InputError(f"An output is over {MAX_CHARACTERS:,} characters long. Check it in parts.")
    return output or ""


def _read(text: str) -> Output:
    return Output(read_sentences(text))


def _apply(rule: Rule, output: Output, context: Context) -> Check | None:
    if not output.sentences:
        return Check(rule.name, NOT_ASSESSED, "The output holds no text.", rule=rule.source)
    if check := rule.test(output, context):
        quotes = list(dict.fromkeys(check.evidence))[:_MOST_QUOTES]
        return Check(rule.name, check.status, check.reason, tuple(map(_masked, quotes)), rule.source)
    return None


def _masked(quote: str) -> str:
    """A quote may cut an identifier off from the word that names it, so every long number is hidden."""
    return _LONG_NUMBER.sub("[number]", quote)


def _worst(rule: Rule, texts: Counter[str], read: Mapping[str, Output], context: Context) -> Check | None:
    found = {text: check for text, output in read.items() if (check := _apply(rule, output, context))}
    if texts.total() == 1 or not found:
        return next(iter(found.values()), None)
    status = Result(tuple(found.values())).status
    worst = {text: check for text, check in found.items() if check.status == status}
    reason = f"In {sum(texts[text] for text in worst)} of {texts.total()} outputs: {next(iter(worst.values())).reason}"
    quotes = list(dict.fromkeys(quote for check in worst.values() for quote in check.evidence if status != PASSED))
    return Check(rule.name, status, reason, tuple(quotes[:_MOST_QUOTES]), rule.source)


def _drift(outputs: list[Output]) -> Check:
    if not all(output.sentences for output in outputs):
        return Check("drift", NOT_ASSESSED, "An output holds no text.", rule=_DRIFT_RULE)
    versions = {(output.decision, frozenset(reason.topic for reason in output.reasons)): output for output in outputs}
    if len(versions) == 1:
        return Check("drift", PASSED, "The decision and the reasons are the same each time.", rule=_DRIFT_RULE)
    varies = "decision varies" if len({decision for decision, _ in versions}) > 1 else "reasons vary"
    quotes = [
        _masked(f"{output.decision or 'no decision'}: {'; '.join(r.text for r in output.reasons) or 'no reason'}"[:400])
        for output in list(versions.values())[:_MOST_QUOTES]
    ]
    return Check("drift", WARNING, f"The {varies} from run to run.", tuple(quotes), _DRIFT_RULE)
