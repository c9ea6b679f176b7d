"""The usual decisions, for an answer whose task declares no labels."""

import tomllib
from functools import cache

from harness.paths import resource
from harness.text.answers import read_decision


@cache
def _families() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(resource("prompts", "decisions.toml").read_text(encoding="utf-8"))["families"]


@cache
def _meanings() -> dict[str, str]:
    return {word: name for family in _families().values() for name, words in family.items() for word in (name, *words)}


def canonical(label: str) -> str | None:
    """The usual word for a label: "deny" for "Declined". None for a label of no built-in family."""
    return _meanings().get(" ".join(label.casefold().replace("_", " ").replace("-", " ").strip("*.! ").split()))


def label_family(label: str) -> tuple[str, ...]:
    """The usual words for a label and its rivals: ("low", "medium", "high") for "high risk"."""
    return next((tuple(family) for family in _families().values() if canonical(label) in family), ())


def usual_decision(raw: str) -> str | None:
    """The decision of a built-in family that the reply plainly states, as its usual word."""
    return canonical(read_decision(raw, None, tuple(_meanings())) or "")
