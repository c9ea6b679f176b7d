"""What a run would cost, before anything is sent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from harness.core.scoring import Task
from harness.core.voting import majority_of
from harness.display import Block, Shown

_BYTES_A_TOKEN = 4
_TOKENS_A_MESSAGE = 5


@dataclass(frozen=True, repr=False)
class Estimate(Shown):
    """What a dry run counts: `calls`, `prompt_tokens`, `most_completion_tokens` and `most_cost`."""

    calls: int
    prompt_tokens: int
    most_completion_tokens: int | None  # None without max_tokens
    most_cost: float | None
    can_show: str = ""  # with `against`, the margin that this many cases can clear
    fewest_calls: int | None = None  # with `votes`, if they all agree. `calls` is then the most.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> list[Block]:
        out = (
            "no limit (it needs max_tokens, and one step a call)"
            if self.most_completion_tokens is None
            else f"at most {self.most_completion_tokens:,}"
        )
        cost = "" if self.most_cost is None else f" Cost: up to about {self.most_cost:.4f}."
        calls = f"{self.calls:,}" if self.fewest_calls is None else f"From {self.fewest_calls:,} to {self.calls:,}"
        size = f"Nothing was sent. {calls} calls; tokens in: about {self.prompt_tokens:,}; out: {out}.{cost}"
        return [size, self.can_show] if self.can_show else [size]


def estimate(
    tasks: Sequence[Task],
    calls_each: int,
    prices: Sequence[Sequence[float] | None],
    answered: int,
    can_show: str,
    votes: int,
) -> Estimate:
    """For `calls_each` calls of every case on every model, of which `prices` has one each, less those `answered`."""
    cases = [case for task in tasks for case in task.cases]
    planned = len(cases) * calls_each * len(prices)
    has_episodes = any(case.turns or case.tools for case in cases)
    scale = calls_each * max(0, planned - answered) / planned
    sent = scale * sum(_tokens(turn["content"]) for case in cases for turn in case.messages)
    limits = [case.settings.get("max_tokens") for case in cases]
    back = scale * sum(filter(None, limits)) if all(limits) and not has_episodes else None
    cost = None
    if back is not None and all(prices):
        cost = sum(sent * price[0] + back * price[1] for price in prices if price) / 1e6
    return Estimate(
        max(0, planned - answered),
        round(sent * len(prices)),
        None if back is None else round(back * len(prices)),
        cost,
        can_show,
        max(0, planned - answered) // votes * majority_of(votes) if votes > 1 else None,
    )


def _tokens(text: str) -> float:
    """A rule of thumb. Tokenizers spend up to a token on each digit, and finance has many."""
    digits = sum(map(str.isdigit, text))
    return (len(text.encode()) - digits) / _BYTES_A_TOKEN + digits + _TOKENS_A_MESSAGE
