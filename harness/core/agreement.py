"""The one answer to "do these two agree?". It looks at every part of two readings, and at nothing else."""

from collections.abc import Iterator, Sequence
from typing import Final, Literal, NamedTuple

from harness.core.call import Call
from harness.core.judge import YES, Judge
from harness.core.reading import Reading

SAME: Final = "same"
DIFFERENT: Final = "different"
UNREAD: Final = "unread"
_OPEN_DECISIONS = ("yes", "no")  # what they affirm lies in the rest of the answer


class Agreement(NamedTuple):
    status: Literal["same", "different", "unread"]
    part: str = ""  # the one that differs, or that leaves it open
    reason: str = ""


def agree(first: Reading, second: Reading) -> Agreement:
    """Different if any part differs; else unread if any leaves it open; else the same. Shared words prove nothing."""
    if (first.path or ()) != (second.path or ()):
        return _changed("path", " > ".join(first.path or ()), " > ".join(second.path or ()))
    if first.arguments != second.arguments:
        return _changed("arguments", " > ".join(first.arguments), " > ".join(second.arguments))
    findings = [turn for turn in map(agree, first.turns, second.turns) if turn.status != SAME]
    is_restated = first.wording == second.wording and first.facts.citations == second.facts.citations
    if not (is_restated or (first.refusal and second.refusal)):
        findings += _findings(first, second)
    differences = [finding for finding in findings if finding.status == DIFFERENT]
    return next(iter(differences or findings), Agreement(SAME))


def agree_or_ask(first: Call, second: Call, judge: Judge) -> Agreement:
    """`agree` on two answered calls, with the judge asked where the rules leave it open."""
    assert first.reading and second.reading
    agreement = agree(first.reading, second.reading)
    if agreement.status != UNREAD:
        return agreement
    # Sorted, so that a pair is one question, whichever comes first.
    one, other = sorted("\n\n".join(call.answers) for call in (first, second))
    said = judge.ask("agreement", question=first.prompt, first=one, second=other)
    if said is None:
        return agreement
    return Agreement(SAME) if said == YES else Agreement(DIFFERENT, agreement.part, "the judge reads them as different")


def _findings(first: Reading, second: Reading) -> Iterator[Agreement]:
    unread = dict.fromkeys(first.unread + second.unread)
    if first.refusal != second.refusal and "refusal" not in unread:
        yield Agreement(DIFFERENT, "refusal", "one refuses and the other answers")
    for part in unread:
        yield Agreement(UNREAD, part, f"the {part} could not be read")

    decided = first.decision is not None and second.decision is not None
    if decided and first.decision != second.decision:
        yield _changed("decision", first.decision, second.decision)
    elif first.decision != second.decision:
        yield Agreement(UNREAD, "decision", "only one states a decision")

    if first.fields and second.fields and first.fields != second.fields:
        yield _changed_field(first, second)
    # Beside a decision, the question's own figures are its explanation.
    yield from _changed_facts(first, second, without_quoted=decided and first.decision not in _OPEN_DECISIONS)
    if bool(first.fields) != bool(second.fields) and max(len(first.fields), len(second.fields)) > 1:
        yield Agreement(UNREAD, "fields", "only one gives its answer in fields")
    if not decided and not _same_words(first, second):
        yield Agreement(UNREAD, "wording", "they are worded differently, and the rules cannot tell what that changes")


def _changed(part: str, before: object, after: object) -> Agreement:
    return Agreement(DIFFERENT, part, f"{before or 'none'} became {after or 'none'}")


def _changed_field(first: Reading, second: Reading) -> Agreement:
    changed = set(first.fields) ^ set(second.fields)
    key, _ = min(changed or first.fields)
    before, after = (", ".join(value for name, value in one.fields if name == key) for one in (first, second))
    return Agreement(DIFFERENT, "fields", f"{key}: {before or 'absent'} became {after or 'absent'}")


def _changed_facts(first: Reading, second: Reading, without_quoted: bool) -> Iterator[Agreement]:
    """Each giving a fact that the other lacks is a change. One adding a detail may or may not be."""
    for kind in ("figures", "dates", "citations"):
        ours, theirs = getattr(first.facts, kind), getattr(second.facts, kind)
        dropped, added = ours - theirs, theirs - ours
        own_dropped = dropped - getattr(first.quoted, kind)
        own_added = added - getattr(second.quoted, kind)
        if own_dropped and own_added:
            yield _changed("facts", _spelt(min(own_dropped)), _spelt(min(own_added)))
        elif dropped and added and not (without_quoted or ours & theirs):
            yield _changed("facts", _spelt(min(dropped)), _spelt(min(added)))
        elif own_dropped or own_added:
            yield Agreement(UNREAD, "facts", f"only one gives {_spelt(min(own_dropped | own_added))}")
        elif dropped and added and not without_quoted:
            yield Agreement(UNREAD, "facts", f"one quotes {_spelt(min(dropped))}, the other {_spelt(min(added))}")


def _spelt(fact: object) -> str:
    if isinstance(fact, tuple):
        value, unit = fact
        return f"{value.normalize():,f} {unit}".replace(" %", "%").strip()
    return str(fact)


def _same_words(first: Reading, second: Reading) -> bool:
    """Whether every word is accounted for, though one answer may restate more of the question than the other."""
    if first.added is None or first.added != second.added:
        return False
    fewer, more = sorted((first.echoed, second.echoed), key=len)
    says_something = bool(first.added or first.facts or first.fields or fewer)
    return says_something and _is_within(fewer, more)


def _is_within(part: Sequence[str], whole: Sequence[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)
