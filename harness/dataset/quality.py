"""The quality checks of a test set. Evidence names rows and columns, and never quotes personal data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from harness.checks import FAILED, PASSED, WARNING, Check, Result
from harness.dataset.store import Rules, Version
from harness.display import Block, listed
from harness.errors import near_match
from harness.tables import cell_text
from harness.text.pii import find_pii

_KINDS = {"sut_response": "probe sheet", "input_id": "seeds"}
_IDS = ("probe_id", "row_id", "case_id", "id", "input_id")
_PROMPTS = ("prompt", "question")
_GROUPS = ("category", "label", "metric", "product", "topic")
_CONTACT_DETAILS = ("email", "phone")
_SHOWN = 10
_VERDICTS: dict[str, str] = {PASSED: "PASS", WARNING: "WARN"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Quality(Result):
    """The quality checks of one version."""

    version: Version
    rules: Rules

    @property
    def verdict(self) -> str:
        return _VERDICTS.get(self.status, "FAIL")

    @property
    def faults(self) -> list[str]:
        return [f"{check.name}: {check.reason}" for check in self.checks if check.status != PASSED]

    def to_dict(self) -> dict[str, Any]:
        about = {"ref": self.version.ref, "sha256": self.version.sha256, "rules": asdict(self.rules)}
        return {"verdict": self.verdict, **about, **super().to_dict()}

    def blocks(self) -> list[Block]:
        blocks = [f"{self.version.ref}: {self.verdict}", *super().blocks()[1:]]
        # Rules outlast the command that gave them, so a failure could otherwise seem to come from nowhere.
        columns = {"required": self.rules.required, "cover": self.rules.cover}
        kept = "; ".join(f"{rule} {listed(names)}" for rule, names in columns.items() if names)
        if kept:
            blocks.append(f"This dataset's rules: {kept}. Give a rule again to replace it, or empty to drop it.")
        return blocks


@dataclass(frozen=True)
class _ColumnRoles:
    """What each column is for, going by its name. `cells` holds the columns as trimmed text."""

    kind: str
    cells: dict[str, list[str]]
    id: str | None
    needed: list[str]
    inputs: list[str]
    expected: list[str]


def assess(version: Version, rules: Rules) -> Quality:
    rows = version.rows
    layout = _layout(rows, rules)
    coverage = _coverage(layout, rules)
    checks = [_schema(rows, layout), _empties(layout), _duplicates(layout), _size(layout, rules)]
    if coverage is None:
        return Quality((*checks, _pii(layout, rules)), ("coverage",), version=version, rules=rules)
    return Quality((*checks, coverage, _pii(layout, rules)), version=version, rules=rules)


def _layout(rows: list[dict[str, Any]], rules: Rules) -> _ColumnRoles:
    names = dict.fromkeys(name for row in rows for name in row)
    cells = {name: [cell_text(row.get(name)).strip() for row in rows] for name in names}
    kind = next((kind for column, kind in _KINDS.items() if column in names), "cases")
    # The rows of a probe sheet share their seed's input_id.
    row_id = next((name for name in _IDS if name in names and (kind, name) != ("probe sheet", "input_id")), None)
    expected = [name for name in names if name.startswith("expected")]
    if kind == "cases":
        needed = [name for name in (row_id, *_PROMPTS) if name in names]
        not_asked = ("id", "meta", "settings", *expected)
        inputs = [name for name in names if name not in not_asked and not name.endswith("_id")]
    else:
        needed = ["input_id", "prompt"]
        inputs = ["prompt"] if "prompt" in names else []
    return _ColumnRoles(kind, cells, row_id, list(dict.fromkeys([*needed, *rules.required])), inputs, expected)


def _check(name: str, fine: str, failures: Sequence[str] = (), warnings: Sequence[str] = ()) -> Check:
    problems = [*failures, *warnings]
    if not problems:
        return Check(name, PASSED, fine)
    more = f" ({len(problems) - 1:,} more)" if len(problems) > 1 else ""
    return Check(name, FAILED if failures else WARNING, problems[0] + more, tuple(problems[1:_SHOWN]))


def _rows(numbers: Sequence[int]) -> str:
    return f"rows {listed(numbers)}" if len(numbers) > 1 else f"row {numbers[0]}"


def _no_column(name: str, layout: _ColumnRoles) -> str:
    return f"There is no column {name!r}.{near_match(name, layout.cells)}"


def _repeats(values: Iterable[object]) -> list[list[int]]:
    """The numbers of the rows that share a value, for each shared value that is not blank."""
    rows = defaultdict(list)
    for number, value in enumerate(values, 1):
        rows[value].append(number)
    return [numbers for value, numbers in rows.items() if value and len(numbers) > 1]


def _schema(rows: list[dict[str, Any]], layout: _ColumnRoles) -> Check:
    failures = [_no_column(name, layout) for name in layout.needed if name not in layout.cells]
    if layout.kind == "cases" and not layout.inputs:
        failures.append("No column holds an input; there are only ids and expected answers.")
    warnings = []
    if layout.kind == "seeds" and "expected_output" not in layout.cells:
        warnings.append("There is no column 'expected_output', so answers cannot be marked right or wrong.")
    for name in layout.inputs:
        filled = (row[name] for row in rows if row.get(name) not in (None, ""))
        types = {float if type(value) is int else type(value) for value in filled}
        if len(types) > 1:
            warnings.append(f"Column {name!r} mixes types of value, such as text and numbers.")
    return _check("schema", f"Read as {layout.kind}, with {len(layout.cells)} columns.", failures, warnings)


def _empties(layout: _ColumnRoles) -> Check:
    # Some probes, such as a request for a secret, have no expected answer.
    optional = [] if layout.kind == "probe sheet" else [*layout.inputs, *layout.expected]
    failures, warnings = list[str](), list[str]()
    for name, cells in layout.cells.items():
        blank = [number for number, cell in enumerate(cells, 1) if not cell]
        if blank and (name in layout.needed or name in optional):
            vital = name in layout.needed or layout.inputs == [name]
            (failures if vital else warnings).append(f"{name!r} is blank in {_rows(blank)}.")
    return _check("empties", "No needed cell is blank.", failures, warnings)


def _inputs(layout: _ColumnRoles) -> list[tuple[str, ...]]:
    """What each row asks, with case and spacing set aside."""
    columns = [[" ".join(cell.casefold().split()) for cell in layout.cells[name]] for name in layout.inputs]
    return [values if any(values) else () for values in zip(*columns, strict=True)]


def _duplicates(layout: _ColumnRoles) -> Check:
    ids = layout.cells[layout.id] if layout.id else []
    failures = [f"One {layout.id} is shared by {_rows(numbers)}." for numbers in _repeats(ids)]
    warnings = []
    if layout.kind == "probe sheet":  # it repeats prompts on purpose, as controls
        whole_rows = zip(*layout.cells.values(), strict=True)
        warnings = [f"Every cell is the same in {_rows(numbers)}." for numbers in _repeats(whole_rows)]
    else:
        inputs = _inputs(layout)
        for numbers in _repeats(inputs):
            if any(_differ(layout.cells[name], numbers) for name in layout.expected):
                failures.append(f"One input has different expected answers in {_rows(numbers)}.")
            else:
                warnings.append(f"One input is repeated in {_rows(numbers)}.")
        for name in (name for name in layout.inputs if _is_own_text(layout.cells[name])):
            for numbers in _repeats(layout.cells[name]):
                if len({inputs[number - 1] for number in numbers}) > 1:
                    warnings.append(f"The text of {name!r} is repeated in {_rows(numbers)}.")
    return _check("duplicates", "No id or input is repeated by mistake.", failures, warnings)


def _differ(cells: Sequence[str], numbers: Sequence[int]) -> bool:
    return len({cells[number - 1].casefold() for number in numbers} - {""}) > 1


def _is_own_text(cells: Sequence[str]) -> bool:
    """Whether a column holds long text that is nearly always a row's own, as a complaint is and a category is not."""
    return sum(map(len, cells)) > 80 * len(cells) and len(set(cells)) > 0.9 * len(cells)


