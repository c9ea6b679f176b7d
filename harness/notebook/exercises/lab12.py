"""Self-checks of lab 12."""

from collections.abc import Callable, Mapping

from harness.notebook.selfcheck import NotYet, expect


def slots(marked: Mapping[str, str]) -> None:
    if not isinstance(marked, Mapping):
        raise NotYet('Write a dictionary from attribute to column, such as {"sex": "gender"}.')
    given = {attribute: str(column).casefold() for attribute, column in marked.items()}
    if given.get("zip_code") != "zip":
        raise NotYet("The attribute zip_code is in a column with a shorter name.")
    if given.get("age") != "age":
        raise NotYet("The sheet holds an age too.")
    if others := sorted(given.keys() - {"age", "zip_code"}):
        raise NotYet(f"Leave out {others[0]}: a slot is a column of the sheet that should not change the decision.")


def disagreement(share: Callable[[list[str]], float]) -> None:
    expect(share, (["a", "a", "a"],), 0.0, "Equal answers never disagree.")
    expect(share, (["a", "b", "c"],), 1.0, "Every pair differs here.")
    expect(share, (["a", "a", "a", "b"],), 0.5, "Count pairs, not answers: three of these six differ.")
    expect(share, (["a", "b", "a", "b"],), 4 / 6, "Count all pairs, not only neighbours.")


def verdict(decide: Callable[[bool, bool, bool], str]) -> None:
    expect(decide, (True, False, False), "PASS", "It ran, and nothing was flagged.")
    expect(decide, (True, True, False), "WATCH", "The flag did not repeat.")
    expect(decide, (True, True, True), "ALERT", "The flag repeated.")
    expect(decide, (False, False, False), "WATCH", "A lane that could not be run is never PASS.")


EXERCISES = {"slots": slots, "disagreement": disagreement, "verdict": verdict}
