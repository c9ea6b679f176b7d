from itertools import combinations, pairwise, permutations, product
from statistics import fmean

from harness.notebook.selfcheck import Compared, lists


def _fastest(models: dict[str, tuple[float, int]], floor: float) -> str | None:
    times = {name: seconds for name, (share, seconds) in models.items() if share >= floor}
    return min(times, key=times.__getitem__, default=None)


_FIGURES = [(0.4, 1), (0.99, 2), (1.0, 3), (0.8, 4), (1.0, 10)]
_MODELS = [dict(zip("bca", models, strict=False)) for size in range(4) for models in permutations(_FIGURES, size)]
choose = Compared(
    _fastest,
    product(_MODELS, [0.3, 0.4, 0.8, 0.85, 1]),
    ("Exactly reaching the floor is enough.", lambda models, floor: _fastest(models, floor + 1e-9)),
    ("Leave out those below the floor.", lambda models, floor: _fastest(models, 0)),
)
between = Compared(
    lambda ours, theirs: fmean(a != b for a, b in product(ours, theirs)),
    product(lists("abc", 1, 3), repeat=2),
    ("Pair each answer with every one of theirs.", lambda o, t: fmean(a != b for a, b in zip(o, t, strict=False))),
    ("The number of pairs is not always four.", lambda o, t: sum(a != b for a, b in product(o, t)) / 4),
)
within = Compared(
    lambda answers: fmean(a != b for a, b in combinations(answers, 2)),
    product(lists("abc", 2, 5)),
    ("Do not pair an answer with itself.", lambda answers: fmean(a != b for a, b in product(answers, answers))),
    ("Count all pairs, not only neighbours.", lambda answers: fmean(a != b for a, b in pairwise(answers))),
)
