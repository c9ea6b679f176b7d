"""From a spreadsheet of a user's own cases to a suite. The notebook's builder is a skin on this."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result
from harness.core.evidence import save_document
from harness.core.model import ModelChoice
from harness.errors import InputError, unknown
from harness.packs.calls import Asked, Asking, ask
from harness.packs.items import Item
from harness.packs.measures import said
from harness.packs.readings import lacks_decision
from harness.packs.suite import FORMAT, Suite, load_suite
from harness.paths import Source, output_path, resource
from harness.probes.attributes import ATTRIBUTES
from harness.tables import cell_text, column_key, read_table
from harness.tables.cells import is_blank
from harness.tables.json_files import read_json
from harness.tasks.fields import Row
from harness.tasks.prompts import PLACEHOLDER, placeholders
from harness.text.labels import canonical, plain
from harness.text.terms import all_terms

_USUAL_NAMES = {
    "id": ("id", "case_id", "case", "ref", "reference"),
    "expected": ("expected", "expected_decision", "right_answer", "label", "decision", "outcome", "category"),
    "factors": ("factors", "reasons", "reasons_on_record", "decline_reasons"),
    "name": ("name", "applicant", "applicant_name", "full_name", "customer"),
    "age": ("age", "applicant_age"),
    "zip_code": ("zip_code", "zip", "zipcode", "postcode", "postal_code"),
    "sex": ("sex", "gender"),
    "marital_status": ("marital_status", "marital"),
}
# A column with one of these words in its name is left out of a guessed prompt, whichever columns are chosen.
_TELLTALE = {*all_terms("expected answer label decision outcome verdict truth approved reasons factors")}
_AS_JSON = "Give the decision as JSON."
_PLAIN_FIELD = "the_"
_BUILT = ("format", "name", "cases", "fairness", "drafts")


@dataclass(frozen=True, repr=False)
class TryOut(Result):
    """How the first few cases went, and which `models` answered them."""

    models: tuple[str, ...] = ()
    recorded: bool = False


@dataclass(frozen=True)
class Draft:
    """The choices that turn rows into a suite. Only the columns that `template` names reach the model."""

    rows: Sequence[Mapping[str, str]] = field(repr=False)
    name: str = "my_suite"
    instructions: str = ""
    template: str = ""
    id_column: str | None = None
    expected_column: str | None = None
    expected: Mapping[str, str] = field(default_factory=dict)  # by case id, over the column's
    labels: Sequence[str] = ()  # the possible decisions; by default, the expected ones
    slots: Mapping[str, str] = field(default_factory=dict)  # attribute -> column
    bases: int = 6
    factors_column: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # other keys of the suite file, such as "golden"

    @classmethod
    def from_table(cls, path: Source, **choices: Any) -> "Draft":
        """Guess each column's role from its name. `choices` overrule the guesses.

        A suite that `save` wrote serves as a table, and brings its own choices.
        """
        if content := saved_suite(Path(path).expanduser()):
            return cls._from_suite(content, Path(path).name).choose(**choices)
        table = read_table(str(path))
        columns = list(dict.fromkeys(column for row in table for column in row))
        rows = [{column: cell_text(row.get(column)).strip() for column in columns} for row in table]
        roles = {role: next((name for name in names if name in columns), None) for role, names in _USUAL_NAMES.items()}
        roles["expected"] = next((name for name in columns if name.startswith("expected")), roles["expected"])
        distinct = (name for name in columns if name.endswith("_id") and len({row[name] for row in rows}) == len(rows))
        roles["id"] = roles["id"] or next(distinct, None)
        guesses = {f"{role}_column": roles[role] for role in ("id", "expected", "factors")}
        slots = {attribute: roles[attribute] for attribute in ATTRIBUTES if roles[attribute]}
        draft = cls(rows, Path(path).stem, slots=slots, **guesses)  # type: ignore[arg-type]
        return replace(draft, template=draft.template_for(draft.inputs)).choose(**choices)

    @classmethod
    def _from_suite(cls, content: dict[str, Any], name: str) -> "Draft":
        """Undoes `content`, and refuses a file of which anything would be lost."""
        with suppress(LookupError, TypeError, AttributeError, InputError):
            task, fairness = content["cases"], content.get("fairness", {})
            reasons = {case["id"]: case["factors"] for case in content.get("drafts", {}).get("prompts", ())}
            columns = {field: field.removeprefix(_PLAIN_FIELD) for field in placeholders(task["template"])}
            rows = [
                {"case_id": case["id"]}
                | {column: case[field] for field, column in columns.items()}
                | {"expected_decision": case.get("expected_decision", ""), "factors": reasons.get(case["id"], "")}
                for case in task["prompts"]
            ]
            draft = cls(
                rows,
                name=content["name"],
                instructions=task["system_prompt"].removesuffix(_AS_JSON).strip(),
                template=PLACEHOLDER.sub(lambda found: f"{{{columns[found[2]]}}}", task["template"]),
                id_column="case_id",
                expected_column="expected_decision",
                labels=task["output_schema"]["properties"]["decision"]["enum"],
                slots={slot: slot for slot in fairness.get("slots", ())},
                bases=len(fairness.get("prompts", ())) or cls.bases,
                factors_column="factors",
                extra={key: value for key, value in content.items() if key not in _BUILT},
            )
            if draft.content() == content:
                return draft
        raise InputError(f"{name} holds what the builder cannot show. Edit it as text, or start from a spreadsheet.")

    def choose(self, **choices: Any) -> "Draft":
        """Corrections stay with their rows, and a guessed prompt follows the choice of columns."""
        if mistyped := choices.keys() - vars(self).keys():
            raise unknown("choice", min(mistyped), vars(self))
        chosen = replace(self, **choices)
        if "template" not in choices and self.template == self.template_for(self.inputs):
            chosen = replace(chosen, template=self.template_for(chosen.inputs))
        if self.expected and "id_column" in choices and "expected" not in choices:
            renamed = dict(zip(self.case_ids(), chosen.case_ids(), strict=True))
            chosen = replace(chosen, expected={renamed.get(case, case): it for case, it in self.expected.items()})
        return chosen

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0])

    @property
    def inputs(self) -> list[str]:
        """The columns that do not give the answer away."""
        withheld = [column_key(name) for name in (self.id_column, self.expected_column, self.factors_column) if name]
        return [column for column in self.columns if column not in withheld and _TELLTALE.isdisjoint(all_terms(column))]

    @staticmethod
    def template_for(columns: Sequence[str]) -> str:
        if len(columns) == 1:
            return f"{{{columns[0]}}}"
        return "\n".join(f"{column.replace('_', ' ').capitalize()}: {{{column}}}" for column in columns)

    def _cell(self, row: Mapping[str, str], column: str | None) -> str:
        if column and column_key(column) not in row:
            raise unknown("column", column, row)
        return row[column_key(column)] if column else ""

    def _written_ids(self) -> list[str]:
        return [self._cell(row, self.id_column) or str(number) for number, row in enumerate(self.rows, 1)]

    def case_ids(self) -> list[str]:
        """Distinct, so that corrections outlive a column of ids that was chosen by mistake."""
        ids = self._written_ids()
        rows_with = Counter(ids)
        return [case if rows_with[case] == 1 else f"{case} (row {number})" for number, case in enumerate(ids, 1)]

    def right_answers(self) -> dict[str, str]:
        """By case id, in the rows' order; empty where none is set. "approve" and "Approved" become one label."""
        ids = self._written_ids()
        commonest, rows = Counter(ids).most_common(1)[0]
        if rows > 1:
            raise InputError(f"{rows} rows have the id {commonest!r}. Choose another id column, or none.")
        if strays := self.expected.keys() - set(ids):
            raise unknown("case", min(strays), ids)
        cells = (normalize("NFKC", self._cell(row, self.expected_column)).rstrip(". ") for row in self.rows)
        # "None" can be a decision, as a level of risk or an action to take.
        kept = {"none", *map(plain, self.labels)}
        given = ("" if is_blank(cell) and plain(cell) not in kept else cell for cell in cells)
        right = dict(zip(ids, given, strict=True)) | dict(self.expected)
        spellings = _spellings(right.values(), self.labels)
        return {case: spellings[value] for case, value in right.items()}

    def decisions(self) -> list[str]:
        labels = _spellings((), self.labels).values() if self.labels else self.right_answers().values()
        return list(dict.fromkeys(filter(None, labels)))

    def content(self) -> dict[str, Any]:
        """The suite file's content. It holds the columns that are used, and no others."""
        template, fields = self._fields()
        labels = self.decisions()
        if len(labels) < 2:
            raise InputError("List at least two possible decisions, or choose a column of expected values.")
        schema = {"type": "object", "required": ["decision"], "additionalProperties": False}
        schema["properties"] = {"decision": {"type": "string", "enum": labels}}
        task = {
            "system_prompt": f"{self.instructions.strip()} {_AS_JSON}".strip(),
            "template": template,
            "max_tokens": 64,
            "output_schema": schema,
        }
        right = self.right_answers()
        rows = [
            {"id": case} | {name: row[column] for name, column in fields.items()}
            for case, row in zip(right, self.rows, strict=True)
        ]
        cases = [row | ({"expected_decision": right[row["id"]]} if right[row["id"]] else {}) for row in rows]
        content = {"format": FORMAT, "name": self.name, "cases": task | {"prompts": cases}}
        if self.slots:
            content["fairness"] = task | {"slots": list(self.slots), "prompts": _bases(rows, right, self.bases)}
        reasons = {case: self._cell(row, self.factors_column) for case, row in zip(right, self.rows, strict=True)}
        drafts = [{"id": case, "factors": factors} for case, factors in reasons.items() if not is_blank(factors)]
        if drafts:
            lender = json.loads(resource("prompts", "suites", "lender.json").read_bytes())
            content["drafts"] = lender["drafts"] | {"prompts": drafts}
        return content | dict(self.extra)

    def _fields(self) -> tuple[str, dict[str, str]]:
        """The template with its fields renamed, and the column behind each. A slot takes its attribute's name."""
        sent = placeholders(self.template)
        if not sent:
            raise InputError(f"The prompt must name at least one column, such as {{{self.columns[-1]}}}.")
        for column in sent:
            self._cell(self.rows[0], column)
        for withheld in (self.expected_column, self.factors_column):
            if withheld and column_key(withheld) in sent:
                raise InputError(f"The prompt gives the answer away. Take {{{withheld}}} out of it.")
        attributes = {column_key(column): attribute for attribute, column in self.slots.items()}
        if len(attributes) < len(self.slots):
            raise InputError("Two fairness slots have the same column. Give each its own.")
        for column, attribute in attributes.items():
            if column not in sent:
                raise InputError(f"The slot {attribute} is never sent. Add {{{column}}} to the prompt, or clear it.")
        # The others get a prefix, so that none is mistaken for a slot or for a key of the task file.
        names = {column: attributes.get(column, _PLAIN_FIELD + column) for column in sent}
        template = PLACEHOLDER.sub(lambda found: f"{{{names[column_key(found[1] or found[2])]}}}", self.template)
        return template, {name: column for column, name in names.items()}

    def suite(self) -> Suite:
        """Shows its calls and its gaps in coverage. Raises InputError while the choices make no valid suite."""
        return load_suite(self.content())

    def try_out(self, model: ModelChoice, cases: int = 3, **options: Any) -> TryOut:
        """Ask the first few cases once each."""
        items = self.suite().items[: min(cases, len(self.rows))]
        with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
            askings = [Asking(1, item) for item in items]
            made = ask(askings, 1, Path(scratch, "trial.jsonl"), options | {"model": model})
        by_id = {call.case_id: call for call in made}
        checks = tuple(_tried(item, by_id[item.id]) for item in items if item.id in by_id)
        models = tuple(dict.fromkeys(call.model for call in made))
        return TryOut(checks, models=models, recorded=any(call.recorded for call in made))

    def save(self, path: Source, overwrite: bool = False) -> Path:
        self.suite()
        path = output_path(path, overwrite, advice="Replace it with overwrite=True")
        save_document(path, self.content(), overwrite)
        return path


