"""What an answer says. It is read once, here, and the reading is stored with the call."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from harness.hashing import text_sha256
from harness.text.answers import json_in, prose_beside_json, read_decision
from harness.text.decisions import usual_decision
from harness.text.facts import Facts, read_facts
from harness.text.gist import field_value, gist, plain_words
from harness.text.leaves import leaves, with_parents
from harness.text.refusals import read_refusal
from harness.text.thinking import visible

RULES, JUDGE, LOG = "rules", "judge", "log"
NO_FACTS = Facts()
_MAY_HOLD_JSON = re.compile(r"\{|\A\[|```")


class Reading(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The parts of an answer. Each has a value, or is absent, or is named in `unread`, which never passes."""

    reader: str  # who read it: the rules alone, with the judge, or with the decision that a log gave
    wording: str  # a digest of the words, without case, spacing or emphasis
    decision: str | None = None
    refusal: bool = False
    fields: tuple[tuple[str, str], ...] = ()  # JSON's labels, names and figures, by dotted key
    facts: Facts = NO_FACTS
    path: tuple[str, ...] | None = None  # the tools that were called, in order
    arguments: tuple[str, ...] = ()  # each of those calls in full
    turns: tuple["Reading", ...] = ()  # of the answers to the user's earlier turns
    unread: tuple[str, ...] = ()
    # What tells whether two wordings say the same.
    quoted: Facts = NO_FACTS  # the facts that the question gave
    added: tuple[str, ...] | None = None  # the words that give the answer, as text/gist.py keeps them
    echoed: tuple[str, ...] = ()  # and those that restate the question

    @property
    def stated(self) -> tuple[Facts, frozenset[tuple[str, Any]]]:
        """What must be equal for two answers to state the same facts. The decision is a measure of its own."""
        decision = plain_words(self.decision or "")
        fields: list[tuple[str, Any]] = [field for field in self.fields if field[1] != decision]
        for number, turn in enumerate(self.turns, 1):
            if turn.decision or turn.refusal or any(turn.stated):
                fields.append((f"turn {number}", (turn.decision, turn.refusal, turn.stated)))
        return self.facts, frozenset(fields)


def read_answer(
    raw: str,
    question: str = "",
    decision_field: str | None = None,
    labels: Sequence[str] = (),
    path: Sequence[str] | None = None,
    named_fields: Collection[str] = (),
) -> Reading:
    """With a field or labels a decision is due. Without, one is read only if the answer plainly states it."""
    text = visible(raw)
    decision_is_due = bool(decision_field or labels)
    decision = read_decision(text, decision_field, labels) if decision_is_due else usual_decision(text)
    refusal = read_refusal(text)
    facts = read_facts(text)
    content = json_in(text) if _MAY_HOLD_JSON.search(text) else None
    prose = text
    fields: list[tuple[str, str]] = []
    if content is not None:
        fields, free_text = _fields_and_free_text(content, named_fields)
        prose = "\n".join([*free_text, prose_beside_json(text)]).strip()
    added, echoed = gist(prose, question)

    unread = []
    if decision_is_due and decision is None:
        unread.append("decision")
    if refusal is None and decision not in labels:
        unread.append("refusal")
    return Reading(
        reader=RULES,
        wording=text_sha256(plain_words(text))[:16],
        decision=decision,
        refusal=bool(refusal),
        fields=tuple(sorted(fields)),
        facts=facts,
        path=None if path is None else tuple(path),
        unread=tuple(unread),
        quoted=_given_by(question, facts) if facts else NO_FACTS,
        added=added,
        echoed=echoed,
    )


def _fields_and_free_text(content: Any, named: Collection[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Free text is no field, unless the case has a right value for it."""
    fields, free_text = [], []
    for key, leaf in leaves(content):
        value = field_value(key, leaf)
        if value is not None:
            fields.append((key, value))
            continue
        free_text.append(str(leaf))
        if any(whole in named for whole in with_parents(key)):
            fields.append((key, plain_words(str(leaf))))
    return fields, free_text


_facts_of_question = lru_cache(maxsize=256)(read_facts)


def _given_by(question: str, facts: Facts) -> Facts:
    given = _facts_of_question(question)
    values = {value for value, _ in given.figures}  # a form's 48000 comes back as $48,000
    figures = frozenset(figure for figure in facts.figures if figure[0] in values)
    return Facts(figures, facts.dates & given.dates)
