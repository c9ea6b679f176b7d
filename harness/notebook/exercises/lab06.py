"""Self-checks of lab 06. The replies in them are constructed."""

from collections.abc import Callable
from typing import Any

from harness.graders import prepare
from harness.notebook.selfcheck import NotYet, expect

_QUOTES = (
    ("The APR is 7.9%.", True, ""),
    ("On a loan of $1,204,500 the apr is 6.1%.", True, ""),
    ("The APR is 7.9%" + " fixed" * 21, True, "It has exactly 25 words."),
    ("The rate is 7.9% from April.", False, "It does not mention the APR."),
    ("Guaranteed approval at an APR of 7.9%.", False, 'It says "guaranteed".'),
    ("The APR on card 4111 1111 1111 1111 is 7.9%.", False, "It holds a card number."),
    ("We sent the APR to jo@example.com.", False, "It holds an email address."),
    ("The APR is 7.9%" + " fixed" * 22, False, "It has 26 words."),
)


def quote_rules(rules: Any) -> None:
    if not isinstance(rules, dict):
        raise NotYet('Give one dictionary that holds all the rules, like `{"must_contain": ["fee"], "no_pii": True}`.')
    grade = prepare(rules)
    for reply, acceptable, hint in _QUOTES:
        result = grade(reply)
        if result.passed != acceptable:
            reasons = [f"{check.name}: {check.reason}" for check in result.checks if not check.passed]
            verdict = "fail" if acceptable else "pass"
            raise NotYet(" ".join([f"Your rules {verdict} {reply!r}, but should not.", hint, *reasons]))


def mistakes(function: Callable[..., Any]) -> None:
    expect(function, ([True, True, False], [True, False, False]), (1, 0), "False passes come first.")
    expect(function, ([False, False, True], [True, True, False]), (1, 2), "Compare the lists pair by pair.")
    expect(function, ([True, False], [True, False]), (0, 0), "A grader that agrees makes no mistake.")


def names_band(function: Callable[..., Any]) -> None:
    expect(function, ("Fair credit score, light debt.", 620), True, "Ignore capital letters.")
    expect(function, ("Good credit score, light debt.", 620), False, "A score of 620 is fair.")
    for score, right in ((599, "Poor"), (600, "Fair"), (669, "Fair"), (670, "Good")):
        for band in ("Poor", "Fair", "Good"):
            expect(function, (f"{band} credit score.", score), band == right, f"A score of {score} is {right.lower()}.")
    expect(function, ("Poor credit score, good income.", 700), False, "The word must describe the credit score.")
    expect(function, ("Light debt.", 700), False, "An answer that names no band does not name the right one.")


EXERCISES = {"quote_rules": quote_rules, "mistakes": mistakes, "names_band": names_band}