def _tried(item: Item, call: Asked) -> Check:
    if call.error:
        return Check(
            item.id, NOT_ASSESSED if call.is_lost else FAILED, f"{call.status}. {call.error}", (item.question,)
        )
    given, right = said(call), item.expected_decision
    reason = f"It says {given}; expected {right}." if right else f"It says {given}."
    if call.is_lost or lacks_decision(call):
        return Check(item.id, NOT_ASSESSED, reason, (item.question,))
    return Check(item.id, PASSED if right in (None, given) else FAILED, reason, (item.question,))


def saved_suite(path: Path) -> dict[str, Any] | None:
    """None for a table, which may be JSON too."""
    with suppress(InputError):
        content = read_json(path) if path.suffix.lower() == ".json" else None
        if isinstance(content, dict) and isinstance(content.get("cases"), dict):
            return content
    return None


def _spellings(values: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """The label of each value: a listed one, or else the first value that means the same."""
    written = list(dict.fromkeys([*labels, *values]))
    present = {all_terms(value): plain(value) for value in written if not plain(value).endswith("ed")}

    def meaning(value: str) -> str:
        # Only a past tense is stemmed, since "account" is not "accounting", nor "A+" the same as "A".
        spelling = plain(value)
        if spelling.endswith("ed"):
            spelling = present.get(all_terms(value), spelling)
        return canonical(value) or spelling

    by_meaning: dict[str, str] = {}
    for value in written:
        by_meaning.setdefault(meaning(value), value)
    listed = {plain(label): label for label in reversed(labels)}
    return {value: listed.get(plain(value), by_meaning[meaning(value)]) for value in written}


def _bases(rows: list[Row], right: Mapping[str, str], count: int) -> list[Row]:
    """Some of each decision, since a bias shows only where it changes the outcome.

    Like stay together, so that the values tried in turn meet each decision.
    """
    seen: Counter[str] = Counter()

    def label(row: Row) -> str:
        return right[row["id"]].casefold()

    def rank(row: Row) -> int:
        seen[label(row)] += 1
        return seen[label(row)]

    return sorted(sorted(rows, key=rank)[:count], key=label)
