"""`sign`: who decided what, on which exact files, and on what conditions."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.checks import FAILED, PASSED, Check, Result
from harness.core.evidence import SIGNED, Evidence, Source, kind_of, save_document, verify
from harness.display import Block, Table, counted, listed
from harness.errors import InputError, unknown
from harness.hashing import file_sha256
from harness.packs import signing

DECISIONS = ("approved", "rejected")


class SignedFile(msgspec.Struct):
    path: str  # from the approval's own folder
    sha256: str


class Statement(msgspec.Struct):
    by: str
    decision: Literal["approved", "rejected"]
    note: str
    created: str
    files: list[SignedFile]


@dataclass(frozen=True, repr=False)
class Approval(Evidence):
    """A signed decision. It is true only if it is genuine, says approved, and its files are as they were."""

    title = "Sign-off"

    path: Path
    signature: Check
    statement: Statement | None  # None unless the trusted key signed it

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def _states(self) -> dict[str, str]:
        return {file.path: _state(file, self.path.parent) for file in self.statement.files} if self.statement else {}

    @property
    def verification(self) -> Result:
        if not self.statement:
            return Result((self.signature,))
        changed = [f"{name} is {state}" for name, state in self._states.items() if state != "unchanged"]
        if changed:
            return Result((self.signature, Check("files", FAILED, f"Files have changed since: {listed(changed)}.")))
        reason = f"What was signed is unchanged: {counted(len(self._states), 'file')}."
        return Result((self.signature, Check("files", PASSED, reason)))

    @property
    def result(self) -> Result:
        if not self.statement:
            return self.verification
        decision = Check("decision", PASSED if self.statement.decision == "approved" else FAILED, self._sentence)
        return Result((decision, *self.verification.checks))

    @property
    def _sentence(self) -> str:
        assert self.statement
        said = self.statement
        who = f"{said.decision.capitalize()} by {said.by} on {said.created[:10]}"
        return f"{who}: {listed(self._states)}. {said.note}".strip()

    def to_dict(self) -> dict[str, Any]:
        stated = msgspec.to_builtins(self.statement) if self.statement else {}
        return stated | {"file": str(self.path), "verified": self.verification.passed} | self.result.to_dict()

    def blocks(self) -> list[Block]:
        if not self.statement:
            return ["NOT VERIFIED: nothing in this sign-off can be relied on.", *self.verification.blocks()]
        rows = [(file.path, self._states[file.path], file.sha256) for file in self.statement.files]
        opening = self._sentence if self.verification else f"THE FILES HAVE CHANGED since this: {self._sentence}"
        signer = " ".join((self.signature.reason, *self.signature.evidence))
        return [opening, Table(("file", "now", "SHA-256 when signed"), rows), signer]


def _state(file: SignedFile, folder: Path) -> str:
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
) -> Approval:
    """Sign a decision, approved or rejected, on these exact files, with the packs' key.

    `note` gives the conditions of an approval, or the reason for a rejection.
    """
    target, paths = Path(output).expanduser(), list(dict.fromkeys(Path(file).resolve() for file in files))
    if decision not in DECISIONS:
        raise unknown("decision", decision, DECISIONS)
    if not paths or not by.strip():
        raise InputError("Name at least one file, and who signs with --by.")
    if decision == "rejected" and not note.strip():
        raise InputError("A rejection needs its reason. Give it with --note.")
    if target.resolve() in paths:
        raise InputError(f"{output} is one of the files to sign. Choose another --output.")
    for path in paths:
        _check_signable(path, decision)

    signed = [
        SignedFile(Path(os.path.relpath(one, target.resolve().parent)).as_posix(), file_sha256(one)) for one in paths
    ]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    statement = {"by": by.strip(), "decision": decision, "note": note.strip(), "created": created}
    content = {"format": 1, "kind": "approval", **statement, "files": msgspec.to_builtins(signed)}
    save_document(target, signing.sign(content, signing.private_key(key)), overwrite)
    return load_approval(target, signing.public_key_path(key))


def _check_signable(path: Path, decision: str) -> None:
    """Evidence that failed may be approved, on conditions. Evidence that was edited may not."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    kind = kind_of(path)
    if decision == "approved" and kind:
        is_genuine = signing.signer(signing.read(path)) is not None if kind in SIGNED else verify(path).passed
        if not is_genuine:
            raise InputError(f"{path.name} is unfinished or was edited, so it cannot be approved. See driftlab verify.")


def load_approval(path: Path, public_key: Source | None = None) -> Approval:
    content = signing.read(path)
    if content.get("format") != 1:
        raise InputError(f"{path.name} was written by a newer driftlab. Upgrade to read it.")
    signature = signing.check_signature(content, signing.trusted_key(public_key))
    try:
        return Approval(path, signature, msgspec.convert(content, Statement) if signature.passed else None)
    except msgspec.ValidationError as error:
        return Approval(path, Check("signature", FAILED, f"It is signed, but is not a whole sign-off: {error}."), None)
