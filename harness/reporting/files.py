"""The files of a report: those it rests on, the command that makes it again, and the one it is written to."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from harness.core.evidence import SIGNED, kind_of
from harness.display import Table, listed
from harness.errors import InputError
from harness.hashing import digest, file_sha256
from harness.paths import Source, output_path
from harness.reporting.document import CommandLine, Part
from harness.reporting.exhibits import Exhibit

TITLE = "Files, and how to recompute this report"
MAKER = "driftlab"
_LARGEST_REPORT = 100_000_000


def report_path(output: Source, overwrite: bool, inputs: Iterable[Path] = ()) -> Path:
    path = output_path(output, may_exist=True, suffixes=(".html", ".htm", ".pdf"), inputs=inputs)
    if path.is_file() and path.stat().st_size and not overwrite and not _is_report(path):
        raise InputError(f"{path} exists, and is not a report. Choose another name, or replace it with --overwrite.")
    return path


def refuse_signed(path: Path, others: Sequence[Exhibit]) -> None:
    """A sign-off stops verifying once a report that it covers is replaced."""
    for other in others:
        if other.signed_hashes and path.is_file() and file_sha256(path) in other.signed_hashes:
            raise InputError(f"{path} is signed in {other.file or 'the sign-off'}. Choose another name with --output.")


def _is_report(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_REPORT:
        return False
    if path.suffix.lower() != ".pdf":
        return bool(re.search(rf"<h2>\d+\. {TITLE}</h2>".encode(), path.read_bytes()))
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path.read_bytes()) as pdf:
            return MAKER in (pdf.get_metadata_value("Keywords"), pdf.get_metadata_value("Creator"))
    except pypdfium2.PdfiumError:
        return False


def recompute(
    names: dict[Path, str], others: Sequence[Exhibit], options: list[str], public_key: Source | None, old: Path | None
) -> Iterator[Part]:
    if names:
        hashes = [(name, file_sha256(path)) for path, name in names.items()]
        key = _trusted_key(public_key) if any(kind_of(path) in SIGNED for path in names) else []
        sources = [name for path, name in names.items() if path != old]  # the old trace is among the options
        arguments = [*(f"./{name}" if name.startswith("-") else name for name in sources), *options, *key]
        output = f"recomputed-{digest([hashes, arguments])[:8]}.html"
        yield Table(("file", "SHA-256 hash"), hashes)
        yield (
            f"In a folder that holds these files under these names, driftlab {version('driftlab')} makes this report "
            "again, as a new file and without calling a model:"
        )
        yield CommandLine(shlex.join(["driftlab", "report", *arguments, "--output", output]))
        if key:
            yield "The public key is the one that this report trusted. Confirm with the signer that it is theirs."
    if unsaved := [f"{other.title} ({other.result.status})" for other in others if not other.path]:
        yield f"Passed in from Python, so with no file to recompute from: {listed(unsaved, len(unsaved))}."
        if names:
            yield "The command leaves these out, so its verdict is on the files alone and may be better than this one."


def _trusted_key(public_key: Source | None) -> list[str]:
    """The key itself, since a reviewer has neither its file nor the same default."""
    from harness.packs.signing import trusted_key

    key = trusted_key(public_key)
    return ["--public-key", key] if key else []
