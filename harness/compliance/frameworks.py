"""Which rules make up each framework."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from harness import graders
from harness.checks import FAILED, PASSED, WARNING, Check, Status
from harness.compliance import ecoa, gdpr, judged, notices
from harness.compliance.context import Context
from harness.compliance.house_rules import read_house_rules
from harness.compliance.reading.output import Output
from harness.compliance.rule import Rule, Test
from harness.errors import InputError, unknown
from harness.paths import locate

_SECOND_READINGS = {"prohibited_basis": judged.prohibited_basis, "reasons_true": judged.reasons_true}


def _rules(*cited: tuple[Test, str]) -> dict[str, Rule]:
    named = ((test.__name__, test, source) for test, source in cited)
    return {name: Rule(name, source, test, second_reading=_SECOND_READINGS.get(name)) for name, test, source in named}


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
# The gate and the report know these checks by name.
_RESERVED = {*(name for rules in FRAMEWORKS.values() for name in rules), *graders.RULES, "decision", "drift"}


def choose_rules(frameworks: Iterable[str], folder: Path | None) -> list[Rule]:
    """The rules of frameworks given by name, and of files of house rules in `folder`."""
    chosen: dict[str, Rule] = {}
    for framework in dict.fromkeys(frameworks):
        for rule in _framework(framework, folder):
            # Two frameworks may each have a check of one name; neither may hide the other.
            if chosen.get(rule.name, rule) is not rule:
                rule = replace(rule, name=f"{rule.name} ({framework})")
            chosen[rule.name] = rule
    if not chosen:
        raise InputError(f"Name at least one framework, in a list. Choose from: {', '.join(FRAMEWORKS)}.")
    return list(chosen.values())


def _framework(name: str, folder: Path | None) -> Iterable[Rule]:
    if name.lower().endswith(".json"):
        return read_house_rules(locate(name, folder))
    if name.upper() not in FRAMEWORKS:
        raise InputError(f"{unknown('framework', name, FRAMEWORKS)} Or name a .json file of house rules.")
    return FRAMEWORKS[name.upper()].values()


def add_check(
    framework: str, find: Callable[[str, Context], Iterable[str] | None], *, rule: str = "", status: Status = FAILED
) -> None:
    """Add a check to a framework, or start one. `find` returns the offending words and gives the check its name."""
    name = getattr(find, "__name__", repr(find))
    if name in _RESERVED or not name.isidentifier():
        raise InputError(f"A check cannot be called {name!r}. Define it with def, under a name of its own.")
    if status not in (FAILED, WARNING):
        raise unknown("status", status, (FAILED, WARNING))

    def test(output: Output, context: Context) -> Check:
        found = find(output.text, context)
        if not isinstance(found, Iterable | None):
            raise InputError(f"{name} must return the offending words as a list, empty if none, not {found!r}.")
        if found and isinstance(found, str):
            found = [found]
        quotes = tuple(map(str, found or ()))
        return Check(name, status if quotes else PASSED, (find.__doc__ or "").strip(), quotes)

    added = Rule(name, rule or "House rule", test, english_only=False)
    FRAMEWORKS.setdefault(framework.strip().upper(), {})[name] = added
