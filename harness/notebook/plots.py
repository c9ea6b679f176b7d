"""The few figures that the labs reuse. Each function draws and shows one, over a line that names its `source`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pandas as pd

from harness.core.stats import Rate
from harness.errors import InputError
from harness.measuring.drift import CaseDrift, Drift
from harness.notebook.sources import MIXED, caption, labelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777")
_MODEL_COLOURS = {
    "ollama": PALETTE[3],
    "135m": PALETTE[0],
    "360m": PALETTE[1],
    "1.7b": PALETTE[2],
    "granite": PALETTE[4],
}
MOST_ROWS = 60  # more cannot be read, and take seconds to draw
_STYLE = {"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True, "text.parse_math": False}


def colour(label: str) -> str:
    """A model keeps its colour from lab to lab."""
    return next((found for name, found in _MODEL_COLOURS.items() if name in label.lower()), PALETTE[0])


@contextmanager
def axes(title: str, xlabel: str = "", ylabel: str = "", height: float = 3.2, source: Any = None) -> Iterator["Axes"]:
    """Axes in the labs' style, shown when the block ends."""
    import matplotlib.pyplot as plt

    with plt.rc_context(_STYLE | {"axes.prop_cycle": plt.cycler(color=PALETTE)}):  # type: ignore[arg-type]
        figure, ax = plt.subplots(figsize=(7.5, height), dpi=90, layout="constrained")
        ax.set_title(title, loc="left", fontsize=11)
        ax.set(xlabel=xlabel, ylabel=ylabel)
        if source is not None:
            line = caption(source)
            style = {"color": PALETTE[5], "weight": "bold"} if line.startswith(MIXED) else {"color": "#555555"}
            figure.supxlabel(textwrap.fill(line, 100), x=0.01, ha="left", fontsize=8, **style)
            figure.set_figheight(height + 0.25)
        yield ax
        plt.show()
        plt.close(figure)


@contextmanager
def _rows(labels: Sequence[str], title: str, xlabel: str, source: Any, lines: int = 1) -> Iterator["Axes"]:
    _check_size(len(labels))
    with axes(title, xlabel, height=1.2 + (0.12 + 0.16 * lines) * max(3, len(labels)), source=source) as ax:
        ax.set_yticks(range(len(labels)), [labelled(label, source) for label in labels])
        ax.set_ylim(len(labels) - 0.5, -0.5)
        yield ax


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"A chart has room for {MOST_ROWS} rows or columns, not {rows:,}. Choose some, or show a table."
        )


def rates(
    series: Mapping[str, Mapping[str, Rate | None]], title: str, xlabel: str = "% of answers", source: Any = None
) -> None:
    """Rates with their intervals: `{series name: {row label: rate}}`."""
    labels = list(dict.fromkeys(label for rows in series.values() for label in rows))
    own_colours = len({colour(name) for name in series}) == len(series)
    with _rows(labels, title, f"{xlabel} (line: 95% interval)", source, len(series)) as ax:
        for index, (name, rows) in enumerate(series.items()):
            shown = {labels.index(label): found for label, found in rows.items() if found}
            heights = [row + 0.7 * (index - (len(series) - 1) / 2) / len(series) for row in shown]
            ink = colour(name) if own_colours else PALETTE[index % len(PALETTE)]
            lows = [100 * rate.low for rate in shown.values()]
            highs = [100 * rate.high for rate in shown.values()]
            values = [100 * rate.value for rate in shown.values()]
            ax.hlines(heights, lows, highs, colors=ink)
            ax.plot(values, heights, "o", color=ink, label=labelled(name, source))
        ax.set_xlim(-2, 102)
        ax.grid(axis="x", alpha=0.3)
        if len(series) > 1:
            for row in range(1, len(labels), 2):  # bands show which lines share a label
                ax.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", zorder=0)
            ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1))


def _cases(figures: Drift) -> tuple[dict[str, CaseDrift], str]:
    """The cases to draw by their labels, and what to add to the title if they are not all."""
    cases, which = figures.cases, ""
    if len(cases) > MOST_ROWS:
        cases, which = figures.least_stable()[:MOST_ROWS], f": the {MOST_ROWS} least stable of {len(cases):,} cases"
    models = {(model.model, model.temperature): model.label for model in figures.models}
    by_label = {}
    for row, case in enumerate(cases, 1):
        label = case.key.case_id
        if len(figures.models) > 1:
            label += f" [{models[case.key.model, case.key.temperature]}]"
        if label in by_label:  # the same id in another task, or under another prompt
            label += f" ({case.key.task}, row {row})"
        by_label[label] = case
    return by_label, which


def by_case(figures: Drift, *measures: str) -> None:
    """Measures such as "identity" and "accuracy" for each case."""
    cases, which = _cases(figures)
    series = {name.replace("_", " "): {label: case.rates[name] for label, case in cases.items()} for name in measures}
    rates(series, f"{' and '.join(series).capitalize()} by case{which}", source=figures)


def splits(figures: Drift) -> None:
    """How each case's answers split into groups of identical text."""
    title, xlabel = "Groups of identical answers", "answers (each block is one distinct text)"
    cases, which = _cases(figures)
    with _rows(list(cases), title + which, xlabel, figures) as ax:
        for row, case in enumerate(cases.values()):
            counts = [count for _, count in case.groups]
            lefts = list(accumulate(counts, initial=0))[:-1]
            inks = ["#BBBBBB", *[PALETTE[5]] * (len(counts) - 1)]
            ax.barh(row, counts, left=lefts, color=inks, edgecolor="white", linewidth=2)
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def bars(
    values: Mapping[str, float], title: str, xlabel: str, number_format: str = "{:,.3g}", source: Any = None
) -> None:
    with _rows(list(values), title, xlabel, source) as ax:
        drawn = ax.barh(range(len(values)), list(values.values()), color=[colour(label) for label in values])
        ax.bar_label(drawn, fmt=number_format, padding=3)
        ax.margins(x=0.1)


def matrix(counts: pd.DataFrame, title: str, source: Any = None) -> None:
    """A table of counts as a heat map, such as a confusion matrix from `pd.crosstab`."""
    _check_size(max(counts.shape))
    height, most = max(3.2, 1.2 + 0.25 * len(counts)), counts.to_numpy().max()
    with axes(title, str(counts.columns.name or ""), str(counts.index.name or ""), height, source) as ax:
        ax.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
        for rule, cells in ((ax.axhline, counts.shape[0]), (ax.axvline, counts.shape[1])):
            for edge in range(1, cells):
                rule(edge - 0.5, color="white", linewidth=1)
        ax.set_xticks(range(counts.shape[1]), map(str, counts.columns))
        ax.set_yticks(range(counts.shape[0]), map(str, counts.index))
        for row, values in enumerate(counts.to_numpy()):
            for column, count in enumerate(values):
                ink = "white" if count > 0.6 * most else "black"
                ax.text(column, row, f"{count:g}", ha="center", va="center", color=ink)
