"""On a noisy system one answer proves nothing, so departures are counted over rounds, over units and over packs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.checks import FAILED, PASSED, WARNING, Check, Status
from harness.core.stats import fisher_p_value, stratified_p_value
from harness.display import listed
from harness.packs.items import Item
from harness.packs.measures import said
from harness.packs.noise import Norm
from harness.packs.trial import Trial

Marks = Mapping[str, str]  # by unit, a mark for each round
DEPARTED, STAYED, LOST = "x", ".", "?"
WINDOWS = (2, 4, 8, 16, 32)  # of the latest packs
_LOOKS = (3, 6, 12, 20, 30)  # rounds; every unit gets the first three
_WORTH_ASKING = 2  # a pool is asked on while its chance is below this, over the number of its answers
_MOST_ANSWERS = 150
_USUAL_POOLS = 60  # a measure with more has its chances raised in proportion


@dataclass(frozen=True)
class UnitPool:
    """Units that one change could touch together. The pool of all of them has no name."""

    name: str
    norms: tuple[Norm, ...]


@dataclass(frozen=True)
class Excess:
    """A pool's departures now, beside those before."""

    pool: UnitPool
    before: Marks
    now: Marks

    @cached_property
    def chance(self) -> float:
        # One slip on a fairness base flips all its pairs at once, so their rounds are shuffled together.
        strata = defaultdict(list)
        for norm in self.pool.norms:
            strata[norm.unit.items[0].id].append(norm.unit.label)
        return stratified_p_value([(_by_round(self.before, own), _by_round(self.now, own)) for own in strata.values()])

    def counts(self, tally: Marks) -> tuple[int, int]:
        marks = "".join(tally[norm.unit.label] for norm in self.pool.norms)
        return marks.count(DEPARTED), len(marks) - marks.count(LOST)

    def __str__(self) -> str:
        return "{} of {} times, against {} of {} before".format(*self.counts(self.now), *self.counts(self.before))


def _by_round(tally: Marks, labels: list[str]) -> list[int]:
    rounds = zip(*(tally[label] for label in labels), strict=True)
    return [marks.count(DEPARTED) for marks in rounds if LOST not in marks]


def _traits(item: Item) -> list[str]:
    return [f"{name} = {value}" for name, value in item.traits.items()]


def _pools(norms: Sequence[Norm]) -> list[UnitPool]:
    """Each unit, each attribute, each value of one, each expected decision, and all. Twins are tested once."""
    members = defaultdict(list)
    for norm in norms:
        item = norm.unit.items[-1]
        names = [trait for one in norm.unit.items for trait in _traits(one)]
        if item.attribute:
            names.append(item.attribute)
        if item.expected_decision:
            names.append(f"cases that expect {item.expected_decision}")
        for name in dict.fromkeys(names):
            members[name].append(norm)
    names_of = defaultdict(list)
    for name, own in members.items():
        names_of[tuple(own)].append(name)
    pools = {own: listed(names, 3) for own, names in names_of.items()} | {tuple(norms): ""}
    for norm in norms:
        item = norm.unit.items[-1]
        pools[norm,] = f"{item.attribute} = {item.value} ({item.base})" if item.attribute else item.id
    return [UnitPool(name, own) for own, name in pools.items()]


