"""A reply's Markdown, tables and tags, as plain lines in which a value follows its name: "Risk level: High"."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

CROSS = "✗"  # the one emoji that is kept, since "✗ Approve" is no approval
_SHORT = 6  # words in a heading

_CODE = r"^```(?!json|ya?ml|te?xt|plain|markdown|md|xml)\w++\n(?:(?!```).*+\n)*+"
_EMPHASIS = r"</?(?:b|i|em|strong|u|span|mark|code)\b[^<>]*+>|^```\w*+|[*`]++|(?<!\w)_++|(?<!_)_++(?!\w)"
_CHECKBOXES = r"(?:\[ \]|☐)[^\n\[☐☑☒]*+|\[[xX]\]"  # an empty one goes with its text
_EMOJI = r"[\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]"
_LINE_MARKS = r"^ ?(?:(?:>|[-+•]|\d{1,2}[.)]) ++(?=\S)|#++ ?)++|^[ =-]++$"
_REWRITES = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (_CODE, ""),
        (r"\\(?:text|textbf|mathrm)\{([^{}]*+)\}", r"\1"),
        (r"\${0,2}\\boxed\{([^{}]*+)\}\${0,2}", r"\1"),
        (_EMPHASIS, ""),
        (r"</\w++>|<(?:br ?/?|p|li|ul|div|h\d|td|tr)>", "\n"),
        (r"<(\w++)>", r"\n\1: "),
        (_CHECKBOXES, ""),
        (r"[❌✖✘❎🚫⛔]", CROSS),
        (rf"(?!{CROSS}){_EMOJI}|_", " "),
        (r"(?<=\w)\t(?=\w)", " | "),
        (r"[^\S\n]++", " "),
        (_LINE_MARKS, ""),
    )
]
_QUOTATION = re.compile(r"""["“]([^"“”\n]*+)["”]|(?<!\w)'([^'\n]*+)'(?!\w)""")
_RULE = re.compile(r"[ |:-]*+")


def plain_lines(text: str, mention: re.Pattern[str]) -> list[str]:
    """`mention` finds labels, since a line that opens with one may be the value of the line above."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("‘", "'")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _QUOTATION.sub(lambda quoted: _unquoted(quoted, mention), text.strip())
    lines: list[list[str]] = []
    for line in _without_tables([" ".join(line.split()) for line in text.splitlines() if line.strip()]):
        if lines and (joint := _joint(lines[-1][-1], line, mention)):
            lines[-1] += [joint, line]
        else:
            lines.append([line])
    return ["".join(parts) for parts in lines]


def _unquoted(quoted: re.Match[str], mention: re.Pattern[str]) -> str:
    """A quoted sentence is someone else's, unless it is the whole reply. A quoted label or key is only marked out."""
    inside = quoted[1] or quoted[2] or ""
    is_own = " " not in inside or mention.fullmatch(inside.rstrip(".,")) or len(quoted[0]) == len(quoted.string)
    return inside if is_own else "…"


def _joint(above: str, line: str, mention: re.Pattern[str]) -> str:
    """What ties a line to the one above: a value to its name, or one of a list of labels to the last."""
    if above.endswith(":") and (mention.match(line) or len(line.split()) <= _SHORT):
        return " "
    if mention.search(above):
        return " / " if mention.fullmatch(line) and mention.fullmatch(above) else ""
    is_heading = above[-1].isalpha() and ":" not in above and len(above.split()) <= _SHORT
    return ": " if is_heading and mention.match(line) else ""


def _without_tables(lines: list[str]) -> Iterator[str]:
    for in_table, group in groupby(lines, key=lambda line: "|" in line):
        if not in_table:
            yield from group
            continue
        rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in group if not _RULE.fullmatch(line)]
        yield from (": ".join(row[:2]) for row in rows)
        for row in rows[1:]:
            yield from (f"{row[0]}, {heading}: {cell}" for heading, cell in zip(rows[0], row, strict=False))
