"""The usual decisions, for an answer whose task declares no labels."""

import re

from harness.text.answers import statable
from harness.text.labels import UNDECLARED, Vocabulary, canonical, label_family, usual_labels, vocabulary, wording
from harness.text.statements import Force, Stance, decided, statements

__all__ = ["canonical", "label_family", "mentioned_decision", "usual_decision"]

_QUERY = re.compile(r"^[ \t]*+(?:SELECT\s|WHERE\s|select\s[^.]{1,200}?\sfrom\s)", re.M)


def usual_decision(raw: str) -> str | None:
    """The decision of a built-in family that the reply plainly states, as its usual word."""
    known = vocabulary("", usual_labels())
    if not known.mention.search(raw.replace("_", " ")) or _QUERY.search(raw):
        return None
    found = statements(statable(raw), known, declared=False)
    for family in wording()["families"].values():
        own = [one for one in found if one.label in family]
        if any(_decides(one, known) for one in own):
            return decided([one for one in found if one.label in (*family, UNDECLARED)], known)
    return None


def mentioned_decision(text: str) -> str | None:
    """Which of approve, deny and refer the text has a word for, stated or not. None unless there is just one."""
    known = vocabulary("", label_family("approve"))
    mentioned = {known.meaning(found) for found in known.mention.finditer(text)} - {UNDECLARED}
    return mentioned.pop() if len(mentioned) == 1 else None


def _decides(one: Stance, known: Vocabulary) -> bool:
    return one.label in known.opposites if one.force is Force.NEGATED else one.force is not Force.MENTIONED
