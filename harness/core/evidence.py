"""`verify`: re-check a file of evidence, whatever its kind, with no network."""

import os
from pathlib import Path

from harness.checks import Result
from harness.core.trace import Trace, is_trace
from harness.errors import InputError
from harness.reporting.evidence import file_kind


def verify(file: str | os.PathLike[str], public_key: str | os.PathLike[str] | None = None) -> Result:
    """Check a trace's seal, recompute a judge audit, or check a pack's signature and verdicts.

    `public_key` is the key that you trust to have signed a pack or baseline; by default, your own.
    """
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file} is a folder. Name a file in it." if path.is_dir() else f"There is no file {file}.")
    kind = file_kind(path)
    if kind in ("pack", "baseline"):
        from harness.packs import verify_pack

        return verify_pack(path, public_key)
    if public_key:
        raise InputError(f"{path.name} is not a pack or a baseline, so it has no signature to check.")
    if kind == "audit":
        from harness.judging import verify_audit

        return verify_audit(path)
    if kind == "probes":
        raise InputError(f"{path.name} is a probe result, which has no seal. Score its trace or its sheet again.")
    if not is_trace(path):
        raise InputError(f"{path.name} is not a trace, a judge audit, a baseline or a pack, or it is damaged.")
    return Result((Trace(path).verify(),))
