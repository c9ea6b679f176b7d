"""What the gate asks of each case, and of a task's cases together."""

import os
from dataclasses import dataclass, fields
from typing import Any

from harness.errors import InputError, unknown

# check -> what a share of the answers must do
SHARES = {
    "identity": "are identical",
    "facts": "state the same facts",
    "decisions": "give the same decision",
    "paths": "make the same tool calls",
    "fields": "agree in each field",
    "schema": "fit the schema",
    "accuracy": "are right",
    "rules": "pass the other rules",
}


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
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise unknown("gate option", name, known)
        if options.get("against") is None:
            if "margin" in options:
                raise InputError("--margin goes with --against.")
            return cls(**options)
        for name in options.keys() - {"against", "margin", "allow_recorded", "max_flip_rate"}:
            raise InputError(f"--against takes the place of each case's checks, so {_flag(name)} would do nothing.")
        return cls(**options | {"against": os.fspath(options["against"])})

    def __post_init__(self) -> None:
        if type(self.min_answers) is not int or self.min_answers < 1:
            raise InputError(f"--min-answers is a whole number from 1 up, not {self.min_answers!r}.")
        for name in (*(f"min_{name}" for name in (*SHARES, "overall_accuracy", "label_accuracy")), "max_flip_rate"):
            share = getattr(self, name)
            if share is not None and not (isinstance(share, int | float) and share is not False and 0 <= share <= 1):
                raise InputError(f"{_flag(name)} is a share from 0 to 1, such as 0.95 for 95%, not {share!r}.")
        if type(self.margin) not in (int, float) or not 0 <= self.margin < 1:
            raise InputError(f"--margin is a share from 0 to below 1, such as 0.05 for 5 points, not {self.margin!r}.")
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
        return SHARES[check]

    @property
    def switched_off(self) -> list[str]:
        pooled = {"accuracy": self.pools_accuracy, "decisions": self.pools_flips}
        return [name for name in SHARES if self.share(name) == 0 and not pooled.get(name)]

    def flags(self) -> list[str]:
        """The command-line arguments that give these thresholds."""
        flags = []
        for field in fields(self):
            if (value := getattr(self, field.name)) != field.default:
                flags += [
                    _flag(field.name),
                    *([] if value is True else [str(value).removesuffix(".0")]),
                ]
        return flags
