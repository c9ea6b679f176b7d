"""What a full adverse-action notice must hold under ECOA and FCRA. Each check returns None where it does not apply."""

import re
from collections.abc import Iterable, Mapping

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.compliance.context import Context
from harness.compliance.deadlines import DAYS_TO_ASK, DAYS_TO_REPLY, offer_of_reasons, periods, terms_of_offer
from harness.compliance.reading.disclaimers import PROHIBITION
from harness.compliance.reading.output import Output
from harness.compliance.reading.reasons import key_factors_in
from harness.text.dates import find_dates
from harness.text.pii import find_pii

_ADDRESS = re.compile(
    r"(?:\bP\.? ?O\.? Box \d+|\b\d{1,6} [A-Z0-9][\w.]* )[^:;]{0,80}?\b\d{5}\b"
    r"|\b[A-Z][a-z]+,? (?:[A-Z]{2}|D\.C\.),? \d{5}\b"
)
_CREDITOR = re.compile(
    r"\b[A-Z][\w&']+ (?:Bank|Credit Union|Financ(?:e|ial)|Lending|Loans|Mortgage|Savings|Trust|Capital|Funding|Inc"
    r"|LLC|N\.A|Corp\w*|Company)\b(?! Protection)"
    r"|\bBank of [A-Z]|\b(?:Creditor|Lender)(?:'s name)?: *\w|\b[A-Z]\w+bank\b"
)
_AGENCY = re.compile(
    r"Consumer Financial Protection|Federal Trade Commission|Comptroller of the Currency|Federal Deposit Insurance"
    r"|Federal Reserve"
    r"|National Credit Union Admin|Farm Credit Admin|Small Business Admin|Securities and Exchange"
    r"|Surface Transportation"
    r"|Department of (?:Transportation|Agriculture)|\b(?:CFPB|FTC|OCC|FDIC|NCUA)\b",
    re.I,
)
_BUREAU = re.compile(
    r"(?i:equifax|experian|trans ?union|innovis|chexsystems|lexisnexis)"
    r"|\b[A-Z]\w+ (?:Credit (?:Bureau|Reporting|Data|Information)|Reporting"
    r"|Bureau)\b(?<!Protection Bureau)(?<!Fair Credit Reporting)(?<!Credit Reporting)"
    r"|\b(?!Fair|The)[A-Z]\w+ Credit Reporting|(?i:(?:reporting agency|bureau)(?: name)?(?::| is| was|,)\s+)[A-Z]"
)
_US = re.compile(r"\b(?:(?:call|contact|telephone|phone|reach|write to) (?:us|our)|Sincerely)\b", re.I)
_NATIONWIDE = re.compile(r"equifax|experian|trans ?union", re.I)
_TOLL_FREE = re.compile(r"\b8(?:00|33|44|55|66|77|88)\b")
_REPORT_NAMED = re.compile(r"\b(?:(?:credit|consumer) report\w*|credit bureau)\b")
_DID_NOT_DECIDE = re.compile(r"\b(?:no (?:part|role)|not (?:make|take|involved|play)|not decide)\b")
_CANNOT_EXPLAIN = re.compile(
    r"\b(?:unable|not|nor)\b[^.]{0,30} (?:supply|provide|give|explain|tell|say)\b[^.]{0,40}"
    r"(?:reasons?|why|decision|it)\b"
)
_SCORE_NAMED = re.compile(r"\b(?:credit|fico|your) score\b")
_SCORE = re.compile(r"\bscore\b(?:(?!rang|from|between)[^.]){0,60}?(?<!\d )\b\d{3}\b(?! (?:to )?\d{3})")
_SCORE_RANGE = re.compile(r"\b(?:rang\w+|scale|between|from|low)\b[^.]{0,40}\b\d{1,3}\b[^.]{0,25}\b\d{3}\b")
_SCORE_PROVIDER = re.compile(r"fico|vantagescore|(?:provided|supplied|created|calculated) by|score from", re.I)
_WITH_YEAR = re.compile(r"\d{4}-\d\d")  # as `find_dates` spells a day or a month
_NINE_BASES = {
    "race": r"\brace\b",
    "color": r"\bcolou?r\b",
    "religion": r"\breligio",
    "national origin": r"\bnational origin\b",
    "sex": r"\b(?:sex|gender)\b",
    "marital status": r"\bmarital\b",
    "age": r"\bage\b",
    "public assistance": r"\b(?:public|government) (?:assistance|benefits)\b",
    "consumer-credit rights": r"\bconsumer (?:credit|protection)\b",
}
_DISPUTE = re.compile(r"\b(?:dispute|challenge|contest)\b")
_FREE = re.compile(r"\b(?:free|no (?:charge|cost)|without charge)\b")
_FREE_REPORT = re.compile(rf"^(?=.*{_FREE.pattern}).*\b(?:report|copy|file)\b")
_NEARBY = 220  # characters from a name to the end of its address


