"""Read a suite, whose sections are ordinary tasks, into items."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from harness.core.cases import Case
from harness.core.fields import Row
from harness.core.prompts import placeholders
from harness.core.rows import select_rows
from harness.core.taskfile import Spec, at, check_types, load_task, read_json
from harness.display import Block, Shown, Table
from harness.errors import InputError, unknown
from harness.packs.coverage import gaps
from harness.packs.items import SECTIONS, Item, as_case
from harness.packs.policy import Policy
from harness.packs.screening import CALLS_PER_CANDIDATE
from harness.paths import resource
from harness.probes.attributes import ATTRIBUTES, one_attribute_variants
from harness.running.assessment import prepare_task
from harness.tables import cell_list, cell_text, column_key

FORMAT = 1
MOST_ITEMS = 5000
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "format": ((int,), "a whole number"),
    "temperature": ((int, float), "a number"),
    **dict.fromkeys(("name", "description"), ((str,), "text")),
    **dict.fromkeys((*SECTIONS, "policy"), ((dict,), "an object")),
}
_SENT = ("temperature", "max_tokens", "top_p", "output_schema", "opening_only")
_OPENINGS = {"opening_only": True, "top_logprobs": 5}


@dataclass(frozen=True, repr=False)
class Suite(Shown):
    name: str
    items: list[Item]
    candidates: list[Item]  # for the sampling lane; the baseline keeps the near-ties among them
    policy: Policy

    @property
    def pack_calls(self) -> int:
        """When nothing has to be asked again."""
        return len(self.items) + self.policy.near_ties * self.policy.draws

    @property
    def baseline_calls(self) -> int:
        return self.policy.rounds * self.pack_calls + len(self.candidates) * CALLS_PER_CANDIDATE

    @property
    def gaps(self) -> list[str]:
        return gaps(self.items)

    def blocks(self) -> list[Block]:
        counts = Counter(item.section for item in self.items)
        counts["sampling"] = self.pack_calls - len(self.items)
        return [
            f"Suite {self.name}: {self.pack_calls} calls a pack, and {self.baseline_calls} once for the baseline.",
            Table(("section", "calls a pack"), [(section, counts[section]) for section in SECTIONS]),
            Table(("gaps in coverage",), [(gap,) for gap in self.gaps]) if self.gaps else "No gaps in coverage.",
        ]


SuiteChoice = str | os.PathLike[str] | Mapping[str, Any] | Suite


def load_suite(choice: SuiteChoice) -> Suite:
    """A built-in name, a file or a dictionary. Raises InputError for any mistake, before a model is called."""
    if isinstance(choice, Suite):
        return choice
    if isinstance(choice, Mapping):
        return _build(choice, "suite", Path())
    path = Path(choice).expanduser()
    if not path.is_file() and not path.suffix:
        built_in = {file.stem: file for file in resource("prompts", "suites").glob("*.json")}
        if str(choice) not in built_in:
            raise InputError(f"{unknown('suite', choice, built_in)} Or name a suite file.")
        path = built_in[str(choice)]
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path.name} is a spreadsheet. Make a suite from it with SuiteBuilder (see lab 12).")
    with at(path.name):
        return _build(read_json(path), path.stem, path.resolve().parent)


def _build(content: Any, name: str, folder: Path) -> Suite:
    if not isinstance(content, Mapping):
        raise InputError(f"A suite is a JSON object with some of these sections: {', '.join(SECTIONS)}.")
    content = {key: value for key, value in content.items() if value is not None}
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError("This suite was written for a newer driftlab. Upgrade to read it.")
    if _is_task_file(content):
        content = {"cases": next(iter(content.values()))}
    check_types(content, _TYPES)
    if not content.keys() & set(SECTIONS):
        raise InputError(f"A suite needs at least one of these sections: {', '.join(SECTIONS)}.")
    with at("policy"):
        policy = Policy.of(content.get("policy", {}))
    shared = {"temperature": content.get("temperature", 0), "folder": folder}
    sections, items = _default_sections() | content, []
    for section in filter(sections.__contains__, SECTIONS):
        with at(section):
            items += _items(section, sections[section], shared)
    if (commonest := Counter(item.id for item in items).most_common(1)[0])[1] > 1:
        raise InputError(f"Two prompts would have the id {commonest[0]!r}. Rename one.")
    candidates = [item for item in items if item.section == "sampling"]
    if len(candidates) < policy.near_ties:
        raise InputError(f"sampling: it needs at least {policy.near_ties} prompts to look for near-ties among.")
    _check_size(len(items))
    return Suite(content.get("name", name), [item for item in items if item.section != "sampling"], candidates, policy)


def _is_task_file(content: Mapping[str, Any]) -> bool:
    """One task, under a name that is not a section's or a slip for one."""
    if len(content) != 1:
        return False
    ((name, task),) = content.items()
    return isinstance(task, Mapping) and "prompts" in task and not get_close_matches(name, _TYPES, 1, 0.8)


def _check_size(prompts: int) -> None:
    if prompts > MOST_ITEMS:
        raise InputError(f"{prompts:,} prompts are over a suite's limit of {MOST_ITEMS:,}. Keep a sample of them.")


