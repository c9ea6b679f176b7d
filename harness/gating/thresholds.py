"""What the gate asks of each case, and of a task's cases together."""

import os
from dataclasses import dataclass, fields
from typing import Any

from harness.display import listed
from harness.errors import InputError, unknown
from harness.gating.kinds import CHECKS, SHARES
from harness.options import THRESHOLDS, check_ranges

_BESIDE_AGAINST = ("against", "margin", "allow_recorded", "max_flip_rate")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Thresholds:
    """A share left as None is 100% where the task has the measure, and is skipped where it has not."""

    min_answers: int = 16
    min_identity: float | None = None
    min_facts: float | None = None
    min_decisions: float | None = None
    min_paths: float | None = None
    min_fields: float | None = None
    min_schema: float | None = None
    min_accuracy: float | None = None
    min_rules: float | None = None
    min_overall_accuracy: float | None = None
    min_label_accuracy: float | None = None
    max_flip_rate: float | None = None
    against: str | None = None  # an old trace
    margin: float = 0.05
    allow_refusals: bool = False
    allow_recorded: bool = False

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Thresholds":
        for name in options:
            if name not in THRESHOLDS:
                raise unknown("gate option", name, THRESHOLDS)
        if options.get("against") is None:
            if "margin" in options:
                raise InputError("--margin goes with --against.")
            return cls(**options)
        idle = [_flag(name) for name in options if name not in _BESIDE_AGAINST]
        if idle:
            raise InputError(f"--against takes the place of each case's checks, so {listed(idle)} would do nothing.")
        if options["against"] == "":
            raise InputError("--against is empty. Name the old trace.")
        return cls(**options | {"against": os.fspath(options["against"])})

    def __post_init__(self) -> None:
        check_ranges(**vars(self))
        if self.min_answers is None or self.margin is None:
            raise InputError("min_answers and margin are numbers. Leave one out to get its default.")
        # The text "false", as read from a settings file, would otherwise allow it.
        if not (isinstance(self.allow_refusals, bool) and isinstance(self.allow_recorded, bool)):
            raise InputError("allow_refusals and allow_recorded are True or False.")

    @property
    def pools_accuracy(self) -> bool:
        """Whether accuracy is judged over many cases, so that some of them may be wrong."""
        return self.min_overall_accuracy is not None or self.min_label_accuracy is not None

    @property
    def pools_flips(self) -> bool:
        """Whether flips are judged by a budget over all cases, and not case by case."""
        return self.max_flip_rate is not None and self.min_decisions is None

    def share(self, check: str) -> float | None:
        """What is asked of each case."""
        if check == "accuracy" and self.pools_accuracy:
            return self.min_accuracy or 0
        if check == "decisions" and self.pools_flips:
            return 0
        return getattr(self, f"min_{check}")

    def phrase(self, check: str) -> str:
        """What that share of the answers must do."""
        if check == "fields" and self.min_fields is not None:
            return "agree, and are right, in each field"
        return CHECKS[check].must

    @property
    def switched_off(self) -> list[str]:
        pooled = {"accuracy": self.pools_accuracy, "decisions": self.pools_flips}
        return [name for name in SHARES if self.share(name) == 0 and not pooled.get(name)]

    def flags(self, against: str | None) -> list[str]:
        """The command-line arguments that give these thresholds, with the old trace under the given name."""
        values = vars(self) | {"against": against}
        flags = []
        for field in fields(self):
            value = values[field.name]
            if value is True:
                flags.append(_flag(field.name))
            elif value != field.default:
                flags += [_flag(field.name), str(value).removesuffix(".0")]
        return flags