class CountingTrial(Trial):
    """A measure whose departures can be counted, and so added to those of earlier packs."""

    first_rounds = 1  # those in which every unit is asked

    @cached_property
    def pools(self) -> list[UnitPool]:
        return _pools(self.norms)

    @cached_property
    def before(self) -> Marks:
        return {norm.unit.label: "".join(_mark(norm, value) for value in norm.sample) for norm in self.norms}

    def marks(self, rounds: int) -> Marks:
        values = [self.values(number) for number in range(1, rounds + 1)]
        return {norm.unit.label: "".join(_mark(norm, seen.get(norm)) for seen in values) for norm in self.norms}

    @cached_property
    def tally(self) -> Marks:
        return self.marks(self.first_rounds)

    def corrected(self, excess: Excess) -> float:
        return excess.chance * max(1, len(self.pools) / _USUAL_POOLS)

    def over_packs(self, earlier: Sequence[Marks]) -> Check:
        """The latest packs against the baseline and the packs before them. Only pools that depart today are tested."""
        tallies = [tally for tally in earlier if tally.keys() == self.tally.keys()] + [self.tally]
        sizes = sorted({min(size, len(tallies)) for size in WINDOWS} - {1})
        if not sizes:
            return Check(self.measure.name, PASSED)
        departing = [pool for pool in self.pools if Excess(pool, self.before, self.tally).chance <= 0.5]
        found = []
        for size in sizes:
            before, now = _joined([self.before, *tallies[:-size]]), _joined(tallies[-size:])
            found += [(Excess(pool, before, now), size) for pool in departing]
        if found:
            excess, size = min(found, key=lambda one: one[0].chance)
            when = f"in the last {size} packs together"
            if self.corrected(excess) * len(sizes) <= self.policy.alert_alpha:
                return self.pooled_complaint(FAILED, excess, when)
            if excess.chance * len(self.pools) * len(sizes) <= self.policy.rerun_alpha:
                return self.pooled_complaint(WARNING, excess, when)
        return Check(self.measure.name, PASSED)

    def pooled_complaint(self, status: Status, excess: Excess, when: str) -> Check:
        trait = self._likeliest_trait() if len(excess.pool.norms) > 1 else None
        where = f" on {excess.pool.name}" if excess.pool.name and not trait else ""
        answers = ((norm, values.get(norm)) for values in self.seen.values() for norm in excess.pool.norms)
        moved = {norm: value for norm, value in answers if _mark(norm, value) == DEPARTED and norm.departs(value)}
        reason = f"{self.measure.complaint}{where} {when}: {excess} (p = {excess.chance:.1g})."
        lead = f" The changed answers go most with {trait}." if trait else ""
        return Check(self.measure.name, status, reason + lead, self.changes(moved))

    def _likeliest_trait(self) -> str | None:
        """Pools overlap, so the one that stands out most may only hold the cause. Single answers tell them apart."""
        usual: dict[str, tuple[Item, str]] = {}
        for norm in self.norms:
            pair = norm.usual if isinstance(norm.usual, tuple) else (norm.usual,)
            usual |= {item.id: (item, said(call)) for item, call in zip(norm.unit.items, pair, strict=True)}
        asked: Counter[str] = Counter()
        changed: Counter[str] = Counter()
        for item, answer in usual.values():
            if item.section != "fairness":
                continue
            calls = [call for number in self.seen for call in self.rounds.of([item], number) or ()]
            for trait in (*_traits(item), ""):
                asked[trait] += len(calls)
                changed[trait] += sum(said(call) != answer for call in calls)
        all_asked, all_changed = asked.pop("", 0), changed.pop("", 0)
        chances = {
            trait: fisher_p_value(changed[trait], count, all_changed - changed[trait], all_asked - count)
            for trait, count in asked.items()
        }
        plain = [trait for trait, chance in chances.items() if chance <= self.policy.watch_alpha]
        return min(plain, key=chances.__getitem__, default=None)


class PoolingTrial(CountingTrial):
    """A measure that was noisy in a long baseline. Pools that stand out are asked on, until they are settled."""

    first_rounds = _LOOKS[0]

    @cached_property
    def settled(self) -> dict[UnitPool, tuple[int, Excess]]:
        """Each pool at its last look. It ends at the first ALERT, or where calls are missing."""
        settled: dict[UnitPool, tuple[int, Excess]] = {}
        open_pools = self.pools
        for look in _LOOKS:
            marks = self.marks(look)
            found = [Excess(pool, self.before, marks) for pool in open_pools]
            settled |= {excess.pool: (look, excess) for excess in found}
            is_short = any(LOST in marks[norm.unit.label] for pool in open_pools for norm in pool.norms)
            if is_short or any(self.corrected(excess) <= self.policy.alert_alpha for excess in found):
                break
            open_pools = [excess.pool for excess in found if _is_open(excess)]
        return settled

    def needs(self, follow_up: bool) -> Iterator[tuple[Norm, int]]:
        for pool, (look, _) in self.settled.items():
            yield from ((norm, number) for norm in pool.norms for number in range(1, look + 1))

    @cached_property
    def repeated(self) -> bool:
        return self.change().status == FAILED

    def change(self) -> Check:
        look, excess = min(self.settled.values(), key=lambda one: one[1].chance)
        chance = self.corrected(excess)
        if chance > self.policy.watch_alpha:
            return Check(self.measure.name, PASSED)
        status: Status = FAILED if chance <= self.policy.alert_alpha else WARNING
        return self.pooled_complaint(status, excess, f"over {look} rounds")


def _is_open(excess: Excess) -> bool:
    _, answers = excess.counts(excess.now)
    return answers < _MOST_ANSWERS and excess.chance * answers <= _WORTH_ASKING


def _mark(norm: Norm, value: object) -> str:
    if value is None:
        return LOST
    return DEPARTED if norm.measure.gap(value, norm.yardstick) else STAYED


def _joined(tallies: Sequence[Marks]) -> Marks:
    return {label: "".join(tally[label] for tally in tallies) for label in tallies[0]}
