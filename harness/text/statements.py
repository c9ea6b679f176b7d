"""Which label a text states. A label counts only in one of a few shapes, which prompts/decisions.toml spells out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from harness.text.labels import UNDECLARED, Vocabulary, label_family, phrases, plain, wording
from harness.text.layout import CROSS, plain_lines
from harness.text.sentences import sentences

_REACH = 160  # characters read on each side of a label
_CLAUSE = re.compile(r";|\b(?:but|so|therefore|however|thus|hence)\b", re.I)
_ALTERNATIVE = re.compile(r"[ ,(]*+(?:or|to|and|nor|vs\.?|/|,|-|–)[ -]*+(?:(?:maybe|perhaps|possibly) )?", re.I)


class Force(Enum):
    FINAL = auto()  # "Final answer: X", which replaces what came before
    STATED = auto()
    NEGATED = auto()
    LISTED = auto()  # "Anything: X" or "X: anything", which is also how options are set out
    MENTIONED = auto()


@dataclass(frozen=True)
class Statement:
    label: str
    force: Force


def statements(text: str, known: Vocabulary, declared: bool = True) -> list[Statement]:
    """What the text says of each label, in order, less what it withdraws."""
    found: list[Statement] = []
    opening = True
    for line in plain_lines(text, known.mention):
        for sentence in sentences(line.replace("? ", "?")):
            said = list(_in_sentence(sentence, known, declared, opening))
            opening = False
            if withdrawal := phrases("withdrawal").search(sentence):
                found = list(_in_sentence(sentence[withdrawal.start() :], known, declared, True))
            elif sentence.lower().startswith("actually") and any(one.force is Force.STATED for one in said):
                found = said
            else:
                found += said
    return found


def decided(found: list[Statement], known: Vocabulary) -> str | None:
    """The one label that the statements leave standing."""
    last_word = next((index for index, one in enumerate(found) if one.force is Force.FINAL), 0)
    said = {force: {one.label for one in found[last_word:] if one.force is force} for force in Force}
    given = said[Force.FINAL] | said[Force.STATED]
    given = given or {known.opposites[label] for label in said[Force.NEGATED] if label in known.opposites}
    if not given and said[Force.LISTED]:
        given = said[Force.LISTED] | said[Force.MENTIONED]
    if len(given) != 1 or given & said[Force.NEGATED]:
        return None
    label = given.pop()
    return None if label.startswith(UNDECLARED) else label


def _in_sentence(sentence: str, known: Vocabulary, declared: bool, opening: bool) -> Iterator[Statement]:
    crossed = CROSS in sentence
    sentence = " ".join(sentence.replace(CROSS, " ").split())
    mentions = [(found, known.meaning(found)) for found in known.mention.finditer(sentence)]
    options = set()
    for (first, label), (second, other) in pairwise(mentions):
        if label != other and _are_options(first, second):
            options |= {first, second}
    for found, label in mentions:
        distinctive = _is_distinctive(found, declared)
        force = Force.MENTIONED if found in options else _force(found, known, distinctive, opening)
        if crossed and label in known.opposites and force is not Force.NEGATED:
            force = Force.MENTIONED
        if distinctive or force is not Force.MENTIONED:
            yield Statement(label, force)


def _are_options(first: re.Match[str], second: re.Match[str]) -> bool:
    """As in "LOW or MEDIUM", but not "HIGH, low income" or "Yes, approved"."""
    joint = _ALTERNATIVE.fullmatch(first.string, first.end(), second.start())
    if joint and joint[0] in (", ", " - ", " – "):
        goes_on = re.match(r" (?!or\b|and\b)\w", second.string[second.end() : second.end() + 6])
        return not goes_on and first[0].lower() not in ("yes", "no")
    return bool(joint)


def _is_distinctive(found: re.Match[str], declared: bool) -> bool:
    word = found["word"]
    everyday = phrases("everyday").fullmatch(word) or (not declared and phrases("everyday_undeclared").fullmatch(word))
    return bool(found["named"] or not everyday)


def _force(found: re.Match[str], known: Vocabulary, distinctive: bool, opening: bool) -> Force:
    word = found["word"]
    before = found.string[max(0, found.start() - _REACH) : found.start()]
    after = found.string[found.end() : found.end() + _REACH]

    def follows(shape: str) -> re.Match[str] | None:
        return _shape("before", shape, known.called).search(before)

    def precedes(shape: str) -> re.Match[str] | None:
        return _shape("after", shape, known.called).match(after)

    if distinctive and (answered := precedes("answered")):
        force = Force.STATED if answered["yes"] else Force.NEGATED if answered["no"] else Force.MENTIONED
        return Force.MENTIONED if is_unreal(before) else force
    is_reply = word.lower() in ("yes", "no")
    acts = len(word) > 1 and not is_reply and precedes("object")
    runs_on = len(word) > 1 and word.isupper() and re.match(" [A-Z][a-z]", after)
    if not (acts or runs_on or precedes(word.lower() if is_reply else "stop")) or is_unreal(before, found[0], after):
        return Force.MENTIONED
    if named := follows("named"):
        return Force.FINAL if phrases("final").search(named[0]) else Force.STATED
    marked = distinctive or word.isupper()
    specific = marked or not phrases("everyday").fullmatch(word)
    if specific and follows("negated"):
        return Force.NEGATED
    if follows("ours") or (found["named"] and follows("has")):
        return Force.STATED
    is_gerund = word.lower().endswith("ing") and plain(word) != plain(known.meaning(found))
    if is_gerund:
        return Force.MENTIONED
    if (specific and follows("predicated")) or (distinctive and follows("headline")):
        return Force.STATED
    if follows("alone") and (marked or is_reply or (opening and not before)):
        is_defined = after.startswith(":") or (not opening and re.match(r" ?[(—–-]", after))
        return Force.LISTED if is_defined else Force.STATED
    family = label_family(word)
    loosely = follows("keyed") or (not family and follows("equated")) or ("increase" in family and follows("moved"))
    return Force.LISTED if distinctive and loosely else Force.MENTIONED


def is_unreal(before: str, word: str = "", after: str = "") -> bool:
    """Whether the label is in a condition, a question, a report or a refusal to answer."""
    clause = _CLAUSE.split(before)[-1]
    return bool(
        _shape("unreal", "before").search(clause)
        or _shape("unreal", "after").match(after)
        or _shape("unreal", "around").search(f"{clause}\x01{word}{after}")
    )


@lru_cache(maxsize=512)
def _shape(side: str, name: str, called: str = "") -> re.Pattern[str]:
    parts = wording()["parts"] | {"called": called}
    pattern = wording()[side][name]
    count = 1
    while count:
        pattern, count = re.subn(r"(?<!\?P)<(\w+)>", lambda part: f"(?:{parts[part[1]]})", pattern)
    pattern = pattern.replace("\n", "")
    return re.compile(rf"(?:{pattern})\Z" if side == "before" else pattern, re.I)
