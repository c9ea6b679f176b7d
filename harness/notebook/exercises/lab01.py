from typing import Any

from harness.notebook.selfcheck import expect


def identity(function: Any) -> None:
    expect(function, (["a", "a", "a", "b"],), 0.75, "Give a share from 0 to 1.")
    expect(function, (["b", "a", "a", "a", "a"],), 0.8, "The first answer need not be the commonest.")
    expect(function, (["a", "b", "c", "d"],), 0.25, "Even here, one answer equals the commonest: itself.")
    expect(function, (["a", "a"],), 1.0)


def repeats_needed(function: Any) -> str:
    for target, repeats in ((0.8, 16), (0.5, 4), (0.95, 73), (0.99, 381)):
        expect(function, (target,), repeats, "Stop at the first `n` for which `rate(n, n).low` reaches the target.")
    return "By your function, a claim of 95% takes 73 identical answers, and 99% takes 381."


def is_material(function: Any) -> None:
    expect(function, (106, 100, 0.05), True)
    expect(function, (1040, 1000, 0.05), False, "The threshold is a share of the reference.")
    expect(function, (90, 100, 0.05), True, "A fall counts as much as a rise.")
    expect(function, (-102, -100, 0.05), False, "Use the size of the reference, without its sign.")
    expect(
        function, (42, -42, 0.05), True, "A loss became a profit. Use `abs` on the difference, and on the reference."
    )
    expect(function, (106, 100, 0.1), False, "Use the threshold that is passed in.")
    expect(function, (5, 0, 0.05), True, "Any move away from zero is material.")


EXERCISES = {"identity": identity, "repeats_needed": repeats_needed, "is_material": is_material}
