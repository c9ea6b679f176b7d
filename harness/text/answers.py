"""What a model's raw reply says: its visible text, its code, its JSON and its decision."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from harness.text.labels import label_in_prose
from harness.text.strict_json import MAX_NESTING, is_too_deep, without_repeats

# Patterns match JSON strings only to pass over them: a tag or fence quoted in one is content.
_QUOTED = r'(?<=[\s:,\[{])"(?:[^"\\\n]|\\.)*+"|(?<=":\ )"(?:[^"\\\n]|\\.)*+'
_THINK_TAG = re.compile(rf"{_QUOTED}|<(?P<tag>/?)think(?:ing)?>", re.I)
_THINK_CLOSES = re.compile(r"</think(?:ing)?>", re.I)
# A fence that is never closed runs to the end.
_FENCE = re.compile(
    _QUOTED
    + r"""|(?P<mark>`{3,6}+|^~{3,6}+)[ \t]*+
        (?:(?!select\b|with\b)(?P<language>[\w+-]{1,20}+)(?=[ \t]*+\r?\n)|(?P<inline>json|sql)\b)?
        (?P<code>.*?)
        (?:^[ \t]*+(?P=mark)|(?P=mark)(?![^"\n]{0,200}+")|\Z)""",
    re.I | re.M | re.S | re.X,
)
# Brackets that prose uses, such as [1] and {name}, come first so that they are passed over.
_BRACKET = re.compile(r"""\[[^\[\]{}]*+\]|\{[^{}"':]++\}|(?P<opens>[{\[])|(?P<stray>\})""")
_JSON_GOES_ON = re.compile(r'\s*+(?:\]|,?\s*+"[^"\n]*+"\s*+:)')
_LOOKS_LIKE_JSON = re.compile(r"""\{\s*+["']?\w[\w ]*+["']?\s*+:|\A\{|```json""", re.I)


def visible(raw: str) -> str:
    """The reply without its thinking, trimmed. Empty when the reply stops in mid-thought."""
    text = raw.strip().removeprefix("\ufeff").lstrip()
    if "<" not in text:
        return text
    kept: list[str] = []
    start = position = 0
    while found := _THINK_TAG.search(text, position):
        position = found.end()
        if found["tag"] == "/":
            # Some chat templates put the opening tag in the prompt.
            kept, start = [], position
        elif found["tag"] == "" and text[max(start, found.start() - 8) : found.start()].rstrip(" \t")[-1:] in "\n":
            kept.append(text[start : found.start()])
            if not (closes := _THINK_CLOSES.search(text, position)):
                return ("".join(kept) + _closing_block(text[position:])).strip()
            start = position = closes.end()
    return ("".join(kept) + text[start:]).strip()


def _closing_block(thought: str) -> str:
    """The finished fence or JSON object that ends an unclosed thought; drafts before it are not answers."""
    start = thought.rfind("\n```", 0, -4)
    if start >= 0 and thought.endswith("\n```") and thought.count("\n```") % 2 == 0:
        return thought[start:]
    start = thought.rfind("\n{")
    return thought[start:] if start >= 0 and thought.endswith("}") else ""


def _fences(text: str) -> Iterator[tuple[str, str]]:
    """The language and content of each code fence."""
    for fence in _FENCE.finditer(text):
        if code := (fence["code"] or "").strip():
            yield (fence["language"] or fence["inline"] or "").lower(), code


def payload(raw: str) -> str:
    """The content of the reply's code fence (the first marked JSON or SQL, else the first), or its visible text."""
    text = visible(raw)
    if text.startswith("{") or ("```" not in text and "~~~" not in text):
        return text
    fences = list(_fences(text))
    marked = [code for language, code in fences if "json" in language or "sql" in language]
    return marked[0] if marked else fences[0][1] if fences else text


def _finite(token: str) -> float:
    if not math.isfinite(number := float(token)):
        raise ValueError(f"{token[:20]} is not a finite number")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_float=_finite, parse_constant=_finite)


def parse_json(raw: str) -> Any:
    """The one JSON value in the reply: bare, fenced or among prose. Raises ValueError rather than repair or choose."""
    text = visible(raw)
    try:
        first, *others = _json_values(text)
        if any(json.dumps(other, sort_keys=True) != json.dumps(first, sort_keys=True) for other in others):
            raise ValueError("the answer holds two different JSON values")
    except RecursionError:
        too_deep = True
    else:
        too_deep = text.count("{") + text.count("[") > MAX_NESTING and is_too_deep(first)
    if too_deep:
        raise ValueError(f"the JSON is nested more than {MAX_NESTING} levels deep")
    if "\\ud" in text or "\\uD" in text:
        # Half a surrogate pair could not be saved or shown; encoding it raises a ValueError.
        json.dumps(first, ensure_ascii=False).encode()
    return first


def _json_values(text: str) -> list[Any]:
    try:
        return [_DECODER.decode(text)]
    except json.JSONDecodeError:
        pass
    if text.startswith("{"):
        return list(_json_among_prose(text)) or [_DECODER.decode(text)]
    values = [
        _DECODER.decode(code)
        for language, code in _fences(text)
        if "json" in language or (not language and code.startswith(("{", "[")))
    ]
    values += _json_among_prose(_FENCE.sub(_unless_code, text))
    if not values:
        raise ValueError("the answer holds no JSON")
    return values


def _unless_code(fence: re.Match[str]) -> str:
    """Keep a mislabelled fence that holds an object, and drop other code, whose braces are not JSON."""
    if not fence["mark"]:
        return fence[0]
    return fence["code"] if fence["code"].lstrip().startswith("{") else "\n"


def _json_among_prose(text: str) -> Iterator[Any]:
    position = 0
    while bracket := _BRACKET.search(text, position):
        position = bracket.end()
        if bracket["stray"]:
            raise ValueError("the JSON has a closing brace that nothing opened")
        if bracket["opens"]:
            start = bracket.start()
            value, position = _DECODER.raw_decode(text, start)
            if text[max(0, start - 20) : start].rstrip().endswith('":') or _JSON_GOES_ON.match(text, position):
                raise ValueError("the JSON is part of a larger value that is broken")
            yield value


def read_decision(raw: str, field: str | None, labels: Sequence[str]) -> str | None:
    """The decision that the reply gives, or None when it gives none, several, or broken JSON."""
    try:
        content = parse_json(raw)
    except ValueError:
        text = visible(raw)
        return None if _LOOKS_LIKE_JSON.search(text) else label_in_prose(text, field or "", tuple(labels))
    canonical = {label.casefold(): label for label in labels} | {label: label for label in labels}
    if isinstance(content, dict) and field is not None:
        if content.get(field) is None:
            return None
        given = _as_text(content[field])
        return canonical.get(given) or canonical.get(given.casefold(), given) or None
    values = content.values() if isinstance(content, dict) else [content]
    found = {canonical[given] for value in values if (given := _as_text(value).casefold()) in canonical}
    return found.pop() if len(found) == 1 else None


def _as_text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