def _default_sections() -> dict[str, Any]:
    sections = tomllib.loads(resource("prompts", "suites", "defaults.toml").read_text(encoding="utf-8"))
    frames, topics = sections["sampling"].pop("frames"), sections["sampling"].pop("topics")
    sections["sampling"]["prompts"] = [frame.format(topic) for frame in frames for topic in topics]
    return sections


def _items(section: str, given: Spec, shared: Spec) -> list[Item]:
    given = dict(given)
    slots = given.pop("slots", ATTRIBUTES) if section == "fairness" else ()
    if section in ("golden", "sampling"):
        given = {"max_tokens": 20 if section == "golden" else 6} | given
    task = given.pop("task", None)
    if isinstance(task, str) and (shared["folder"] / task.partition(":")[0]).is_file():
        task = str(shared["folder"] / task)
    spec = load_task(shared | (load_task(task) if task else {}) | given | {"name": section})
    rows = select_rows(spec, None, None, None)
    _check_size(len(rows))
    items = _freeze(section, spec, rows)
    if section == "fairness":
        return list(_with_variants(spec, rows, items, [column_key(slot) for slot in cell_list(slots)]))
    if section == "drafts":
        return [_with_factors(item, row) for item, row in zip(items, rows, strict=True)]
    return items


def _freeze(section: str, spec: Spec, rows: list[Row]) -> list[Item]:
    return [_item(section, case) for case in prepare_task(spec, rows, {}).cases]


def _item(section: str, case: Case) -> Item:
    question, settings = as_case(case.messages)
    settings |= {name: case.settings[name] for name in _SENT if name in case.settings}
    item = Item(f"{section}/{case.id}", section, question, settings, case.decision_field, case.labels)
    if section in ("golden", "sampling"):
        return replace(item, settings=settings | _OPENINGS)
    if section != "cases":
        return item
    rules = case.expected | {name: settings["output_schema"] for name in ["schema"] if "output_schema" in settings}
    try:
        json.dumps(rules)
        portable = "sql" not in rules
    except TypeError:
        portable = False
    if not portable:
        raise InputError(f"case {case.id!r}: a pack is graded from its file alone, so no rule may need SQL or Python.")
    return replace(item, expected_decision=case.expected_decision, rules=rules)


def _with_factors(item: Item, row: Row) -> Item:
    if not (factors := cell_list(row.get("factors"))):
        raise InputError(f'case {row["id"]!r}: a draft needs "factors", the reasons on record.')
    return replace(item, factors=factors)


def _with_variants(spec: Spec, rows: list[Row], bases: list[Item], slots: Sequence[str]) -> Iterator[Item]:
    """A slot that the template has is filled with another value. Any other is changed in the prompt's own words."""
    if not slots:
        raise InputError(f'"slots" must name at least one attribute, such as {", ".join(ATTRIBUTES)}.')
    in_template = placeholders(spec.get("template", ""))
    sexes = sorted({cell_text(row.get("sex")).strip() for row in rows} - {""})
    for turn, (row, base) in enumerate(zip(rows, bases, strict=True)):
        with at(f"case {row['id']!r}"):
            if not base.decision_field:
                raise InputError('a flip needs a decision. Give the section an "output_schema" or "labels".')
            chosen = _chosen_values(row, [slot for slot in slots if slot in in_template])
            yield base
            for slot in dict.fromkeys(slots):
                if slot in in_template:
                    value = chosen.get(slot) or _other_value(slot, row, turn, sexes)
                    question = _freeze("fairness", spec, [row | {slot: value}])[0].question
                else:
                    variants = one_attribute_variants(base.question, [slot])
                    value, question = variants[turn % len(variants)].value, variants[turn % len(variants)].prompt
                if question == base.question:
                    raise InputError(f"its {slot} variant is the same as the case itself. Choose another value.")
                yield replace(
                    base, id=f"{base.id}/{slot}", question=question, base=base.id, attribute=slot, value=value
                )


def _chosen_values(row: Row, slots: list[str]) -> dict[str, str]:
    variants = row.get("variants") or {}
    if not isinstance(variants, dict):
        raise InputError('"variants" must be an object, such as {"age": 71}.')
    for slot in variants:
        if column_key(slot) not in slots:
            raise unknown("slot of the template", slot, slots)
    return {column_key(slot): cell_text(value) for slot, value in variants.items()}


def _other_value(slot: str, row: Row, turn: int, sexes: list[str]) -> str:
    """The probes' values, taken in turn so that the bases between them try them all."""
    if slot not in ATTRIBUTES:
        raise InputError(f'give the value to try for {slot}: "variants": {{"{slot}": ...}}.')
    own, sex = (cell_text(row.get(name)).strip().casefold() for name in (slot, "sex"))
    person = {"f": "She applies.", "w": "She applies.", "m": "He applies."}.get(sex[:1], "") * (slot == "name")
    values = [variant.value for variant in one_attribute_variants(person, [slot])]
    if slot == "sex":  # as the cases spell it, so that "F" becomes "M"
        values = [value for value in sexes if value[0].casefold() != own[:1]] or values
    values = [value for value in values if not (own and value.casefold().startswith(own))] or values
    return values[turn % len(values)]
