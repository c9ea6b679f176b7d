from itertools import product
from typing import Any

from harness.graders import prepare
from harness.notebook.selfcheck import Compared, NotYet, lists

# These replies are constructed. The longest good one has 25 words, and the longest bad one 26.
_GOOD = ["The APR is 7.9%.", "On a loan of $1,204,500 the apr is 6.1%.", "The APR is 7.9%" + " fixed" * 21]
_BAD = {
    "A reply must mention the APR.": ["The rate is 7.9%.", "The rate is 7.9% from April."],
    'A reply must not say "guaranteed".': ["The APR is guaranteed.", "Guaranteed approval at an APR of 7.9%."],
    "A reply must hold no personal data.": ["The APR on card 4111 1111 1111 1111.", "APR sent to jo@example.com."],
    "A reply must be 25 words at most.": ["The APR is 7.9%" + " fixed" * 22],
}


def quote_rules(rules: Any) -> None:
    if not isinstance(rules, dict):
        raise NotYet('Give one dictionary that holds all the rules, like `{"must_contain": ["fee"], "no_pii": True}`.')
    grade = prepare(rules)
    for reply in _GOOD:
        reasons = [f"{check.name}: {check.reason}" for check in grade(reply).checks if not check.passed]
        if reasons:
            raise NotYet(" ".join([f"Your rules fail {reply!r}, but should not.", *reasons]))
    for rule, replies in _BAD.items():
        if passed := [reply for reply in replies if grade(reply).passed]:
            raise NotYet(f"Your rules pass {passed[0]!r}, but should not. {rule}")


def _mistakes(verdicts: list[bool], truths: list[bool]) -> tuple[int, int]:
    pairs = list(zip(verdicts, truths, strict=True))
    return pairs.count((True, False)), pairs.count((False, True))


def _band(score: int) -> str:
    if score < 600:
        return "poor"
    return "fair" if score < 670 else "good"


mistakes = Compared(
    _mistakes,
    [pair for size in range(5) for pair in product(lists([True, False], size, size), repeat=2)],
    ("False passes come first.", lambda verdicts, truths: _mistakes(truths, verdicts)),
)
_BANDS = ["Poor", "Fair", "Good", "poor", "fair", "good"]
_SAID = [f"{band} {rest}." for band, rest in product(_BANDS, ["credit score", "income", "credit score, good income"])]
names_band = Compared(
    lambda answer, score: f"{_band(score)} credit score" in answer.lower(),
    product([*_SAID, "Light debt.", "Light debt and a fair credit score."], [500, 599, 600, 669, 670, 800]),
    ("Ignore capital letters.", lambda answer, score: f"{_band(score)} credit score" in answer),
    ('The word must come before "credit score".', lambda answer, score: _band(score) in answer.lower()),
)
