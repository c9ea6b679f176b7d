"""Whose filing a document is, and for which fiscal year, from its cover page and file name."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

_COVER_LINES = 120
_FORM = re.compile(r"\b(?:10[-‑–][KQ]|20-F|40-F)\b")
_FORM_IN_NAME = re.compile(r"(?<![a-z\d])(?:form)?(?:10[-_ ]?[kq]|20-?f|annual[-_ ]?report)(?![a-z])", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:19[89]|20\d)\d(?!\d)")
_PERIOD = re.compile(r"(?:year|period)\s+ended(.{0,60}?)((?:19|20)\d\d)\b", re.IGNORECASE | re.DOTALL)
_FIRST_WEEK = re.compile(r"january\s+0?[1-7]\b", re.IGNORECASE)
_LEGAL_FORMS = "inc|incorporated|corp|corporation|co|company|companies|plc|ltd|limited|llc|lp|nv|sa|ag|group|holdings?"
_LEGAL_FORM = re.compile(rf"\b(?:{_LEGAL_FORMS})\b", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"commission|file n|transition|exchange act|registrant|incorporation|\.(?:jpg|png|gif)", re.I)
_TITLE_END = re.compile(r"[:(—–|]| - |\b(?:form|annual|digest|fiscal|fy ?\d+|10-[KQ]|(?:19|20)\d\d)\b", re.IGNORECASE)
_FILLER = re.compile(
    rf"{_LEGAL_FORMS}|the|and|of|com|form|fy\d*|q\d|\d+|digest|filings?|full|submission|sec|edgar|final|copy"
)
_LISTED = re.compile(
    r"(?:[Ss]tock|STOCK|[Ss]hares?|[Vv]alue|\d|\))[\t\n ]([A-Z]{1,5})[\t\n ](?i:the )?(?i:new york|nasdaq|nyse)"
)
_SYMBOL = re.compile(r"(?i:symbol|ticker|nyse|nasdaq)(?::\s|\s[“\"(]|(?<=symbol)\s|(?<=ticker)\s)([A-Z]{1,5})\b")


@dataclass(frozen=True)
class Cover:
    """`names` are the company's, as `name_words` gives them; the first is from the cover if that has one."""

    company: str
    year: int | None
    names: list[str]
    tickers: list[str]


def identify(source: str, lines: list[str]) -> Cover | None:
    """None for a document that is not a company's filing."""
    cover = "\n".join(lines[:_COVER_LINES])[:8000]
    path = PurePosixPath(source)
    has_cover = _FORM.search(cover) and re.search(r"pursuant\sto\ssection\s1[23]|exact\sname", cover, re.IGNORECASE)
    if not (has_cover or _FORM_IN_NAME.search(source) or _FORM.search(_title(lines))):
        return None
    company = _registrant(lines[:_COVER_LINES]) or _titled(lines)
    # Downloaders often keep the name in a folder: AAPL/10-K/0001193125-09-214859/full-submission.txt
    in_path = (name_words(_YEAR.sub(" ", _FORM_IN_NAME.sub(" ", part))) for part in (path.stem, *path.parts[-2::-1]))
    in_name = next((words for words in in_path if words), [])
    names = [" ".join(words) for words in (name_words(company), in_name) if words]
    symbol = re.search(r"\(([A-Z]{1,5})\)", _title(lines)) or _LISTED.search(cover) or _SYMBOL.search("\n".join(lines))
    return Cover(company or " ".join(in_name), _fiscal_year(path.stem, cover), names, [symbol[1]] if symbol else [])


def name_words(name: str) -> list[str]:
    """The words that tell a company from others: "The Goldman Sachs Group, Inc." gives goldman, sachs."""
    words = re.findall(r"[^\W_]+", re.sub(r"['’]", "", name.casefold()))
    return [word for word in words if not _FILLER.fullmatch(word)]


def _registrant(cover: list[str]) -> str:
    """The name beside the form's "exact name of registrant" caption, or else after its file number."""
    for caption in ("exact name", "commission file"):
        for number, line in enumerate(cover):
            if caption in line.lower():
                before, _, after = re.split(f"({caption})", line, maxsplit=1, flags=re.IGNORECASE)
                nearby = cover[number + 1 : number + 6]
                if caption == "exact name" and not after.endswith(":"):
                    nearby = [before.rstrip("( \t"), *reversed(cover[max(0, number - 2) : number])]
                names = [name.strip("#* ") for text in nearby for name in text.split("\t") if _could_be_name(name)]
                # Where the name is a logo, the nearest text is the state of incorporation, which has no "Inc.".
                if name := next(filter(_LEGAL_FORM.search, names), ""):
                    return name
                if caption == "exact name" and number and _could_be_name(cover[number - 1]):
                    return cover[number - 1].strip("#* ")
    return ""


def _could_be_name(text: str) -> bool:
    return len(text) < 80 and bool(name_words(text)) and not _NOT_A_NAME.search(text)


def _title(lines: list[str]) -> str:
    return lines[0][:200] if lines and lines[0].startswith("#") else ""


def _titled(lines: list[str]) -> str:
    parts = [part.strip("#*,) ") for part in _TITLE_END.split(_title(lines))]
    return next(filter(_could_be_name, parts), "")


def _fiscal_year(file_name: str, cover: str) -> int | None:
    named = [int(year) for year in _YEAR.findall(file_name)]
    period = _PERIOD.search(cover)
    if not period:
        return next(iter(named or map(int, _YEAR.findall(cover[:300]))), None)
    ended = int(period[2])
    # A 53-week year may end days into January, and retailers often name a year for the one in which it began.
    if _FIRST_WEEK.search(period[1]) or (ended - 1 in named and ended not in named):
        return ended - 1
    return ended
