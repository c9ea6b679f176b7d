from itertools import count, product

from harness.core.stats import wilson
from harness.notebook.selfcheck import Compared, lists

identity = Compared(
    lambda answers: max(map(answers.count, answers)) / len(answers),
    product(lists("abc", 1, 5)),
    ("The first answer need not be the commonest.", lambda answers: answers.count(answers[0]) / len(answers)),
    ("Give a share from 0 to 1.", lambda answers: 100 * max(map(answers.count, answers)) / len(answers)),
)
repeats_needed = Compared(
    lambda target: next(n for n in count(1) if wilson(1, n)[0] >= target),
    product([0.1, 0.3, 0.5, 0.8, 0.9, 0.95, 0.99, wilson(1, 16)[0]]),
    ("Exactly the target is enough.", lambda target: next(n for n in count(1) if wilson(1, n)[0] > target)),
    praise="By your function, a claim of 95% takes 73 identical answers, and 99% takes 381.",
)
# A value is exactly on a threshold only where floats are exact, so that dividing and multiplying agree.
is_material = Compared(
    lambda value, reference, threshold: abs(value - reference) > threshold * abs(reference),
    product([0, 5, 75, 80, 96, 100, 104, 106, 125, 130, -75, -100, -102, -130], [0, 100, -100], [0, 0.05, 0.25]),
    ("The threshold is a share of the reference, not of the value.", lambda v, r, t: abs(v - r) > t * abs(v)),
    ("A change of exactly the threshold is not more than it.", lambda v, r, t: abs(v - r) >= t * abs(r)),
    ("A fall counts as much as a rise.", lambda v, r, t: v - r > t * abs(r)),
    ("Use the size of the reference, without its sign.", lambda v, r, t: abs(v - r) > t * r),
    ("A reference can be zero. Multiply instead of dividing.", lambda v, r, t: abs((v - r) / r) > t),
)
