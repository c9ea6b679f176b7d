"""Cut a section into chunks that can be read alone: whole sentences and rows, under their headings."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harness.deterministic_retriever.lines import has_figures
from harness.deterministic_retriever.outline import DocumentSection
from harness.text.sentences import sentence_spans

_LONGEST_HEADING = 2000
# Not after a short word or capitals, as in "Item 1A. Risk Factors". A change here alters every recorded prompt.
_AFTER_A_WORD = re.compile(r'(?<=[a-z\d)%]{3}[.?!] )[A-Z“"]')
_HEADING_MARK = re.compile("^#{1,6} ")
_MDA_ENDING = re.compile(r"(?<=analysis) of financial condition.*", re.IGNORECASE)
_UNITS = re.compile(r"\b(?:in |\()(?:millions|thousands|billions)\b", re.IGNORECASE)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_DATE = re.compile(
    r"(?i:as of |at |(?:fiscal )?years? ended ?)?(?:[A-Z][a-z]{2,8}\.? \d\d?,?\s?)?(?:(?:19|20)\d\d\s?)*"
)


class _Uncut(NamedTuple):
    """Text that is not cut, with the space that precedes it and the column headings that it sits under."""

    text: str
    words: int
    columns: str


def chunk_texts(section: DocumentSection, chunk_size: int, overlap: int) -> Iterator[str]:
    """Chunks of at most `chunk_size` words, headings included, that repeat at most `overlap` words of the last."""
    pieces = list(_pieces(section.lines, longest=max(1, chunk_size * 2 // 3)))
    start = covered = 0
    while covered < len(pieces):
        lead = _lead(section, pieces[start : covered + 1], start == 0, room=chunk_size // 3)
        room = chunk_size - len(lead.split())
        used = sum(piece.words for piece in pieces[start:covered])
        while used + pieces[covered].words > room:
            used -= pieces[start].words
            start += 1
        while covered < len(pieces) and used + pieces[covered].words <= room:
            used += pieces[covered].words
            covered += 1
        body = "".join(piece.text for piece in pieces[start:covered]).lstrip(" \n")
        shown = {""} | set(body.replace("\t", " ").split("\n"))
        above = [line for line in lead.split("\n") if line.replace("\t", " ") not in shown]
        yield "\n".join([*above, body])
        first, start, repeated = start, covered, 0
        while start > first + 1 and repeated + pieces[start - 1].words <= overlap:
            start -= 1
            repeated += pieces[start].words


def _lead(section: DocumentSection, opening: list[_Uncut], is_first: bool, room: int) -> str:
    """The heading and column headings to repeat above a chunk. Years and units come first when room is short."""
    columns = next((piece.columns for piece in opening if piece.columns), "")
    while len(columns.split()) > room:
        columns = columns.partition("\n")[2]
    heading = section.place.heading
    if is_first and any(heading[:40] in line.replace("\t", " ") for line in section.lines[:5]):
        heading = ""
    words = _MDA_ENDING.sub("", heading).split()
    kept = words[: room - len(columns.split())]
    if heading in columns.replace("\t", " ") or len(kept) < min(3, len(words)):
        kept = []
    return " ".join(kept) + "\n" + columns


def _pieces(lines: list[str], longest: int) -> Iterator[_Uncut]:
    for line, columns in zip(lines, _column_headings(lines), strict=True):
        space = "\n"
        for sentence in _uncut_runs(line):
            words = len(sentence.split())
            if words <= longest:
                yield _Uncut(space + sentence, words, columns)
            else:
                for word in re.findall(r"\s*\S+", space + sentence):
                    yield _Uncut(word, 1, columns)
            space = " "


def _uncut_runs(line: str) -> list[str]:
    """The line's sentences, with those kept together that a chunk should not part. A table's row stays whole."""
    if "\t" in line:
        return [line]
    line = _HEADING_MARK.sub("", line)
    cuts = [start for start, _ in sentence_spans(line) if _AFTER_A_WORD.match(line, start)]
    return [line[start:end].removesuffix(" ") for start, end in pairwise([0, *cuts, len(line)])]


def _column_headings(lines: list[str]) -> Iterator[str]:
    """For each line that is a table row, the lines above it that give its years and units."""
    headings: list[str] = []
    in_body = after_words = False
    for line in lines:
        is_row = "\t" in line
        is_words = is_row and not has_figures(line)
        if is_words:
            # Headings open a table and may take several rows. Later rows without figures are a table of words.
            is_heading = not after_words or (not in_body and bool(_YEAR.search(line) or _UNITS.search(line)))
        else:
            is_heading = not is_row and 3 < len(line) < 120 and bool(_UNITS.search(line) or _DATE.fullmatch(line))
        if is_heading:
            earlier = [] if in_body else headings[-7:]
            headings = [*earlier, line[:_LONGEST_HEADING]]
            in_body = False
        elif is_row:
            in_body = True
        elif line.endswith((".", ":")) and line.count(" ") > (20 if line.endswith(":") else 8):
            headings, in_body = [], False
        after_words = is_words
        yield "\n".join(headings) if is_row and not is_heading else ""
