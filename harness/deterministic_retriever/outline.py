"""The structure of a document: its headings, 10-K items and primary financial statements."""

import re
from dataclasses import dataclass, field, replace

from harness.deterministic_retriever.lines import has_figures

STATEMENTS = ("income", "balance", "cash_flow", "equity", "comprehensive")

# Titles are matched with all but their letters removed, as extraction splits and joins words ("Balance Shee t").
_SUBJECTS = {
    "income": "(?:net|profitor)?(?:income|operations|earnings|loss){1,2}(?:and(?:other)?comprehensive[a-z]*)?",
    "balance": "financial(?:position|condition)",
    "cash_flow": "cashflows?",
    "equity": "(?:changesin)?(?:common|total|redeem[a-z]*)?(?:s....(?:holder|owner)s?)?(?:equity|deficit)[a-z]*",
    "comprehensive": "comprehensive(?:(?:income|loss|earnings)[a-z]*)?",
}
_OTHER_TITLES = {"balance": "|balancesheets?", "income": "|(?<=consolidated)resultsofoperations"}
_TITLES = {
    kind: re.compile(
        rf"(?:[a-z]{{0,60}}(?=consolidated))?(?:consolidated|combined|condensed)*"
        rf"(?:statements?of(?:consolidated)?{subject}|{subject}statements?{_OTHER_TITLES.get(kind, '')})"
        r"(?:continued|unaudited|(?:forthe|years?ended|asof|at|in(?:millions|thousands))[a-z]*|[a-z]*subsidiar[a-z]*)*"
    )
    for kind, subject in _SUBJECTS.items()
}
_MAYBE_TITLE = re.compile(r"statement|balance ?sh|results of op", re.IGNORECASE)
_MUST_HOLD = {
    "income": re.compile(r"net (?:\(?\w+\)? ){0,2}\(?(?:income|earnings|loss)|profit"),
    "balance": re.compile(r"total assets|liabilities"),
    "cash_flow": re.compile(r"financing"),
    "equity": re.compile(r"balance|beginning"),
    "comprehensive": re.compile(r"comprehensive"),
}
# One heading may cover several items, as in "Items 1 and 2" or "Items 10-14". It counts as the first.
_MORE_ITEMS = r"(?:\.? ?(?:,? ?(?:and|&)|through|thru|to|[,/–-]) ?(?:items? )?\d{1,2}[a-c]?\b)*+"
_ITEM = re.compile(
    rf"(?:part [iv]+\W{{1,3}})?items? ?(\d{{1,2}}[a-c]?){_MORE_ITEMS}"
    r"(?:\.(?!\d)|[:\t—–-]| (?-i:(?![a-z(]))|$)\W*(.*)",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(?:Note|NOTE) \d{1,2}\b[ .:\t—–-]+[A-Z]|\d\d?\. [A-Z]{4}[^a-z]*$|"
    r"(?i:notes to (?:the )?(?:consolidated )?financial statements)"
)
_CROSS_REFERENCE = re.compile(r'[”"]|^[a-z]|\b(?:this|our|for (?:more|further))\b')
_EXHIBIT = re.compile(r"exhibit \(?(\d{1,3})[\w.()-]{0,12}", re.IGNORECASE)
_MDA = re.compile(r"management.s discussion and analysis(?: of financial condition.{0,30})?", re.IGNORECASE)
_NEARBY_LINES = 350


@dataclass(frozen=True)
class Place:
    """Where text sits. No chunk spans two places. `exhibit` covers all that is attached after the signatures."""

    page: int | None = None
    item: str | None = None
    heading: str = ""
    statement: str | None = None
    exhibit: bool = False


@dataclass(frozen=True)
class DocumentSection:
    place: Place
    lines: list[str] = field(default_factory=list)


def outline(pages: list[list[str]], is_filing: bool) -> list[DocumentSection]:
    lines = [line for page in pages for line in page]
    located = [(number, row) for number, page in enumerate(pages, 1) for row in range(len(page))]
    statements = find_statements(lines) if is_filing else {}
    sections: list[DocumentSection] = []
    place, statement_end = Place(), 0
    for number, (line, (page, row)) in enumerate(zip(lines, located, strict=True)):
        if row == 0 and len(pages) > 1:
            place = replace(place, page=page)
        if place.statement and number >= statement_end:
            place = replace(place, statement=None, heading="")
        if number in statements:
            kind, statement_end = statements[number]
            item = place.item if _is_quarterly(lines) or place.item in ("17", "18") else "8"  # 10-Q and 20-F differ
            place = Place(place.page, item, _plain(line), kind)
        elif not place.statement and len(line) < 200:
            place = _after_heading(place, lines, number, row) if is_filing else _after_markdown(place, line)
        if not sections or sections[-1].place != place:
            # A heading with nothing under it opens the section that follows.
            stub = sections and len(sections[-1].lines) < 4 and all(map(_is_label, sections[-1].lines))
            carried = sections.pop().lines if stub and sections[-1].place.page == place.page else []
            sections.append(DocumentSection(place, carried))
        sections[-1].lines.append(line)
    return sections


