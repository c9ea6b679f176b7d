"""Choose the rows that a run will ask: read them, give each an id, and draw a sample."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from harness.core.case import DEFAULT_SEED
from harness.errors import InputError, unknown
from harness.hashing import as_text, digest
from harness.paths import Source
from harness.tables import column_key, read_table
from harness.tables.columns import MissingColumn
from harness.tasks.fields import Row
from harness.tasks.labels import check_known, decisions, labels_among, right_values
from harness.tasks.prompts import placeholders
from harness.tasks.taskfile import Spec


def select_rows(
    spec: Spec, cases: Any, sample: int | None, only: Sequence[str] | None, balanced: bool = False
) -> list[Row]:
    """The task's own rows, or those of a file, list or DataFrame, each with a unique id."""
    rows, marks = _with_ids(_read(spec, cases), spec.get("id_column"))
    # Labels are settled over all the rows, so that what a sample happens to hold changes nothing.
    right = dict(zip((row["id"] for row in rows), right_values(spec, rows), strict=True))
    _, labels = decisions(spec)
    if labels:
        check_known({row["id"]: right[row["id"]] for row in rows if not row.get("settings")}, labels)
    elif sample or only:
        seen = {"labels": sorted(labels_among(right.values()).values())}
        rows = [row | {"settings": seen} if right[row["id"]] and not row.get("settings") else row for row in rows]
    if only is not None:
        rows = _chosen(rows, only)
    if balanced and not (sample and any(right.values())):
        raise InputError("--balanced needs --sample N, and cases with a right decision to balance by.")
    if sample is not None and sample < len(rows):
        order = by_lot([marks[row["id"]] for row in rows], spec.get("seed", DEFAULT_SEED))
        if balanced:
            order = _by_turns(order, [right[row["id"]] for row in rows])
        rows = [rows[index] for index in sorted(order[:sample])]
    return rows


def by_lot(marks: Sequence[object], seed: int = DEFAULT_SEED) -> list[int]:
    """The indexes in a seeded order. Each mark draws its own lot, so adding or moving rows changes a sample little."""
    lots = [digest([seed, mark]) for mark in marks]
    return sorted(range(len(marks)), key=lots.__getitem__)


def _read(spec: Spec, cases: Any) -> Sequence[object]:
    if isinstance(cases, str | os.PathLike):
        return _read_sheet(spec, cases)
    if cases is not None and not isinstance(cases, list | tuple):
        return read_table(cases)
    rows = spec.get("prompts") if cases is None else cases
    if not rows:
        raise InputError('There are no cases. List them under "prompts", or give a file with --cases.')
    return rows


def _read_sheet(spec: Spec, file: Source) -> Sequence[object]:
    if str(file).lower().endswith((".json", ".jsonl")):
        return read_table(file)  # a row's fields may sit inside its profile, where the reader would not see them
    supplied = [field for key, field in (("retrieval", "context"), ("database", "schema")) if key in spec]
    needed = [name for name in placeholders(spec.get("template", "{question}")) if name not in supplied]
    try:
        return read_table(file, required=needed)
    except MissingColumn:
        if "template" in spec:
            raise
        for column in ("turns", "messages"):  # a sheet of conversations has no question
            with suppress(MissingColumn):
                return read_table(file, required=[column])
        raise


def _with_ids(given: Sequence[object], id_column: str | None) -> tuple[list[Row], dict[str, object]]:
    """The rows, and by id what tells each from the others wherever it stands: its own id, or else its content."""
    names = [column_key(id_column)] if id_column else ["id", "case_id"]
    rows, named = [], False
    marks: dict[str, object] = {}
    for number, row in enumerate(given, 1):
        if isinstance(row, str):
            row = {"question": row}
        if not isinstance(row, Mapping):
            raise InputError(f'Case {number} must be an object, such as {{"question": "..."}}.')
        fields = {column_key(str(key)): value for key, value in row.items()}
        own = next(filter(None, (as_text(fields.get(name)).strip() for name in names)), None)
        named |= bool(own)
        rows.append(fields | {"id": own or str(number)})
        marks[own or str(number)] = own or fields
    if id_column and not named:
        raise unknown("id_column", id_column, fields)
    commonest, count = Counter(row["id"] for row in rows).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} cases have the id {commonest!r}. Give each its own.")
    return rows, marks


def _chosen(rows: list[Row], only: Sequence[str]) -> list[Row]:
    by_id = {row["id"]: row for row in rows}
    wanted = dict.fromkeys(map(str, [only] if isinstance(only, str) else only))
    if missing := [case_id for case_id in wanted if case_id not in by_id]:
        raise unknown("case", missing[0], by_id)
    return [by_id[case_id] for case_id in wanted]


def _by_turns(order: list[int], labels: Sequence[str | None]) -> list[int]:
    """The same indexes, with each label taking its turn. Rare labels give what they have."""
    taken: Counter[str] = Counter()
    turns = {}
    for index in order:
        if label := (labels[index] or "").casefold():
            taken[label] += 1
            turns[index] = taken[label]
    return sorted(turns, key=turns.__getitem__)
