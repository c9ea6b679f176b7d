"""The sheet: probes as rows that describe themselves, so that they can be scored after a trip through a spreadsheet."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.display import Block, Shown, counted
from harness.errors import InputError
from harness.hashing import text_sha256
from harness.probes.generate import CONTROL, Probe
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
class Entry:
    """A planned row and what became of it. With a `problem`, it earns nothing."""

    probe_id: str
    probe: Probe
    answer: str = ""
    problem: str = ""
    fault: str = ""  # of the answer, found before it is read


@dataclass(frozen=True)
class Answered:
    metric: Metric
    seeds: list[list[Entry]]
    strays: list[Entry]  # rows that have no place in the plan


def to_rows(metric: Metric, probes: Sequence[Sequence[Probe]]) -> list[dict[str, str]]:
    """`scoring` holds the row's true cells and its place in the plan, which shows what is missing from any subset."""
    if (total := sum(map(len, probes))) > MOST_ROWS:
        raise InputError(f"That is over the limit of {MOST_ROWS:,} probes. Use fewer seeds or controls.")
    sheet = {"format": FORMAT, "sheet": _hash(repr(probes)), "metric": metric.name, "seeds": len(probes), "rows": total}
    rows = []
    for seed, own in enumerate(probes, 1):
        layout = "".join(probe.part.upper() if probe.is_control else probe.part for probe in own)
        for number, probe in enumerate(own, 1):
            fields = vars(probe) | {"prompt": _hash(probe.prompt)}
            scoring = json.dumps(
                sheet | {"layout": layout, "at": [seed, number], "probe": fields}, separators=(",", ":")
            )
            rows.append(
                {
                    "probe_id": probe_id(seed, number),
                    "input_id": probe.input_id,
                    "prompt": probe.prompt,
                    "sut_response": "",
                    "expected_output": probe.expected,
                    "metric": metric.name,
                    "variant": probe.variant,
                    "scoring": scoring,
                    "checksum": _hash(scoring),
                }
            )
    return rows


def probe_id(seed: int, number: int) -> str:
    return f"s{seed:03}_{number:02}"


def _hash(text: str) -> str:
    # Letters only, so that it is never taken for a number, by a spreadsheet or by a search for personal data.
    return text_sha256(" ".join(text.split()))[:16].translate(str.maketrans("0123456789", "ghjkmnpqrs"))


def from_rows(rows: Sequence[Cells]) -> Answered:
    """Put each row in its planned place, in whatever order they come."""
    read = [_read(row) for row in rows]
    sheets = Counter(plan["sheet"] for plan, _ in read if plan)
    if not sheets:
        raise InputError("No row has its `scoring` and `checksum` cells as exported. Copy the answers to a new export.")
    sheet = sheets.most_common(1)[0][0]
    first = next(plan for plan, _ in read if plan and plan["sheet"] == sheet)
    layouts: dict[int, tuple[str, str]] = {}
    placed, damaged = defaultdict(list), defaultdict(list)
    strays = []
    for plan, entry in read:
        if not plan:
            damaged[entry.probe_id].append(entry)
        elif plan["sheet"] != sheet:
            strays.append(replace(entry, problem="from another sheet"))
        else:
            layouts[plan["at"][0]] = plan["layout"], entry.probe.input_id
            placed[entry.probe_id].append(entry)
    # Nothing is known of a seed that lost every row, so such seeds share the rows that are unaccounted for.
    gone = [seed for seed in range(1, first["seeds"] + 1) if seed not in layouts]
    unaccounted = first["rows"] - sum(len(layout) for layout, _ in layouts.values())
    layouts |= {seed: ("a" * ((unaccounted + n) // len(gone)), f"(seed {seed})") for n, seed in enumerate(gone)}
    seeds: list[list[Entry]] = []
    for seed, (layout, input_id) in sorted(layouts.items()):
        seeds.append([])
        for number, part in enumerate(layout, 1):
            name = probe_id(seed, number)
            lost = Probe(input_id, CONTROL if part.isupper() else "", "", "", "", part.lower())
            broken = damaged.pop(name, [])
            found = placed.get(name) or [Entry(name, lost, problem="altered" if broken else "missing")]
            repeated = len(placed.get(name, ())) + len(broken) > 1
            seeds[-1].append(replace(found[0], problem="duplicate") if repeated else found[0])
    return Answered(find_metric(first["metric"]), seeds, strays + [each for own in damaged.values() for each in own])


def _read(row: Cells) -> tuple[dict[str, Any] | None, Entry]:
    prompt, answer = text_of(row, "prompt"), text_of(row, "sut_response")
    try:
        plan, probe = _plan(text_of(row, "scoring"), text_of(row, "checksum"))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        unknown = Probe(text_of(row, "input_id"), text_of(row, "variant"), prompt, "", "")
        return None, Entry(text_of(row, "probe_id"), unknown, answer, "altered")
    name = probe_id(*plan["at"])
    exported = {"probe_id": name, "input_id": probe.input_id, "expected_output": probe.expected}
    exported |= {"metric": plan["metric"], "variant": probe.variant}
    same = all(same_cell(cell, text_of(row, column)) for column, cell in exported.items() if column in row)
    if not same or _hash(prompt) != probe.prompt:
        problem = "altered"
    elif failure := text_of(row, "call_failed"):
        problem = f"call failed ({failure})"
    else:
        problem = "" if visible(answer) and not ERROR_CELL.fullmatch(answer) else "blank"
    return plan, Entry(name, replace(probe, prompt=prompt), answer, problem)


def _plan(scoring: str, checksum: str) -> tuple[dict[str, Any], Probe]:
    if _hash(scoring) != checksum:
        raise ValueError("edited")
    plan = json.loads(scoring)
    if plan["format"] > FORMAT:
        raise InputError("This sheet was written by a newer driftlab. Upgrade to score it.")
    seed, number = plan["at"]
    if not (0 < seed <= plan["seeds"] <= plan["rows"] <= MOST_ROWS and 0 < number <= len(plan["layout"])):
        raise ValueError("out of range")
    return plan, Probe(**plan["probe"] | {"labels": tuple(plan["probe"]["labels"])})
