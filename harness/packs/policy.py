"""The one set of thresholds. A baseline signs it, and every later pack is judged by that copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from harness.errors import InputError
from harness.tables.json_files import check_types


def _setting(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Policy:
    """docs/packs.md explains each. The ranges keep out a policy under which nothing could ever alert."""

    rounds: int = _setting(6, 4, 30)
    noisy_rounds: int = _setting(24, 4, 100)
    rerun_alpha: float = _setting(0.05, 0.01, 0.2)
    watch_alpha: float = _setting(0.005, 0.0001, 0.01)
    alert_alpha: float = _setting(0.00002, 0.000001, 0.01)
    case_alpha: float = _setting(0.001, 0.0001, 0.01)
    noise_ratio: float = _setting(2.0, 1, 10)
    near_ties: int = _setting(9, 4, 100)
    draws: int = _setting(5, 3, 20)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Policy":
        settings = {setting.name: setting for setting in fields(cls)}
        check_types(given, {name: setting.type for name, setting in settings.items()})
        for name, value in given.items():
            low, high = settings[name].metadata["range"]
            if value is None or not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value!r}.")
        return cls(**given)
