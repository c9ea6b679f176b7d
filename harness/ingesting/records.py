"""The records of a log file, one at a time. JSON Lines, large CSV files and Inspect's archives are never held whole."""

import csv
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import orjson

from harness.core.trace import MOST_LINE_BYTES
from harness.errors import InputError
from harness.tables import read_table, read_text
from harness.tables.cells import unguard
from harness.tables.columns import check_distinct, column_key
from harness.tables.files import encoding_of
from harness.tables.records import json_values
from harness.text.strict_json import MAX_NESTING, is_too_deep, without_repeats

MOST_WHOLE_CSV_BYTES = 10_000_000
MOST_PACKING = 200  # how many times its own size an archive may hold, beyond one record's limit
# What a record of another shape than its format's raises.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)
_HEAD_BYTES = 2_000_000
_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+"')
_LINES = (".jsonl", ".ndjson")
_ZSTANDARD = 93


class NotUnderstood(ValueError):
    """A record that is left out, and why."""


def records_of(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record after its place, such as "line 3". One that cannot be decoded is a NotUnderstood."""
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    suffix = path.suffix.lower()
    if suffix == ".eval" and head:
        return _inspect_archive(path)
    is_binary = not head or head.startswith((b"PK\x03\x04", b"PAR1", b"\x1f\x8b"))
    if not is_binary:
        encoding = encoding_of(head)
        opening = head.decode(encoding, "replace")
        if _has_a_record_a_line(opening, suffix):
            return _json_lines(path, encoding)
        if suffix in (".json", *_LINES) or _JSON.match(opening):
            return _numbered("record", _json_document(path))
        if path.stat().st_size > MOST_WHOLE_CSV_BYTES:
            return _large_csv(path, encoding)
    return _numbered("row", read_table(path))


def decoded(text: str | bytes) -> Any:
    """JSON that a trace can hold. Raises NotUnderstood."""
    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
        if len(text) > 2 * MAX_NESTING and is_too_deep(value):
            raise RecursionError
    except RecursionError:
        raise NotUnderstood(f"nested more than {MAX_NESTING} deep") from None
    except ValueError:
        raise NotUnderstood("not valid JSON") from None
    return _storable(value)


def opened(cell: Any) -> Any:
    """A cell that holds a JSON object or array, as that. Anything else as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        with suppress(NotUnderstood):
            return decoded(cell)
    return cell


def _storable(value: Any) -> Any:
    """Python's reader lets through half a character, and whole numbers of any size."""
    try:
        orjson.dumps(value)
    except TypeError:
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return json.loads(mended, parse_int=lambda digits: int(digits) if len(digits) < 19 else digits)
    return value


def _decoded_or_why_not(text: str | bytes) -> Any:
    try:
        return decoded(text)
    except NotUnderstood as why:
        return why


def _numbered(unit: str, records: list[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


def _has_a_record_a_line(opening: str, suffix: str) -> bool:
    """A log that was rotated may begin in the middle of a record."""
    lines = opening.strip().split("\n", 2)[:2]
    whole = [isinstance(_decoded_or_why_not(line), dict) for line in lines]
    if suffix in _LINES and not lines[0].startswith("[") and lines[0].strip() != "{":
        return True
    return len(whole) == 2 and whole[0]


def _json_lines(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    with path.open(encoding=encoding, errors="replace") as file:
        for number, line in enumerate(_lines(file, path), 1):
            if text := line.lstrip("\ufeff").strip():
                yield f"line {number}", _decoded_or_why_not(text)


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(MOST_LINE_BYTES):
        if len(line) == MOST_LINE_BYTES:
            raise InputError(f"{path.name} has a line over the limit of {MOST_LINE_BYTES // 10**6} MB. Remove it.")
        yield line


def _json_document(path: Path) -> list[Any]:
    values = [_storable(value) for value in json_values(read_text(path), path.name)]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _large_csv(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(MOST_LINE_BYTES)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        separator = max(",;\t|", key=file.readline(_HEAD_BYTES).count)
        file.seek(0)
        reader = csv.reader(_lines(file, path), delimiter=separator, strict=True)
        try:
            (header,) = islice(reader, 1)
            keys = [column_key(name) or f"column_{number}" for number, name in enumerate(header, 1)]
            check_distinct(header, keys, path.name)
            for cells in reader:
                if len(cells) == len(keys) and cells != header and any(cells):
                    yield f"line {reader.line_num}", dict(zip(keys, map(unguard, cells), strict=True))
                elif any(cells):
                    yield f"line {reader.line_num}", NotUnderstood("not a row of the table in the first line")
        except csv.Error as error:
            raise InputError(f"{path.name}, line {reader.line_num} cannot be read as CSV: {error}.") from None


def _inspect_archive(path: Path) -> Iterator[tuple[str, Any]]:
    """Each sample, as a JSON log of that one sample."""
    try:
        with _zip_file(path) as archive:
            members = {member.filename: member for member in archive.infolist()}  # a sample that was retried is twice
            room = MOST_LINE_BYTES + MOST_PACKING * path.stat().st_size
            sizes = [member.file_size for member in members.values()]
            if sum(sizes) > room or max(sizes, default=0) > MOST_LINE_BYTES:
                limits = f"{MOST_LINE_BYTES // 10**6} MB a sample, and {MOST_PACKING} times its own size"
                raise InputError(f"{path.name} unpacks to more than the limits: {limits}.")
            header = decoded(_unpacked(archive, members.get("header.json") or members["_journal/start.json"]))
            for name, member in members.items():
                if name.startswith("samples/") and name.endswith(".json"):
                    sample = _decoded_or_why_not(_unpacked(archive, member))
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


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size)
