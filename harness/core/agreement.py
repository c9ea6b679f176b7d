"""The one answer to "do these two agree?". It looks at every part of two readings, and at nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any, Final, Literal, NamedTuple

from harness.core.call import Call
from harness.core.judge import YES, Judge
from harness.core.reading import Reading
from harness.text.figures import PERCENT
from harness.text.gist import CONDITION, FIGURE, LEFT_OUT, TERM
from harness.text.labels import canonical

SAME: Final = "same"
DIFFERENT: Final = "different"
UNREAD: Final = "unread"
_FOR, _AGAINST = {"yes", "approve", "eligible"}, {"no", "deny", "ineligible"}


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
    both_refuse = first.refusal and second.refusal and _decision(first) == _decision(second)
    if not (is_restated or both_refuse):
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
    if decided and _decision(first) != _decision(second):
        yield from _changed_decision(first, second)
    elif _decision(first) != _decision(second):
        yield Agreement(UNREAD, "decision", "only one states a decision")

    if first.fields and second.fields and _fields(first) != _fields(second):
        yield _changed_field(first, second)
    # Beside a decision, the question's own figures are its explanation.
    yield from _changed_facts(first, second, without_quoted=decided)
    if bool(first.fields) != bool(second.fields) and max(len(first.fields), len(second.fields)) > 1:
        yield Agreement(UNREAD, "fields", "only one gives its answer in fields")
    yield from _changed_terms(first, second)
    if not decided and not _same_words(first, second):
        yield Agreement(UNREAD, "wording", "they are worded differently, and the rules cannot tell what that changes")


def _decision(reading: Reading) -> str | None:
    """Whether the labels were declared makes no difference to what APPROVE means."""
    return reading.decision and reading.decision.casefold()


def _usual(reading: Reading) -> str | None:
    return canonical(reading.decision or "")


def _changed_decision(first: Reading, second: Reading) -> Iterator[Agreement]:
    """A "yes" may or may not be an approval, unless the approval opens with a yes too."""
    usual = {_usual(first), _usual(second)}
    lean_one_way = len(usual) == 2 and (usual <= _FOR or usual <= _AGAINST)
    openings = {(one.added or ())[:1] for one in (first, second)}
    if not lean_one_way:
        yield _changed("decision", first.decision, second.decision)
    elif openings not in ({("yes",)}, {("not",)}):
        yield Agreement(UNREAD, "decision", f"one says {first.decision}, the other {second.decision}")


def _fields(reading: Reading) -> list[tuple[str, str]]:
    return sorted((key, canonical(value) or value) for key, value in reading.fields)


def _changed(part: str, before: object, after: object) -> Agreement:
    return Agreement(DIFFERENT, part, f"{before or 'none'} became {after or 'none'}")


def _changed_field(first: Reading, second: Reading) -> Agreement:
    changed = set(_fields(first)) ^ set(_fields(second))
    key, _ = min(changed or first.fields)
    return Agreement(DIFFERENT, "fields", f"{key}: {_value_of(key, first)} became {_value_of(key, second)}")


def _value_of(key: str, reading: Reading) -> str:
    return ", ".join(value for name, value in reading.fields if name == key) or "absent"


def _changed_facts(first: Reading, second: Reading, without_quoted: bool) -> Iterator[Agreement]:
    """Each giving a fact that the other lacks is a change. One adding a detail may or may not be."""
    for kind in ("figures", "dates", "citations"):
        ours, theirs = getattr(first.facts, kind), getattr(second.facts, kind)
        dropped, added = _lacking(ours, theirs), _lacking(theirs, ours)
        own_dropped = dropped - getattr(first.quoted, kind)
        own_added = added - getattr(second.quoted, kind)
        if own_dropped and own_added:
            yield _changed("facts", spelt(min(own_dropped)), spelt(min(own_added)))
        elif dropped and added and not (without_quoted or ours & theirs):
            yield _changed("facts", spelt(min(dropped)), spelt(min(added)))
        elif own_dropped or own_added:
            yield Agreement(UNREAD, "facts", f"only one gives {spelt(min(own_dropped | own_added))}")
        elif dropped and added and (not without_quoted or (_has_rate(dropped) and _has_rate(added))):
            yield Agreement(UNREAD, "facts", f"one quotes {spelt(min(dropped))}, the other {spelt(min(added))}")


def _lacking(ours: frozenset[Any], theirs: frozenset[Any]) -> frozenset[Any]:
    """Our facts that they lack. A plain number can be money: 48000 is $48,000."""
    amounts = [fact for fact in theirs if isinstance(fact, tuple) and fact[1] != PERCENT]
    plain = {value for value, unit in amounts if not unit}
    same = {(value, "") for value, _ in amounts}
    same |= {fact for fact in ours if isinstance(fact, tuple) and fact[1] != PERCENT and fact[0] in plain}
    return ours - theirs - same


def _has_rate(facts: frozenset[Any]) -> bool:
    return any(isinstance(fact, tuple) and fact[1] == PERCENT for fact in facts)


def _changed_terms(first: Reading, second: Reading) -> Iterator[Agreement]:
    """What the same decision and the same figures can hide: a condition, another offer, figures that swap places."""
    ours, theirs = _words(first), _words(second)
    dropped, added = set(ours) - set(theirs), set(theirs) - set(ours)
    is_granted = all(one.decision and _usual(one) not in _AGAINST for one in (first, second))
    renamed = _term_names(dropped) & _term_names(added)
    for word in sorted(dropped | added):
        name, _, value = word.partition(TERM)
        if word.startswith(CONDITION) and is_granted:
            yield Agreement(UNREAD, "terms", f"only one may set a condition, with {value!r}")
        elif name in renamed and not word.startswith(CONDITION):
            yield Agreement(UNREAD, "terms", f"each names another {name}")
    if is_granted and dropped | added == {"not"}:
        yield Agreement(UNREAD, "terms", "one denies something that the other states")
    if _other_figures(ours, theirs) or _other_figures(first.added or (), second.added or ()):
        yield Agreement(DIFFERENT, "facts", "the same words go with other figures")


def _words(reading: Reading) -> list[str]:
    return [*(reading.added or ()), *reading.echoed]


def _term_names(words: set[str]) -> set[str]:
    return {word.partition(TERM)[0] for word in words if TERM in word}


def _other_figures(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    frame = _frame(ours)
    return ours != theirs and frame == _frame(theirs) and set(frame) != {FIGURE}


def _frame(words: Sequence[str]) -> list[str]:
    return [FIGURE if word.startswith(FIGURE) else word for word in words]


def spelt(fact: object) -> str:
    if isinstance(fact, tuple):
        value, unit = fact
        return f"{value.normalize():,f} {unit}".replace(" %", "%").strip()
    return str(fact)


def _same_words(first: Reading, second: Reading) -> bool:
    """Whether every word is accounted for, though one answer may restate more of the question than the other."""
    if first.added is None or LEFT_OUT in first.added or first.added != second.added:
        return False
    fewer, more = sorted((first.echoed, second.echoed), key=len)
    says_something = bool(first.added or first.facts or first.fields or fewer)
    return says_something and _is_within(fewer, more)


def _is_within(part: Sequence[str], whole: Sequence[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)
