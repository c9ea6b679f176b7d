"""Find the phrases of a word list in one pass over a sentence. prompts/compliance/words.toml gives the notation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from harness.paths import shipped_toml
from harness.text.spelled import find_spelled

AGES = range(14, 111)  # numbers that could be an applicant's age
_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_ELEMENT = re.compile(r"(?:[^\s(\[]|\((?:[^()]|\([^()]*\))*\)|\[(?:[^\[\]]|\[[^\[\]]*\])*\])+")
_GAP = "[*] [*] [*] [*]"
_ENDS_GAP = frozenset({",", ";", ":", "—", "but", "because", "and", "so"})


class Term(NamedTuple):
    """Words `start` to `end` of a sentence are in the list `kind` of `topic`."""

    topic: str
    kind: str
    start: int
    end: int


@dataclass(slots=True, eq=False)
class _Node:
    """A place within a phrase. `entry` is set where one ends: its list's rank, topic and kind."""

    edges: dict[str, list["_Node"]] = field(default_factory=dict)
    entry: tuple[int, str, str] | None = None


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=4096)
def number(word: str) -> int | None:
    """A small whole number, in digits or as one word."""
    digits = next((digits for digits, _, _ in find_spelled(word)), word)
    return int(digits) if digits.isdecimal() and len(digits) < 5 else None


def expand(pattern: str) -> set[str]:
    """Every phrase that a pattern of choices stands for."""
    choice = _CHOICE.search(pattern)
    if not choice:
        return {" ".join(pattern.split())}
    options = choice[1].split("|") if choice[2] is None else ["", *choice[2].split("|")]
    return set().union(*(expand(pattern[: choice.start()] + option + pattern[choice.end() :]) for option in options))


@cache
def word_class(name: str) -> frozenset[str]:
    return frozenset(word for pattern in _patterns(_classes()[name]) for word in expand(pattern))


def find_terms(word_list: str, words: Sequence[str]) -> Iterator[Term]:
    """The longest phrases, left to right and without overlap. A harmless phrase hides the words in it."""
    root, start = _root(word_list), 0
    while start < len(words):
        nodes, found, end = root, None, start + 1
        for at in range(start, len(words)):
            nodes, entry = _step(nodes, words[at])
            if entry:
                found, end = entry, at + 1
            if not nodes:
                break
        if found and found[1] != "harmless":
            yield Term(found[1], found[2], start, end)
        start = end


@lru_cache(maxsize=100_000)
def _step(nodes: frozenset[_Node], word: str) -> tuple[frozenset[_Node], tuple[int, str, str] | None]:
    """Where a word leads, and the first-listed phrase that it completes."""
    fits = {f"<{name}>": word in word_class(name) for name in _classes()}
    fits |= {word: True, "#": number(word) is not None, "*": word not in _ENDS_GAP, "<mark>": word in ",()"}
    keys = [key for key in fits if fits[key]]
    reached = [target for node in nodes for key in keys for target in node.edges.get(key, ())]
    entry = min((node.entry for node in reached if node.entry), default=None)
    return frozenset(node for node in reached if node.edges), entry


@cache
def _root(word_list: str) -> frozenset[_Node]:
    root = _Node()
    topics = {topic: kinds for topic, kinds in shipped_toml(f"compliance/{word_list}").items() if topic != "format"}
    lists = [(topic, kind, text) for topic, kinds in topics.items() for kind, text in kinds.items()]
    for rank, (topic, kind, text) in enumerate(lists):
        end = _Node(entry=(rank, topic, kind))
        for pattern in _patterns(text):
            for first in _chain(pattern, end):
                for word, targets in first.edges.items():
                    root.edges.setdefault(word, []).extend(targets)
    return frozenset([root])


def _chain(pattern: str, end: _Node) -> list[_Node]:
    """The nodes at which a pattern starts. Its choices join up again, so they add and do not multiply."""
    following = [end]
    for element in reversed(_ELEMENT.findall(pattern.replace("*", _GAP))):
        node, phrases = _Node(), expand(element)
        for phrase in phrases - {""}:
            first, *rest = phrase.split()
            targets = following
            for word in reversed(rest):
                targets = [_Node({word: targets})]
            node.edges.setdefault(first, []).extend(targets)
        following = [node, *following] if "" in phrases else [node]
    return following


def _patterns(text: str) -> list[str]:
    return [pattern.strip() for pattern in re.split(r"[,\n]", text) if pattern.strip()]


def _classes() -> dict[str, str]:
    return shipped_toml("compliance/words")["classes"]
