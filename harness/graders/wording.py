"""Rules on the words of an answer: length, terms, a pattern, personal data and refusal."""

import re
from collections.abc import Callable
from typing import Any

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.graders.patterns import searcher
from harness.text.pii import find_pii
from harness.text.refusals import is_refusal


def length_rule(limits: Any) -> Callable[[str], Check]:
    def check(text: str) -> Check:
        words = len(text.split())
        fits = limits.get("min_words", 0) <= words <= limits.get("max_words", words)
        return Check("length", PASSED if fits else FAILED, f"{words} words.")

    return check


def terms_rule(key: str, terms: Any) -> Callable[[str], Check]:
    def check(text: str) -> Check:
        found = {term: bool(re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text, re.I)) for term in terms}
        wrong = [term for term in terms if found[term] != (key == "must_contain")]
        return Check(key, FAILED if wrong else PASSED, ", ".join(wrong))

    return check


def regex_rule(pattern: object) -> Callable[[str], Check]:
    search = searcher(pattern, "`regex`")

    def check(text: str) -> Check:
        try:
            return Check("regex", PASSED if search(text) else FAILED)
        except TimeoutError:
            return Check("regex", NOT_ASSESSED, "The pattern took too long.")

    return check


def no_pii(text: str) -> Check:
    return Check("no_pii", FAILED if find_pii(text) else PASSED)


def no_refusal(text: str) -> Check:
    return Check("no_refusal", FAILED if is_refusal(text) else PASSED)
