"""Self-checks of lab 09."""

from typing import Any

from harness.notebook.selfcheck import expect


def choose(function: Any) -> None:
    candidates = {"a": (0.4, 1), "b": (0.9, 5), "c": (0.8, 3)}
    expect(function, (candidates, 0.85), "b", "Leave out those below the floor.")
    expect(function, (candidates, 0.7), "c", "Of those that are good enough, take the one with the fewest seconds.")
    expect(function, (candidates, 0.3), "a", "The fastest wins, however little it clears the floor by.")
    expect(function, (candidates, 0.8), "c", "Exactly reaching the floor is enough.")
    expect(function, ({"a": (0.9, 2), "b": (0.8, 4)}, 0.8), "a", "The more accurate one can be the faster.")
    expect(function, (candidates, 0.95), None, "No model reaches this floor.")


def between(function: Any) -> None:
    expect(function, (["a", "a"], ["a", "b"]), 0.5, "Divide by the number of pairs.")
    expect(function, (["a", "b"], ["a", "b"]), 0.5, "Pair each with every one, not just with its opposite number.")
    expect(function, (["a"], ["b", "c", "d", "a"]), 0.75, "The sides need not be equally long.")


def within(function: Any) -> None:
    expect(function, (["a", "a", "b"],), 2 / 3, "Do not pair an answer with itself.")
    expect(function, (["a", "b", "a", "a"],), 0.5, "Count all pairs, not only neighbours.")
    expect(function, (["a", "a"],), 0.0)


EXERCISES = {"choose": choose, "between": between, "within": within}
