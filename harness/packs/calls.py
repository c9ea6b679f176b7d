"""Ask items through the one runner, in rounds, and keep each call with its reading and its checks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from harness.core.call import OK, SPOILT, Call
from harness.core.plugins import plugin
from harness.core.provenance import Provenance
from harness.core.scoring import Scoring, Task
from harness.core.trace import Trace
from harness.errors import RunStopped
from harness.hashing import by_name, digest
from harness.options import check_ranges, place_and_rest
from harness.packs.items import OPENINGS, SECTIONS, Item, section_of

if TYPE_CHECKING:
    from harness.core.runner import Stopper

_KEPT = (
    *("case_id", "round", "status", "error", "prompt", "response", "finish_reason", "temperature", "seed", "logprobs"),
    *("prompt_tokens", "completion_tokens", "reported_model", "system_fingerprint", "recorded", "ignored"),
    *("started_at", "latency_s", "model", "digest"),
)
_KEPT_IF_ANY = ("answer", "reading", "checks", "tool_calls", "steps", "sources", "completion_id", "cached")
_DIGESTS = ("weights_sha256", "digest", "source_sha256")


class Asked(Call):
    """A call as a signed file holds it."""

    round: int = 1
    digest: str | None = None  # of the model's weights or source
    answer: str | None = None  # the response without its thinking, if it had any
    temperature: float | None = None  # type: ignore[assignment]  # None if it was not applied

    @property
    def text(self) -> str:
        """The answer as it was read when it was stored, or the kind of non-answer."""
        return (self.answer or self.response) if self.status == OK else f"({self.status})"

    @property
    def is_lost(self) -> bool:
        """It shows nothing of what the system does today, as even a spoilt answer would."""
        return self.cached or self.status not in (OK, *SPOILT)

    def to_dict(self) -> dict[str, Any]:
        names = [*_KEPT, *(name for name in _KEPT_IF_ANY if getattr(self, name))]
        return msgspec.to_builtins({name: getattr(self, name) for name in names}, enc_hook=by_name)


class Asking(NamedTuple):
    """One item in one round, asked `draws` times."""

    round: int
    item: Item
    draws: int = 1
    alone: bool = False  # with no other call in flight


def askings_of(items: Sequence[Item], first: int, last: int, draws: int) -> list[Asking]:
    """The items in each of these rounds."""
    return [Asking(number, item, item.draws(draws)) for number in range(first, last + 1) for item in items]


def ask(
    askings: Iterable[Asking], seed: int, trace: Path, options: Mapping[str, Any], stopper: "Stopper | None" = None
) -> list[Asked]:
    """If the run cannot go on, the calls so far come back, and the last of them says why."""
    from harness.core.runner import Plan, execute  # slow to load, and not needed to verify
    from harness.core.sender import Pacing

    place, pace = place_and_rest(options)
    choice, progress = pace.pop("model"), pace.pop("progress", True)
    check_ranges(**place, **pace)
    plan = Plan([_task(askings, seed)], [plugin("model")(choice, **place)], [None], 1, pacing=Pacing(**pace))
    try:
        execute(replace(plan, stopper=stopper) if stopper else plan, trace, resume=True, progress=progress)
    except RunStopped:
        if not (trace.is_file() and len(Trace(trace))):
            raise
    return list({call.case_id: _kept(call) for call in Trace(trace).calls()}.values())


def _task(askings: Iterable[Asking], seed: int) -> Task:
    """A case for each call, with its own seed, since a fixed one would hide sampling."""

    def mixed(*parts: object) -> int:
        return int(digest([seed, *parts])[:7], 16)

    # A new order each round lets the baseline meet the batching noise that checks will meet. Sections stay together
    # for the prompt cache.
    def place(asking: Asking) -> tuple[int, int, int]:
        return asking.round, SECTIONS.index(asking.item.section), mixed(asking.round, asking.item.id)

    scoring = {}
    for number, item, draws, _ in sorted(askings, key=place):
        for draw in range(draws):
            settings = item.settings | {"seed": mixed(number, item.id, draw)}
            meta = {"case_id": item.id, "round": number}
            case_id = f"{item.id} #{number}.{draw}"
            case = replace(item.scoring.case, id=case_id, settings=settings, meta=meta, shares_seed=False)
            scoring[case.id] = Scoring(case, item.scoring.scorers)
    return Task("suite", None, scoring)


def _kept(call: Call) -> Asked:
    if call.spoilt:  # asking again does not undo it
        first = call.spoilt[0]
        spoilt = {"status": first.status, "error": first.error, "response": first.response or ""}
        call = msgspec.structs.replace(call, **spoilt, finish_reason=None, logprobs=None, reading=None, checks=())
    kept = Asked(**msgspec.structs.asdict(call) | call.meta)
    kept.model = str(call.model_identity["name"])
    kept.digest = next(filter(None, map(call.model_identity.get, _DIGESTS)), None)
    kept.answer = None if call.text == call.response else call.text
    kept.temperature = call.temperature if call.was_applied("temperature") else None
    if section_of(kept) in OPENINGS:
        kept.reading = None  # a few tokens say nothing yet
    return kept


def mark_copies(calls: Sequence[Asked], baseline: Sequence[Asked] = ()) -> None:
    """Mark as cached the calls whose completion ids show it. A few ids can be alike by chance."""
    live = [call for call in calls if call.completion_id and not call.recorded]
    if not live:
        return
    provenance = Provenance()
    for call in (*baseline, *live):
        provenance.add(Call(case_id=call.case_id, completion_id=call.completion_id))
    asked = Counter(call.case_id for call in (*baseline, *live))
    copied = {case for (*_, case), copies in provenance.copies().items() if 3 * copies >= asked[case]}
    owners = defaultdict(set)
    for call in baseline:
        owners[call.completion_id].add(call.case_id)
    replayed = {call.case_id for call in live if owners[call.completion_id] == {call.case_id}}
    if 4 * len(replayed) > len(asked) and len(owners) > 1:
        copied |= replayed
    for call in live:
        call.cached = call.cached or call.case_id in copied


def tokens(calls: Iterable[Call]) -> int | None:
    return sum((call.prompt_tokens or 0) + (call.completion_tokens or 0) for call in calls) or None


class Rounds:
    """Calls by item and round."""

    def __init__(self, calls: Iterable[Asked], draws: int) -> None:
        self.draws = draws
        self.calls: dict[tuple[str, int], list[Asked]] = defaultdict(list)
        for call in calls:
            self.calls[call.case_id, call.round].append(call)
        self.lost = {asked for asked, its_calls in self.calls.items() if any(call.is_lost for call in its_calls)}

    def of(self, items: Sequence[Item], number: int) -> list[Asked] | None:
        """The calls of these items in one round, or None if any is absent or lost."""
        calls: list[Asked] = []
        for item in items:
            found = self.calls.get((item.id, number), ())
            if len(found) != item.draws(self.draws) or (item.id, number) in self.lost:
                return None
            calls += found
        return calls
