"""The sheet: probes as rows that describe themselves, so that they can be scored after a trip through a spreadsheet."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from harness.core.stats import commonest
from harness.display import Block, Shown, counted
from harness.errors import InputError, refuse_newer
from harness.hashing import text_sha256
from harness.probes.generate import CONTROL, Probe
from harness.probes.rules import RULES
from harness.probes.seeds import text_of
from harness.probes.templates import Metric, find_metric
from harness.tables.cells import ERROR_CELL
from harness.tables.spreadsheets import same_cell
from harness.text.thinking import visible

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MOST_ROWS = 1_000_000
REQUIRED = ("prompt", "sut_response", "scoring", "checksum")
Cells = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Sheet(Shown):
    """Probes to be answered. `path` is their file and `version` their dataset version, if those were asked for."""

    metric: str
    rows: list[dict[str, str]]
    notes: tuple[str, ...] = ()
    path: Path | None = None
    version: str | None = None

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"path": self.path and str(self.path), "notes": list(self.notes)}

    def blocks(self) -> list[Block]:
        seeds = counted(len({row["input_id"] for row in self.rows}), "seed")
        controls = sum(row["variant"] == CONTROL for row in self.rows)
        lines = [f"{self.metric}: {len(self.rows):,} prompts from {seeds}, {controls:,} of them controls."]
        if self.path:
            lines.append(f"In {self.path.name}, send each `prompt` in a fresh conversation and fill in `sut_response`.")
        if self.version:
            lines.append(f"Stored as {self.version}.")
        return ["\n".join([*lines, *self.notes])]


@dataclass(frozen=True)
class SheetEntry:
    """A planned row and what became of it. With a `problem`, it earns nothing."""

    probe_id: str
    probe: Probe
    answer: str = ""
    problem: str = ""
    fault: str = ""  # of the answer, found before it is read


@dataclass(frozen=True)
class Answered:
    metric: Metric
    seeds: list[list[SheetEntry]]
    strays: list[SheetEntry]  # rows that have no place in the plan


class _Placement(Struct):
    """A row's `scoring` cell: its true cells and its place in the plan, so that any subset shows what is missing."""

    format: int
    sheet: str  # a hash of all the probes
    metric: str
    seeds: int
    rows: int
    layout: str  # the part of each row of this seed, in capitals for a control
    at: tuple[int, int]  # the seed's number, and the row's within it
    probe: Probe  # with a hash for its prompt


def to_rows(metric: Metric, probes: Sequence[Sequence[Probe]]) -> list[dict[str, str]]:
    total = sum(map(len, probes))
    if total > MOST_ROWS:
        raise InputError(f"That is over the limit of {MOST_ROWS:,} probes. Use fewer seeds or controls.")
    sheet = _hash(repr(probes))
    rows = []
    for seed, own in enumerate(probes, 1):
        layout = "".join(probe.part.upper() if probe.is_control else probe.part for probe in own)
        for number, probe in enumerate(own, 1):
            hashed = replace(probe, prompt=_hash(probe.prompt))
            placement = _Placement(FORMAT, sheet, metric.name, len(probes), total, layout, (seed, number), hashed)
            rows.append(_cells(placement, probe.prompt))
    return rows


def _cells(placement: _Placement, prompt: str) -> dict[str, str]:
    scoring = json.dumps(msgspec.to_builtins(placement), separators=(",", ":"))
    return {
        "probe_id": probe_id(*placement.at),
        "input_id": placement.probe.input_id,
        "prompt": prompt,
        "sut_response": "",
        "expected_output": placement.probe.expected,
        "metric": placement.metric,
        "variant": placement.probe.variant,
        "scoring": scoring,
        "checksum": _hash(scoring),
    }


def probe_id(seed: int, number: int) -> str:
    return f"s{seed:03}_{number:02}"


def _hash(text: str) -> str:
    # Letters only, so that it is never taken for a number, by a spreadsheet or by a search for personal data.
    return text_sha256(" ".join(text.split()))[:16].translate(str.maketrans("0123456789", "ghjkmnpqrs"))


