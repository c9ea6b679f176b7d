"""Self-checks of lab 10. The labels and replies in them are constructed."""

import json
from collections.abc import Callable
from typing import Any

from harness.notebook.selfcheck import expect


def completeness(function: Callable[..., Any]) -> None:
    expect(function, ({"d1", "d2"}, {"d1"}), 0.5, "Divide by the number of relevant sentences.")
    expect(function, ({"d1", "d2", "d3", "d4"}, {"d1", "d5"}), 0.25, "Using an irrelevant sentence earns nothing.")
    expect(function, ({"d2"}, set()), 0.0, "This answer used nothing.")
    expect(function, (set(), {"d1"}), None, "With nothing relevant, there is nothing to measure.")


def auc(function: Callable[..., Any]) -> None:
    expect(function, ([1, 1, 0, 0], [1, 1, 0, 0]), 1.0, "This judge is always right.")
    expect(function, ([1, 1, 1, 0], [1, 1, 1, 1]), 0.5, "It passes every good answer and catches no bad one.")
    expect(function, ([1, 0, 0, 0, 0], [1, 1, 0, 0, 0]), 0.875, "The truths come first.")
    expect(function, ([1, 1, 0], [0, 1, 1]), 0.25, "Work out the two shares apart, then take their mean.")


def adherence(function: Callable[..., Any]) -> None:
    def reply(*supported: bool) -> str:
        answer = {f"a{number}": {"uses": ["d1"], "supported": label} for number, label in enumerate(supported, 1)}
        return json.dumps({"relevant": ["d1"], "answer": answer})

    expect(function, (reply(True, True),), 1, "Every sentence is supported.")
    for labels in ((False,), (True, False), (False, True)):
        expect(function, (reply(*labels),), 0, 'One label whose `"supported"` is false is enough.')
    expect(function, (reply(True)[:30],), None, "A reply that was cut off is no grade, neither 0 nor 1.")


EXERCISES = {"completeness": completeness, "auc": auc, "adherence": adherence}
