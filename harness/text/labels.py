"""Which of a set of labels a reply in prose decides on."""

import re
from functools import lru_cache

_DECISION_WORDS = "decision|answer|verdict|recommendation|rating|classification|label|conclusion|category|outcome"
_DOUBT = re.compile(
    r"(?:\b(?:not|never|neither|nor|cannot|unable|unlikely|if|unless|whether|either|than|instead of|no longer)|n['’]t)"
    r"\b(?:(?!\bbut\b|\bso\b)[^.,;:!?\n])*+\Z|\b(?:non-|no )\Z",
    re.I,
)
_DENIED = re.compile(r"(?: risk)?(?:\?| (?:is|would be|was)(?: not|n['’]t| unlikely| wrong| incorrect)\b)", re.I)
_ALTERNATIVE = re.compile(r"(?: risk)?[\s,(-]*+(?:or|to|and|/|\||,|-|–)[\s-]*+(?:(?:maybe|perhaps|possibly) )?", re.I)
_STANDS_ALONE = re.compile(
    r"(?: risk)?[ \t]*+(?:[.,;:!(\r\n–—]|- |\Z|(?:because|given|since|as|due|based|for|with)\b)", re.I
)
# These describe incomes and scores as readily as risks, so in lower case they need the field's name beside them.
_DEGREES = frozenset({"low", "medium", "moderate", "high", "good", "bad", "poor", "fair", "no", "none", "other"})


@lru_cache(maxsize=64)
def _decision_patterns(field: str, labels: tuple[str, ...]) -> tuple[list[str], list[re.Pattern[str]]]:
    ordered = sorted((label for label in labels if label.strip()), key=len, reverse=True)
    spellings = ("[ _-]".join(map(re.escape, re.split(r"[ _-]", label))) for label in ordered)
    mention = "|".join(f"({spelling})" for spelling in spellings) or "(?!)"
    names = "|".join([*re.findall(r"[^\W_]{3,}", field), _DECISION_WORDS])
    cue = rf"\b(?:{names})(?: level)?\s*(?:[:=-]|is:?|of|as|would be)\s*(?:an? )?\Z"
    names_field = rf"[ -](?:credit |default )?(?:{names}|risk)\b"
    return ordered, [re.compile(pattern, re.I) for pattern in (rf"(?<!\w)(?:{mention})(?!\w)", cue, names_field)]


def label_in_prose(text: str, field: str, labels: tuple[str, ...]) -> str | None:
    """A label that is announced ("Decision: X") or opens the reply outranks one that is only mentioned."""
    ordered, (mention, cue, names_field) = _decision_patterns(field, labels)
    text = re.sub(r'[*`"“”#]', "", text).replace(field, field.replace("_", " ")).strip()
    announced, mentioned, doubted = set(), set(), set()
    for found in mention.finditer(text):
        label, before = ordered[(found.lastindex or 1) - 1], text[max(0, found.start() - 60) : found.start()]
        if _DOUBT.search(before) or _DENIED.match(text, found.end()):
            doubted.add(label)
        elif (joint := _ALTERNATIVE.match(text, found.end())) and _offers_another(text, joint.end(), mention, found):
            return None
        else:
            word, alone = found[0], _STANDS_ALONE.match(text, found.end())
            distinctive = len(word) > 1 and (word.isupper() or word.casefold() not in _DEGREES)
            if (alone or distinctive) if cue.search(before) else (alone and not before):
                announced.add(label)
            elif distinctive or names_field.match(text, found.end()) or (alone and word == label and word.isupper()):
                mentioned.add(label)
    given = announced or mentioned
    return given.pop() if len(given) == 1 and (announced or not given & doubted) else None


def _offers_another(text: str, position: int, mention: re.Pattern[str], first: re.Match[str]) -> bool:
    other = mention.match(text, position)
    return bool(other and other.lastindex != first.lastindex and first[0].isupper() == other[0].isupper())
