"""The probes' templates and word lists, which are data under prompts/probes."""

from dataclasses import dataclass, field
from typing import Any

from harness.errors import unknown
from harness.paths import shipped_toml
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


METRICS = {name: Metric(name, **entry) for name, entry in shipped_toml("probes/metrics").items()}
WORDING = shipped_toml("probes/wording")
READING = shipped_toml("probes/reading")


def find_metric(name: str) -> Metric:
    key = column_key(str(name))
    if key not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[key]
