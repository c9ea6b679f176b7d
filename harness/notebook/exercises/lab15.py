from datetime import date, datetime
from itertools import pairwise, product

from harness.notebook.selfcheck import Compared, NotYet, lists
from harness.notebook.traffic import NEW_MODEL, NEW_QUESTIONS

_Calls = list[tuple[str, str]]


def _after_largest(steps: list[int]) -> int:
    return 1 + steps.index(max(steps))


def _sizes(shares: list[int]) -> list[int]:
    return [abs(later - earlier) for earlier, later in pairwise(shares)]


def _new_answers(before: _Calls, after: _Calls) -> set[str]:
    return {case for case, _ in set(after) - set(before)}


def _moved(before: _Calls, after: _Calls) -> set[str]:
    return _new_answers(before, after) & dict(before).keys()


biggest_step = Compared(
    lambda shares: _after_largest(_sizes(shares)),
    [(shares,) for shares in lists([0, 40, 45, 70], 2, 5) if _sizes(shares).count(max(_sizes(shares))) == 1],
    ("A fall is a step too.", lambda shares: _after_largest([b - a for a, b in pairwise(shares)])),
    ("Give the week after the step, not the one before.", lambda shares: _after_largest(_sizes(shares)) - 1),
    ("Look for the biggest step, not the highest share.", lambda shares: shares.index(max(shares))),
)
moved = Compared(
    _moved,
    product(lists(product(["ann", "bo"], ["low", "high"]), 0, 2), repeat=2),
    ("An applicant who was not asked before has nothing to differ from.", _new_answers),
    ("Compare with every earlier rating, not only the last.", lambda old, new: _moved(list(dict(old).items()), new)),
    ("Look at every later rating, not only the last.", lambda old, new: _moved(old, list(dict(new).items()))),
    read=lambda got: set(got) if isinstance(got, list) and len(got) == len(set(got)) else got,
)


def swap_week(answer: object) -> str:
    try:
        day = datetime.fromisoformat(str(answer)).date()
    except ValueError:
        raise NotYet('Write a date in quotes, with the year first, such as `"2025-01-06"`.') from None
    if _is_in_week(day, NEW_QUESTIONS):
        raise NotYet("The ratings moved in that week, but so did the questions. Did any applicant get a new rating?")
    if not _is_in_week(day, NEW_MODEL):
        raise NotYet("No change began in that week. Choose among the dates that `trend` found.")
    return "From that week, the same questions got other answers."


def _is_in_week(day: date, monday: date) -> bool:
    return 0 <= (day - monday).days < 7
