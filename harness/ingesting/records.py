"""The records of a log file, one at a time. JSON Lines, CSV and Inspect's archives are never held whole."""

import json
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from harness.errors import InputError
from harness.tables import read_table, read_text
from harness.tables.columns import WantedColumns
from harness.tables.delimited import read_delimited
from harness.tables.files import MAX_LINE_LENGTH, StreamedFile, check_shape
from harness.tables.reader import JSON_LINES, is_json, packing_of
from harness.tables.records import json_records, json_value
from harness.text.strict_json import MAX_NESTING

MOST_PACKING = 200  # how many times its own size an archive may hold, beyond one record's limit
# What a record of another shape than its format's raises.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)
_ZSTANDARD = 93


class NotUnderstood(ValueError):
    """A record that is left out, and why."""


def records_of(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record after its place, such as "line 3". One that cannot be decoded is a NotUnderstood."""
    file = StreamedFile(path)
    if path.suffix.lower() == ".eval":
        return _inspect_archive(path)
    if packing_of(file.opening, path):
        return _numbered("row", read_table(path))
    opening = file.opening.decode(file.encoding, "replace")
    if _has_a_record_a_line(opening, path):
        return _json_lines(file)
    if is_json(opening, path):
        return _numbered("record", map(_storable, json_records(read_text(path), path.name)))
    return _numbered("row", read_delimited(file, WantedColumns(), str(path)))


def decoded(text: str) -> Any:
    """JSON that a trace can hold, or else a NotUnderstood."""
    text = text.lstrip("\ufeff").strip()
    try:
        value, end = json_value(text, 0)
    except RecursionError:
        return NotUnderstood(f"nested more than {MAX_NESTING} deep")
    except ValueError:
        return NotUnderstood("not valid JSON")
    return _storable(value) if end == len(text) else NotUnderstood("not valid JSON")


def opened(cell: Any) -> Any:
    """A cell that holds a JSON object or array, as that. Anything else as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("{", "["))):
        return cell
    content = decoded(cell)
    return cell if isinstance(content, NotUnderstood) else content


def _storable(value: Any) -> Any:
    """Python's reader lets through half a character, and whole numbers of any size."""
    try:
        orjson.dumps(value)
    except TypeError:
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return json.loads(mended, parse_int=lambda digits: int(digits) if len(digits) < 19 else digits)
    return value


def _numbered(unit: str, records: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


def _has_a_record_a_line(opening: str, path: Path) -> bool:
    """A log that was rotated may begin in the middle of a record."""
    first, _, rest = opening.strip().partition("\n")
    opens_a_document = first.startswith("[") or first.strip() == "{"
    if path.suffix.lower() in JSON_LINES and not opens_a_document:
        return True
    return bool(rest) and isinstance(decoded(first), dict)


def _json_lines(file: StreamedFile) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file, 1):
        check_shape(number, 0, file.path)
        if line.lstrip("\ufeff").strip():
            yield f"line {number}", decoded(line)


def _inspect_archive(path: Path) -> Iterator[tuple[str, Any]]:
    """Each sample, as a JSON log of that one sample."""
    try:
        with _zip_file(path) as archive:
            members = {member.filename: member for member in archive.infolist()}  # a sample that was retried is twice
            room = MAX_LINE_LENGTH + MOST_PACKING * path.stat().st_size
            sizes = [member.file_size for member in members.values()]
            if sum(sizes) > room or max(sizes, default=0) > MAX_LINE_LENGTH:
                limits = f"{MAX_LINE_LENGTH // 10**6} MB a sample, and {MOST_PACKING} times its own size"
                raise InputError(f"{path.name} unpacks to more than the limits: {limits}.")
            header = _member(archive, members.get("header.json") or members["_journal/start.json"])
            for name, member in members.items():
                if name.startswith("samples/") and name.endswith(".json"):
                    sample = _member(archive, member)
                    yield name, sample if isinstance(sample, NotUnderstood) else header | {"samples": [sample]}
    except (InputError, ImportError):
        raise
    except Exception as error:  # each way of packing has errors of its own
        raise InputError(f"{path.name} is not an Inspect log, or it is damaged ({error!r:.80}).") from None


def _zip_file(path: Path) -> Any:
    """Inspect packs with Zstandard, which Python reads from 3.14 on."""
    with zipfile.ZipFile(path) as archive:
        methods = {member.compress_type for member in archive.infolist()}
    if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTANDARD}:  # the others unpack without limit
        raise ValueError("it is packed in a way that Inspect does not use")
    if _ZSTANDARD in methods and sys.version_info < (3, 14):
        from backports.zstd import zipfile as newer

        return newer.ZipFile(path)
    return zipfile.ZipFile(path)


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as file:
        return decoded(file.read(member.file_size).decode())
