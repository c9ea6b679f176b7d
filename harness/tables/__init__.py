"""The one reader and writer of users' tables."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.paths import replacing


def column_key(header: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(header).strip().casefold())


def cell_list(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else re.split("[;|,]", str(value or ""))
    return [str(item).strip() for item in items if str(item).strip()]


def read_text(path: str | Path) -> str:
    from charset_normalizer import from_path

    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    return str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best())


def read_table(
    path: str | Path, required: Sequence[str] = (), aliases: Mapping[str, str] | None = None
) -> list[dict[str, Any]]:
    text, suffix = read_text(path), Path(path).suffix.lower()
    if suffix == ".jsonl":
        raw = [json.loads(line) for line in text.split("\n") if line.strip()]
    else:
        raw = json.loads(text) if suffix == ".json" else list(csv.DictReader(io.StringIO(text, newline="")))
    rows = [{(aliases or {}).get(column_key(k), column_key(k)): v for k, v in row.items()} for row in raw]
    for name in required:
        if rows and name not in rows[0]:
            raise unknown("column", name, rows[0])
    return rows


def write_table(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows = list(rows)
    with replacing(Path(path)) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
