"""Read a suite, whose sections are ordinary tasks, into items."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from harness.core.trace import is_trace
from harness.display import Block, Shown, Table
from harness.errors import InputError, at, refuse_newer, refuse_repeats, unknown
from harness.options import check_ranges
from harness.packs.fairness import with_variants
from harness.packs.items import OPENINGS, SECTIONS, Item, freeze
from harness.packs.limits import gaps
from harness.packs.near_ties import CALLS_PER_CANDIDATE
from harness.packs.policy import Policy
from harness.paths import Source, resource, shipped_toml
from harness.probes.attributes import ATTRIBUTES
from harness.tables import cell_list, column_key
from harness.tables.json_files import check_types, read_json
from harness.tasks.fields import Row
from harness.tasks.rows import select_rows
from harness.tasks.taskfile import TASK_TYPES, Spec, load_task

FORMAT = 1
MOST_ITEMS = 5000
_TYPES = {"format": int, "name": str, "description": str, "temperature": float, "skip": list, "policy": dict}
_TYPES |= dict.fromkeys(SECTIONS, dict)
_FROM_A_TASK = "Name a task and its cases: --suite TASK.json --cases SHEET.xlsx --sample 20."


@dataclass(frozen=True, repr=False)
class Suite(Shown):
    """The requests that a baseline and its packs will send. It shows their number, and its `gaps` in coverage."""

    name: str
    items: list[Item]
    candidates: list[Item]  # for the sampling lane; the baseline keeps the near-ties among them
    policy: Policy

    @property
    def calls(self) -> dict[str, tuple[int, int]]:
        """By section: the calls of a pack in which nothing is asked again, and those of the baseline."""
        counts = Counter(item.section for item in self.items)
        counts["sampling"] = self.policy.near_ties * self.policy.draws if self.candidates else 0
        screening = Counter(sampling=len(self.candidates) * CALLS_PER_CANDIDATE)
        return {name: (counts[name], counts[name] * self.policy.rounds + screening[name]) for name in SECTIONS}

    @property
    def pack_calls(self) -> int:
        return sum(pack for pack, _ in self.calls.values())

    @property
    def baseline_calls(self) -> int:
        return sum(baseline for _, baseline in self.calls.values())

    @property
    def gaps(self) -> list[str]:
        return list(gaps(self.items + self.candidates))

    def with_settings(self, **settings: Any) -> "Suite":
        def changed(items: list[Item]) -> list[Item]:
            return [replace(item, settings=item.settings | settings) for item in items]

        return replace(self, items=changed(self.items), candidates=changed(self.candidates))

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "pack_calls", "baseline_calls", "gaps")}

    def blocks(self) -> list[Block]:
        return [
            f"Suite {self.name}: {self.pack_calls:,} calls a pack, and {self.baseline_calls:,} once for the baseline.",
            Table(("section", "calls a pack", "baseline"), [(name, *calls) for name, calls in self.calls.items()]),
            f"If answers vary, cases, fairness and drafts take {self.policy.noisy_rounds} rounds in the baseline, "
            f"not {self.policy.rounds}, and at least 3 in a pack.",
            Table(("gaps in coverage",), [(gap,) for gap in self.gaps]) if self.gaps else "No gaps in coverage.",
        ]


SuiteChoice = Source | Mapping[str, Any] | Suite


def load_suite(
    choice: SuiteChoice, cases: Any = None, sample: int | None = None, balanced: bool = False, skip: Sequence[str] = ()
) -> Suite:
    """A suite or a task, as a built-in name, a file or a dictionary. Raises InputError for any mistake.

    `cases`, `sample` and `balanced` choose the rows of the cases section, as in `run`. `skip` leaves sections out.
    """
    cases = Path(cases).expanduser().absolute() if isinstance(cases, str | os.PathLike) else cases
    rows = {"cases": cases, "sample": sample, "balanced": balanced or None}
    rows = {name: value for name, value in rows.items() if value is not None}
    if isinstance(choice, Suite):
        if rows or skip:
            raise InputError("That suite is loaded already. Give cases, sample and skip to load_suite.")
        return choice
    if isinstance(choice, Mapping):
        return _build(_as_suite(choice, choice), Path(), rows, skip)
    path = _suite_file(str(choice))
    if not path:
        return _build(_of_task(choice), Path(), rows, skip)
    with at(path.name):
        return _build({"name": path.stem} | _as_suite(read_json(path), path), path.resolve().parent, rows, skip)


def _suite_file(choice: str) -> Path | None:
    """None for a built-in task, or for FILE:NAME."""
    path = Path(choice).expanduser()
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path.name} is a spreadsheet, not a suite. {_FROM_A_TASK} In a notebook, use SuiteBuilder.")
    if path.suffix != ".json" and is_trace(path):
        raise InputError(f"{path.name} is a trace, not a suite. {_FROM_A_TASK}")
    if not path.is_file() and Path(choice.rpartition(":")[0]).is_file():
        return None
    if path.is_file() or path.suffix:
        return path
    built_in = dict.fromkeys(read_json(resource("prompts", "templates.json")))
    built_in |= {file.stem: file for file in resource("prompts", "suites").glob("*.json")}
    if choice not in built_in:
        raise InputError(f"{unknown('suite', choice, built_in)} Or name a file.")
    return built_in[choice]


def _as_suite(content: Any, source: Path | Mapping[str, Any]) -> Spec:
    """A task, or a file of tasks, becomes a suite's cases."""
    if not isinstance(content, Mapping):
        raise InputError(f"A suite is a JSON object with some of these sections: {', '.join(SECTIONS)}.")
    refuse_newer(content.get("format"), FORMAT, "This suite")
    # A slip in a section's name must not pass for the name of a task.
    own = [key for key in content if get_close_matches(key, _TYPES.keys() - TASK_TYPES.keys(), 1, 0.8)]
    is_task = not own and (content.keys() - _TYPES.keys())
    return _of_task(source) if is_task else {key: value for key, value in content.items() if value is not None}


