"""The families of decisions, and the ways in which a set of labels may be spelt."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from harness.paths import shipped_toml
from harness.text.leaves import key_words

UNDECLARED = "\0"  # starts the name of a rival that is none of the labels


def wording() -> dict[str, Any]:
    return shipped_toml("decisions")


@cache
def phrases(name: str) -> re.Pattern[str]:
    return re.compile(wording()["words"][name].replace("\n", ""), re.I | re.M)


def plain(label: str) -> str:
    """Without case, emphasis or a closing stop, and with spaces between its words."""
    text = unicodedata.normalize("NFKC", label).lower()
    return " ".join(re.sub(r"_|-(?=\w)(?<=\w-)", " ", text).strip("*.! ").split())


@cache
def _usual_words() -> dict[str, str]:
    families = wording()["families"].values()
    usual = {word: name for family in families for name, others in family.items() for word in (name, *others)}
    opposites = wording()["opposites"]
    return usual | {f"not {word}": opposites[name] for word, name in usual.items() if name in opposites}


def canonical(label: str) -> str | None:
    """The usual word for a label: "deny" for "Declined". None for a label of no built-in family."""
    return _usual_words().get(plain(label).removesuffix(" risk"))


def label_family(label: str) -> tuple[str, ...]:
    """The usual words for a label and its rivals: ("low", "medium", "high") for "high risk"."""
    usual = canonical(label)
    return next((tuple(family) for family in wording()["families"].values() if usual in family), ())


@dataclass(frozen=True)
class Vocabulary:
    meanings: dict[str, str]  # the label of each plain spelling
    opposites: dict[str, str]  # the label that follows from a label's negation
    called: str  # a pattern for what the decision is called
    mention: re.Pattern[str]  # a spelling, perhaps with what it is called: "low", "low credit risk"

    def meaning(self, found: re.Match[str]) -> str:
        return self.meanings.get(plain(found["word"]), UNDECLARED)

    def label(self, text: str) -> str | None:
        """The label that the whole text spells."""
        found = self.mention.fullmatch(plain(text))
        label = self.meaning(found) if found else UNDECLARED
        return None if label.startswith(UNDECLARED) else label


@lru_cache(maxsize=256)
def vocabulary(field: str, labels: tuple[str, ...]) -> Vocabulary:
    own = {plain(label): label for label in labels if plain(label)}
    usual_own = {canonical(word) for word in own}
    families = {name: family for name, family in wording()["families"].items() if usual_own & set(family)}
    sides = {usual: _only_label(usual, labels) for family in families.values() for usual in family}
    meanings = dict.fromkeys(wording()["words"]["undecided"].split("|"), UNDECLARED)
    for family in families.values():
        meanings |= {word: sides[usual] for usual, others in family.items() for word in (usual, *others)}
    meanings |= own

    opposites = {own[word]: own[f"{no} {word}"] for word in own for no in ("not", "non", "no") if f"{no} {word}" in own}
    # With a third label, such as REFER, what is not approved need not be denied.
    if len(own) == 2 or labels == usual_labels():
        opposites |= {sides[one]: sides[other] for one, other in wording()["opposites"].items() if one in sides}

    names = [re.escape(name) for name in (spaced(field), *spaced(field).split()[:1]) if name]
    called = "|".join([*names, *(name for family, name in wording()["called"].items() if family in families)]) or "(?!)"
    longest_first = sorted(meanings, key=len, reverse=True)
    spellings = "|".join("[ _-]".join(map(re.escape, word.split())) for word in longest_first)
    named = rf"[ -](?:credit |default |level of )?(?:{called}|risk)"
    mention = re.compile(rf"(?<!\w)(?<!\w-)(?P<word>{spellings})(?P<named>{named})?(?!\w)", re.I)
    return Vocabulary(meanings, opposites, called, mention)


def _only_label(usual: str, labels: tuple[str, ...]) -> str:
    """A synonym stands for a label only when no other label is on its side."""
    found = [label for label in labels if canonical(label) == usual]
    return found[0] if len(found) == 1 else UNDECLARED + usual


@cache
def usual_labels() -> tuple[str, ...]:
    return tuple(usual for name, family in wording()["families"].items() if name != "direction" for usual in family)


def spaced(key: str) -> str:
    """The words of a JSON key or an XML tag: "risk level" for "riskLevel"."""
    return " ".join(re.sub(r"\W", " ", key_words(key)).lower().split())
