import json
from itertools import product
from statistics import fmean

from harness.notebook.selfcheck import Compared, lists

_KEYS = [set(keys) for keys in lists(["d1", "d2", "d3"], 0, 3) if keys == sorted(set(keys))]
completeness = Compared(
    lambda relevant, used: len(relevant & used) / len(relevant) if relevant else None,
    product(_KEYS, _KEYS),
    ("Using an irrelevant sentence earns nothing.", lambda r, used: len(used) / len(r) if r else None),
)
auc = Compared(
    lambda truths, scores: fmean(fmean(s == t for t, s in zip(truths, scores, strict=True) if t == k) for k in (0, 1)),
    [(t, s) for t, s in product(lists([0, 1], 2, 4), repeat=2) if len(t) == len(s) and 0 in t and 1 in t],
    ("Work out the two shares apart, then take their mean.", lambda t, s: fmean(map(int.__eq__, t, s))),
)


def _reply(labels: list[bool]) -> str:
    """A constructed reply of a judge."""
    answer = {f"a{number}": {"uses": ["d1"], "supported": label} for number, label in enumerate(labels, 1)}
    return json.dumps({"relevant": ["d1"], "answer": answer})


_GRADES = {_reply(labels): int(all(labels)) for labels in lists([True, False], 1, 3)}
adherence = Compared(
    _GRADES.get,
    product([*_GRADES, _reply([True])[:30], _reply([False])[:-1], ""]),
    ("A reply that is not JSON is no grade, neither 0 nor 1.", lambda reply: _GRADES.get(reply, 0)),
)
