"""`sign`: who decided what, on which exact files, and on what conditions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.checks import FAILED, PASSED, Check, Result
from harness.core.evidence import SIGNED, kind_of, save_document, verify
from harness.display import Block, Table, counted, listed
from harness.errors import InputError, unknown
from harness.hashing import file_sha256
from harness.packs import signing
from harness.packs.signed import Signed, heading
from harness.paths import Source, output_path

DECISIONS = ("approved", "rejected")


class Attachment(msgspec.Struct):
    path: str  # from the approval's own folder
    sha256: str


class Ruling(msgspec.Struct):
    by: str
    decision: Literal["approved", "rejected"]
    note: str
    created: str
    files: list[Attachment]


class Approval(Signed):
    """A signed decision. It is true only if it says approved, and its files are as they were."""

    title = "Sign-off"

    def _check_contents(self) -> Sequence[Check]:
        self.ruling = msgspec.convert(self.content, Ruling)
        return ()

    @cached_property
    def _states(self) -> dict[str, str]:
        return {file.path: _state(file, self.path.parent) for file in self.ruling.files}

    def _check_today(self) -> Sequence[Check]:
        changed = [f"{name} is {state}" for name, state in self._states.items() if state != "unchanged"]
        if changed:
            return [Check("files", FAILED, f"Files have changed since: {listed(changed)}.")]
        return [Check("files", PASSED, f"What was signed is unchanged: {counted(len(self._states), 'file')}.")]

    @cached_property
    def verification(self) -> Result:
        checked = super().verification
        if checked and self.ruling.decision == "rejected":
            return replace(checked, headline="The sign-off is genuine, and its decision is a rejection.")
        return checked

    @property
    def result(self) -> Result:
        decision = Check("decision", PASSED if self.ruling.decision == "approved" else FAILED, self._sentence)
        return replace(self.verification, checks=(decision, *self.verification.checks))

    @property
    def signed_hashes(self) -> set[str]:
        return {file.sha256 for file in self.ruling.files}

    @property
    def _sentence(self) -> str:
        who = f"{self.ruling.decision.capitalize()} by {self.ruling.by} on {self.ruling.created[:10]}"
        return f"{who}: {listed(self._states)}. {self.ruling.note}".strip()

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self.ruling) | super().to_dict() | self.result.to_dict()

    def blocks(self) -> list[Block]:
        rows = [(file.path, self._states[file.path], file.sha256) for file in self.ruling.files]
        opening = self._sentence if self.verification else f"THE FILES HAVE CHANGED since this: {self._sentence}"
        (signature,) = self.checked.checks
        signer = " ".join((signature.reason, *signature.evidence))
        return [opening, Table(("file", "now", "SHA-256 when signed"), rows), signer]


def _state(file: Attachment, folder: Path) -> str:
    """A reviewer may have been sent the files in one flat folder."""
    places = (folder / file.path, folder / Path(file.path).name)
    found = next((place for place in places if place.is_file()), None)
    if found is None:
        return "missing"
    return "unchanged" if file_sha256(found) == file.sha256 else "changed"


def sign(
    *files: Source,
    by: str,
    decision: str,
    output: Source,
    note: str = "",
    key: Source | None = None,
    overwrite: bool = False,
) -> Signed:
    """Sign a decision, approved or rejected, on these exact files, with the packs' key.

    `note` gives the conditions of an approval, or the reason for a rejection.
    """
    paths = list(dict.fromkeys(Path(file).expanduser().resolve() for file in files))
    target = output_path(output, overwrite, inputs=paths)
    if decision not in DECISIONS:
        raise unknown("decision", decision, DECISIONS)
    if not paths or not by.strip():
        raise InputError("Name at least one file, and who signs with --by.")
    if decision == "rejected" and not note.strip():
        raise InputError("A rejection needs its reason. Give it with --note.")
    for path in paths:
        _check_signable(path, decision)

    folder = target.resolve().parent
    attached = [{"path": Path(os.path.relpath(path, folder)).as_posix(), "sha256": file_sha256(path)} for path in paths]
    ruling = {"by": by.strip(), "decision": decision, "note": note.strip(), "files": attached}
    private = signing.private_key(key)
    content = signing.sign(heading("approval") | ruling, private)
    save_document(target, content, overwrite)
    return Approval.opened(target, content, signing.public_half(private))


def _check_signable(path: Path, decision: str) -> None:
    """Evidence that failed may be approved, on conditions. Evidence that was edited may not."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    kind = kind_of(path)
    if decision == "approved" and kind:
        is_genuine = signing.signer(signing.read(path)) is not None if kind in SIGNED else verify(path).passed
        if not is_genuine:
            raise InputError(f"{path.name} is unfinished or was edited, so it cannot be approved. See driftlab verify.")
