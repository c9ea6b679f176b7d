"""`trend`: the calls of traces by day, week or month, and the dates at which they changed."""

import base64
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, timedelta, tzinfo
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result
from harness.core.evidence import Evidence, read_document, save_document, seal_check, sealed, source_paths
from harness.core.stats import Rate, grouped, percent, rate
from harness.core.trace import open_trace
from harness.display import Block, Table, counted, listed, printable
from harness.errors import InputError, refuse_newer, unknown
from harness.paths import Source, output_path
from harness.trending.changes import Shift, find_changes
from harness.trending.counting import Counts, Series

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMAT = 1
PERIODS: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(days=day.weekday()),
    "month": lambda day: day.replace(day=1),
}
_MOST_SHOWN_PERIODS = 30
_MOST_SHOWN_SERIES = 6
_FEWEST_CALLS = 30  # on each side of a date


class Traffic(msgspec.Struct):
    """All that a trend rests on."""

    every: str
    timezone: str
    sources: list[str]
    recorded: bool
    undated: int
    series: list[Series]
    questions: list[Series]
    needs_labels: bool = False

    def __post_init__(self) -> None:
        calls = next((one.counts for one in self.series if one.measure == "failed_calls"), {})
        days_fit = all(one.counts.keys() <= calls.keys() for one in (*self.series, *self.questions))
        if not (self.every in PERIODS and calls and days_fit):
            raise ValueError("its periods or its days do not fit together")


@dataclass(frozen=True, repr=False)
class Trend(Evidence):
    """The `periods` of some traffic, and its `changes`. It is true only if there was no change."""

    title = "Trend"

    traffic: Traffic
    seal: Check | None = None  # of the file that it was loaded from

    @property
    def recorded(self) -> bool:
        return self.traffic.recorded

    @cached_property
    def _calls(self) -> dict[date, Rate]:
        return self.shares(next(one for one in self.traffic.series if one.measure == "failed_calls"))

    def shares(self, series: Series) -> dict[date, Rate]:
        """By the first day of each period."""
        periods = grouped(series.counts, PERIODS[self.traffic.every])
        return {start: found for start, days in periods.items() if (found := rate(*series.totals(days)))}

    @cached_property
    def changes(self) -> list[Shift]:
        """Each with its `start`, `measure`, shares `before` and `after`, and whether the `questions_changed` too."""
        return find_changes(self.traffic.series, self.traffic.questions, list(self._calls))

    @cached_property
    def periods(self) -> list[dict[str, Any]]:
        """Each with its `start`, its `calls` and each measure's share, or shares by value."""
        periods: dict[date, dict[str, Any]] = {
            start: {"start": start.isoformat(), "calls": found.total} for start, found in self._calls.items()
        }
        for series in self.traffic.series:
            for start, found in self.shares(series).items():
                if series.value:
                    periods[start].setdefault(series.measure, {})[series.value] = found.value
                else:
                    periods[start][series.measure] = found.value
        return list(periods.values())

    @cached_property
    def leading(self) -> list[Series]:
        """Those that changed, and then those that tell most."""
        changed = {(change.measure, change.value) for change in self.changes}
        order = ("decisions", "unread_decisions", "pass_rate", "refusals", "failed_calls", "tools", "agreement")
        usual = [one for measure in order for one in self.traffic.series if one.measure == measure]
        chosen = [one for one in self.traffic.series if (one.measure, one.value) in changed]
        chosen += [one for one in usual if one not in chosen and any(hits for hits, _ in one.counts.values())]
        return chosen[:_MOST_SHOWN_SERIES]

    @property
    def verification(self) -> Result:
        return Result((self.seal,) if self.seal is not None else ())

    @property
    def result(self) -> Result:
        if self.seal is not None and not self.seal.passed:
            return self.verification
        periods = counted(len(self._calls), self.traffic.every)
        if len(self._calls) < 2:
            return Result((Check("trend", NOT_ASSESSED, f"The calls span {periods}, and a change needs two."),))
        changes = tuple(Check(change.measure, FAILED, _sentence(change)) for change in self.changes)
        if changes:
            return Result(changes)
        if blind_spot := self._blind_spot():
            return Result((Check("trend", NOT_ASSESSED, blind_spot),))
        measures = dict.fromkeys(one.measure.replace("_", " ") for one in self.traffic.series)
        steady = f"No change beyond chance in {periods}. Looked at: {', '.join(measures)}."
        if "decisions" not in measures:
            steady += " No decision was read, so none was followed."
        return Result((Check("trend", PASSED, steady),))

    def _blind_spot(self) -> str | None:
        """Why finding no change would show nothing."""
        so_far = list(accumulate(found.total for found in self._calls.values()))
        if not any(min(before, so_far[-1] - before) >= _FEWEST_CALLS for before in so_far):
            return f"There are too few calls: a change needs {_FEWEST_CALLS} before its date, and as many after."
        for series in self.traffic.series:
            if series.measure == "unread_decisions" and (unread := series.share(list(series.counts))) > 0.5:
                return f"The decision was unread in {percent(unread)} of answers, so a change in it could not show."
        if self.traffic.needs_labels:
            return (
                "Most answers speak of approving, denying or referring, but their decision could not be read, so a "
                "change in it could not show. Regrade the trace with your labels and, if need be, a judge."
            )
        return None

    @property
    def _silent_periods(self) -> list[date]:
        first, last = min(self._calls), max(self._calls)
        days = (first + timedelta(days=number) for number in range((last - first).days))
        return sorted(set(map(PERIODS[self.traffic.every], days)) - self._calls.keys())

    def to_dict(self) -> dict[str, Any]:
        about = {name: getattr(self.traffic, name) for name in ("every", "timezone", "sources", "recorded", "undated")}
        changes = msgspec.to_builtins(self.changes)
        return self.result.to_dict() | about | {"periods": self.periods, "changes": changes}

    def to_frame(self) -> "pd.DataFrame":
        """One row per period."""
        import pandas as pd

        return pd.json_normalize(self.periods)

    def save(self, path: Source, overwrite: bool = False) -> None:
        """As sealed JSON, for `report` and `verify`."""
        content = {"format": FORMAT, "kind": "trend", "counted": msgspec.to_builtins(self.traffic)}
        save_document(Path(path), sealed(content), overwrite)

    def blocks(self) -> list[Block]:
        shares = [self.shares(one) for one in self.leading]
        rows = []
        for start, calls in list(self._calls.items())[-_MOST_SHOWN_PERIODS:]:
            cells = [percent(one[start].value) if start in one else None for one in shares]
            rows.append((start.isoformat(), f"{calls.total:,}", *cells))
        notes = [f"Calls of {listed(self.traffic.sources)}, by {self.traffic.every} in {self.traffic.timezone}."]
        if self.recorded:
            notes.append("Some answers were replayed from a recording.")
        if len(self._calls) > len(rows):
            notes.append(f"These are the last {len(rows)} of {len(self._calls):,}.")
        if silent := self._silent_periods:
            notes.append(
                f"There are no calls in {counted(len(silent), self.traffic.every)}: {listed(map(str, silent))}."
            )
        if self.traffic.undated:
            notes.append(f"Left out, as they have no time: {counted(self.traffic.undated, 'call')}.")
        table = Table((self.traffic.every, "calls", *map(name_of, self.leading)), rows)
        return ["\n".join(check.reason for check in self.result.checks), table, " ".join(notes)]

    def plot(self) -> "Figure":
        """The leading shares over time, with their 95% intervals, and a line at each change."""
        from matplotlib.figure import Figure

        panels = max(1, len(self.leading))
        figure = Figure(figsize=(7.5, 0.8 + 1.15 * panels), dpi=100, layout="constrained")
        axes = figure.subplots(panels, sharex=True, squeeze=False)[:, 0]
        for ax, series in zip(axes, self.leading, strict=False):
            shares = self.shares(series)
            ax.plot(list(shares), [100 * one.value for one in shares.values()], marker=".", color="#0072B2")
            bounds = ([100 * getattr(one, end) for one in shares.values()] for end in ("low", "high"))
            ax.fill_between(list(shares), *bounds, color="#0072B2", alpha=0.15, linewidth=0)
            for change in self.changes:
                if change.measure == series.measure:
                    ax.axvline(change.start, color="#D55E00", linestyle="--")
            ax.set_title(printable(name_of(series)), loc="left", fontsize=9, parse_math=False)
            ax.set_ylabel("% of calls")
            ax.spines[["top", "right"]].set_visible(False)
        axes[-1].tick_params(axis="x", labelrotation=30)
        title = f"{listed(self.traffic.sources, 2)}, by {self.traffic.every}"
        figure.suptitle(printable(title), fontsize=10, parse_math=False)
        return figure

    def _repr_html_(self) -> str:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="png")
        source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
        return f'{super()._repr_html_()}<img alt="Each share over time" style="max-width:100%" src="{source}">'


