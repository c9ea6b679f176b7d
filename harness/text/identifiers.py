"""Digits that name something and measure nothing: Item 7, LN-001, a list marker, a time of day."""

import re

HIDDEN = "\0"  # stands where a date, a citation or an identifier has been taken out
YEAR = re.compile(r"(?:19|20)\d\d")
# A plain number after one of these names something.
_LABELS = re.compile(
    r"""items?|notes?|sections?|pages?|pp?\.|step|table|figure|fig\.|exhibit|form|part|rule|tier|level|stage|chapter
        |schedule|article|paragraph|appendix|footnote|phase|option|pillar|basel|asc|asu|ifrs|ias|sr|chunk|document
        |source|case|no\.|id"?:?|account|invoice|s&p|fortune|ftse|russell|.*(?<!\#)[#§]""",
    re.X,
)
_IN_A_WORD = re.compile(r"\w", re.ASCII)
_MARKER_GOES_ON = re.compile(r"[.)](?:[ \t]\s*\S|\*)")
_ENDS_NO_LABEL = tuple("=+-−×/,≈")
_NUMBER_OF = tuple(
    f"{thing} {words}"
    for thing in ("account", "loan", "card", "reference", "policy")
    for words in ("number", "ending", "ending in")
)
# Web addresses, times of day, numbers joined like a phone number, form names, and two names that read as amounts.
NOT_QUANTITIES = re.compile(
    r"""[:0-9](?:(?<=:)//\S++
      | (?<=\d)(?<![\w.,$€£]\d)(?:\d?:\d\d(?::\d\d)?\b|\d{0,9}(?:-\d{2,9}){2,9}\b|\d?-[A-Z]\b|\d\d\)\ ?\d{3}-\d{4}\b
          | (?:(?<=3)M|(?<=4)0[13]\(?[kKb]\)?)(?!\w|\ (?:shares|dollars|USD|units|customers))))""",
    re.X,
)


def is_identifier(text: str, start: int, end: int, number: re.Match[str], plain: bool) -> bool:
    """Whether the digits name something or number a list, rather than measure. A `plain` number has no unit."""
    before, after = text[max(0, start - 28) : start], text[end : end + 6]
    last = before[-1:]
    if start == number.start() and _IN_A_WORD.match(last):
        return True
    if end == number.end("number") and _IN_A_WORD.match(after):
        return True
    if not plain:
        return False
    digits = number["number"]
    if last in ("-", "/", ".") and (before[-2:-1].isalpha() or before[-2:-1] == HIDDEN):
        return not (before.lower().endswith(("mid-", "pre-", "post-", "end-")) and YEAR.fullmatch(digits))
    if digits.isdigit():
        if digits[0] == "0" and len(digits) > 1 and start == number.start():
            return True
        if len(digits) <= 2 and _is_marker(before, after, single=len(digits) == 1):
            return True
    if "," in digits:
        return False
    words = before.lower().rstrip(" ")
    if words.endswith(_ENDS_NO_LABEL):
        return False
    last_word = words.replace("\n", " ").rpartition(" ")[2].lstrip('(*"{')
    return bool(_LABELS.fullmatch(last_word)) or words.endswith(_NUMBER_OF)


def _is_marker(before: str, after: str, single: bool) -> bool:
    if before.endswith("(") and after.startswith(")"):
        return single
    opens_line = not before.rpartition("\n")[2].strip(" \t*#>-")
    return opens_line and bool(_MARKER_GOES_ON.match(after))
