import re
from itertools import product

from harness.compliance import grade_draft
from harness.notebook.selfcheck import Compared, NotYet, lists

FACTORS = ["bankruptcy", "high credit utilization"]
_BANNED, _PROMISES = "race|gender|age|religion|nationality", "guaranteed|will be approved"
_WORDS = [*_BANNED.split("|"), "Age", "RACE", "mortgage", "grace", "agent", "racetrack", "engendered", "debt"]

whole_words = Compared(
    lambda text: bool(re.search(rf"(?i)\b({_BANNED})\b", text)),
    [(form.format(word),) for word in _WORDS for form in ("{}", "Your {}.", "{} is why", "Agency, ({}), average")],
    ("Match whole words only.", lambda text: bool(re.search(f"(?i){_BANNED}", text))),
    ("The word must end there too.", lambda text: bool(re.search(rf"(?i)\b({_BANNED})", text))),
    ("The word must start there too.", lambda text: bool(re.search(rf"(?i)({_BANNED})\b", text))),
    ("A word may have capitals.", lambda text: bool(re.search(rf"\b({_BANNED})\b", text))),
    ("Punctuation may touch the word.", lambda text: bool(set(text.lower().split()) & set(_BANNED.split("|")))),
)


def draft(text: str) -> None:
    if not isinstance(text, str):
        raise NotYet("Write the sentence as one string, in quotes.")
    for check in grade_draft(text, FACTORS).checks:
        if check.status != "passed":
            quoted = "".join(f' "{words}".' for words in check.evidence)
            tip = ' The check knows only common wordings, such as "near their limits".'
            raise NotYet(check.reason + quoted + (tip if check.name == "reasons_true" else ""))
    if re.search("utili[sz]ation", text, re.IGNORECASE):
        raise NotYet('The reasons are right, but a customer may not know the word "utilization".')


_PHRASES = ["guaranteed", "Guaranteed", "will be approved", "WILL BE APPROVED", "guarantor was approved", "will be"]
no_promises = Compared(
    lambda text, context: re.findall(f"(?i){_PROMISES}", text),
    product([", ".join(phrases) for phrases in lists(_PHRASES, 0, 3)], [None]),
    ("Pass `re.IGNORECASE`.", lambda text, context: re.findall(_PROMISES, text)),
    ("Return the words as they were written.", lambda text, context: re.findall(_PROMISES, text.lower())),
)
