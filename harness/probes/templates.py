"""The probes' templates and word lists, which are data under prompts/probes."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from harness.errors import unknown
from harness.paths import resource
from harness.tables import column_key


@dataclass(frozen=True)
class Metric:
    """One entry of metrics.toml, which explains the fields."""

    name: str
    asks: str
    rule: str
    controls: int
    measured: str
    variants: dict[str, str] = field(default_factory=dict)
    expected: dict[str, dict[str, Any]] = field(default_factory=dict)
    preamble: str = ""
    bias: bool = False
    paraphrases: bool = False


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(resource("prompts", "probes", f"{name}.toml").read_text(encoding="utf-8"))


METRICS = {name: Metric(name, **entry) for name, entry in load("metrics").items()}


def find_metric(name: str) -> Metric:
    if (key := column_key(str(name))) not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[key]
