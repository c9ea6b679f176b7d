from collections.abc import Sequence
from itertools import product

from harness.notebook.selfcheck import Compared, lists


def _with_over(votes: Sequence[str | None], bar: float) -> str | None:
    return next((vote for vote in votes if vote is not None and votes.count(vote) > bar), None)


def _verdict(low: int, high: int, margin: int) -> str:
    if low > -margin:
        return "no worse"
    return "worse" if high < -margin else "undecided"


majority = Compared(
    lambda votes, most: _with_over(votes, most / 2),
    [(votes, most) for most in (3, 4, 5) for votes in lists(["card", "pension", None], 1, most)],
    ("Exactly half is not a majority.", lambda votes, most: _with_over(votes, most / 2 - 0.1)),
    ("The bar is half of `most`, not of the votes so far.", lambda votes, _: _with_over(votes, len(votes) / 2)),
)
vote_of_three = Compared(
    lambda p: p**3 + 3 * p**2 * (1 - p),
    product([0.0, 0.1, 0.25, 0.5, 0.8, 1.0]),
    ("The one wrong vote can come first, second or third.", lambda p: p**3 + p**2 * (1 - p)),
    ("All three may be right, too.", lambda p: 3 * p**2 * (1 - p)),
)
verdict = Compared(
    _verdict,
    [(low, high, margin) for low, high, margin in product(range(-7, 8), range(-7, 8), (2, 5)) if low < high],
    ("The line is at minus the margin.", lambda low, high, margin: _verdict(low, high, -margin)),
    ("A loss within the margin is accepted, so the line is not at 0.", lambda low, high, _: _verdict(low, high, 0)),
)
