"""Stored calls beside today's rules. What was stored stands; `regrade` is the way to change it."""

from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from harness.checks import Check
from harness.core.call import FORMAT, OK, Call, status_of
from harness.core.case import Case, own_seed
from harness.core.majority import decided
from harness.core.reading import RULES, Reading, read_answer
from harness.core.scoring import QUERY_RESULT, Scoring, with_decision, with_verdicts
from harness.errors import InputError
from harness.hashing import to_json
from harness.text.gist import with_rivals

_COUNTED_FOR_ACCURACY = ("decision", "number", "sql", "reference")  # by format 1, which did not mark them
_RULES_THAT_READ = ("number", "tolerance", "no_refusal")


def upgraded(call: Call) -> Call:
    """Format 1 stored the decision and the checks, but no other part of a reading. The rest is read now."""
    if call.format < FORMAT and call.status == OK:
        call.reading = _old_reading(call.response, call.prompt, call.decision, bool(call.decision_field))
        call.checks = _marked(call.checks)
    return call


def seeds_served(call: Call) -> list[int]:
    """The seeds of the requests that a stored call answers. In format 1, sampled cases shared their task's seed."""
    if call.format < FORMAT and call.temperature:
        return [call.seed, own_seed(call.seed, call.prompt_hash)]
    return [call.seed]


@lru_cache(maxsize=1024)
def _old_reading(response: str, question: str, decision: str | None, was_due: bool) -> Reading:
    reading = structs.replace(read_answer(response, question), reader=f"{RULES} of format 1")
    return with_decision(reading, decision) if was_due else reading


@lru_cache(maxsize=1024)
def _marked(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    return tuple(replace(check, accuracy=check.name in _COUNTED_FOR_ACCURACY) for check in checks)


def follows(call: Call) -> bool:
    """Whether the call's verdicts are those that its reading and its checks give."""
    if call.votes and not (all(map(follows, call.votes)) and decided(call) == call):
        return False
    derived = with_verdicts(structs.replace(call), call.reading, call.checks)
    if call.correct and call.expected_decision not in (None, derived.decision):
        return False
    return (call.decision, call.correct, call.passed) == (derived.decision, derived.correct, derived.passed)


def differences(call: Call) -> list[str]:
    """Where today's rules would read the call otherwise. Rules that need a file or a user's code are left out."""
    if call.status != OK or (call.imported and not call.response):  # a log may keep only a decision or an action
        return []
    status, _ = status_of(call, opening_only=True)
    if status != OK:
        return [f"{call.case_id}: an answer is {status}"]
    rules = tuple((key, call.expected[key]) for key in _RULES_THAT_READ if key in call.expected)
    field = None if call.decision_field == QUERY_RESULT else call.decision_field
    try:
        decision, checks = _read_today(call.response, field, call.labels or _old_labels(call), rules)
    except (InputError, TypeError):
        return [f"{call.case_id}: its rules, {to_json(dict(rules)).decode()}, are not valid"]
    if call.judgements:
        return []
    stored = {check.name: check.status for check in call.checks}
    moved = [check for check in checks if stored.get(check.name, check.status) != check.status]
    changed = [f"{check.name} is {check.status}, not {stored[check.name]}" for check in moved]
    was_read_by_rules = call.reading and call.reading.reader.startswith(RULES)
    if field and was_read_by_rules and decision != call.decision:
        changed.append(f"the decision is {decision or 'unread'}, not {call.decision or 'unread'}")
    return [f"{call.case_id}: {'; '.join(changed)}"] if changed else []


@lru_cache(maxsize=1024)
def _read_today(
    response: str, field: str | None, labels: tuple[str, ...], rules: tuple[tuple[str, object], ...]
) -> tuple[str | None, tuple[Check, ...]]:
    if not field and not rules:
        return None, ()
    call = Scoring.of(Case(expected=dict(rules), decision_field=field, labels=labels)).of_text(response)
    return call.decision, call.checks


def _old_labels(call: Call) -> tuple[str, ...]:
    """Format 1 did not store the labels, so those that the call shows stand in, with their usual rivals."""
    return with_rivals([label for label in (call.decision, call.expected_decision) if label])
