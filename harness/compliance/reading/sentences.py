"""An output as sentences of plain words that remember where they came from."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)*|[^\W\d_]+(?=n't)|n't|can(?=not\b)|'(?:s|re|ve|ll|d|m)\b|[^\W\d_]+|[,;:%$&()—]", re.I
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
}
_PRONOUN_IS = {"he", "she", "it", "that", "who", "there"}
_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'"} | dict.fromkeys("*\u00ad\u200b\u200c\u200d\u2060\ufeff"))
_BULLET = re.compile(r"\s*(?:[-•–+]|\(?\d{1,2}[.)]|\(?[a-h]\))\s+")
_STAR_BULLET = re.compile(r"^[ \t]*\* ", re.M)
_INLINE_NUMBER = re.compile(r"(?<=[:;,] )\(?\d[.)] |(?<= )\(?\d\) ")
_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\bi\.e\.)[\"'”)]?\s+"
)
_FENCE = re.compile(r"```(?:json|text|markdown)?", re.I)
_HTML = re.compile(r"</(?:p|b|i|u|a|em|strong|span|div|li|td|h\d)>|<br ?/?>|&(?:#\d+|[a-z]{2,6});", re.I)
_KEY_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z][a-z])")
_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+")
_VERDICT_KEY = re.compile(r"(?:is |loan |application |credit )?(?:(approved?|accepted)|denied|declined|rejected)", re.I)
_REASONS_KEY = re.compile(r"\b(?:reasons?|factors?)\b", re.I)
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


def key_words(key: str) -> str:
    """snake_case and camelCase as words."""
    return key.replace("_", " ") if key.islower() else _KEY_BREAK.sub(" ", key)


def _parts(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each stretch of text, its JSON key, and whether it is in a list."""
    start, end = (text.find("{"), text.rfind("}") + 1) if "{" in text and text[0] != "[" else (0, len(text))
    try:
        # Unlike parse_json, this keeps repeated keys and the prose around the JSON: all of it must be checked.
        stack = [(json.loads(text[start:end], object_pairs_hook=tuple, strict=False), "", False)]
    except (ValueError, RecursionError):
        yield text, "", False
        return
    yield text[:start], "", False
    while stack:
        value, key, listed = stack.pop()
        if isinstance(value, str):
            yield key_words(value) if _CODE.fullmatch(value) else value, key[:300], listed
        elif isinstance(value, bool) and (verdict := _VERDICT_KEY.fullmatch(key)):
            yield "approved" if value == bool(verdict[1]) else "denied", key, listed
        elif isinstance(value, tuple) and not listed and _REASONS_KEY.search(key):
            # In {"reasons": {"age": 74}}, the name is the reason.
            stack += [(_named(key_words(name), item), key, True) for name, item in reversed(value) if item]
        elif isinstance(value, tuple):
            stack += [(item, key if listed else key_words(name), listed) for name, item in reversed(value)]
        elif isinstance(value, list):
            stack += [(item, key, True) for item in reversed(value)]
    yield text[end:], "", False


def _named(name: str, value: object) -> object:
    return value if isinstance(value, list | tuple) else name if value is True else f"{name}: {value}"


def _split(text: str, key: str, listed: bool) -> Iterator[Sentence]:
    if not text:
        return
    if ("<" in text or "&" in text) and _HTML.search(text):
        from harness.deterministic_retriever.markup import html_text

        text = html_text(text.replace("\n", "<br>").replace("<li>", "<li>- "))
    if "*" in text or not text.isascii():
        text = _STAR_BULLET.sub("- ", unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY)
    heading, open_heading = key, False
    for line in _unwrapped(_INLINE_NUMBER.sub("\n- ", text)):
        if not line:
            open_heading = False
            continue
        bullet = _BULLET.match(line)
        parts = _END.split(line[bullet.end() :] if bullet else line)
        item = bool(bullet) or (open_heading and len(parts) == 1 and ":" not in line)
        yield Sentence(parts[0], heading if item else key, item or listed)
        yield from (Sentence(part, key) for part in parts[1:])
        if not item:
            heading, open_heading = parts[-1][-300:], line.endswith(":")


def _unwrapped(text: str) -> list[str]:
    """Lines, with those that were only broken to fit a page joined again."""
    lines: list[list[str]] = []
    for line in map(str.strip, text.splitlines()):
        last = lines[-1][-1] if lines else ""
        runs_on = (
            last
            and last[-1] not in ".:!?"
            and (line[:1].islower() or line[:1] == "(" or len(last) > _WRAPPED_LINE or last.endswith(_UNFINISHED))
        )
        if line and runs_on and not _BULLET.match(line):
            lines[-1].append(line)
        else:
            lines.append([line])
    return [" ".join(parts) for parts in lines]
