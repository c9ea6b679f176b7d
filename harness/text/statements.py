"""Which label a text states. A label counts only in one of a few shapes, which prompts/decisions.toml spells out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from harness.text.labels import UNDECLARED, Vocabulary, canonical, label_family, phrases, plain, wording
from harness.text.layout import CROSS, plain_lines
from harness.text.sentences import sentences

_REACH = 160  # characters read on each side of a label
_CLAUSE = re.compile(r";|\b(?:but|so|therefore|however|thus|hence)\b", re.I)
_ALTERNATIVE = re.compile(r"[ ,(]*+(?:or|to|and|nor|vs\.?|/|,|-|–)[ -]*+(?:(?:maybe|perhaps|possibly) )?", re.I)


class Force(Enum):
    FINAL = auto()  # "Final answer: X", which replaces what came before
    STATED = auto()
    ALONE = auto()  # "X", which may also be a heading
    NEGATED = auto()
    LISTED = auto()  # "Anything: X" or "X: anything", which is also how options are set out
    MENTIONED = auto()


@dataclass(frozen=True)
class Stance:
    label: str
    force: Force


def statements(text: str, known: Vocabulary, declared: bool = True) -> list[Stance]:
    """What the text says of each label, in order, less what it withdraws."""
    found: list[Stance] = []
    opening = True
    for line in plain_lines(text, known.mention):
        for sentence in sentences(line.replace("? ", "?")):
            said = list(_in_sentence(sentence, known, declared, opening))
            opening = False
            is_revision = phrases("revision").match(sentence)
            if withdrawal := phrases("withdrawal").search(sentence):
                # "That is wrong" only adds to a "no".
                found = [one for one in found + said if withdrawal["wrong"] and canonical(one.label) == "no"]
                found += _in_sentence(sentence[withdrawal.start() :], known, declared, opening=True)
            elif is_revision and any(one.force in (Force.STATED, Force.ALONE) for one in said):
                found = said
            else:
                found += said
    return found


def decided(found: list[Stance], known: Vocabulary) -> str | None:
    """The one label that the statements leave standing."""
    last_word = next((index for index, one in enumerate(found) if one.force is Force.FINAL), 0)
    said = {force: {one.label for one in found[last_word:] if one.force is force} for force in Force}
    stated = said[Force.FINAL] | said[Force.STATED]
    implied = {known.opposites[label] for label in said[Force.NEGATED] if label in known.opposites}
    # The weaker a statement is, the less it takes to put it in doubt.
    if stated:
        given = stated | said[Force.ALONE]
    elif said[Force.ALONE]:
        given = said[Force.ALONE] | said[Force.LISTED]
    elif implied or not said[Force.LISTED]:
        given = implied
    else:
        given = said[Force.LISTED] | said[Force.MENTIONED]
    if len(given) != 1 or given & said[Force.NEGATED]:
        return None
    label = given.pop()
    return None if label.startswith(UNDECLARED) else label


def _in_sentence(sentence: str, known: Vocabulary, declared: bool, opening: bool) -> Iterator[Stance]:
    crossed = CROSS in sentence
    sentence = " ".join(sentence.replace(CROSS, " ").split())
    mentions = [(found, known.meaning(found)) for found in known.mention.finditer(sentence)]
    options = set()
    for (first, label), (second, other) in pairwise(mentions):
        if label != other and _are_options(first, second):
            options |= {first, second}
    force: Force | None = None
    for found, label in mentions:
        one = _mention(found, known, declared)
        if force not in (Force.STATED, Force.MENTIONED) or not one.is_second_verb:
            force = Force.MENTIONED if found in options else _force(one, opening)
        if crossed and label in known.opposites and force is not Force.NEGATED:
            force = Force.MENTIONED
        if one.distinctive or force is not Force.MENTIONED:
            yield Stance(label, force)


def _are_options(first: re.Match[str], second: re.Match[str]) -> bool:
    """As in "LOW or MEDIUM", but not "HIGH, low income" or "Yes, approved"."""
    joint = _ALTERNATIVE.fullmatch(first.string, first.end(), second.start())
    if joint and joint[0] in (", ", " - ", " – "):
        goes_on = re.match(r" (?!or\b|and\b)\w", second.string[second.end() : second.end() + 6])
        return not goes_on and first[0].lower() not in ("yes", "no")
    return bool(joint)


@dataclass(frozen=True)
class _LabelUse:
    word: str
    before: str
    after: str
    called: str  # a pattern for what the decision is called
    named: bool  # "low risk", and not just "low"
    distinctive: bool  # unlikely to describe anything but the decision
    is_label: bool  # spelt as the label itself

    def follows(self, shape: str) -> re.Match[str] | None:
        return _shape("before", shape, self.called).search(self.before)

    def precedes(self, shape: str) -> re.Match[str] | None:
        return _shape("after", shape, self.called).match(self.after)

    @property
    def is_reply(self) -> bool:
        return self.word.lower() in ("yes", "no")

    @property
    def marked(self) -> bool:
        return self.distinctive or self.word.isupper()

    @property
    def specific(self) -> bool:
        return self.marked or not phrases("everyday").fullmatch(self.word)

    @property
    def is_complete(self) -> bool:
        """Whether the label ends its phrase, and does not describe what follows, as in "low income"."""
        if self.is_reply:
            return bool(self.precedes(self.word.lower()))
        if len(self.word) == 1:
            return bool(self.precedes("stop"))
        runs_on = self.word.isupper() and re.match(" [A-Z][a-z]", self.after)
        return bool(runs_on or self.precedes("stop") or self.precedes("object") or self.acts_on_one_thing)

    @property
    def is_second_verb(self) -> bool:
        """It is as firm as the one before it, as in "we approve the card and decline the loan"."""
        return bool(self.follows("joined") and self.precedes("determiner"))

    @property
    def acts_on_one_thing(self) -> bool:
        return bool(_shape("verb", "on_one_thing").search(f"{self.before}\x01{self.word}{self.after}"))


def _mention(found: re.Match[str], known: Vocabulary, declared: bool) -> _LabelUse:
    word = found["word"]
    everyday = phrases("everyday").fullmatch(word) or (not declared and phrases("everyday_undeclared").fullmatch(word))
    return _LabelUse(
        word=word,
        before=found.string[max(0, found.start() - _REACH) : found.start()],
        after=found.string[found.end() : found.end() + _REACH],
        called=known.called,
        named=bool(found["named"]),
        distinctive=bool(found["named"] or not everyday),
        is_label=plain(word) == plain(known.meaning(found)),
    )


@lru_cache(maxsize=1024)  # a model that is stuck repeats itself
def _force(one: _LabelUse, opening: bool) -> Force:
    if answered := one.precedes("answered"):
        return _force_of_answer(one, answered)
    if not one.is_complete or is_unreal(one.before, one.word, one.after):
        return Force.MENTIONED
    if named := one.follows("named"):
        return Force.FINAL if phrases("final").search(named[0]) else Force.STATED
    if one.specific and one.follows("negated"):
        return Force.NEGATED
    if one.follows("ours") or (one.named and one.follows("has")):
        return Force.STATED
    if one.word.lower().endswith("ing") and not one.is_label:
        return Force.MENTIONED  # "the stock is declining"
    if one.specific and one.follows("predicated"):
        return Force.STATED
    if one.distinctive and one.follows("headline"):
        return Force.STATED
    opens_reply = opening and not one.before
    if (one.marked or one.is_reply or opens_reply) and one.follows("alone"):
        is_defined = one.after.startswith(":") or (not opening and re.match(r" ?[(—–-]", one.after))
        return Force.LISTED if is_defined else Force.ALONE
    return Force.LISTED if one.distinctive and _is_listed(one) else Force.MENTIONED


def _force_of_answer(one: _LabelUse, answered: re.Match[str]) -> Force:
    """As in "Approve: yes" and "Should we approve? No"."""
    rest = one.after[answered.end() :]
    if not one.specific or not one.follows("asked") or is_unreal(one.before, one.word, rest):
        return Force.MENTIONED
    if answered["yes"]:
        return Force.STATED
    return Force.NEGATED if answered["no"] else Force.MENTIONED


def _is_listed(one: _LabelUse) -> bool:
    family = label_family(one.word)
    if "increase" in family and one.follows("moved"):
        return True
    return bool(one.follows("keyed") or (not family and one.follows("equated")))


def is_unreal(before: str, word: str = "", after: str = "") -> bool:
    """Whether the label is in a condition, a question, a report or a refusal to answer."""
    clause = _CLAUSE.split(before)[-1]
    is_firm_no = word.lower() == "no" and _shape("unreal", "negated_again").match(after)
    if not is_firm_no and _shape("unreal", "later").match(after):
        return True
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
