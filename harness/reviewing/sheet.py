"""The spreadsheet that a person labels: writing it, and reading back what they typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.evidence import REVIEW_ID
from harness.display import Block, Shown, counted
from harness.errors import InputError
from harness.paths import shown_path
from harness.reviewing.answers import ShownAnswer
from harness.tables import cell_text, read_table, write_table
from harness.tables.spreadsheets import same_cell

_YES = "yes y pass passed passes p right correct true t 1 1.0 ok good supported ✓ ✔ ✅ ja oui si sí wahr vrai"
_NO = "no n fail failed fails f wrong incorrect false 0 0.0 bad unsupported ✗ ✘ ❌ nein non falsch faux"
_LABELS = dict.fromkeys(_YES.split(), True) | dict.fromkeys([*_NO.split(), "not supported", "not ok"], False)
_DRAW = re.compile(r"sample ([1-9]\d{0,17}) seed (-?\d{1,40}) of ([0-9a-f]{64})")


class Draw(NamedTuple):
    """What it takes to find the source, and to draw the same sample from it again."""

    source: str  # from the sheet's folder
    sample: int
    seed: int
    fingerprint: str


class SheetRow(NamedTuple):
    place: str  # for messages
    cells: dict[str, str]

    @property
    def typed(self) -> str:
        """The label, without its case, a full stop or an emoji's selector."""
        return self.cells["label"].strip().rstrip(".!\ufe0f").casefold()


@dataclass(frozen=True, repr=False)
class ReviewSheet(Shown):
    """A sheet that was written to `path`, with `rows` of the source's `distinct` answers to its `calls`."""

    path: Path
    rows: int
    distinct: int
    calls: int

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {"sheet": str(self.path), "rows": self.rows, "distinct": self.distinct, "calls": self.calls}

    def blocks(self) -> list[Block]:
        name = shown_path(self.path)
        return [
            f"Wrote {name}: {self.rows:,} of {counted(self.distinct, 'distinct answer')} "
            f"to {counted(self.calls, 'call')}.\n"
            f"Type yes or no under label, and your name under reviewer. Then run: driftlab review {name}"
        ]


def write_sheet(path: Path, answers: Sequence[ShownAnswer], draw: Draw) -> None:
    shown = [name for name in ShownAnswer._fields if any(getattr(answer, name) for answer in answers)]
    to_fill_in = dict.fromkeys(("label", "note", "reviewer"), "")
    # On every row, so that sorting or deleting rows cannot lose it.
    origin = {"source": draw.source, "draw": f"sample {draw.sample} seed {draw.seed} of {draw.fingerprint}"}
    texts = ({REVIEW_ID: answer.id} | {name: getattr(answer, name) for name in shown} for answer in answers)
    write_table(path, [row | to_fill_in | origin for row in texts])


def read_sheet(path: Path) -> tuple[Draw, list[SheetRow]]:
    table = read_table(path, (REVIEW_ID, "answer", "label", "source", "draw"))
    rows = []
    for number, values in enumerate(table, 2):
        cells = {name: cell_text(value).strip() for name, value in values.items()}
        rows.append(SheetRow(f"{path.name}, row {number} ({cells[REVIEW_ID] or 'no id'})", cells))
    first = rows[0]
    found = _DRAW.fullmatch(first.cells["draw"])
    for row in rows:
        if not found or row.cells["draw"] != first.cells["draw"]:
            raise InputError(f"{row.place}: its draw was edited, or it is not a row of this sheet. Undo or delete it.")
    assert found
    return Draw(first.cells["source"], int(found[1]), int(found[2]), found[3]), rows


def check_unedited(rows: Sequence[SheetRow], answers: Mapping[str, ShownAnswer]) -> None:
    """A label is worth something only if it was given to the answer that the machine judged."""
    for place, cells in rows:
        if cells[REVIEW_ID] not in answers:
            raise InputError(f"{place}: no answer with that id was drawn. Undo the edit, or delete the row.")
        for name, text in answers[cells[REVIEW_ID]]._asdict().items():
            if name in cells and not same_cell(text.strip(), cells[name]):
                raise InputError(f"{place}: its {name} cell was edited. Undo that; remarks go under note.")


def read_labels(rows: Sequence[SheetRow]) -> dict[str, bool]:
    """By id, without the rows that were left blank."""
    meanings = dict(_LABELS)
    # Some tick with an x and some cross out with it. It is the label that the sheet has no other word for.
    used = {_LABELS[row.typed] for row in rows if row.typed in _LABELS}
    if len(used) == 1:
        meanings["x"] = not used.pop()
    labels: dict[str, bool] = {}
    for row in rows:
        if not row.cells["label"]:
            continue
        if row.typed not in meanings:
            fault = "could be a tick or a cross" if row.typed == "x" else "is not a label"
            raise InputError(f"{row.place}: {row.cells['label']!r:.60} {fault}. Type yes or no, or leave it blank.")
        if labels.setdefault(row.cells[REVIEW_ID], meanings[row.typed]) != meanings[row.typed]:
            raise InputError(f"{row.place}: an earlier row gives this answer the other label. Keep one.")
    return labels
