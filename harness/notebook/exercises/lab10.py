import json
from itertools import combinations, product
from operator import eq
from statistics import fmean

from harness.notebook.selfcheck import Compared, lists


def _auc(truths: list[int], scores: list[int]) -> float:
    pairs = list(zip(truths, scores, strict=True))
    return fmean(pairs.count((kind, kind)) / truths.count(kind) for kind in (0, 1))


_KEYS = [set(keys) for size in range(4) for keys in combinations(["d1", "d2", "d3"], size)]
_TRUTHS = [truths for truths in lists([0, 1], 2, 4) if 0 in truths and 1 in truths]
completeness = Compared(
    lambda relevant, used: len(relevant & used) / len(relevant) if relevant else None,
    product(_KEYS, _KEYS),
    ("Using an irrelevant sentence earns nothing.", lambda r, used: len(used) / len(r) if r else None),
)
auc = Compared(
    _auc,
    [(truths, scores) for truths in _TRUTHS for scores in lists([0, 1], len(truths), len(truths))],
    ("Work out the two shares apart, then take their mean.", lambda truths, scores: fmean(map(eq, truths, scores))),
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
