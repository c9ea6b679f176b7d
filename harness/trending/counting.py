"""One pass over the calls, into counts by day. Every measure is a share of calls, so one test serves them all."""

import re
import zlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from math import log2
from typing import Any

from msgspec import Struct

from harness.core.call import OK, Call
from harness.core.trace import Line
from harness.text.decisions import mentioned_decision
from harness.text.labels import canonical

MOST_VALUES = 24  # of one measure, such as its labels; the rarer ones are not followed
_PROMPT_CHARACTERS = 2000
_PROMPTS_A_DAY = 100
_OPENING_CHARACTERS = 300
_RIVAL_SHARE = 0.05
_QUESTION_WORDS = 200
LAST_SECOND = 32_503_680_000  # the year 3000; an edited trace may hold any number
_LENGTH_STEPS = 4  # to each doubling
_WORD = re.compile(r"[^\W\d_]{3,}|\d[\d,]*")


class Series(Struct):
    """On each day, the calls that `value` is true of, and those that it could have been true of."""

    measure: str
    value: str
    counts: dict[date, tuple[int, int]]

    def __post_init__(self) -> None:
        self.counts = dict(sorted(self.counts.items()))  # a seal does not cover the order of keys
        if not all(0 <= hits <= total and 0 < total < 2**53 for hits, total in self.counts.values()):
            raise ValueError(f"the counts of {self.measure} are not shares")

    def days(self, since: date, until: date) -> list[date]:
        days = list(self.counts)
        return days[bisect_left(days, since) : bisect_left(days, until)]

    def totals(self, days: Sequence[date]) -> tuple[int, int]:
        return sum(self.counts[day][0] for day in days), sum(self.counts[day][1] for day in days)

    def share(self, days: Sequence[date]) -> float:
        hits, total = self.totals(days)
        return hits / total


class Counts:
    def __init__(self, zone: tzinfo, period_of: Callable[[date], date]) -> None:
        self.zone, self.period_of = zone, period_of
        self.undated = 0
        self.recorded = False
        self.totals: dict[str, Counter[date]] = defaultdict(Counter)
        self.hits: dict[str, dict[Any, Counter[date]]] = defaultdict(lambda: defaultdict(Counter))
        self.prompts: dict[date, list[tuple[int, str]]] = defaultdict(list)
        self._mentioned: Counter[str] = Counter()  # in answers with no labels and no decision read
        self._last_answer: dict[int, int] = {}
        self._labels: dict[str, str] = {}

    def add(self, line: Line) -> None:
        call = line.call
        self.recorded |= call.recorded
        if not 0 < call.started_at < LAST_SECOND:
            self.undated += 1
            return
        day = datetime.fromtimestamp(call.started_at, self.zone).date()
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
        yield "decisions", [self._label(call, call.reading.decision.casefold())] if call.reading.decision else []
        if call.decision_field or call.labels:
            yield "unread_decisions", share("decision" in call.reading.unread)
        elif not call.reading.decision and (mentioned := mentioned_decision(call.text[:_OPENING_CHARACTERS])):
            self._mentioned[mentioned] += 1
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

    def _label(self, call: Call, decision: str) -> str:
        """Where no labels were declared, a reading holds the usual word, such as "refer". Users know their own."""
        if decision not in self._labels:
            words = [] if call.decision_field else _WORD.findall(call.text.casefold())
            self._labels[decision] = next((word for word in words if canonical(word) == decision), decision)
        return self._labels[decision]

    def _sample(self, day: date, offset: int, prompt: str) -> None:
        """Each call draws a lot, and a day keeps the lowest, so the sample does not depend on the hour."""
        kept = self.prompts[day]
        kept.append((zlib.crc32(str(offset).encode()), prompt[-_PROMPT_CHARACTERS:]))
        if len(kept) >= 2 * _PROMPTS_A_DAY:
            kept[:] = sorted(kept)[:_PROMPTS_A_DAY]

    @property
    def needs_labels(self) -> bool:
        """Whether most answers speak of a decision that was not read, and not all of the same one."""
        answers = self.totals.get("decisions", Counter()).total()
        rivals = sum(count >= _RIVAL_SHARE * answers for count in self._mentioned.values())
        return rivals > 1 and self._mentioned.total() > answers / 2

    def series(self) -> list[Series]:
        found = []
        for measure, totals in self.totals.items():
            hits = self._longer() if measure == "length" else self.hits[measure]
            if not hits and measure not in ("decisions", "tools", "length"):
                hits = {"": Counter()}
            commonest_first = sorted(hits, key=lambda value: (-hits[value].total(), value))
            for value in commonest_first[:MOST_VALUES]:
                counts = {day: (hits[value][day], totals[day]) for day in totals}
                found.append(Series(measure, value, counts))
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
        sampled, by_day = {}, {}
        overall: Counter[str] = Counter()
        for day in self.prompts:
            drawn = sorted(self.prompts[day])[:_PROMPTS_A_DAY]
            sampled[day] = len(drawn)
            by_day[day] = Counter(word for _, prompt in drawn for word in _words(prompt))
            overall.update(by_day[day])
        prompts = sum(sampled.values())
        # A word that is in about half the prompts tells most.
        telling = sorted(overall, key=lambda word: (-min(overall[word], prompts - overall[word]), word))
        series = []
        for word in telling[:_QUESTION_WORDS]:
            series.append(Series("questions", word, {day: (by_day[day][word], sampled[day]) for day in by_day}))
        return series


def _words(prompt: str) -> set[str]:
    """A number stands for its size: 640 is 6##."""
    found = (word.replace(",", "") for word in _WORD.findall(prompt.casefold()))
    return {word[0] + "#" * (len(word) - 1) if word[0].isdigit() else word for word in found}