def _of_task(choice: Any) -> Spec:
    task = load_task(choice)
    return {"name": task["name"], "cases": task}


def _build(content: Spec, folder: Path, rows: Spec, skip: Sequence[str]) -> Suite:
    check_types(content, _TYPES)
    skipped = {*cell_list(skip), *cell_list(content.get("skip"))}
    if mistyped := skipped - set(SECTIONS):
        raise unknown("section to skip", min(mistyped), SECTIONS)
    if not content.keys() & set(SECTIONS) - skipped:
        raise InputError(f"A suite needs at least one of these sections: {', '.join(SECTIONS)}.")
    if rows and ("cases" not in content or "cases" in skipped):
        raise InputError(f"--{min(rows)} needs a suite with a cases section, or a task.")
    with at("policy"):
        policy = Policy.of(content.get("policy", {}))
    shared = {"temperature": content.get("temperature", 0), "folder": folder}
    if "extra_body" in content.get("cases", {}):  # it says how to reach the system, whatever is asked
        shared["extra_body"] = content["cases"]["extra_body"]
    sections, items = _default_sections() | content, []
    for section in SECTIONS:
        if section in sections and section not in skipped:
            with at(section):
                items += _items(section, sections[section] | (rows if section == "cases" else {}), shared)
    refuse_repeats("prompt", (item.id for item in items))
    candidates = [item for item in items if item.section == "sampling"]
    if 0 < len(candidates) < policy.near_ties:
        raise InputError(f"sampling: it needs at least {policy.near_ties} prompts to look for near-ties among.")
    _check_size(len(items))
    asked = [item for item in items if item.section != "sampling"]
    return Suite(content.get("name", "suite"), asked, candidates, policy)


def _check_size(prompts: int) -> None:
    if prompts > MOST_ITEMS:
        raise InputError(f"{prompts:,} prompts are over a suite's limit of {MOST_ITEMS:,}. Use --sample.")


def _default_sections() -> dict[str, Any]:
    defaults = shipped_toml("suites/defaults")
    sampling = dict(defaults["sampling"])
    frames, topics = sampling.pop("frames"), sampling.pop("topics")
    sampling["prompts"] = [frame.format(topic) for frame in frames for topic in topics]
    return defaults | {"sampling": sampling}


def _items(section: str, given: Spec, shared: Spec) -> list[Item]:
    given, folder = dict(given), shared["folder"]
    slots = given.pop("slots", ATTRIBUTES) if section == "fairness" else ()
    task, cases, sample, balanced = (given.pop(key, None) for key in ("task", "cases", "sample", "balanced"))
    if isinstance(task, str) and (folder / task.partition(":")[0]).is_file():
        task = str(folder / task)
    if isinstance(cases, str):
        cases = folder / cases
    check_ranges(sample=sample)
    if section in OPENINGS:
        given.setdefault("max_tokens", OPENINGS[section])
    named = load_task(task) if task else {}
    spec = load_task(shared | named | given | {"name": section})
    rows = select_rows(spec, cases, sample, None, bool(balanced))
    _check_size(len(rows))
    if section == "fairness":
        return list(with_variants(spec, rows, [column_key(slot) for slot in cell_list(slots)]))
    items = freeze(section, spec, rows)
    return list(map(_with_factors, items, rows)) if section == "drafts" else items


def _with_factors(item: Item, row: Row) -> Item:
    factors = cell_list(row.get("factors"))
    if not factors:
        raise InputError(f'case {row["id"]!r}: a draft needs "factors", the reasons on record.')
    return replace(item, factors=factors)
