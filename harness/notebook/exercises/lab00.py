from itertools import product

from harness.notebook.selfcheck import Compared, lists

unlike_the_first = Compared(
    lambda answers: sum(answer != answers[0] for answer in answers),
    product(lists("abc", 1, 5)),
    ("Count every answer that is not the first, even repeated ones.", lambda answers: len(set(answers)) - 1),
    ("That counts those that equal the first.", lambda answers: answers.count(answers[0])),
)
