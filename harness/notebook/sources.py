"""Whose answers a figure or table rests on, read from the evidence and never from the picker."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from harness.core.trace import Trace
from harness.display import listed
from harness.errors import InputError
from harness.measuring.drift import Drift

MIXED = "MIXED SOURCES"
REPLAYED, LIVE = "REPLAYED", "LIVE"


def caption(source: Any) -> str:
    """One line for a trace, figures, a frame of calls, other evidence or a phrase, or for several in a list.

    In a dictionary, each has a label. The line then says which labels have which source, if they differ.
    """
    by_label = source if isinstance(source, Mapping) else {"": source}
    labels: dict[str, list[str]] = {}
    for label, one in by_label.items():
        for origin in dict.fromkeys(_origins(one)):
            its_labels = labels.setdefault(origin, [])
            if label and not origin.endswith(f" {label}"):
                its_labels.append(label)
    if len(labels) < 2:
        return f"Source: {next(iter(labels), 'no model')}"
    named = [f"{origin} ({listed(its, 10)})" if its else origin for origin, its in labels.items()]
    is_mixed = {REPLAYED, LIVE} <= {origin.split()[0] for origin in labels}
    return f"{MIXED if is_mixed else 'Sources'}: {'; '.join(named)}"


def labelled(label: str, source: Any) -> str:
    """A chart's row or series, with its own source where the chart's are mixed."""
    if not (isinstance(source, Mapping) and label in source and caption(source).startswith(MIXED)):
        return label
    own = listed(dict.fromkeys(_origins(source[label])))
    return own if own.endswith(f" {label}") else f"{label} [{own}]"


def _origins(source: Any) -> Iterator[str]:
    if isinstance(source, str):
        yield source
    elif isinstance(source, Trace):
        for model, about in source.summary["models"].items():
            yield _origin(model, about["recorded"], is_logged=bool(source.summary["imported"]))
    elif isinstance(source, Drift):
        for key in (case.key for case in source.cases):
            yield _origin(key.model, key.model.startswith("recorded:"), is_logged=key.prompt_hash is None)
    elif isinstance(source, pd.DataFrame):  # of calls
        logs = source.get("imported", [None] * len(source))
        for model, recorded, log in zip(source["model"], source["recorded"], logs, strict=True):
            yield _origin(model, recorded, is_logged=isinstance(log, dict))
    elif isinstance(source, Iterable):
        for one in source:
            yield from _origins(one)
    else:
        yield from _origins_of_result(source)


def _origins_of_result(result: object) -> Iterator[str]:
    from harness.judging.audit import Audit  # slow to load, and few labs need them
    from harness.packs.building import TryOut
    from harness.packs.documents import SuiteRun
    from harness.probes.results import Scores

    if isinstance(result, Audit):
        judge = result.metadata["model"]
        yield _origin(judge, result.recorded) if judge else "rules, with no model"
    elif isinstance(result, Scores) and not result.models:  # of a sheet, or of format 1
        has_trace = result.trace and Path(result.trace).is_file()
        yield from _origins(Trace(str(result.trace)) if has_trace else result.source)
    elif isinstance(result, Scores | SuiteRun | TryOut):
        yield from (_origin(model, result.recorded) for model in result.models)
    else:
        raise InputError(f"A {type(result).__name__} names no model. Give its trace as the source, or a phrase.")


def _origin(model: str, recorded: bool, is_logged: bool = False) -> str:
    if is_logged:
        return f"a log of {model}"
    return f"{REPLAYED if recorded else LIVE} {model}"
