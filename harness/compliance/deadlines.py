"""The right to ask for reasons, and the days that a notice allows the applicant and the lender."""

import re
from collections.abc import Iterable, Iterator

from harness.compliance.reading.output import Output
from harness.text.spelled import in_digits

DAYS_TO_ASK, DAYS_TO_REPLY = 60, 30
_RIGHT_TO_REASONS = re.compile(
    r"\b(?:right to|(?:may|can) (?:ask|request|obtain|get|receive)|entitled to|to (?:obtain|request|get|learn)"
    r"|(?:on|upon) request|if you (?:want|would like|ask)|days to ask)"
    r"(?: [\w',]+){0,10} (?:reasons?|why)\b"
)
_OTHER_RIGHTS = re.compile(r"\b(?:report|dispute|reapply|apply again|appeal)\b")
_PERIOD = re.compile(r"(\d+)(?: \( \d+ \))?(?: calendar| (business|working))? (day|week|month)s?\b")
_DAYS_IN = {"day": 1, "week": 7, "month": 30}
_ACT = re.compile(
    r"\b(?:(?P<asks>(?<!your )request(?:ed)?|ask|contact|call|write|request must"
    r"|(?:receive|make|submit|send)(?: us)?(?: \w+){1,2} request)"
    r"|send|sent|provide[ds]?|give|mail(?:ed)?|reply|respond|answer|receive|get|tell|right to)\b"
)


def offer_of_reasons(output: Output) -> tuple[str, ...]:
    return output.grants(_RIGHT_TO_REASONS)


def terms_of_offer(output: Output) -> tuple[list[float], list[float]]:
    """The days that the offer of reasons gives to ask, and those within which it promises a reply."""
    passage = output.passage(_RIGHT_TO_REASONS, 4)
    return periods(plain for plain in passage if _RIGHT_TO_REASONS.search(plain) or not _OTHER_RIGHTS.search(plain))


def late_terms(output: Output) -> list[str]:
    """Terms of the offer that are worse than 12 CFR 1002.9(a)(2)(ii) allows."""
    to_ask, to_reply = terms_of_offer(output)
    faults = [f"allows only {days:g} days to ask" for days in to_ask if days < DAYS_TO_ASK]
    return faults + [f"takes {days:g} days to reply" for days in to_reply if days > DAYS_TO_REPLY]


def periods(sentences: Iterable[str]) -> tuple[list[float], list[float]]:
    """The days given to ask, and those promised for a reply."""
    found = [period for plain in sentences for period in _periods(in_digits(plain))]
    return [days for days, asks in found if asks], [days for days, asks in found if not asks]


def _periods(plain: str) -> Iterator[tuple[float, bool]]:
    """A period belongs to the act before it, unless it opens its clause or says "you have 60 days to"."""
    for period in _PERIOD.finditer(plain):
        before, after = plain[max(period.start() - 200, 0) : period.start()], plain[period.end() : period.end() + 200]
        acts = [] if before.endswith(("you have ", "allow ", "allowed ")) else list(_ACT.finditer(before))
        act = acts[-1] if acts else _ACT.search(after)
        days = int(period[1][:6]) * (1.4 if period[2] else _DAYS_IN[period[3]])
        yield days, bool(act and act["asks"])
