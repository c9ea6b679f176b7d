from collections.abc import Mapping
from itertools import product

from harness.notebook.selfcheck import Compared, NotYet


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


def _verdict(ran: bool, flagged: bool, repeated: bool) -> str:
    if ran and repeated:
        return "ALERT"
    return "PASS" if ran and not flagged else "WATCH"


chance_to_see = Compared(
    lambda p, calls: 1 - p**calls - (1 - p) ** calls,
    product([0.0, 0.1, 0.5, 0.9, 1.0, 0.999], range(1, 7)),
    ("The calls could also all give the second answer.", lambda p, calls: 1 - p**calls),
    ("That is the chance that they do all agree.", lambda p, calls: p**calls + (1 - p) ** calls),
)
# Only a flag can repeat, so the exercise does not say what a repeat without one is.
verdict = Compared(
    _verdict,
    [(ran, *flags) for ran in (True, False) for flags in [(False, False), (True, False), (True, True)]],
    ("Deal with `ran` first.", lambda _, flagged, repeated: _verdict(True, flagged, repeated)),
)
