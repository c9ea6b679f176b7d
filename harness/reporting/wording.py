"""A report's reader is a risk officer, who types no commands and need not know the terms."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.display import Table
from harness.reporting.document import Chart, CommandLine, Part, Quoted
from harness.text.sentences import sentences

_THRESHOLD_FLAG = re.compile(r"--min-([a-z-]+)(?= was asked)")
_FLAG = re.compile(r"(?<!\S)--[a-z]")


def without_flags(message: str) -> str:
    """One of driftlab's own messages, less its advice on what to type."""
    if "--" not in message:
        return message
    worded = _THRESHOLD_FLAG.sub(r"A threshold for \1", message)
    kept = [sentence for sentence in sentences(worded) if not _FLAG.search(sentence)]
    return " ".join(kept) or worded


class Glossary:
    """Explains each term once. Those of one kind of evidence, by its title, are plain words without it."""

    def __init__(self, evidence: Iterable[str]) -> None:
        terms = tomllib.loads(Path(__file__).with_name("terms.toml").read_text(encoding="utf-8"))
        self._left: dict[str, str] = terms["everywhere"]
        for title in evidence:
            self._left |= terms.get(title, {})

    def explain(self, parts: Iterable[Part]) -> str:
        """The terms in these parts that have not come up before."""
        text = "\n".join(_texts(parts)).lower()
        used = [term for term in self._left if re.search(rf"\b{term}(?:e?s|d)?\b", text)]
        return " ".join(f"{term.capitalize()}: {self._left.pop(term)}." for term in used)


def _texts(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Table):
            yield from (cell for row in (part.header, *part.rows) for cell in row if isinstance(cell, str))
        elif isinstance(part, Chart):
            yield part.title
        elif not isinstance(part, CommandLine | Quoted):
            yield part
