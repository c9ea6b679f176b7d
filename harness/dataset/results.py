"""What checking, promoting and listing give back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from harness.checks import PASSED, WARNING, Check, Result
from harness.dataset.quality import Rules
from harness.dataset.store import Version
from harness.display import Block, Shown, Table, listed


@dataclass(frozen=True, repr=False)
class Quality(Shown):
    """The quality checks of one version."""

    version: Version
    rules: Rules
    result: Result

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.result.checks

    @property
    def verdict(self) -> str:
        return "PASS" if self.result.status == PASSED else "WARN" if self.result.status == WARNING else "FAIL"

    @property
    def faults(self) -> list[str]:
        return [f"{check.name}: {check.reason}" for check in self.checks if check.status != PASSED]

    @property
    def passed(self) -> bool:
        return self.result.passed

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        about = {"ref": self.version.ref, "sha256": self.version.sha256, "rules": asdict(self.rules)}
        return {"verdict": self.verdict, **about, **self.result.to_dict()}

    def blocks(self) -> list[Block]:
        blocks = [f"{self.version.ref}: {self.verdict}", *self.result.blocks()[1:]]
        # Rules outlast the command that gave them, so a failure could otherwise seem to come from nowhere.
        if kept := [
            f"{name} {listed(names)}" for name in ("required", "cover") if (names := getattr(self.rules, name))
        ]:
            blocks.append(
                f"This dataset's rules: {'; '.join(kept)}. Give a rule again to replace it, or empty to drop it."
            )
        return blocks


@dataclass(frozen=True, repr=False)
class Promotion(Shown):
    """One entry of the audit log."""

    ref: str
    sha256: str
    verdict: str
    forced: bool
    reason: str
    warnings: list[str]
    rules: Mapping[str, Any]
    replaces: str | None
    by: str
    at: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> list[Block]:
        how = f"forced past {self.verdict}" if self.forced else self.verdict
        return [f"{self.ref} is golden ({how})." + (f" Reason: {self.reason}" if self.reason else "")]


@dataclass(frozen=True, repr=False)
class Log(Shown):
    """Versions, the state of each by its `ref`, and every promotion, oldest first."""

    versions: tuple[Version, ...]
    states: Mapping[str, str]
    promotions: tuple[Promotion, ...]

    @property
    def golden(self) -> list[str]:
        """The latest promotion of each dataset."""
        return list({entry.ref.partition("@")[0]: entry.ref for entry in self.promotions}.values())

    def to_dict(self) -> dict[str, Any]:
        return {
            "versions": [version.to_dict() | {"state": self.states[version.ref]} for version in self.versions],
            "golden": self.golden,
            "promotions": [entry.to_dict() for entry in self.promotions],
        }

    def blocks(self) -> list[Block]:
        if not self.versions:
            return ["No datasets yet."]
        golden = self.golden
        versions = [
            [
                version.ref + (" (golden)" if version.ref in golden else ""),
                version.size,
                self.states[version.ref],
                ", ".join(f"{key} {value}" for key, value in version.lineage.items()),
            ]
            for version in self.versions
        ]
        promotions = [[p.ref, p.verdict, "yes" if p.forced else "no", p.by, p.at, p.reason] for p in self.promotions]
        return [
            Table(["version", "rows", "state", "lineage"], versions),
            Table(["promoted", "verdict", "forced", "by", "at", "reason"], promotions)
            if promotions
            else "No promotions.",
        ]
