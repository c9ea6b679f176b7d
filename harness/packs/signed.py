"""What baselines, packs and sign-offs share: none of a file's claims is shown until it has verified."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import ValidationError

from harness.checks import FAILED, WARNING, Check, Result
from harness.core.evidence import Evidence
from harness.display import Block
from harness.packs import signing
from harness.packs.signing import Content


@dataclass(repr=False)
class Signed(Evidence):
    """On its own, a file that did not verify. Each kind of file that did has a subclass."""

    title = "Evidence pack"

    path: Path
    content: Content
    checked: Result

    @classmethod
    def opened(cls, path: Path, content: Content, trusted: str | None) -> "Signed":
        signature = signing.check_signature(content, trusted)
        document = cls(path, content, Result((signature,)))
        if signature.passed:
            try:
                document.checked = Result((signature, *document._check_contents()))
            except (LookupError, TypeError, ValueError, AttributeError, ValidationError) as error:
                reason = f"It is signed, but is not a whole {content['kind']}: {error!r:.200}"
                document.checked = Result((signature, Check("contents", FAILED, reason)))
        return document if document.checked else Signed(path, content, document.checked)

    def _check_contents(self) -> Sequence[Check]:
        """It reads all that will be shown, so that a missing part fails here."""
        return ()

    def _check_today(self) -> Sequence[Check]:
        """What may have changed since, though the file is genuine."""
        return ()

    @cached_property
    def verification(self) -> Result:
        return Result((*self.checked.checks, *self._check_today()))

    @property
    def result(self) -> Result:
        return self.verification

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        notes = [check.reason for check in self.verification.checks if check.status == WARNING]
        verified = self.verification.passed
        return {"kind": self.content["kind"], "file": str(self.path), "verified": verified, "notes": notes}

    def blocks(self) -> list[Block]:
        return [f"NOT VERIFIED: nothing in this {self.content['kind']} can be relied on.", *self.verification.blocks()]


def heading(kind: str) -> Content:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {"kind": kind, "format": signing.FORMATS[kind], "created": created}
