"""Rules on the words of an answer: length, terms and personal data."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping

from harness.checks import FAILED, PASSED, Check
from harness.display import counted, first_few, listed
from harness.errors import InputError, unknown
from harness.text.pii import find_pii

LIMITS = ("min_words", "max_words")
_MOST_NAMED = 10

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrt"\\/])+')
_DECORATION = re.compile(r"[*`\xad\u200b-\u200d\u2060\ufeff]|(?<!\w)_++|(?<!_)_++(?!\w)")
# A hyphen between words, but not a minus sign.
_HYPHEN = re.compile(r"(?<=\w)[-\u2010\u2011](?=\w)")
_ENDING = re.compile(r"(?:e?s|(?<=e)d|ed|ing)\b")
_NUMBER_GOES_ON = re.compile(r"\d[.,]\d")


def length_rule(limits: object) -> Callable[[str], Check]:
    if not isinstance(limits, Mapping) or not limits:
        raise InputError(f'`length` must look like {{"min_words": 10, "max_words": 200}}, not {limits!r:.80}.')
    for name, limit in limits.items():
        if name not in LIMITS:
            raise unknown("`length` limit", name, LIMITS)
        if isinstance(limit, bool) or not isinstance(limit, int | float) or limit < 0 or limit % 1:
            raise InputError(f"`length`: {name} must be a whole number, 0 or more, without quotes, not {limit!r:.80}.")
    fewest, most = limits.get("min_words", 0), limits.get("max_words", float("inf"))
    if fewest > most:
        raise InputError(f"`length`: min_words ({fewest}) is above max_words ({most}), so nothing could pass.")

    def check(text: str) -> Check:
        # Bullets, dashes and braces are not words.
        words = sum(word.isalnum() or any(map(str.isalnum, word)) for word in _unescaped(text).split())
        size = counted(words, "word")
        if words < fewest:
            return Check("length", FAILED, f"{size}; the minimum is {fewest}.")
        if words > most:
            return Check("length", FAILED, f"{size}; the maximum is {most}.")
        return Check("length", PASSED, f"{size}.")

    return check


def must_contain(terms: object) -> Callable[[str], Check]:
    return _terms_rule("must_contain", terms)


def must_not_contain(terms: object) -> Callable[[str], Check]:
    return _terms_rule("must_not_contain", terms)


def _terms_rule(key: str, terms: object) -> Callable[[str], Check]:
    """`must_contain` wants all of the terms, `must_not_contain` none."""
    if not isinstance(terms, list | tuple) or not terms or not all(isinstance(term, str) for term in terms):
        raise InputError(f'`{key}` must be a list of terms in quotes, such as ["APR", "2024"], not {terms!r:.80}.')
    folded = {term: _folded(term) for term in terms}
    if not all(folded.values()):
        raise InputError(f"`{key}` holds a blank term. Remove it, or use `regex` to look for a symbol.")
    wanted = key == "must_contain"
    good, bad = ("Contains", "Missing") if wanted else ("Contains none of", "Contains")
    passed = Check(key, PASSED, f"{good}: {_listed(terms)}.")

    def check(text: str) -> Check:
        text = _folded(_unescaped(text))
        wrong = [term for term, plain in folded.items() if _contains(text, plain) != wanted]
        return Check(key, FAILED, f"{bad}: {_listed(wrong)}.") if wrong else passed

    return check


def no_pii(text: str) -> Check:
    findings = find_pii(text)
    if not findings:
        return Check("no_pii", PASSED, "No SSN, card number, IBAN, phone number or email address.")
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings))
    shown = first_few([finding.masked for finding in findings], _MOST_NAMED)
    return Check("no_pii", FAILED, f"Holds personal data: {kinds}.", tuple(shown))


def _listed(terms: list[str] | tuple[str, ...]) -> str:
    return listed(map(repr, terms), _MOST_NAMED)


def _unescaped(text: str) -> str:
    r"""JSON's escapes as a reader would see them; otherwise "\nguaranteed" holds no word "guaranteed"."""
    if "\\" not in text or '"' not in text:
        return text
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)


def _folded(text: str) -> str:
    """Without the differences that a reader ignores: case, spacing, emphasis, hyphens and the style of apostrophe."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    if not text.isascii() or "*" in text or "_" in text or "`" in text:
        text = _DECORATION.sub("", text)
    return " ".join(_HYPHEN.sub(" ", text).split())


def _contains(text: str, term: str) -> bool:
    start = text.find(term)
    while start >= 0:
        end = start + len(term)
        ending = _ENDING.match(text, end) if len(term) > 3 and term[-1].isalpha() else None
        if _is_boundary(text, start) and _is_boundary(text, ending.end() if ending else end):
            return True
        start = text.find(term, start + 1)
    return False


def _is_boundary(text: str, position: int) -> bool:
    """False inside a word, and inside a number: "1,500" does not contain "500"."""
    if position in (0, len(text)):
        return True
    if any(_NUMBER_GOES_ON.match(text, start) for start in (position - 2, position - 1) if start >= 0):
        return False
    return not all(map(_is_in_word, text[position - 1 : position + 1]))


def _is_in_word(character: str) -> bool:
    # Chinese and Japanese, which are written in wide characters, put no space between words.
    return unicodedata.category(character)[0] in "LMN" and unicodedata.east_asian_width(character) != "W"
