from typing import Any

from harness.notebook.selfcheck import expect


def choose(function: Any) -> None:
    candidates = {"a": (0.4, 1), "b": (0.9, 5), "c": (0.8, 3)}
    expect(function, (candidates, 0.85), "b", "Leave out those below the floor.")
    expect(function, (candidates, 0.8), "c", "Reaching the floor is enough; then the fastest wins.")
    expect(function, (candidates, 0.95), None, "None is good enough here.")


def between(function: Any) -> None:
    expect(function, (["a", "a"], ["a", "b"]), 0.5)
    expect(function, (["a", "b"], ["a", "b"]), 0.5, "Pair each with every one, not just with its opposite number.")
    expect(function, (["a"], ["b", "c", "d", "a"]), 0.75, "The sides need not be equally long.")


def within(function: Any) -> None:
    expect(function, (["a", "a", "b"],), 2 / 3, "Do not pair an answer with itself.")
    expect(function, (["a", "b", "a", "a"],), 0.5, "Count all pairs, not only neighbours.")
    expect(function, (["a", "a"],), 0.0)


EXERCISES = {"choose": choose, "between": between, "within": within}
