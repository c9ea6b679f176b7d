from itertools import product
from typing import Any

from harness.notebook.exercises import lab09
from harness.notebook.selfcheck import Compared, NotYet, attempted, lists

_SETTINGS = {"temperature": (int, float), "concurrency": (int,), "flash_attention": (bool,), "prompt_cache": (bool,)}

near_ties = Compared(
    lambda gaps, margin: [at for at, gap in enumerate(gaps) if gap < margin],
    product(lists([0.0, 0.1, 0.3, 2.0], 0, 4), [0.1, 0.5]),
    ("A gap that equals the margin is not below it.", lambda gaps, m: [at for at, g in enumerate(gaps) if g <= m]),
    ("Give positions, not the gaps themselves.", lambda gaps, m: [g for g in gaps if g < m]),
    ("`index` finds only the first of two equal gaps.", lambda gaps, m: [gaps.index(g) for g in gaps if g < m]),
)


def steady_settings(settings: Any) -> str:
    if not isinstance(settings, dict) or settings.keys() != _SETTINGS.keys():
        raise NotYet(f"Give a dictionary with just these four: {', '.join(_SETTINGS)}.")
    if any(type(attempted(settings[name])) not in kinds for name, kinds in _SETTINGS.items()):
        raise NotYet("As in the example, give a number, a whole number, and `True` or `False` twice, with no quotes.")
    if settings["concurrency"] < 1 or settings["temperature"] < 0:
        raise NotYet("The least `concurrency` is 1, for one request at a time, and the least `temperature` is 0.")
    if settings["temperature"] != 0:
        raise NotYet("Above temperature 0, tokens are drawn at random.")
    if settings["prompt_cache"]:
        raise NotYet("With the cache on, the first request is computed one way and its repeats another.")
    if settings["concurrency"] != 1 and settings["flash_attention"]:
        raise NotYet("Flash attention adds differently in different batches. Drop it, or stop batching.")
    if settings["concurrency"] == 1:
        return "Each request runs alone and from scratch. Another way keeps the batching."
    return "You keep the batching, without the two speed-ups. Another way runs each request alone."


cheapest_steady = Compared(
    lambda results: lab09.choose.reference(results, floor=1),
    [(results,) for results, floor in lab09.choose.inputs if floor == 1],
    ("Only a run whose identity is 1 is steady.", lambda results: lab09.choose.reference(results, floor=0)),
)