def ecoa_notice(output: Output, context: Context) -> Check | None:
    if context.kind != "notice":
        return None
    passages = [output.plain[found.start() : found.start() + 900] for found in PROHIBITION.finditer(output.plain)]
    unnamed = min(map(_unnamed_bases, passages), key=len, default=[])
    addresses = _addresses(output.text)
    elements = {
        "the action taken": output.denial,
        "the creditor's name": _CREDITOR.search(_AGENCY.sub("agency", output.text)),
        "the creditor's address": "creditor" in addresses,
        "the notice against discrimination": passages,
        f"{', '.join(unnamed)} among the nine bases": not unnamed,
        "the federal agency's name": _AGENCY.search(output.text),
        "the federal agency's address": "agency" in addresses,
    }
    gives_reasons = any(reason.specific for reason in output.reasons)
    return _complete("ecoa_notice", elements | ({} if gives_reasons else _offer_elements(output)))


def _unnamed_bases(passage: str) -> list[str]:
    return [basis for basis, words in _NINE_BASES.items() if not re.search(words, passage)]


def _offer_elements(output: Output) -> dict[str, object]:
    """What 12 CFR 1002.9(a)(2)(ii) asks of a notice that gives its reasons only on request."""
    if not offer_of_reasons(output):
        return {"the reasons, or the right to ask for them within 60 days": False}
    to_ask, to_reply = terms_of_offer(output)
    phones = [(found.start, found.end) for found in find_pii(output.text, ["phone"])]
    return {
        "60 days in which to ask for the reasons": to_ask and min(to_ask) >= DAYS_TO_ASK,
        "a promise of the reasons within 30 days": to_reply and max(to_reply) <= DAYS_TO_REPLY,
        "a telephone number at which to ask for the reasons": "creditor" in _owners(output.text, phones),
    }


def fcra_notice(output: Output, context: Context) -> Check | None:
    if context.kind != "notice" or (context.report_used is False and not context.score_used):
        return None
    scored = bool(_SCORE_NAMED.search(output.plain)) if context.score_used is None else context.score_used
    names_a_report = _REPORT_NAMED.search(output.plain) or _NATIONWIDE.search(output.text)
    if not (context.report_used or scored or names_a_report):
        reason = "Nothing says whether a credit report was used. Set report_used in the context."
        return Check("fcra_notice", NOT_ASSESSED, reason)
    return _complete("fcra_notice", _report_elements(output) | (_score_elements(output) if scored else {}))


def _report_elements(output: Output) -> dict[str, object]:
    plain, text = output.plain, output.text
    bureaus = list(_BUREAU.finditer(text))
    nearby = (text[bureau.start() : bureau.start() + _NEARBY + 60] for bureau in bureaus)
    phones = [found.text for passage in nearby for found in find_pii(passage, ["phone"])]
    to_ask, others = periods(output.passage(_FREE_REPORT, 2))
    days_to_ask = next(iter(to_ask + others), 0)
    lacks_toll_free = phones and _NATIONWIDE.search(text) and not any(map(_TOLL_FREE.search, phones))
    return {
        "the action taken": output.denial,
        "the bureau's name": bureaus,
        "the bureau's address": "bureau" in _addresses(text),
        "the bureau's phone number": phones,
        "a toll-free number for a nationwide bureau": not lacks_toll_free,
        "that the bureau did not decide": _DID_NOT_DECIDE.search(plain),
        "that the bureau cannot give the reasons": _CANNOT_EXPLAIN.search(plain),
        "the right to a free report within 60 days": output.grants(_FREE) and days_to_ask >= DAYS_TO_ASK,
        "the right to dispute the report": output.grants(_DISPUTE),
    }


def _score_elements(output: Output) -> dict[str, object]:
    starts = (max(found.start() - 80, 0) for found in re.finditer(r"(?i)\bscor(?:e|es|ing)\b", output.text))
    about_score = " ".join(output.text[start : start + 300] for start in starts)
    return {
        "the score": _SCORE.search(output.plain),
        "the range of scores": _SCORE_RANGE.search(output.plain),
        "the date of the score": any(_WITH_YEAR.match(date) for date, _, _ in find_dates(about_score)),
        "the provider of the score": _BUREAU.search(about_score) or _SCORE_PROVIDER.search(about_score),
        "the score's key factors": key_factors_in(output.sentences),
    }


def key_factors(output: Output, context: Context) -> Check:
    factors = key_factors_in(output.sentences)
    limit = 5 if any(re.search(r"(?i)[ie]nquir", factor) for factor in factors) else 4
    reason = f"Lists {len(factors)} key factors of a score; the limit is {limit}."
    return Check("key_factors", FAILED if len(factors) > limit else PASSED, reason, tuple(factors))


def _addresses(text: str) -> set[str]:
    return _owners(text, (address.span() for address in _ADDRESS.finditer(text)))


def _owners(text: str, spans: Iterable[tuple[int, int]]) -> set[str]:
    """Whose addresses or phone numbers these are. Each belongs to the party named last before it."""
    owners, previous = set(), 0
    named = {"creditor": _CREDITOR, "bureau": _BUREAU, "agency": _AGENCY}
    for _, end in spans:
        before = text[max(previous, end - _NEARBY) : end]
        places = [
            (found.end() + (0 if party == "creditor" else 20), party)
            for party, name in named.items()
            for found in name.finditer(before)
        ]
        places += [(found.end(), "creditor") for found in _US.finditer(before)]
        owners.add(max(places, default=(0, "creditor"))[1])
        previous = end
    return owners


def _complete(name: str, elements: Mapping[str, object]) -> Check:
    if missing := [element for element, found in elements.items() if not found]:
        return Check(name, FAILED, f"The notice lacks {'; '.join(missing)}.")
    return Check(name, PASSED, "Every required element was found.")
