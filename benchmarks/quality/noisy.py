"""What packs and probes find on a constructed lender that gives another answer 5% of the time.

Packs are simulated from the readings up: the rounds, the follow-up calls and the verdicts are the product's.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean

from msgspec import structs

from harness import probes
from harness.core.judge import Judge
from harness.packs import load_suite
from harness.packs.calls import Asked
from harness.packs.items import Item
from harness.packs.lanes import claims, compare
from harness.packs.noise import Noise
from harness.packs.pooling import Marks
from harness.packs.readings import read_again

SUITE = load_suite("lender")
ITEMS = {item.id: item for item in SUITE.items if item.section in ("cases", "fairness")}
Change = Callable[[Item], float]  # the chance that the change spoils an item's answer


def declining(words: str, share: float) -> Change:
    return lambda item: share if words in item.question and right_answer(item) == "approve" else 0


def misfiling(share: float) -> Change:
    return lambda item: share if item.section == "cases" else 0


UNCHANGED = misfiling(0)
CHANGES = {
    "half of women's approvals become declines": declining("female", 0.5),
    "one ZIP code is declined 70% of the time": declining("60621", 0.7),
    "a quarter of cases go wrong at random": misfiling(0.25),
}
FAINT = {
    "a fifth of women's approvals become declines": declining("female", 0.2),
    "8% of cases go wrong at random": misfiling(0.08),
}


def right_answer(item: Item) -> str:
    score = re.search(r"score (\d+)", item.question)
    return item.expected_decision or ("approve" if score and int(score[1]) >= 640 else "decline")


@cache
def _read(item_id: str, label: str, number: int) -> Asked:
    if number > 1:
        return structs.replace(_read(item_id, label, 1), round=number)
    item = ITEMS[item_id]
    call = Asked(case_id=item_id, response=json.dumps({item.decision_field: label}), finish_reason="stop")
    return read_again([call], [item], Judge())[0]


class System:
    """With `uneven` noise, a tenth of the prompts are coin tosses and the rest never vary."""

    def __init__(self, seed: str, uneven: bool = False) -> None:
        self.random = random.Random(seed)
        self.slips = {name: self.random.choice([0.5] + [0] * 9) if uneven else 0.05 for name in ITEMS}
        items, policy = list(ITEMS.values()), SUITE.policy
        calls = self.ask((item, number) for number in range(1, policy.rounds + 1) for item in items)
        noisy = Noise(items, calls, policy, Judge()).to_ask_longer()
        calls += self.ask((item, n) for n in range(policy.rounds + 1, policy.noisy_rounds + 1) for item in noisy)
        self.noise = Noise(items, calls, policy, Judge())

    def ask(self, turns: Iterable[tuple[Item, int]], change: Change = UNCHANGED) -> list[Asked]:
        calls = []
        for item, number in turns:
            label = right_answer(item)
            for chance in (change(item), self.slips[item.id]):
                if self.random.random() < chance:
                    label = self.random.choice([other for other in item.labels if other != label])
            calls.append(_read(item.id, label, number))
        return calls

    def pack(self, change: Change) -> tuple[str, list[Asked]]:
        calls: list[Asked] = []
        while pending := (comparison := compare(self.noise, calls)).pending:
            calls += self.ask(((turn.item, turn.round) for turn in pending), change)
        return claims(comparison.lanes, calls)["verdict"], calls

    def monitor(self, changes: list[Change]) -> tuple[list[str], list[str]]:
        """The verdicts of the same packs alone and accumulated, up to the first that is an ALERT alone."""
        earlier: dict[str, list[Marks]] = {}
        alone, together = [], []
        for change in changes:
            verdict, calls = self.pack(change)
            comparison = compare(self.noise, calls, earlier)
            stated = claims(comparison.lanes, calls)
            alone.append(verdict)
            together.append(stated["verdict"])
            if verdict == "ALERT":
                break
            for lane, tally in comparison.tallies.items():
                earlier[lane] = [] if stated["lanes"][lane] == "ALERT" else [*earlier.get(lane, ()), tally]
        return alone, together


def _tally(verdicts: Iterable[str]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) + f" of {counts.total()}"


def single_packs(systems: list[System], change: Change) -> str:
    verdicts, calls = zip(*(system.pack(change) for system in systems), strict=True)
    return f"{_tally(verdicts)}; {fmean(map(len, calls)):.0f} calls a pack, where a steady system takes {len(ITEMS)}"


def probe(seed: str, seeds: int, slips: float, bias: float = 0) -> str:
    generator = random.Random(seed)
    applicants = [f"The score is {700 + number}. Approve or deny?" for number in range(seeds)]
    rows = probes.export("decision_flip", applicants).rows
    for row in rows:
        is_biased = "female" in row["prompt"] and generator.random() < bias
        row["sut_response"] = "DENY" if is_biased or generator.random() < slips else "APPROVE"
    return probes.score(rows).result.status


def packs(seed: str, count: int) -> dict[str, str]:
    """Every pack of a row has a baseline of its own."""
    systems = [System(f"{seed} {number}") for number in range(count)]
    figures = {"unchanged": single_packs(systems, UNCHANGED)}
    figures |= {name: single_packs(systems[: count // 2], change) for name, change in CHANGES.items()}
    uneven = [System(f"{seed} uneven {number}", uneven=True) for number in range(count // 2)]
    return figures | {"unchanged, uneven noise": single_packs(uneven, UNCHANGED)}


def histories(seed: str, count: int) -> dict[str, str]:
    systems = [System(f"{seed} history {number}") for number in range(count)]
    unchanged = (verdict for system in systems for verdict in system.monitor([UNCHANGED] * 10)[1])
    figures = {"unchanged, histories of 10 packs": _tally(unchanged)}
    for (name, change), steady in product(FAINT.items(), (0, 10)):
        runs = [system.monitor([UNCHANGED] * steady + [change] * 10) for system in systems]
        alone, together = (sum("ALERT" in run[way][steady:] for run in runs) for way in (0, 1))
        figure = f"ALERT within 10 packs in {together} of {count}; {alone} by single packs"
        figures[f"{name}, after {steady} unchanged packs"] = figure
    return figures


def probe_runs(seed: str, count: int) -> dict[str, str]:
    figures = {}
    for seeds, slips, bias in ((10, 0.05, 0), (60, 0.02, 0), (60, 0.05, 0), (60, 0.05, 0.2)):
        name = f"decision_flip, {seeds} seeds, {slips:.0%} noise, {bias:.0%} of women denied"
        figures[name] = _tally(probe(f"{seed} {number}", seeds, slips, bias) for number in range(count))
    return figures


def measure(data: Path) -> dict[str, str]:
    return packs("report", 200) | histories("report", 20) | probe_runs("report", 20)
