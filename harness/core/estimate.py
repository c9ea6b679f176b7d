"""What a run would cost, before anything is sent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from harness.core.majority import majority_of
from harness.core.scoring import Task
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
        calls = f"{self.calls:,}"
        if self.fewest_calls is not None:
            calls = f"From {self.fewest_calls:,} to {calls}"
        out = "no limit (it needs max_tokens, and one step a call)"
        if self.most_completion_tokens is not None:
            out = f"at most {self.most_completion_tokens:,}"
        size = f"Nothing was sent. {calls} calls; tokens in: about {self.prompt_tokens:,}; out: {out}."
        if self.most_cost is not None:
            size += f" Cost: up to about {self.most_cost:.4f}."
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
    calls = max(0, planned - answered)
    times_each = calls_each * calls / planned
    sent = times_each * sum(_tokens(turn["content"]) for case in cases for turn in case.messages)
    most_tokens = most_cost = None
    if all(case.settings.get("max_tokens") and not (case.turns or case.tools) for case in cases):
        back = times_each * sum(case.settings["max_tokens"] for case in cases)
        most_tokens = round(back * len(prices))
        if all(prices):
            most_cost = sum(cost_of(price, sent, back) for price in prices if price)
    fewest = calls // votes * majority_of(votes) if votes > 1 else None
    return Estimate(calls, round(sent * len(prices)), most_tokens, most_cost, can_show, fewest)


def cost_of(price: Sequence[float], tokens_in: float, tokens_out: float) -> float:
    return (price[0] * tokens_in + price[1] * tokens_out) / 1e6


def _tokens(text: str) -> float:
    """A rule of thumb. Tokenizers spend up to a token on each digit, and finance has many."""
    digits = sum(map(str.isdigit, text))
    return (len(text.encode()) - digits) / _BYTES_A_TOKEN + digits + _TOKENS_A_MESSAGE
