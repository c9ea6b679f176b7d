"""The few figures that the labs reuse. Each function draws and shows one, over a line that names its `source`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from harness.core.stats import Rate
from harness.measuring.drift import Drift
from harness.notebook.sources import MIXED, caption, labelled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777")
_MODEL_COLOURS = {"ollama": PALETTE[3], "135m": PALETTE[0], "360m": PALETTE[1], "1.7b": PALETTE[2]}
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
    with axes(title, xlabel, height=1.2 + (0.12 + 0.16 * lines) * max(3, len(labels)), source=source) as ax:
        ax.set_yticks(range(len(labels)), [labelled(label, source) for label in labels])
        ax.set_ylim(len(labels) - 0.5, -0.5)
        yield ax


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
            ax.hlines(
                heights, [100 * r.low for r in shown.values()], [100 * r.high for r in shown.values()], colors=ink
            )
            ax.plot([100 * r.value for r in shown.values()], heights, "o", color=ink, label=labelled(name, source))
        ax.set_xlim(-2, 102)
        ax.grid(axis="x", alpha=0.3)
        if len(series) > 1:
            for row in range(1, len(labels), 2):  # bands show which lines share a label
                ax.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", zorder=0)
            ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1))


def _case_labels(figures: Drift) -> list[str]:
    if len(figures.models) < 2:
        return [case.key.case_id for case in figures.cases]
    names = {(model.model, model.temperature): model.label for model in figures.models}
    return [f"{case.key.case_id} [{names[case.key.model, case.key.temperature]}]" for case in figures.cases]


def by_case(figures: Drift, *measures: str) -> None:
    """Measures such as "identity" and "accuracy" for each case."""
    cases = dict(zip(_case_labels(figures), figures.cases, strict=True))
    series = {name.replace("_", " "): {label: case.rates[name] for label, case in cases.items()} for name in measures}
    rates(series, f"{' and '.join(series).capitalize()} by case", source=figures)


def splits(figures: Drift) -> None:
    """How each case's answers split into groups of identical text."""
    title, xlabel = "Groups of identical answers", "answers (each block is one distinct text)"
    with _rows(_case_labels(figures), title, xlabel, figures) as ax:
        for row, case in enumerate(figures.cases):
            left = 0
            for group, (_, count) in enumerate(case.groups):
                ax.barh(row, count, left=left, color=PALETTE[5] if group else "#BBBBBB", edgecolor="white", linewidth=2)
                left += count
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def bars(
    values: Mapping[str, float], title: str, xlabel: str, number_format: str = "{:,.3g}", source: Any = None
) -> None:
    with _rows(list(values), title, xlabel, source) as ax:
        drawn = ax.barh(range(len(values)), list(values.values()), color=[colour(label) for label in values])
        ax.bar_label(drawn, fmt=number_format, padding=3)
        ax.margins(x=0.1)


def matrix(counts: "pd.DataFrame", title: str, source: Any = None) -> None:
    """A table of counts as a heat map, such as a confusion matrix from `pd.crosstab`."""
    height = max(3.2, 1.2 + 0.25 * len(counts))
    with axes(title, str(counts.columns.name or ""), str(counts.index.name or ""), height, source) as ax:
        ax.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
        for rule, cells in ((ax.axhline, counts.shape[0]), (ax.axvline, counts.shape[1])):
            for edge in range(1, cells):
                rule(edge - 0.5, color="white", linewidth=1)
        ax.set_xticks(range(counts.shape[1]), map(str, counts.columns))
        ax.set_yticks(range(counts.shape[0]), map(str, counts.index))
        for row, values in enumerate(counts.to_numpy()):
            for column, count in enumerate(values):
                ink = "white" if count > 0.6 * counts.to_numpy().max() else "black"
                ax.text(column, row, f"{count:g}", ha="center", va="center", color=ink)
