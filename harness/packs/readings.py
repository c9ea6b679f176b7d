"""Stored answers beside today's rules: read them again, and compare them through the one `agree`."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from msgspec import structs

from harness.core.agreement import DIFFERENT, SAME, UNREAD, agree_or_ask
from harness.core.call import OK, Call, status_of
from harness.core.judge import Judge
from harness.hashing import digest
from harness.packs.calls import Asked
from harness.packs.items import OPENINGS, Item

READ = ("status", "answer", "reading", "checks")


def read_again(calls: Sequence[Asked], items: Sequence[Item], judge: Judge) -> list[Asked]:
    """By today's rules, and by the judge where they leave a part unread. A call that reads the same is kept."""
    by_id = {item.id: item for item in items}

    def read_all() -> list[Asked]:
        known: dict[object, dict[str, Any]] = {}
        again = list(calls)
        for place, call in enumerate(calls):
            if call.status != OK:
                continue
            key = call.case_id, call.response, call.finish_reason, _route(call)
            if key not in known:
                known[key] = _read(call, by_id[call.case_id], judge)
            today = structs.replace(call, **known[key])
            if _verdicts(today) != _verdicts(call):
                again[place] = today
        return again

    return judge.settle(read_all)


def _read(stored: Asked, item: Item, judge: Judge) -> dict[str, Any]:
    call = Call(**stored.reply_fields())
    call.status, _ = status_of(call, item.settings.get("opening_only", False))
    read = {"status": call.status, "answer": None if call.text == call.response else call.text}
    if item.section in OPENINGS:
        return read
    call = item.scoring(call, judge)
    return read | {"reading": call.reading, "checks": call.checks}


def _verdicts(call: Asked) -> object:
    return call.status, call.text, call.reading, [(check.name, check.status) for check in call.checks]


def identical(first: Asked, second: Asked) -> bool:
    return _spelt(first) == _spelt(second)


def likeness(value: Any) -> Hashable:
    """Equal for two of a unit's values (calls, pairs of calls, or plain values) that no measure can tell apart."""
    if isinstance(value, Asked):
        return _spelt(value), *[(check.name, check.status) for check in value.checks]
    is_pair = isinstance(value, tuple) and isinstance(value[0], Asked)
    return tuple(map(likeness, value)) if is_pair else value


def _spelt(call: Asked) -> str:
    return call.reading.wording + _route(call) if call.reading else call.status


def _route(call: Asked) -> str:
    """A digest of all that came with the last answer's words, if anything did."""
    if not (call.steps or call.tool_calls or call.sources):
        return ""
    tools = [[tool.name, tool.arguments, bool(tool.error)] for tool in call.all_tool_calls]
    return digest([[step.response for step in call.steps], tools, call.sources])[:16]


def lacks_decision(call: Asked) -> bool:
    return call.reading is None or "decision" in call.reading.unread


class Agreements:
    """Whether two calls agree. What was found is stored, so that a change to `agree` cannot alter a signed verdict."""

    def __init__(self, items: Sequence[Item], judge: Judge, stored: Iterable[Sequence[str]] = ()) -> None:
        self.judge = judge
        self.in_json = {item.id for item in items if "output_schema" in item.settings}
        self.stored = {(first, second): status for first, second, status in stored}
        self.found: dict[tuple[str, str], str] = {}
        self.read_differently: list[str] = []

    def __call__(self, first: Asked, second: Asked) -> str:
        if identical(first, second):
            return SAME
        if first.reading is None or second.reading is None:
            return DIFFERENT
        one, other = (f"{call.case_id} {_spelt(call)}" for call in (first, second))
        if other < one:
            return self(second, first)
        if (one, other) not in self.found:
            today = self._today(first, second)
            status = self.found[one, other] = self.stored.get((one, other), today)
            if status != today:
                self.read_differently.append(f"{first.case_id}: two answers are {today}, not {status}")
        return self.found[one, other]

    def _today(self, first: Asked, second: Asked) -> str:
        status = agree_or_ask(first, second, self.judge).status
        # Where a schema asks for the decision, other words in its place are no mere rewording.
        breaks_schema = first.case_id in self.in_json and (lacks_decision(first) or lacks_decision(second))
        return DIFFERENT if status == UNREAD and breaks_schema else status

    def differ(self, first: Asked, second: Asked) -> bool:
        return self(first, second) == DIFFERENT

    def to_list(self) -> list[list[str]]:
        return [[*pair, status] for pair, status in self.found.items()]
