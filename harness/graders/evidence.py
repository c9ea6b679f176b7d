"""Quote an answer in a check without spreading the personal data it may hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.checks import Check
from harness.display import shortened
from harness.text.pii import mask_pii

MAX_ITEMS = 10


def quote(text: str, limit: int = 200) -> str:
    """One short, masked line."""
    line = " ".join(shortened(text, limit * 5).split())
    return shortened(mask_pii(line), limit)


def masking(rule: Callable[[str], Check]) -> Callable[[str], Check]:
    """The same rule, with personal data masked in whatever its check quotes."""

    def check(text: str) -> Check:
        made = rule(text)
        return replace(made, reason=mask_pii(made.reason), evidence=tuple(map(mask_pii, made.evidence)))

    return check


def first_few(items: Sequence[str]) -> tuple[str, ...]:
    more = len(items) - MAX_ITEMS
    return (*items[:MAX_ITEMS], f"and {more} more") if more > 0 else tuple(items)