def find_statements(lines: list[str]) -> dict[int, tuple[str, int]]:
    """The primary statements, as first line to kind and end; not summaries or the parent company's own."""
    titles = {number: kind for number, line in enumerate(lines) if (kind := _title_kind(line))}
    found = []
    end = 0
    for start, kind in titles.items():
        if start < end:
            continue
        end, rows = _table_end(lines, start, titles)
        if rows >= 3 and _MUST_HOLD[kind].search(" ".join(lines[start + 1 : end]).lower()):
            found.append((start, end, kind, rows))
    found = found[:200]

    def primacy(candidate: tuple[int, int, str, int]) -> tuple[int, bool, int]:
        # The primary statements are printed together, and are fuller than any copy.
        start, _, _, rows = candidate
        kinds_nearby = {kind for other, _, kind, _ in found if abs(other - start) < _NEARBY_LINES}
        is_consolidated = "consolidated" in lines[start].lower() and "condensed" not in lines[start].lower()
        return len(kinds_nearby & set(STATEMENTS[:3])), is_consolidated, min(rows, 15)

    best = (max((each for each in found if each[2] == kind), key=primacy, default=None) for kind in STATEMENTS)
    return {start: (kind, end) for start, end, kind, _ in filter(None, best)}


def _title_kind(line: str) -> str | None:
    if len(line) > 130 or not _MAYBE_TITLE.search(line) or has_figures(line) or line.endswith("."):
        return None
    letters = re.sub("[^a-z]", "", line.lower())
    kinds = (kind for kind in reversed(STATEMENTS) if _TITLES[kind].fullmatch(letters))
    is_prose = line[0].islower() or re.search(r"\b(?:in|on|to|of) (?:the|our) ", line)
    return None if is_prose else next(kinds, None)


def _table_end(lines: list[str], start: int, titles: dict[int, str]) -> tuple[int, int]:
    """The line after the last row of the table under a title, and how many rows it has."""
    end, rows, words_since_row = start + 1, 0, 0
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if titles.get(number, titles[start]) != titles[start] or _NOTE.match(line) or line.startswith("#"):
            break
        if has_figures(line):
            end, rows, words_since_row = number + 1, rows + 1, 0
            continue
        words_since_row += len(line.split())
        if words_since_row > 90 or _ITEM.match(line):
            break
    return end, rows


def _after_markdown(place: Place, line: str) -> Place:
    return replace(place, heading=_plain(line)) if re.match("#{1,6} ", line) else place


def _after_heading(place: Place, lines: list[str], number: int, row: int) -> Place:
    if not _could_be_heading(lines[number], previous=lines[number - 1] if row else ""):
        return place
    line = _plain(lines[number])
    exhibit = row < 3 and place.page and _EXHIBIT.fullmatch(line)
    if item := _ITEM.fullmatch(line):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        in_contents = not item[2] and has_figures(following)
        if not in_contents and not _CROSS_REFERENCE.search(item[2].partition("(")[0]):
            is_new = item[2] or item[1].upper() != place.item
            heading = f"{line} {following}" if not item[2] and _is_label(following) else line
            return replace(place, item=item[1].upper(), heading=heading, exhibit=False) if is_new else place
    elif _NOTE.match(line) and not line.endswith("."):
        is_running_head = line[:5].lower() == "notes" and place.heading.lower().startswith("note")
        return place if is_running_head else replace(place, heading=line)
    elif exhibit:
        return replace(place, item=None, heading=line, exhibit=exhibit[1] != "13")  # 13 is the annual report itself
    elif (place.item in ("15", "16") or place.exhibit) and _MDA.fullmatch(line):
        return replace(place, item="7", heading=line, exhibit=False)
    elif place.item and line.lower() == "signatures":
        return replace(place, item=None, heading="", exhibit=True)
    return _after_markdown(place, lines[number])


def _could_be_heading(line: str, previous: str) -> bool:
    if line.startswith("#"):
        return True
    ends_mid_sentence = previous.count(" ") > 11 and (previous[-1].islower() or previous[-1] in ",“")
    continues_sentence = ends_mid_sentence and not line.isupper()
    return not (continues_sentence or has_figures(line) or _plain(line).count(" ") > 22)


def _is_quarterly(lines: list[str]) -> bool:
    return any("10-Q" in line for line in lines[:12])


def _is_label(line: str) -> bool:
    return line.startswith("#") or (line.count(" ") < 12 and "\t" not in line and not line.endswith("."))


def _plain(line: str) -> str:
    return line.strip("#* ").replace("\t", " ")
