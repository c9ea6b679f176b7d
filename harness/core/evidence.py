"""Results that can be handed to a reviewer: one way to save, recognise, load and verify them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import orjson

from harness.checks import FAILED, PASSED, WARNING, Check, Result
from harness.core.plugins import plugin
from harness.display import Shown, counted
from harness.errors import InputError
from harness.hashing import digest, to_json
from harness.paths import Source, replacing

SIGNED = ("baseline", "pack", "approval")
REVIEW_ID = "review_id"  # the column that marks a table as a review sheet
MOST_JSON_BYTES = 500_000_000
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_OPENING_BYTES = 5_000_000
_TRACE_OPENING = re.compile(rb'{"format": ?\d+, ?"task":')
_NEXT_RECORD = re.compile(rb"}\s{0,8}\n{")
_MOST_SHOWN_DIFFERENCES = 5


class Evidence(Shown):
    """A result with a verdict. It is true only if it passed, so that `assert` on it can fail."""

    title: ClassVar[str]

    @property
    def result(self) -> Result:
        """The verdict, as checks. A file that does not verify never passes."""
        raise NotImplementedError

    @property
    def verification(self) -> Result:
        """Whether its file is unchanged, and its verdicts follow from its stored readings."""
        raise NotImplementedError

    @property
    def passed(self) -> bool:
        return self.result.passed

    def __bool__(self) -> bool:
        return self.passed


def source_paths(sources: Iterable[Source | Iterable[Source]]) -> list[Path]:
    """Each file once, since a file counted twice would agree with itself."""
    paths: list[Path] = []
    for source in sources:
        paths += [Path(source)] if isinstance(source, str | os.PathLike) else map(Path, source)
    return list({path.resolve(): path for path in paths}.values())


def kind_of(path: Path) -> str | None:
    """One of trace, audit, probes, trend, baseline, pack and approval, or None. A garbled trace is still a trace."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).removeprefix(BYTE_ORDER_MARK).strip()
    if not opening or _TRACE_OPENING.match(opening):
        return "trace"
    is_one_object = opening.startswith(b"{") and not _NEXT_RECORD.search(opening)  # a log may be too large to load
    content = _decoded(path) if is_one_object else {}
    if "evaluation_metadata" in content:
        return "audit"
    if content.get("kind") in ("probes", "trend", *SIGNED):
        return content["kind"]
    return "trace" if b'"model_identity":' in opening else None


def is_review_sheet(path: Path) -> bool:
    """Apart from `kind_of`, which only glances at a file: a table has to be read whole."""
    from harness.tables import read_table

    try:
        return kind_of(path) is None and bool(read_table(path, [REVIEW_ID]))
    except InputError:
        return False


def load(file: Source, public_key: Source | None = None) -> Evidence:
    """Evidence of any kind. `public_key` is the key that you trust to have signed a pack or a baseline."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file} is a folder. Name a file in it." if path.is_dir() else f"There is no file {file}.")
    kind = kind_of(path)
    if kind is None and is_review_sheet(path):
        kind = "review"
    if kind is None:
        raise InputError(
            f"{path.name} is not a trace, a judge audit, a probe result, a review sheet, a baseline or an evidence "
            "pack, or it is damaged. A log made elsewhere goes through driftlab ingest first."
        )
    return plugin(kind)(path, public_key) if kind in SIGNED else plugin(kind)(path)


def verify(file: Source, public_key: Source | None = None) -> Result:
    """Check that a file of evidence is unchanged, and that its verdicts follow from its stored readings.

    `public_key` is the key that you trust to have signed a pack or baseline; by default, your own.
    """
    path, evidence = Path(file), load(file, public_key)
    if public_key and kind_of(path) not in SIGNED:
        raise InputError(f"{path.name} is not a pack, a baseline or a sign-off, so it has no signature to check.")
    return evidence.verification


def read_document(path: Path) -> dict[str, Any]:
    """A file of evidence that is one JSON object."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    content = _decoded(path)
    if not content:
        raise InputError(f"{path.name} is not a JSON object, or it is damaged.")
    return content


def _decoded(path: Path) -> dict[str, Any]:
    _check_size(path.stat().st_size, path)
    try:
        content = orjson.loads(path.read_bytes().removeprefix(BYTE_ORDER_MARK))
    except orjson.JSONDecodeError:
        return {}
    return content if isinstance(content, dict) else {}


def save_document(path: Path, content: dict[str, Any], overwrite: bool = False) -> None:
    """Write it whole or not at all. Of two that race for a new name, the second is refused."""
    data = to_json(content, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    _check_size(len(data), path)  # or it could never be opened
    with replacing(path, overwrite) as scratch:
        scratch.write_bytes(data)


def _check_size(size: int, path: Path) -> None:
    if size > MOST_JSON_BYTES:
        raise InputError(f"{path.name} is over the limit of {MOST_JSON_BYTES // 10**6} MB for a JSON file.")


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    """The content with a hash of itself, which shows an edit. Only a signature resists a forger."""
    unsealed = {key: value for key, value in content.items() if key != "seal"}
    return unsealed | {"seal": digest(unsealed)}


def seal_check(content: dict[str, Any]) -> Check:
    if content.get("seal") == sealed(content)["seal"]:
        return Check("seal", PASSED, "The file is as it was sealed.")
    return Check("seal", FAILED, "The file was edited after it was sealed.")


def read_differently(differences: Iterable[str]) -> tuple[Check, ...]:
    """A warning to stand beside a pass, if today's rules would read some of the stored answers otherwise."""
    found = list(dict.fromkeys(differences))
    if not found:
        return ()
    reason = f"Today's rules would read {counted(len(found), 'answer')} differently. The stored verdicts are genuine."
    return (Check("readings", WARNING, reason, tuple(found[:_MOST_SHOWN_DIFFERENCES])),)
