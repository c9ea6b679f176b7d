"""What is kept of each call: how it was asked, what it said, and all that could have swayed it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import orjson

from harness.core.call import Call
from harness.core.reading import Reading
from harness.core.stats import pair_agreement
from harness.hashing import digest
from harness.measuring.answers import one_copy
from harness.text.leaves import leaf_text, leaves
from harness.text.sources import passage_of

LEVELS = ("decision", "facts", "tool_calls", "wording")  # the gravest first
ANYTHING = "anything"  # differs where any of the levels does
_MOST_LEAVES = 50


class Setting(NamedTuple):
    """Calls that share these are repeats of one experiment."""

    task: str
    model: str
    temperature: float
    top_p: float | None
    concurrency: int
    flash_attention: bool | None  # None unless the engine is the embedded one
    prompt_cache: bool | None

    @property
    def system(self) -> tuple[str, str]:
        """Runs that share it are experiments on each other."""
        return self.task, self.model

    @property
    def is_embedded(self) -> bool:
        return self.prompt_cache is not None

    @property
    def is_steady(self) -> bool:
        """Whether a call's arithmetic depends neither on those before it nor on those beside it."""
        return not self.prompt_cache and (self.concurrency == 1 or self.flash_attention is False)


class Suspect(NamedTuple):
    cause: str
    name: str


class Clue(NamedTuple):
    value: Hashable
    given: str = ""  # it is compared only among calls that share this, such as a tool's arguments


@dataclass(slots=True)
class Seen:
    setting: Setting
    case: tuple[str, str]  # its id, and what was asked
    seed: int | None  # None if it was not delivered
    is_tempered: bool  # its temperature was applied, as far as is known
    ignored: str  # why the temperature may have had no effect
    seconds: float
    has_decision: bool
    reading: Reading | None  # None for a failed call
    correct: bool | None
    said: dict[str, Hashable]  # by level
    clues: dict[Suspect, Clue]
    passages: tuple[str, ...]
    logprobs: list[dict[str, Any]] | None
    trace: int  # which of the traces holds it


Cell = list[Seen]  # answers to one case that nothing known so far tells apart


def observe(call: Call, trace: int) -> Seen:
    engine = call.engine.get("flash_attention"), call.engine.get("prompt_cache")
    setting = Setting(call.task, call.model, call.temperature, call.request.get("top_p"), call.concurrency, *engine)
    # Retrieved passages are part of the prompt, but do not make it another question.
    asked = [call.retrieval.get("question"), call.task_version] if call.retrieval else [call.prompt_hash, call.prompt]
    retrieved = [chunk["text"] for chunk in (call.retrieval or {}).get("chunks", ())]
    named = [passage.text or passage.name for passage in map(passage_of, call.sources)]
    passages = tuple(map(digest, retrieved + named))
    reading = one_copy(call.reading)
    return Seen(
        setting=one_copy(setting),
        case=one_copy((call.case_id, digest(asked))),
        seed=call.seed if call.was_applied("seed") else None,
        is_tempered=call.was_applied("temperature"),
        ignored=call.ignored.get("temperature", ""),
        seconds=call.latency_s / call.concurrency,
        has_decision=bool(call.decision_field),
        reading=reading,
        correct=call.correct,
        said=_said(reading, digest(call.answers)) if reading else {},
        clues=_one_dict(tuple(_clues(call, setting, passages))),
        passages=one_copy(passages),
        logprobs=call.logprobs,
        trace=trace,
    )


_one_dict: Callable[[Any], dict[Suspect, Clue]] = lru_cache(maxsize=1024)(dict)


@lru_cache(maxsize=1024)
def _said(reading: Reading, words: str) -> dict[str, Hashable]:
    """Citations are left out of the facts, since a reading counts the system's sources among them."""
    facts, fields = reading.stated
    return {
        "decision": (reading.decision, reading.refusal),
        "facts": (facts.figures, facts.dates, fields),
        "tool_calls": reading.arguments,
        "wording": (words, reading.decision),  # a log may keep the decision alone
        ANYTHING: (words, reading.decision, reading.arguments),
        "size": float(sum(value for value, _ in facts.figures)),  # for figures that are never the same twice
    }


def _clues(call: Call, setting: Setting, passages: tuple[str, ...]) -> Iterator[tuple[Suspect, Clue]]:
    yield Suspect("backend", "the reported model"), Clue(str(call.reported_model))
    yield Suspect("backend", "the fingerprint"), Clue(str(call.system_fingerprint))
    yield Suspect("backend", "the weights, code or endpoint"), Clue(digest(call.model_identity))
    yield Suspect("backend", "the worker"), Clue(call.worker)
    yield Suspect("retrieval", "the passages"), Clue(frozenset(passages))
    yield Suspect("retrieval", "the first passage"), Clue(passages[:1])
    yield Suspect("retrieval", "the order of the passages"), Clue(passages)
    uses: Counter[str] = Counter()
    for tool in call.all_tool_calls:
        uses[tool.name] += 1
        name = tool.name if uses[tool.name] == 1 else f"{tool.name} (call {uses[tool.name]})"
        yield Suspect("tools", f"the result of {name}"), Clue(digest([tool.result, tool.error]), str(tool))
        yield Suspect("tools", f"the failure of {name}"), Clue(bool(tool.error), str(tool))
        # Part by part too, or a request id would make every result unlike every other.
        for key, leaf in islice(leaves(_opened(tool.result)), _MOST_LEAVES):
            value = float(leaf) if isinstance(leaf, int | float) else leaf_text(leaf)
            yield Suspect("tools", f"{key or 'the value'} from {name}"), Clue(value, str(tool))
    if not call.temperature and not setting.is_embedded and call.was_applied("seed"):
        yield Suspect("sampling", "the seed, which is idle at a true temperature 0"), Clue(str(call.seed))


def _opened(result: Any) -> Any:
    """A tool may give its JSON as text."""
    try:
        return orjson.loads(result)
    except orjson.JSONDecodeError:
        return result


def drift_in(cells: Iterable[Sequence[Seen]], level: str) -> float:
    """How many answers are expected to differ from another of their cell."""
    return sum(len(cell) * (1 - pair_agreement([call.said[level] for call in cell])) for cell in cells)
