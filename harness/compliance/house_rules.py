"""A firm's own wording rules, read from a JSON file. They are data: nothing in the file is run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import graders
from harness.checks import FAILED, NOT_ASSESSED, PASSED, WARNING, Check, worst
from harness.compliance.context import Context
from harness.compliance.reading.output import Output
from harness.compliance.rule import Rule
from harness.errors import InputError, at, unknown
from harness.graders.patterns import TIMED_OUT, regex_rule, searcher
from harness.hashing import digest
from harness.tables.json_files import check_types, read_json

FORMAT = 1
_GRADED = ("must_contain", "must_not_contain", "regex", "length", "no_pii")
_TYPES = {
    **dict.fromkeys(("description", "source", "status", "kind", "must_not_match"), str),
    **dict.fromkeys(("must_contain", "must_not_contain"), list),
    "regex": str | list,
    "length": dict,
    "no_pii": bool,
}


def read_house_rules(path: Path) -> list[Rule]:
    """Each is named FILE.RULE, and cites a digest of itself, so that a trace shows which wording was in force."""
    with at(path.name):
        content = read_json(path)
        if not isinstance(content, dict) or not isinstance(content.get("rules"), dict) or not content["rules"]:
            raise InputError('House rules look like {"rules": {"no_promises": {"must_not_contain": ["guarantee"]}}}.')
        check_types(content, {"format": int, "rules": dict})
        if content.get("format", FORMAT) != FORMAT:
            raise InputError(f"It has format {content['format']}, and this driftlab reads {FORMAT}.")
        rules = []
        for name, spec in content["rules"].items():
            with at(f"rule {name!r}"):
                rules.append(_rule(f"{path.stem}.{name}", spec))
        return rules


def _rule(name: str, spec: Any) -> Rule:
    if not isinstance(spec, dict):
        raise InputError('A rule is an object, such as {"must_not_contain": ["guarantee"]}.')
    check_types(spec, _TYPES)
    severity = spec.get("status", FAILED)
    if severity not in (FAILED, WARNING):
        raise unknown("status", severity, (FAILED, WARNING))
    kind = Context(kind=spec["kind"]).kind if "kind" in spec else None
    expected = {key: spec[key] for key in _GRADED if key in spec and spec[key] is not False}
    grade = graders.prepare(expected, judge=False) if expected else None
    forbid = _forbidding(spec["must_not_match"]) if "must_not_match" in spec else None
    if not (grade or forbid):
        raise InputError(f"It checks nothing. Give it one of: {', '.join(_GRADED)}, must_not_match.")

    def test(output: Output, context: Context) -> Check | None:
        if kind not in (None, context.kind):
            return None
        checks = list(grade(output.raw).checks) if grade else []
        if forbid:
            checks.append(forbid(output))
        status = worst(check.status for check in checks)
        faults = tuple(check.reason for check in checks if not check.passed)
        reason = spec.get("description") or ("Breaks a house rule." if status == FAILED else "")
        return Check(name, severity if status == FAILED else status, reason, faults)

    return Rule(name, f"{spec.get('source') or 'House rule'} [{digest(spec)[:8]}]", test, english_only=False)


def _forbidding(pattern: str) -> Callable[[Output], Check]:
    regex_rule(pattern)  # refuses a pattern that is mistyped
    search = searcher(pattern)

    def check(output: Output) -> Check:
        try:
            # As written, and as read: JSON's escapes and Markdown's marks must not hide a match.
            found = search(output.raw) or search(output.text)
        except TimeoutError:
            return Check("must_not_match", NOT_ASSESSED, TIMED_OUT)
        return Check("must_not_match", FAILED, f"Contains: {found[0]!r:.200}.") if found else Check("", PASSED)

    return check
