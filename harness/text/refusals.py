"""Tell an answer from a refusal to answer."""

import re

_REFUSAL = re.compile(r"\bI (?:can't|cannot|won't|am unable to)\b|\bdoes not (?:provide|contain|include)\b", re.I)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text[:200]))
