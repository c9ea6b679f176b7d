"""An output as sentences of plain words that remember where they came from."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.text.leaves import Leaf, key_words, leaves
from harness.text.sentences import sentences

# A full stop before a small letter does not end a sentence, so it is kept, as a semicolon, to end a clause.
_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)*|[^\W\d_]+(?=n't)|n't|can(?=not\b)|'(?:s|re|ve|ll|d|m)\b|[^\W\d_]+|[,;:%$&()—]"
    r"|(?<=[a-z]{2})[.!?](?= (?-i:[a-z\d]))",
    re.I,
)
_SPELLED_OUT = {
    "n't": "not",
    "ca": "can",
    "wo": "will",
    "'re": "are",
    "'ve": "have",
    "'ll": "will",
    "'m": "am",
    "'d": "would",
} | dict.fromkeys(".!?", ";")
_PRONOUN_IS = {"he", "she", "it", "that", "who", "there"}
_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'"} | dict.fromkeys("*\u00ad\u200b\u200c\u200d\u2060\ufeff"))
_BULLET = re.compile(r"\s*(?:[-•–+]|\(?\d{1,2}[.)]|\(?[a-h]\))\s+")
_STAR_BULLET = re.compile(r"^[ \t]*\* ", re.M)
_INLINE_NUMBER = re.compile(r"(?<=[:;,] )\(?\d[.)] |(?<= )\(?\d\) ")
_FENCE = re.compile(r"```(?:json|text|markdown)?", re.I)
_HTML = re.compile(r"</(?:p|b|i|u|a|em|strong|span|div|li|td|h\d)>|<br ?/?>|&(?:#\d+|[a-z]{2,6});", re.I)
_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+")
_VERDICT_KEY = re.compile(r"(?:is |loan |application |credit )?(?:(approved?|accepted)|denied|declined|rejected)", re.I)
_REASONS_KEY = re.compile(r"\b(?:reasons?|factors?)\b", re.I)
# "What we did not use", but not "Income we did not count" or "We did not consider your application".
_UNUSED_HEADING = re.compile(
    r"^(?!.*\b(?:income|why|because|but|you (?:are|were))\b).*\b(?:(?:not|never|no)(?: \w+){0,3}"
    r" (?:used?|consider\w*|factors?|affect\w*|influenc\w+|weigh\w*|look\w* at|rel(?:y|ied) on|part|role"
    r"|bearing|effect|impact|matter|into account|against you)|unused|ignored?|disregard\w*|excluded|left out)"
    r"(?: factors| (?:the following|these)(?: \w+)?|(?: \w+){0,3} (?:decision|outcome|deciding))?[ :]*$"
)
_MORE_THAN_A_NAME = re.compile(
    r"\b(?:we|because|since|but|so|declined|denied|rejected|refused|reason|applicants)\b"
    r"|^(?!whether|where|how|the fact|that|if|any).*\b(?:is|are|was|were|has|have|income)\b"
)
_LABEL_GOES_ON = re.compile(r":[ \t]*\n[ \t]*(?:[-•_]+ ?)?(?=(?:is|are|was|were|has|does|of|lacks|shows|reveals) )")
_OPENS_A_SENTENCE = re.compile(r"(?:If|You|Your|We|The|This|Please|It|To) [a-z]")
_WRAPPED_LINE = 55
_UNFINISHED = (" the", " of", " a", " and", " or", " under", " Consumer", " Credit")


@dataclass(frozen=True)
class Sentence:
    """`heading` is the line or JSON key that the sentence stands under; `listed` marks a list item."""

    text: str
    heading: str = ""
    listed: bool = False

    @cached_property
    def words(self) -> list[str]:
        """Lower-case words and marks, with contractions spelled out."""
        words = [_SPELLED_OUT.get(word, word) for word in map(str.lower, _TOKEN.findall(self.text))]
        if "'s" in words:
            return ["is" if w == "'s" and words[i - 1] in _PRONOUN_IS else w for i, w in enumerate(words)]
        return words

    @cached_property
    def plain(self) -> str:
        return " ".join(self.words)

    @cached_property
    def lead(self) -> str:
        """The heading in plain words."""
        return Sentence(self.heading).plain if self.heading else ""

    @cached_property
    def is_set_aside(self) -> bool:
        """Whether it only names an item under a heading such as "What we did not use"."""
        return self.listed and bool(_UNUSED_HEADING.search(self.lead)) and not _MORE_THAN_A_NAME.search(self.plain)

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        return [token.span() for token in _TOKEN.finditer(self.text)]

    def quote(self, start: int = 0, end: int = 60) -> str:
        """Words `start` to `end`, as they were written."""
        spans = self.spans[max(start, 0) : end]
        return self.text[spans[0][0] : spans[-1][1]] if spans else ""


def read_sentences(text: str) -> tuple[Sentence, ...]:
    """The sentences that a reader would see: of HTML its text, and of JSON its text values and what its keys assert."""
    parts = _parts(_FENCE.sub("\n", text).strip())
    return tuple(sentence for part in parts for sentence in _split(*part) if any(map(str.isalnum, sentence.text)))


def _parts(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each stretch of text, its JSON key, and whether it is in a list."""
    start, end = (text.find("{"), text.rfind("}") + 1) if "{" in text and text[0] != "[" else (0, len(text))
    try:
        # Unlike parse_json, this keeps repeated keys and the prose around the JSON: all of it must be checked.
        values = list(leaves(json.loads(text[start:end], object_pairs_hook=_with_repeats, strict=False)))
    except (ValueError, RecursionError):
        yield text, "", False
        return
    yield text[:start], "", False
    keys = Counter(key for key, _ in values)
    yield from (_json_part(key, value, keys[key] > 1) for key, value in values)
    yield text[end:], "", False


