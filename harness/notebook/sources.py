"""Whose answers a figure or table rests on, read from the evidence and never from the picker."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.core.trace import Trace
from harness.display import listed
from harness.measuring.drift import Drift

MIXED = "MIXED SOURCES"
_REPLAYED, _LIVE = "REPLAYED", "LIVE"


def caption(source: Any) -> str:
    """One line for a trace, figures, a frame of calls, other evidence or a phrase, or for several in a list.

    In a dictionary, each has a label. The line then says which labels have which source, if they differ.
    """
    labels: dict[str, list[str]] = defaultdict(list)
    for label, one in source.items() if isinstance(source, Mapping) else [("", source)]:
        for origin in dict.fromkeys(_origins(one)):
            labels[origin] += [label] if label and not origin.endswith(f" {label}") else []
    if len(labels) < 2:
        return f"Source: {next(iter(labels), 'no model')}"
    named = [f"{origin} ({listed(its, 10)})" if its else origin for origin, its in labels.items()]
    is_mixed = {_REPLAYED, _LIVE} <= {origin.split()[0] for origin in labels}
    return f"{MIXED if is_mixed else 'Sources'}: {'; '.join(named)}"


def labelled(label: str, source: Any) -> str:
    """A chart's row or series, with its own source where the chart's are mixed."""
    if not (isinstance(source, Mapping) and label in source and caption(source).startswith(MIXED)):
        return label
    own = listed(dict.fromkeys(_origins(source[label])))
    return own if own.endswith(f" {label}") else f"{label} [{own}]"


def _origins(source: Any) -> Iterator[str]:
    """Kinds that few labs use are told by their attributes, so that the others need not import them."""
    if isinstance(source, str):
        yield source
    elif isinstance(source, Trace) and source.summary["imported"]:
        yield from (f"a log of {model}" for model in source.summary["models"])
    elif isinstance(source, Trace):
        yield from (_origin(model, about["recorded"]) for model, about in source.summary["models"].items())
    elif isinstance(source, Drift):
        for key in (case.key for case in source.cases):
            is_logged = key.prompt_hash is None
            yield f"a log of {key.model}" if is_logged else _origin(key.model, key.model.startswith("recorded:"))
    elif hasattr(source, "columns"):  # a frame of calls
        logs = source.get("imported", [None] * len(source))
        for model, recorded, log in zip(source["model"], source["recorded"], logs, strict=True):
            yield f"a log of {model}" if isinstance(log, dict) else _origin(model, recorded)
    elif hasattr(source, "metadata"):  # an audit
        judge = source.metadata["model"]
        yield _origin(judge, source.recorded) if judge else "rules, with no model"
    elif hasattr(source, "metric") and not source.models:  # probe scores of a sheet, or of format 1
        yield from _origins(Trace(source.trace) if source.trace and Path(source.trace).is_file() else source.source)
    elif hasattr(source, "models"):  # a baseline, a pack, a trial or other probe scores
        yield from (_origin(model, source.recorded) for model in source.models)
    else:
        for one in source:
            yield from _origins(one)


def _origin(model: str, recorded: bool) -> str:
    return f"{_REPLAYED if recorded else _LIVE} {model}"
