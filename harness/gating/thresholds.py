"""What the gate asks of each case, and of a task's cases together."""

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
    allow_refusals: bool = False
    allow_recorded: bool = False

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Thresholds":
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise unknown("gate option", name, known)
        return cls(**options)

    def __post_init__(self) -> None:
        if type(self.min_answers) is not int or self.min_answers < 1:
            raise InputError(f"--min-answers is a whole number from 1 up, not {self.min_answers!r}.")
        for name in (*SHARES, "overall-accuracy", "label-accuracy"):
            share = getattr(self, f"min_{name.replace('-', '_')}")
            if share is not None and not (isinstance(share, int | float) and share is not False and 0 <= share <= 1):
                raise InputError(f"--min-{name} is a share from 0 to 1, such as 0.95 for 95%, not {share!r}.")
        # The text "false", as read from a settings file, would otherwise allow it.
        if not (isinstance(self.allow_refusals, bool) and isinstance(self.allow_recorded, bool)):
            raise InputError("allow_refusals and allow_recorded are True or False.")

    @property
    def pools_accuracy(self) -> bool:
        """Whether accuracy is judged over many cases, so that some of them may be wrong."""
        return self.min_overall_accuracy is not None or self.min_label_accuracy is not None

    def share(self, check: str) -> float | None:
        """What is asked of each case."""
        if check == "accuracy" and self.pools_accuracy:
            return self.min_accuracy or 0
        return getattr(self, f"min_{check}")

    def phrase(self, check: str) -> str:
        """What that share of the answers must do."""
        if check == "fields" and self.min_fields is not None:
            return "agree, and are right, in each field"
        return SHARES[check]

    @property
    def switched_off(self) -> list[str]:
        return [name for name in SHARES if self.share(name) == 0 and not (name == "accuracy" and self.pools_accuracy)]

    def flags(self) -> list[str]:
        """The command-line arguments that give these thresholds."""
        flags = []
        for field in fields(self):
            if (value := getattr(self, field.name)) != field.default:
                flags += [
                    "--" + field.name.replace("_", "-"),
                    *([] if value is True else [str(value).removesuffix(".0")]),
                ]
        return flags