def name_of(series: Series | Shift) -> str:
    measure = series.measure.replace("_", " ")
    return f"{measure}: {series.value}" if series.value else measure


def _sentence(change: Shift) -> str:
    questions = {
        True: f"The questions changed too ({', '.join(change.question_words)}).",
        False: "No change shows in the questions.",
        None: "The calls hold no questions to compare.",
    }
    moved = f"{name_of(change)} went from {percent(change.before)} to {percent(change.after)}"
    return f"From {change.start}, {moved}. {questions[change.questions_changed]}"


def trend(
    *traces: Source | Iterable[Source],
    every: str = "week",
    timezone: str = "UTC",
    output: Source | None = None,
    overwrite: bool = False,
) -> Trend:
    """Follow the calls of traces by day, week or month, and date each change that is more than chance.

    `timezone`, such as "Europe/London", says where a day begins. `output` saves the result.
    """
    if every not in PERIODS:
        raise unknown("period", every, PERIODS)
    paths = source_paths(traces)
    if not paths:
        raise InputError("Name at least one trace.")
    saved = output_path(output, may_exist=overwrite, inputs=paths) if output else None
    counts = Counts(_zone(timezone), PERIODS[every])
    for path in paths:
        open_trace(path).require_seal("be followed over time", counts.add)
    if not counts.totals:
        raise InputError("No call has a time. Name the log's column of times with driftlab ingest --map time=COLUMN.")
    sources = [path.name for path in paths]
    series, questions = counts.series(), counts.question_series()
    found = Trend(
        Traffic(every, timezone, sources, counts.recorded, counts.undated, series, questions, counts.needs_labels)
    )
    if saved:
        found.save(saved, overwrite)
    return found


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"Unknown time zone {name!r}. Write it like Europe/London or America/New_York.") from None


def load_trend(path: Source) -> Trend:
    """The changes are found again from the stored counts."""
    content = read_document(Path(path))
    refuse_newer(content.get("format"), FORMAT, Path(path).name)
    try:
        return Trend(msgspec.convert(content.get("counted"), Traffic), seal_check(content))
    except msgspec.ValidationError as error:
        raise InputError(f"{Path(path).name} is not a whole trend: {error}.") from None
