"""One pass over the calls, into counts by day. Every measure is a share of calls, so one test serves them all."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, tzinfo
from math import log2
from typing import Any

from msgspec import Struct

from harness.core.call import OK, Call
from harness.core.trace import Line

MOST_VALUES = 24  # of one measure, such as its labels; the rarer ones are not followed
_PROMPT_CHARACTERS = 2000
_PROMPTS_A_DAY = 100
_LENGTH_STEPS = 4  # to each doubling
_WORD = re.compile(r"[^\W\d_]{3,}|\d[\d,]*")


class Series(Struct):
    """On each day, the calls that `value` is true of, and those that it could have been true of."""

    measure: str
    value: str
    counts: dict[date, tuple[int, int]]


class Counts:
    def __init__(self, zone: tzinfo, period_of: Callable[[date], date]) -> None:
        self.zone, self.period_of = zone, period_of
        self.undated = 0
        self.calls: Counter[date] = Counter()
        self.totals: dict[str, Counter[date]] = defaultdict(Counter)
        self.hits: dict[str, dict[Any, Counter[date]]] = defaultdict(lambda: defaultdict(Counter))
        self.prompts: dict[date, list[tuple[int, str]]] = defaultdict(list)
        self._last_answer: dict[int, int] = {}

    def add(self, line: Line, call: Call) -> None:
        if call.started_at <= 0:
            self.undated += 1
            return
        day = datetime.fromtimestamp(call.started_at, self.zone).date()
        self.calls[day] += 1
        for measure, values in self._values(call, day):
            self.totals[measure][day] += 1
            for value in values:
                self.hits[measure][value][day] += 1
        if call.prompt:
            self._sample(day, line.offset, call.prompt)

    def _values(self, call: Call, day: date) -> Iterator[tuple[str, list[object]]]:
        """Each measure that applies to the call, with what is true of it."""

        def share(is_true: object) -> list[object]:
            return [""] if is_true else []

        yield "failed_calls", share(call.status != OK)
        if call.status != OK or call.reading is None:
            return
        yield "model", [str(call.reported_model or call.model)]
        yield "decisions", [call.reading.decision.casefold()] if call.reading.decision else []
        yield "tools", list(set(call.path or ()))
        if call.passed is not None:
            yield "pass_rate", share(call.passed)
        if call.compliance_metrics.get("schema_valid") is not None:
            yield "schema_faults", share(not call.compliance_metrics["schema_valid"])
        if call.response:
            yield "refusals", share(call.reading.refusal)
            yield "length", [int(_LENGTH_STEPS * log2(len(call.text) + 1))]
        asked = hash((self.period_of(day), call.task, call.case_id, call.prompt_hash))
        answer = hash((call.reading.decision or call.reading.wording, call.reading.arguments))
        if asked in self._last_answer:
            yield "agreement", share(self._last_answer[asked] == answer)
        self._last_answer[asked] = answer

    def _sample(self, day: date, offset: int, prompt: str) -> None:
        """Each call draws a lot, and a day keeps the lowest, so the sample does not depend on the hour."""
        kept = self.prompts[day]
        kept.append((zlib.crc32(str(offset).encode()), prompt[-_PROMPT_CHARACTERS:]))
        if len(kept) >= 2 * _PROMPTS_A_DAY:
            kept[:] = sorted(kept)[:_PROMPTS_A_DAY]

    def series(self) -> list[Series]:
        found = []
        for measure, totals in self.totals.items():
            hits = self._longer() if measure == "length" else self.hits[measure]
            if not hits and measure not in ("decisions", "tools", "length"):
                hits = {"": Counter()}
            for value in sorted(hits, key=lambda value: (-hits[value].total(), str(value)))[:MOST_VALUES]:
                found.append(
                    Series(measure, str(value), {day: (hits[value][day], totals[day]) for day in sorted(totals)})
                )
        return found

    def _longer(self) -> dict[Any, Counter[date]]:
        """Length as a share: of the answers that are longer than about half of them."""
        steps, below, splits = self.hits["length"], 0, {}
        for step in sorted(steps)[:-1]:
            below += steps[step].total()
            splits[step] = abs(2 * below - self.totals["length"].total())
        if not splits:
            return {}
        middle = min(splits, key=splits.__getitem__)
        longer = sum((days for step, days in steps.items() if step > middle), Counter[date]())
        return {f"over {2 ** ((middle + 1) / _LENGTH_STEPS) - 1:.0f} characters": longer}

    def question_series(self) -> list[Series]:
        """How often the sampled prompts hold each of their commoner words, and figures of each size."""
        sampled = {
            day: [_words(prompt) for _, prompt in sorted(kept)[:_PROMPTS_A_DAY]] for day, kept in self.prompts.items()
        }
        by_day = {day: Counter(word for words in prompts for word in words) for day, prompts in sampled.items()}
        overall: Counter[str] = Counter()
        for counts in by_day.values():
            overall.update(counts)
        prompts = sum(map(len, sampled.values()))
        telling = sorted(overall, key=lambda word: (-min(overall[word], prompts - overall[word]), word))[:200]
        days = sorted(sampled)
        return [
            Series("questions", word, {day: (by_day[day][word], len(sampled[day])) for day in days}) for word in telling
        ]


def _words(prompt: str) -> set[str]:
    """A number stands for its size: 640 is 6##."""
    found = (word.replace(",", "") for word in _WORD.findall(prompt.casefold()))
    return {word[0] + "#" * (len(word) - 1) if word[0].isdigit() else word for word in found}
