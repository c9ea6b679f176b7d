"""Self-checks of lab 08."""

from collections.abc import Callable
from typing import Any

from harness.gating import Thresholds
from harness.notebook.selfcheck import NotYet, expect


def every_case(function: Callable[..., Any]) -> None:
    expect(function, ([1.0, 0.95], 0.9), True)
    expect(function, ([1.0] * 9 + [0.5], 0.9), False, "The mean is 0.95, but one case is at 0.5.")
    expect(function, ([0.75, 1.0], 0.75), True, "A case exactly on the threshold passes.")
    expect(lambda *given: bool(function(*given)), ([], 0.9), False, "No data is not a pass, and `all([])` is True.")


def policy(options: Any) -> None:
    if not isinstance(options, dict):
        raise NotYet('Give a dict of the gate\'s keywords, such as {"min_answers": 16}.')
    if isinstance(share := options.get("min_facts"), int | float) and share > 1:
        raise NotYet(f"`min_facts` is a share from 0 to 1, such as 0.5 for half, not {share}.")
    chosen = Thresholds.of(options)
    wanted = {
        "identity": ((0,), "Wording is free, so switch `min_identity` off, with 0."),
        "facts": ((0.75,), "Three answers in four must state the same facts: `min_facts` is a share."),
        "decisions": ((None, 1), "No decision may flip."),
        "schema": ((None, 1), "Every answer must fit the schema."),
        "accuracy": ((0,), "A person checks the next step, so switch `min_accuracy` off, with 0."),
    }
    for name, (allowed, hint) in wanted.items():
        if chosen.share(name) not in allowed:
            raise NotYet(hint)
    if chosen.min_answers != 16 or chosen.allow_refusals:
        raise NotYet("The policy loosens nothing else: 16 answers, and no run of refusals.")


def blocks_merge(function: Callable[..., Any]) -> None:
    expect(function, (0,), False, "0 means that the gate passed.")
    expect(function, (1,), True)
    expect(function, (2,), True, "2 means that the gate could not read its input, so nothing was shown to pass.")
    expect(function, (130,), True, "An interrupted gate has not passed either.")
    expect(function, (137,), True, "This gate was killed for want of memory. Only 0 is a pass.")


EXERCISES = {"every_case": every_case, "policy": policy, "blocks_merge": blocks_merge}
