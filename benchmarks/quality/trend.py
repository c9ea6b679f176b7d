"""`trend`: false alarms on steady constructed traffic, how well it dates a step, and the real complaints' mix."""

import random
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import harness
from harness.trending import Trend
from harness.trending.changes import Shift, find_changes
from harness.trending.counting import Series

FIRST_MONDAY = date(2026, 1, 5)
_SHARES = {"decisions": (0.1, 0.3, 0.6), "pass_rate": (0.9,), "refusals": (0.02,), "failed_calls": (0.003,)}
_SHARES |= {"schema_faults": (0.01,), "length": (0.5,), "tools": (0.4, 0.1), "agreement": (0.95,)}


@dataclass(frozen=True)
class Traffic:
    """Weekends are quiet and have other shares, and some weeks are far busier than others."""

    weeks: int = 12
    calls_a_week: int = 170
    restless: float = 0  # how far each day's odds stray, as a standard deviation on their logarithm
    step_week: int | None = None  # from which the first label's share is 20% and not 10%

    def changes(self, seed: int, every: int = 7) -> list[Shift]:
        generator = random.Random(seed)
        days = [FIRST_MONDAY + timedelta(days=number) for number in range(7 * self.weeks)]
        busy = [generator.uniform(0.4, 1.6) for _ in range(self.weeks)]
        calls = [
            max(1, round(self.calls_a_week * busy[n // 7] * (0.18 if n % 7 < 5 else 0.05))) for n in range(len(days))
        ]
        series = []
        for measure, shares in _SHARES.items():
            for place, share in enumerate(shares):
                counts = {}
                for number, (day, total) in enumerate(zip(days, calls, strict=True)):
                    has_stepped = self.step_week is not None and number >= 7 * self.step_week
                    own = 0.2 if has_stepped and (measure, place) == ("decisions", 0) else share
                    odds = own / (1 - own) * (2 if number % 7 >= 5 else 1) * generator.lognormvariate(0, self.restless)
                    counts[day] = sum(generator.random() < odds / (1 + odds) for _ in range(total)), total
                series.append(Series(measure, str(place), counts))
        return find_changes(series, [], days[::every])


def dated(traffic: Traffic, seed: int) -> bool:
    step = FIRST_MONDAY + timedelta(weeks=traffic.step_week or 0)
    return any(one.measure == "decisions" and abs(one.start - step).days <= 7 for one in traffic.changes(seed))


def complaints(data: Path) -> Trend:
    (sheet,) = (data / "complaints").glob("*.csv")
    with tempfile.TemporaryDirectory() as folder:
        columns = {"decision": "product", "time": "date_received", "prompt": "narrative"}
        harness.ingest(sheet, map=columns, output=Path(folder, "t.jsonl"))
        return harness.trend(Path(folder, "t.jsonl"), every="month")


def measure(data: Path) -> dict[str, str]:
    figures, trials = {}, 300
    steady = {
        "12 weeks": (Traffic(), 7),
        "12 weeks, by day": (Traffic(), 1),
        "3 weeks, by day": (Traffic(3), 1),
        "52 weeks": (Traffic(52), 7),
        "12 weeks, restless days": (Traffic(12, 170, 0.3), 7),
        "12 weeks of 1,000 calls, restless days": (Traffic(12, 1000, 0.3), 7),
    }
    for name, (traffic, every) in steady.items():
        figures[f"false alarms, {name}"] = (
            f"{sum(bool(traffic.changes(seed, every)) for seed in range(trials))} of {trials}"
        )
    for weeks, week in ((8, 4), (12, 6), (12, 9), (26, 13)):
        hits = sum(dated(Traffic(weeks, step_week=week), seed) for seed in range(trials))
        figures[f"10% to 20% after week {week} of {weeks}, dated within a week"] = f"{hits} of {trials}"
    for number, check in enumerate(complaints(data).result.checks, 1):
        figures[f"complaints {number}"] = check.reason
    return figures
