"""The one result type of graders, validators, gates and lanes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

from harness.display import Block, Shown, Table
from harness.errors import unknown
from harness.text.pii import mask_pii

Status = Literal["passed", "warning", "failed", "not assessed"]
PASSED: Final = "passed"
WARNING: Final = "warning"
FAILED: Final = "failed"
NOT_ASSESSED: Final = "not assessed"
WORST_FIRST: tuple[Status, ...] = (FAILED, NOT_ASSESSED, WARNING, PASSED)


def worst(statuses: Iterable[Status]) -> Status:
    """Of none at all, it is `not assessed`."""
    return min(statuses, key=WORST_FIRST.index, default=NOT_ASSESSED)


@dataclass(frozen=True)
class Check:
    """One finding, with a `name` and a `status`: passed, warning, failed or not assessed.

    `reason` is for a person, `evidence` quotes what triggered it, `rule` cites its source.
    """

    name: str
    status: Status
    reason: str = ""
    evidence: tuple[str, ...] = ()
    rule: str = ""
    accuracy: bool = False  # it says whether the answer is right, and not just well formed

    def __post_init__(self) -> None:
        if self.status not in (PASSED, WARNING, FAILED, NOT_ASSESSED):
            raise unknown("status", self.status, (PASSED, WARNING, FAILED, NOT_ASSESSED))

    @property
    def passed(self) -> bool:
        return self.status in (PASSED, WARNING)

    def __bool__(self) -> bool:
        return self.passed

    def masked(self) -> "Check":
        """Without the personal data in whatever it quotes."""
        evidence = tuple(mask_pii(str(one)) for one in self.evidence)
        return replace(self, reason=mask_pii(str(self.reason)), evidence=evidence)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "reason": self.reason,
            "evidence": list(self.evidence),
            "rule": self.rule,
        }


@dataclass(frozen=True, repr=False)
class Result(Shown):
    """The `checks` that were made, and the names of those that were `not_applicable`."""

    checks: tuple[Check, ...]
    not_applicable: tuple[str, ...] = ()
    headline: str = ""  # where the status alone would mislead

    @property
    def passed(self) -> bool:
        """True when something was assessed, nothing failed, and nothing asked for went unassessed."""
        return bool(self.checks) and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        # Otherwise `assert grade(...)` could never fail.
        return self.passed

    @property
    def status(self) -> Status:
        """The worst status among the checks."""
        return worst(check.status for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "status": self.status,
            "checks": [check.to_dict() for check in self.checks],
            "not_applicable": list(self.not_applicable),
        }

    def blocks(self) -> list[Block]:
        columns: dict[str, list[str]] = {
            "check": [check.name for check in self.checks],
            "status": [check.status for check in self.checks],
            "reason": [check.reason for check in self.checks],
            "evidence": ["\n".join(check.evidence) for check in self.checks],
            "rule": [check.rule for check in self.checks],
        }
        filled = {name: cells for name, cells in columns.items() if any(cells)}
        blocks: list[Block] = [self.headline or f"Result: {self.status}"]
        if filled:
            blocks.append(Table(list(filled), list(zip(*filled.values(), strict=True))))
        if self.not_applicable:
            blocks.append("Did not apply: " + ", ".join(self.not_applicable))
        return blocks
