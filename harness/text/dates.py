"""Dates, quarters and fiscal years, each reduced to one spelling."""

import re
from collections.abc import Iterator

from harness.text.spans import spaced_words

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A pattern for a month's name, whole or cut short, in lower case.
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_QUARTERS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
# "may" in lower case is a verb, unless a year follows.
_VERB_MAY = r"(?-i:may)(?!,?\s(?:\d\d?(?:st|nd|rd|th)?,?\s)?(?:19|20)\d\d)"
_MONTH = rf"(?!{_VERB_MAY}){MONTH_NAME}\b"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_NTH = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_FISCAL = r"(?:[FC]Y\s?|(?:fiscal|calendar)\s(?:year\s)?)"
_PERIOD_YEAR = rf"(?:,?\s(?:of\s)?|-)?{_FISCAL}?{_YEAR}|(?:\s?(?:FY\s?|['’]))?\d\d"
_MAY_START = re.compile(
    r" (?:(?:19|20)\d\d|\d\d?(?:[a-z]|(?= (?:[a-z]|\d\d? \d|\d{4})))"
    r"|[qh]\d|[fc]y|ja|feb|ma[ry]|apr|ju[nl]|aug|se[pc]|oct|nov|dec|fi[rs]|cale|thir|four)"
)
# Group names say what a part is; the digit only keeps them apart. `re` compiles this when it is first needed.
_DATE = rf"""(?ix)(?<![\w$€£¥.])(?:
        (?P<year1>{_YEAR})(?P<mark1>[-/.])(?P<month1>1[0-2]|0?[1-9])(?P=mark1)(?P<day1>{_DAY})
            (?:T\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?:Z|[+-]\d\d:?\d\d)?)?
      | (?P<either1>{_DAY})(?P<mark2>[-/.])(?P<other1>{_DAY})(?P=mark2)(?P<year2>{_YEAR}|(?<=/)\d\d)
      | (?P<day2>{_DAY}){_NTH}(?:\sof\s|[\s-])(?P<month2>{_MONTH})(?:\.?,?[\s-](?P<year3>{_YEAR}|(?<=-)\d\d))?
      | (?P<month3>{_MONTH})\.?\s(?:the\s)?(?P<day3>{_DAY}){_NTH}(?:(?:,\s?|\s)(?P<year4>{_YEAR}))?
      | (?P<month4>{_MONTH})\.?,?(?:\sof\s|[\s-])(?P<year5>{_YEAR})
      | (?P<year6>{_YEAR})-(?P<month5>0[1-9]|1[0-2])
      | {_FISCAL}?(?P<span1>{_YEAR}[/–-][1-9]\d)(?![/-])
      | (?P<month6>0[1-9]|1[0-2])/(?P<year7>{_YEAR})
      | {_FISCAL}?(?P<year8>{_YEAR})[\s-]?(?P<period1>Q[1-4]|H[12])
      | (?P<period2>Q[1-4]|[1-4]Q|H[12]|[12]H(?=\d)
            |(?:first|second|third|fourth|1st|2nd|3rd|4th)[\s-](?:fiscal\s)?quarter
            |(?:first|second)\shalf(?=\sof\s{_FISCAL}?{_YEAR}))
            (?P<year9>{_PERIOD_YEAR})?
      | {_FISCAL}(?P<year0>{_YEAR}|(?<!\s)['’]?\d\d|(?<=Y\s)\d\d)
    )(?![\w%]|[.,]\d|\s?(?:%|percent|[mb]illion|thousand))"""


def find_dates(text: str) -> Iterator[tuple[str, int, int]]:
    """Each date with its start and end, as 2024-12-31, 2024-12, --12-31, 2024-Q4, Q4, 2023/24 or 2024.

    A year that stands alone could be a quantity, so the figure reader decides on those.
    """
    position = 0
    for word in _MAY_START.finditer(spaced_words(text)):
        found = re.compile(_DATE).match(text, word.start()) if word.start() >= position else None
        if not found:
            continue
        position = found.end()
        parts = {name[:-1]: part for name, part in found.groupdict().items() if part}
        yield _spelling(parts), found.start(), found.end()


def _spelling(parts: dict[str, str]) -> str:
    if span := parts.get("span"):
        return f"{span[:4]}/{span[5:]}"
    year = "".join(filter(str.isdigit, parts.get("year", "")))
    if len(year) == 2:
        year = ("20" if year < "70" else "19") + year
    if period := parts.get("period", "").lower():
        number = _QUARTERS.get(re.split(r"[\s-]", period)[0]) or "".join(filter(str.isdigit, period))
        return f"{year}-{'Q' if 'q' in period else 'H'}{number}".lstrip("-")
    month, day = parts.get("month"), parts.get("day")
    if "either" in parts:
        # Month first, as in the US, unless that is impossible or the date is written with full stops.
        month, day = parts["either"], parts["other"]
        if int(month) > 12 or (parts["mark"] == "." and int(day) <= 12):
            month, day = day, month
    if month is None:
        return year
    number_of_month = int(month) if month.isdigit() else MONTHS.index(month.casefold()[:3]) + 1
    return f"{year or '-'}-{number_of_month:02}" + (f"-{int(day):02}" if day else "")
