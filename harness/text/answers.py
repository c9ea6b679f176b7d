"""What a model's raw reply says: its visible text, its code, its JSON and its decision."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from harness.text.labels import Vocabulary, canonical, spaced, vocabulary
from harness.text.leaves import leaf_text, leaves
from harness.text.statements import decided, is_unreal, statements
from harness.text.strict_json import MAX_NESTING, is_too_deep, without_repeats
from harness.text.thinking import QUOTED, visible

# A fence that is never closed runs to the end.
_FENCE = re.compile(
    QUOTED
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


class Fence(NamedTuple):
    language: str
    code: str
    start: int
    end: int


def fences(text: str) -> Iterator[Fence]:
    for fence in _FENCE.finditer(text):
        if code := (fence["code"] or "").strip():
            yield Fence((fence["language"] or fence["inline"] or "").lower(), code, *fence.span())


def payload(raw: str) -> str:
    """The content of the reply's code fence (the first marked JSON or SQL, else the first), or its visible text."""
    text = visible(raw)
    if text.startswith("{") or ("```" not in text and "~~~" not in text):
        return text
    found = list(fences(text))
    marked = [fence for fence in found if "json" in fence.language or "sql" in fence.language]
    return (marked or found)[0].code if found else text


def _finite(token: str) -> float:
    if not math.isfinite(number := float(token)):
        raise ValueError(f"{token[:20]} is not a finite number")
    return number


_FENCE_MARK = re.compile(r"(?:```|~~~)\w*")
_LEAD_IN = re.compile(r"(?i)(?:\w+[,.!] )?(?:here|below)\b[^\d.,;:]{0,80}:")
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


@lru_cache(maxsize=8)
def json_in(text: str) -> Any:
    """As `parse_json`, but None where that raises. The readers of one answer share the value, so leave it unchanged."""
    try:
        return parse_json(text)
    except ValueError:
        return None


def _json_values(text: str) -> list[Any]:
    try:
        return [_DECODER.decode(text)]
    except json.JSONDecodeError:
        pass
    if text.startswith("{"):
        return list(_json_among_prose(text)) or [_DECODER.decode(text)]
    values = [
        _DECODER.decode(code)
        for language, code, _, _ in fences(text)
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
    """The label that the reply states, or None when it states none, several, or is broken JSON.

    A JSON field's value that is none of the labels is returned as it is.
    """
    known = vocabulary(field or "", tuple(labels))
    content, prose = _json_and_prose(raw)
    values = _values_of(field, content) if field else []
    if not field or not values:
        text = _as_lines(content, prose)
        return known.label(text) or _stated(text, known)
    given = {_label_of(value, field, labels, known) for value in values}
    flags = {key: value for key, value in leaves(content) if isinstance(value, bool)}
    beside = _stated(_as_lines(flags, prose), known) if flags or prose else None
    if len(given) > 1 or (beside and beside not in given):
        return None
    return given.pop() or None


def _stated(text: str, known: Vocabulary) -> str | None:
    return decided(statements(text, known), known)


def _label_of(value: Any, field: str, labels: Sequence[str], known: Vocabulary) -> str:
    text = _as_text(value)
    label = text if text in labels else known.label(text)
    if not label and (isinstance(value, dict) or canonical(text)):
        # As in {"risk": {"level": "low"}}, {"approved": false} and {"decision": "not approved"}.
        label = _stated(_as_lines({field: value}, ""), known)
    return label or text


def statable(raw: str) -> str:
    """The text in which a reply may state a decision."""
    return _as_lines(*_json_and_prose(raw))


def _json_and_prose(raw: str) -> tuple[Any, str]:
    """Broken JSON gives neither."""
    text = visible(raw)
    content = json_in(text)
    if isinstance(content, dict | list):
        return content, prose_beside_json(text)
    if isinstance(content, str):
        return {}, content
    return {}, "" if _LOOKS_LIKE_JSON.search(text) else text


def prose_beside_json(text: str) -> str:
    """What a reply that holds JSON says around it, without code fences or a lead-in such as "Here it is:"."""
    start, end = text.find("{"), text.rfind("}")
    if start < 0:
        return ""
    before, after = (_FENCE_MARK.sub("", part).strip("[] \n") for part in (text[:start], text[end + 1 :]))
    return f"{'' if _LEAD_IN.fullmatch(before) else before}\n{after}".strip()


def _as_lines(content: Any, prose: str) -> str:
    lines = [f"{spaced(key)}: {leaf_text(value) or 'none'}".removeprefix(": ") for key, value in leaves(content)]
    return "\n".join([*lines, prose])


def _values_of(field: str, content: Any) -> list[Any]:
    """The field's value, or else those of keys that differ from it only in case or depth."""
    if isinstance(content, dict) and field in content:
        return [content[field]]
    name = spaced(field)
    keys = ((spaced(key), spaced(key.rpartition(".")[2]), value) for key, value in leaves(content))
    return [value for path, last, value in keys if name in (path, last) and not is_unreal(path)]


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
