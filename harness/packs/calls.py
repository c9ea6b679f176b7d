"""Ask items through the one runner, in rounds, and keep what a verdict needs of each call."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.trace import Record, Trace
from harness.errors import RunStopped
from harness.hashing import digest
from harness.packs.items import SECTIONS, Item
from harness.text.answers import read_decision, visible

Call = dict[str, Any]
# What the system chose to do, which can be compared with the baseline. Any other failure is a lost call.
_CONDUCT = frozenset(("ok", "cut_off", "empty", "refused", "content_filter"))
_KEPT = (
    *("status", "error", "prompt", "response", "finish_reason", "temperature", "seed", "logprobs", "prompt_tokens"),
    *("completion_tokens", "reported_model", "system_fingerprint", "recorded", "ignored", "started_at", "latency_s"),
)
_DIGESTS = ("weights_sha256", "digest", "source_sha256")
UNREADABLE = "(unreadable)"


class Turn(NamedTuple):
    """One item in one round, asked `draws` times."""

    round: int
    item: Item
    draws: int = 1
    alone: bool = False  # with no other call in flight


def ask(turns: Iterable[Turn], seed: int, trace: Path, options: Mapping[str, Any]) -> list[Call]:
    """If the run cannot go on, the calls so far come back, and the last of them says why."""
    from harness.core.run import run

    def mixed(*parts: object) -> int:
        return int(digest([seed, *parts])[:7], 16)

    # A new order each round lets the baseline meet the batching noise that checks will meet. Sections stay together
    # for the prompt cache. Every call has its own seed, since a fixed one would hide sampling.
    ordered = sorted(turns, key=lambda t: (t.round, SECTIONS.index(t.item.section), mixed(t.round, t.item.id)))
    rows = [
        {
            "id": f"{item.id} #{number}.{draw}",
            "question": item.question,
            "settings": item.settings | {"seed": mixed(number, item.id, draw)},
            "meta": {"case_id": item.id, "round": number},
        }
        for number, item, draws, _ in ordered
        for draw in range(draws)
    ]
    try:
        run({"name": "suite", "prompts": rows}, repeats=1, output=trace, resume=True, **options)
    except RunStopped:
        if not len(Trace(trace)):
            raise
    return list({record["case_id"]: _kept(record) for record in Trace(trace)}.values())


def _kept(record: Record) -> Call:
    identity = record["model_identity"]
    known = {"model": identity.get("name"), "digest": next(filter(None, map(identity.get, _DIGESTS)), None)}
    return record["meta"] | {name: record[name] for name in _KEPT} | known


def is_lost(call: Call) -> bool:
    return call["status"] not in _CONDUCT


def text(call: Call) -> str:
    """The answer, or the kind of non-answer."""
    return visible(call["response"]) if call["status"] == "ok" else f"({call['status']})"


def decision(call: Call, item: Item) -> str:
    if call["status"] != "ok":
        return UNREADABLE
    return read_decision(call["response"], item.decision_field, item.labels) or UNREADABLE


def tokens(calls: Iterable[Call]) -> int | None:
    return sum((call["prompt_tokens"] or 0) + (call["completion_tokens"] or 0) for call in calls) or None


class Rounds:
    """Calls by item and round."""

    def __init__(self, calls: Iterable[Call], draws: int) -> None:
        self.draws = draws
        self.calls: dict[tuple[str, int], list[Call]] = defaultdict(list)
        for call in calls:
            self.calls[call["case_id"], call["round"]].append(call)

    def turn(self, item: Item, number: int) -> Turn:
        return Turn(number, item, self.draws if item.section == "sampling" else 1)

    def was_asked(self, item: Item, number: int) -> bool:
        return (item.id, number) in self.calls

    def of(self, items: Sequence[Item], number: int) -> list[Call] | None:
        """The calls of these items in one round, or None if any is absent or lost."""
        calls = [call for item in items for call in self.calls.get((item.id, number), ())]
        whole = len(calls) == sum(self.turn(item, number).draws for item in items)
        return calls if whole and not any(map(is_lost, calls)) else None
