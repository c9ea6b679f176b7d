"""Citations: [1], [1, 2], [1-3], [^1], [chunk-id], [Source: x] and (Source: x)."""

import re
from collections.abc import Iterator

_BRACKETED = re.compile(r"\[\^?([^\[\]\n]{1,400}+)\]|【([^【】\n]{1,400}+)】|\(((?i:sources?):[^()\n]{1,400}+)\)")
_INTRODUCTION = re.compile(r"^\s*(?:(?:source|citation|cite|ref|reference|chunk|doc|document|id)s?:|sources?\s)", re.I)
_NUMBERED = re.compile(r"(\d{1,3})(?:\s?[-–]\s?(\d{1,3}))?")
# An id has a letter, and a digit or joining mark to tell it from [sic]; an amount such as [5m] or [1e3] is none.
_ID = re.compile(
    r"""(?!-?[\d.]++(?:[a-z]{1,3}|e[-+]?\d+)\Z)(?=[^a-z]*+[a-z])(?=.*?(?:\d|\w[-_#:./]\w))
        [\w#:./@§&~†'-]++(?:\ (?![-/]\ |[mb]illion)[\w#:./§&-]++){0,5}""",
    re.I | re.X,
)
_HASH = re.compile(r"[0-9a-f]{8,64}")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+")
_LONGEST_RANGE = 20


def find_citations(text: str) -> Iterator[tuple[list[str], int, int]]:
    """What each bracket cites, with its start and end."""
    for found in _BRACKETED.finditer(text):
        inside = found[found.lastindex or 1]
        if cited := _introduced(inside) or _listed(inside):
            is_link_text = text.startswith("(http", found.end()) and " " in inside
            if not is_link_text:
                yield cited, found.start(), found.end()


def without_citations(text: str) -> str:
    edges = [0, *(edge for _, start, end in find_citations(text) for edge in (start, end)), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _introduced(inside: str) -> list[str]:
    if not _INTRODUCTION.match(inside):
        return []
    # A comma parts ids, but belongs to a description such as "Annual report, page 4".
    names = [_INTRODUCTION.sub("", name) for name in inside.split(";")]
    parts = [part.strip() for name in names for part in name.split(",")]
    if any(" " in part for part in parts):
        parts = [name.strip() for name in names]
    return [part for part in parts if part]


def _listed(inside: str) -> list[str]:
    if _GROUPED_NUMBER.fullmatch(inside):
        return []
    cited = []
    for part in map(str.strip, inside.replace(";", ",").split(",")):
        if numbered := _NUMBERED.fullmatch(part):
            first, last = int(numbered[1]), int(numbered[2] or numbered[1])
            if not 0 <= last - first <= _LONGEST_RANGE:
                return []
            cited += [str(number) for number in range(first, last + 1)]
        elif _HASH.fullmatch(part) or _ID.fullmatch(part):
            cited.append(part)
        else:
            return []
    return cited
