"""What promoting and listing give back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from harness.dataset.store import Version
from harness.display import Block, Shown, Table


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
        audit: Block = "No promotions."
        if promotions:
            audit = Table(["promoted", "verdict", "forced", "by", "at", "reason"], promotions)
        return [Table(["version", "rows", "state", "lineage"], versions), audit]