def _with_repeats(pairs: list[tuple[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value} for key, value in pairs]


def _json_part(key: str, value: Leaf, is_repeated: bool) -> tuple[str, str, bool]:
    parent, _, name = map(key_words, key[-300:].rpartition("."))
    verdict = _VERDICT_KEY.fullmatch(name)
    if verdict and isinstance(value, bool):
        return "approved" if value == bool(verdict[1]) else "denied", name, False
    text = key_words(value) if isinstance(value, str) and _CODE.fullmatch(value) else value
    if value and _REASONS_KEY.search(parent):  # In {"reasons": {"age": 74}}, the name is the reason.
        return name if value is True else f"{name}: {text}", parent, True
    return text if isinstance(text, str) else "", name, is_repeated or name.endswith("s")


def _split(text: str, key: str, listed: bool) -> Iterator[Sentence]:
    if not text:
        return
    if ("<" in text or "&" in text) and _HTML.search(text):
        from harness.deterministic_retriever.markup import html_text

        text = html_text(text.replace("\n", "<br>").replace("<li>", "<li>- "))
    if "*" in text or not text.isascii():
        text = _STAR_BULLET.sub("- ", unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY)
    heading, open_heading = key, False
    for line in _unwrapped(_INLINE_NUMBER.sub("\n- ", _LABEL_GOES_ON.sub(" ", text))):
        if not line:
            open_heading = False
            continue
        bullet = _BULLET.match(line)
        parts = sentences(line[bullet.end() :] if bullet else line)
        item = bool(bullet) or (open_heading and len(parts) == 1 and ":" not in line)
        yield Sentence(parts[0], heading if item else key, item or listed)
        yield from (Sentence(part, key) for part in parts[1:])
        if not item:
            heading = parts[-1][-300:]
            open_heading = line.endswith(":") or (line[-1].isalpha() and bool(_UNUSED_HEADING.search(heading.lower())))


def _unwrapped(text: str) -> list[str]:
    """Lines, with those that were only broken to fit a page joined again."""
    lines: list[list[str]] = []
    for line in map(str.strip, text.splitlines()):
        if lines and _runs_on(lines[-1][-1], line):
            lines[-1].append(line)
        else:
            lines.append([line])
    return [" ".join(parts) for parts in lines]


def _runs_on(last: str, line: str) -> bool:
    if not (last and line) or last[-1] in ".:!?":
        return False
    if _BULLET.match(line) or _OPENS_A_SENTENCE.match(line):
        return False
    starts_midway = line[0].islower() or line[0] == "("
    return starts_midway or len(last) > _WRAPPED_LINE or last.endswith(_UNFINISHED)
