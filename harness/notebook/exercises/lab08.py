from itertools import product
from typing import Any

from harness.gating import Thresholds
from harness.notebook.selfcheck import Compared, NotYet, lists

every_case = Compared(
    lambda shares, least: min(shares, default=-1) >= least,
    product(lists([0.0, 0.5, 0.75, 1.0], 0, 3), [0.0, 0.7, 0.75, 1.0]),
    ("No data is not a pass, and `all([])` is True.", lambda shares, least: min(shares, default=1) >= least),
    ("A case exactly on the threshold passes.", lambda shares, least: min(shares, default=-1) > least),
    read=bool,
)


def policy(options: Any) -> None:
    if not isinstance(options, dict):
        raise NotYet('Give a dict of the gate\'s keywords, such as {"min_answers": 16}.')
    share = options.get("min_facts")
    if isinstance(share, int | float) and share > 1:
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


blocks_merge = Compared(
    lambda code: code != 0,
    product([*range(256), -11]),
    ("After bad input or an interruption, nothing was shown to pass.", lambda code: code == 1),
    ("A crash can give any other number.", lambda code: code in (1, 2, 130)),
    ("A crash can give a negative number too.", lambda code: code > 0),
    read=bool,
)
