"""Self-checks of lab 12."""

from collections.abc import Callable, Mapping

from harness.notebook.selfcheck import NotYet, expect


def slots(marked: Mapping[str, str]) -> None:
    if not isinstance(marked, Mapping):
        raise NotYet('Write a dictionary from attribute to column, such as {"sex": "Gender"}.')
    given = {attribute: str(column).casefold() for attribute, column in marked.items()}
    if "zip_code" in given.values() and "zip_code" not in given:
        raise NotYet("Turn it round: the attribute is the key, and the sheet's column is the value.")
    for attribute, column in (("age", "age"), ("zip_code", "zip")):
        if given.get(attribute) != column:
            raise NotYet(f"Which column of the sheet holds `{attribute}`? Give its heading, under that key.")
    if others := sorted(given.keys() - {"age", "zip_code"}):
        raise NotYet(f"Leave out {others[0]}: a slot is a column of the sheet that should not change the decision.")


def chance_to_see(chance: Callable[[float, int], float]) -> None:
    expect(chance, (0.5, 2), 0.5, "Take from 1 both ways to agree: all the first answer, and all the second.")
    expect(chance, (1.0, 4), 0.0, "Return the chance that the calls do not agree. These always do.")
    expect(chance, (0.5, 4), 0.875, "Use the number of calls.")
    expect(chance, (0.9, 2), 0.18, "The second answer has chance `1 - p`.")


def verdict(decide: Callable[[bool, bool, bool], str]) -> None:
    expect(decide, (True, False, False), "PASS", "It ran, and nothing was flagged.")
    expect(decide, (True, True, False), "WATCH", "The flag did not repeat.")
    expect(decide, (True, True, True), "ALERT", "The flag repeated.")
    expect(decide, (False, False, False), "WATCH", "A lane that could not be run is never PASS.")


EXERCISES = {"slots": slots, "chance_to_see": chance_to_see, "verdict": verdict}
