"""Compare an answer with a reference text."""

from collections.abc import Callable
from typing import Any

from harness.checks import FAILED, PASSED, Check


def reference_rule(reference: Any, metric: Any, threshold: Any) -> Callable[[str], Check]:
    return lambda text: Check("reference", PASSED if text == reference else FAILED)
