"""Quote an answer in a check without spreading the personal data it may hold."""

from collections.abc import Sequence
from dataclasses import replace

from harness.checks import Check
from harness.display import shortened
from harness.text.pii import mask_pii

MAX_ITEMS = 10


def quote(text: str, limit: int = 200) -> str:
    """One short, masked line."""
    line = " ".join(shortened(text, limit * 5).split())
    return shortened(mask_pii(line), limit)


def masked(check: Check) -> Check:
    """Without the personal data in whatever it quotes."""
    return replace(
        check, reason=mask_pii(str(check.reason)), evidence=tuple(mask_pii(str(one)) for one in check.evidence)
    )


def first_few(items: Sequence[str]) -> tuple[str, ...]:
    more = len(items) - MAX_ITEMS
    return (*items[:MAX_ITEMS], f"and {more} more") if more > 0 else tuple(items)
