"""When a call was made, from the ways in which logs write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from harness.errors import InputError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1990, 2100))
_SPREADSHEET_EPOCH = 25_569  # the day number of 1970-01-01
_LONGEST = 80
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_PACKED = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_EITHER_ORDER = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|(?<!-)\d\d)(?!\d)")
_PLACE = re.compile(r"\[?\b([A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_-]+){1,2})\]?$")
# dateutil reads GMT+2 as POSIX does, two hours behind. No log means that.
_NAME_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,4})$")
_WEB_SERVER_COLON = re.compile(r"(?<=/\d{4}):")
# Names that mean two zones, such as IST and CST, are left out.
_HOURS_AHEAD = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SGT": 8, "HKT": 8}
_HOURS_AHEAD |= {"JST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6}
_HOURS_AHEAD |= {"PST": -8, "PDT": -7}


class TimeColumn:
    """Give it every value with `survey`, and only then ask for `seconds`: one 13/01 says what every 02/01 means."""

    def __init__(self, order: str | None) -> None:
        self.proofs = {order: f"--dates {order}"} if order else {}
        self.doubtful = ""

    def survey(self, value: Any, place: str) -> None:
        found = isinstance(value, str) and _EITHER_ORDER.search(value[:_LONGEST])
        if found:
            first, second, example = int(found[1]), int(found[3]), f"{value!r} in {place}"
            if first > 12 >= second:
                self.proofs.setdefault(DAY_FIRST, example)
            elif second > 12 >= first:
                self.proofs.setdefault(MONTH_FIRST, example)
            elif first != second:
                self.doubtful = self.doubtful or example

    def check(self, file: str) -> None:
        if len(self.proofs) > 1:
            both = f"day first ({self.proofs[DAY_FIRST]}) and month first ({self.proofs[MONTH_FIRST]})"
            raise InputError(f"The dates of {file} are both {both}. Write them all as 2025-01-31.")
        if self.doubtful and not self.proofs:
            raise InputError(
                f"No date in {file} shows whether the day or the month comes first, as in {self.doubtful}. "
                f"Add --dates {DAY_FIRST} or --dates {MONTH_FIRST}."
            )

    def seconds(self, value: Any) -> float | None:
        """Since 1970, or None if it is no date. A time that names no zone is in UTC."""
        text = str(value).strip()
        with suppress(ValueError, ArithmeticError, LookupError, OSError):
            if _NUMBER.fullmatch(text) and not _PACKED.fullmatch(text):
                number = float(text.replace(",", "."))
                as_days = round((number - _SPREADSHEET_EPOCH) * 86_400, 3)
                readings = [as_days, number, number / 1e3, number / 1e6, number / 1e9]
            else:
                readings = [self._moment(text).timestamp()] if len(text) <= _LONGEST else []
            return next((round(one, 6) for one in readings if _EARLIEST <= one < _LATEST), None)
        return None

    def _moment(self, text: str) -> datetime:
        place = _PLACE.search(text)
        zone: tzinfo = ZoneInfo(place[1]) if place else UTC
        text = text[: place.start()].strip() if place else text
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._spelled(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)

    def _spelled(self, text: str) -> datetime:
        if re.match(r"\d\d?-\d\d?-\d\d(?!\d)", text):
            raise ValueError("either end could be the year")
        text = _WEB_SERVER_COLON.sub(" ", _NAME_BESIDE_OFFSET.sub("", text))
        day_first = DAY_FIRST in self.proofs and bool(_EITHER_ORDER.search(text))
        # A text without a year gets the year 4, which is out of range.
        return parser.parse(text, default=datetime(4, 1, 1), dayfirst=day_first, tzinfos=_offset)


def _offset(name: str | None, offset: int | None) -> int | None:
    return _HOURS_AHEAD[name] * 3600 if name and offset is None else offset
