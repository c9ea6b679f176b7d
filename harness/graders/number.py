"""The `number` rule: is the figure that the answer commits to the right one?"""

from collections.abc import Callable

from harness.checks import FAILED, PASSED, Check
from harness.errors import InputError
from harness.text.answers import visible
from harness.text.figures import read_figures


def number_rule(reference: str | float, tolerance: float | None = None) -> Callable[[str], Check]:
    wanted = read_figures(str(reference))
    if len(wanted) != 1:
        raise InputError(f"The reference {reference!r} is not one figure. Write it like '$1,577 million' or '1.9%'.")

    def check(output: str) -> Check:
        figures = read_figures(visible(output))
        right = bool(figures) and figures[-1].matches(wanted[0], tolerance)
        return Check("number", PASSED if right else FAILED, f"expected {reference}")

    return check