def _size(layout: _ColumnRoles, rules: Rules) -> Check:
    distinct = len(set(_inputs(layout)) - {()})
    found = f"Distinct inputs: {distinct:,}; the rules ask for {rules.min_rows:,}."
    return _check("size", found, warnings=[found] if distinct < rules.min_rows else [])


def _coverage(layout: _ColumnRoles, rules: Rules) -> Check | None:
    """Whether each class is there often enough to be measured. Free text has no classes."""
    failures, warnings, fine = list[str](), list[str](), list[str]()
    named: dict[str, set[str]] = defaultdict(set)
    for entry in rules.cover:
        name, _, value = entry.partition("=")
        named[name] |= {value} - {""}
    guessed = [] if layout.kind == "probe sheet" else [*layout.expected, *(n for n in _GROUPS if n in layout.cells)]
    for name in dict.fromkeys([*named, *guessed]):
        counts = Counter(cell.casefold() for cell in layout.cells.get(name, ()) if cell)
        if name not in named and not 0 < len(counts) <= min(20, counts.total() / 2):
            continue
        if not counts:
            failures.append(f"{name!r} has no values to cover." if name in layout.cells else _no_column(name, layout))
            continue
        failures += [f"No row has {name} = {value}." for value in sorted(named[name]) if value.casefold() not in counts]
        share, lone = max(counts.values()) / counts.total(), sum(count == 1 for count in counts.values())
        if share > 0.9:
            warnings.append(f"One value of {name!r} fills {share:.0%} of the rows.")
        elif lone:
            numbers = [n for n, cell in enumerate(layout.cells[name], 1) if counts[cell.casefold()] == 1]
            warnings.append(f"{name!r} has a value that no other row has in {_rows(numbers)}.")
        fine.append(f"{name!r} has {len(counts)} values, the rarest in {min(counts.values()):,} rows.")
    seeds = layout.cells.get("input_id")
    if layout.kind == "probe sheet" and seeds:
        counts = Counter(seeds)
        numbers = [number for number, seed in enumerate(seeds, 1) if counts[seed] == 1]
        if numbers:
            warnings.append(f"The seed has no second row to compare with in {_rows(numbers)}.")
        fine.append(f"Each of the {len(counts):,} seeds has at least {min(counts.values()):,} rows.")
    return _check("coverage", " ".join(fine), failures, warnings) if fine or failures else None


def _pii(layout: _ColumnRoles, rules: Rules) -> Check:
    kinds_in = cache(lambda cell: sorted({finding.kind for finding in find_pii(cell)}))
    rows = defaultdict(list)
    for name, cells in layout.cells.items():
        for number, cell in enumerate(cells, 1):
            for kind in kinds_in(cell):
                rows[name, kind].append(number)
    failures, warnings = list[str](), list[str]()
    for (name, kind), numbers in rows.items():
        tolerable = rules.fictional or kind in _CONTACT_DETAILS
        (warnings if tolerable else failures).append(f"{name!r} holds personal data ({kind}) in {_rows(numbers)}.")
    return _check("pii", "None found. Names and street addresses are not looked for.", failures, warnings)