def from_rows(rows: Sequence[Cells]) -> Answered:
    """Put each row in its planned place, in whatever order they come."""
    placements = list(map(_placement, rows))
    sheet = commonest(one.sheet for one in placements if one)
    if not sheet:
        raise InputError("No row has its `scoring` and `checksum` cells as exported. Copy the answers to a new export.")
    ours = [one for one in placements if one and one.sheet == sheet]
    sound: dict[str, list[SheetEntry]] = defaultdict(list)
    damaged: dict[str, list[SheetEntry]] = defaultdict(list)
    strays = []
    for row, placement in zip(rows, placements, strict=True):
        if placement is None:
            damaged[text_of(row, "probe_id")].append(_unplaced(row))
        elif placement.sheet == sheet:
            sound[probe_id(*placement.at)].append(_entry(row, placement))
        else:
            strays.append(replace(_entry(row, placement), problem="from another sheet"))
    seeds = []
    for seed, (layout, input_id) in sorted(_layouts(ours).items()):
        entries = []
        for number, part in enumerate(layout, 1):
            name = probe_id(seed, number)
            lost = SheetEntry(name, Probe(input_id, CONTROL if part.isupper() else "", "", "", "", part.lower()))
            entries.append(_in_place(lost, sound[name], damaged.pop(name, [])))
        seeds.append(entries)
    strays += chain.from_iterable(damaged.values())
    return Answered(find_metric(ours[0].metric), seeds, strays)


def _layouts(placements: Sequence[_Placement]) -> dict[int, tuple[str, str]]:
    """Each seed's layout and input_id, by its number."""
    layouts = {one.at[0]: (one.layout, one.probe.input_id) for one in placements}
    # Nothing is known of a seed that lost every row, so such seeds share the rows that are unaccounted for.
    gone = [seed for seed in range(1, placements[0].seeds + 1) if seed not in layouts]
    unaccounted = placements[0].rows - sum(len(layout) for layout, _ in layouts.values())
    for place, seed in enumerate(gone):
        layouts[seed] = "a" * ((unaccounted + place) // len(gone)), f"(seed {seed})"
    return layouts


def _in_place(lost: SheetEntry, sound: list[SheetEntry], damaged: list[SheetEntry]) -> SheetEntry:
    """What became of a planned row, given the rows that came back under its id."""
    if len(sound) + len(damaged) > 1:
        return replace(sound[0] if sound else lost, problem="duplicate")
    if sound:
        return sound[0]
    return replace(lost, problem="altered" if damaged else "missing")


def _placement(row: Cells) -> _Placement | None:
    """None if the cell was edited."""
    scoring = text_of(row, "scoring")
    if _hash(scoring) != text_of(row, "checksum"):
        return None
    try:
        content = json.loads(scoring)
        refuse_newer(content["format"], FORMAT, "This sheet")
        placement = msgspec.convert(content, _Placement)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    seed, number = placement.at
    is_in_range = 0 < seed <= placement.seeds <= placement.rows <= MOST_ROWS and 0 < number <= len(placement.layout)
    is_known = placement.probe.rule in RULES and placement.probe.part in ("a", "b")
    return placement if is_in_range and is_known else None


def _unplaced(row: Cells) -> SheetEntry:
    probe = Probe(text_of(row, "input_id"), text_of(row, "variant"), text_of(row, "prompt"), "", "")
    return SheetEntry(text_of(row, "probe_id"), probe, text_of(row, "sut_response"), "altered")


def _entry(row: Cells, placement: _Placement) -> SheetEntry:
    name, probe = probe_id(*placement.at), placement.probe
    prompt, answer = text_of(row, "prompt"), text_of(row, "sut_response")
    exported = {"probe_id": name, "input_id": probe.input_id, "expected_output": probe.expected}
    exported |= {"metric": placement.metric, "variant": probe.variant}
    same = all(same_cell(cell, text_of(row, column)) for column, cell in exported.items() if column in row)
    hashes = _hash(prompt), _hash(unicodedata.normalize("NFC", prompt))  # macOS may store an accent apart
    if not same or probe.prompt not in hashes:
        problem = "altered"
    elif failure := text_of(row, "call_failed"):
        problem = f"call failed ({failure})"
    else:
        problem = "" if visible(answer) and not ERROR_CELL.fullmatch(answer) else "blank"
    return SheetEntry(name, replace(probe, prompt=prompt), answer, problem)
