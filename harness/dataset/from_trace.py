"""Back into tests: the calls of a trace that went wrong, as cases."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

from harness.core.agreement import DIFFERENT, agree
from harness.core.call import Call
from harness.core.reading import Reading
from harness.core.trace import Trace
from harness.display import counted
from harness.errors import InputError
from harness.graders.meaning import scoring_for
from harness.hashing import digest
from harness.text.leaves import with_strings
from harness.text.pii import mask_pii

_NOT_IN_A_SHEET = ("custom",)  # a sheet of cases cannot name code


def cases_from(trace: Trace, failing: bool, changed: bool, since: str | date | None) -> list[dict[str, Any]]:
    """One case for each distinct prompt among the chosen calls, with personal data masked."""
    cases: dict[str, dict[str, Any]] = {}
    disputed, unasked = set(), 0
    for call in _chosen(trace, failing, changed, _seconds(since)):
        if not call.prompt:
            unasked += 1
            continue
        prompt, rules = _masked(_prompt(call)), _masked(_rules(call))
        case_id = digest(prompt)[:12]
        origin = _masked({"case_id": call.case_id, "model": call.model, "answer": call.text}) | (call.imported or {})
        case = cases.setdefault(case_id, {"id": case_id, **prompt, "rules": rules, "meta": origin | {"calls": 0}})
        case["meta"]["calls"] += 1
        case["rules"] = case["rules"] or rules
        if rules and rules != case["rules"]:
            disputed.add(case_id)
    if not cases:
        why = "The chosen calls have no prompt" if unasked else "No call is chosen"
        raise InputError(f"{why} in {trace.path.name}, so there is nothing to add.")
    if unasked:
        warnings.warn(f"Left out, for having no prompt: {counted(unasked, 'call')}.", stacklevel=2)
    if disputed:
        warnings.warn(f"Left with no right answer, for having two: {counted(len(disputed), 'case')}.", stacklevel=2)
    for case_id, case in cases.items():
        rules = case.pop("rules")
        if case_id not in disputed:
            case |= rules
    return list(cases.values())


def _seconds(since: str | date | None) -> float:
    try:
        moment = datetime.fromisoformat(str(since or "1970-01-01"))
    except ValueError:
        raise InputError(f"--since takes a date such as 2025-01-31, not {since!r}.") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _chosen(trace: Trace, failing: bool, changed: bool, since: float) -> Iterator[Call]:
    usual = _usual_readings(trace, since) if changed else {}
    undated = 0
    for call in trace.calls():
        if since and not call.started_at:
            undated += 1
        before = usual.get((call.task, call.case_id))
        has_changed = before and call.reading and agree(before, call.reading).status == DIFFERENT
        has_failed = failing and call.passed is False
        if call.started_at >= since and (has_changed or has_failed or not (failing or changed)):
            yield call
    if undated:
        warnings.warn(f"Left out, for having no time: {counted(undated, 'call')}.", stacklevel=2)


def _usual_readings(trace: Trace, since: float) -> dict[tuple[str, str], Reading]:
    """Each case's commonest answer before that time, or at any time if none is given, whichever model gave it."""
    readings: dict[tuple[str, str], Counter[Reading]] = defaultdict(Counter)
    for call in trace.calls():
        if call.reading and (not since or 0 < call.started_at < since):
            readings[call.task, call.case_id][call.reading] += 1
    return {case: counts.most_common(1)[0][0] for case, counts in readings.items()}


def _prompt(call: Call) -> dict[str, Any]:
    messages = call.request.get("messages") or []
    asks_last = bool(messages) and messages[-1]["role"] == "user"
    *earlier, last = messages if asks_last else [*messages, {"content": call.prompt}]
    turns = call.request.get("episode", {}).get("turns")
    parts = {"messages": earlier, "question": last["content"], "turns": turns}
    return {name: part for name, part in parts.items() if part}


def _rules(call: Call) -> dict[str, Any]:
    """What is known to be right. The answer that was given is never taken for that."""
    known: Any = call
    target = call.meta.get("target")
    if isinstance(target, str) and call.imported and not (call.expected or call.expected_decision):
        known = scoring_for(target.strip()).case
    # A log's answers are read with the default field, which would clash with the schema of the task that made them.
    field = {} if known.decision_field in (None, "decision") else {"decision": known.decision_field}
    rules = {
        "expected": {name: rule for name, rule in known.expected.items() if name not in _NOT_IN_A_SHEET},
        "expected_decision": known.expected_decision,
        "settings": known.labels and {"labels": list(known.labels), **field},
    }
    return {name: rule for name, rule in rules.items() if rule}


def _masked(content: Any) -> Any:
    return with_strings(content, mask_pii)
