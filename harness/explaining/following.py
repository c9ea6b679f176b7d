"""Causes that leave a mark on each call: do the answers follow the backend, the passages or a tool's result?"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import median
from typing import NamedTuple

from harness.core.stats import Association, Columns, grouped
from harness.explaining.observed import LEVELS, Cell, Clue, Suspect

FALSE_ALARMS = 0.01  # shared equally by the causes, and then by each cause's tests
_MOST_PASSAGES = 12
_THE_RUN = Suspect("backend", "the run, so something unreported changed between the traces")


class Lead(NamedTuple):
    suspect: Suspect
    level: str
    association: Association
    p_value: float  # multiplied by the number of tests


def add_passage_clues(cell: Cell) -> None:
    """No two calls may share all their passages, and yet one passage may decide the answer."""
    times = Counter(passage for call in cell for passage in set(call.passages))
    varying = sorted((one for one in times if times[one] < len(cell)), key=lambda one: (-times[one], one))
    for number, passage in enumerate(varying[:_MOST_PASSAGES], 1):
        suspect = Suspect("retrieval", f"a passage that comes and goes (number {number} by frequency)")
        for call in cell:
            call.clues = call.clues | {suspect: Clue(passage in call.passages)}  # a copy, since calls share them


def associations(cells: Sequence[Cell]) -> dict[tuple[Suspect, str], Association]:
    """For each suspect and level, from the cells in which both vary. The rest say nothing either way."""
    tables: dict[tuple[Suspect, str], list[Columns]] = defaultdict(list)
    for cell in cells:
        by_suspect = defaultdict(list)
        for call in cell:
            for suspect, clue in call.clues.items():
                by_suspect[suspect, clue.given].append(call)
        for (suspect, _), calls in by_suspect.items():
            values = _classes([call.clues[suspect].value for call in calls])
            if not _is_telling(values):
                continue
            for level in (*LEVELS, "size"):
                answers = _classes([call.said[level] for call in calls])
                if _is_telling(answers):
                    tables[suspect, level].append((values, answers))
    return {key: Association(columns) for key, columns in tables.items()}


def _classes(values: list[Hashable]) -> Sequence[Hashable]:
    """Numbers that seldom recur, such as live prices, become high or low."""
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) < len(values) or 2 * len(set(numbers)) <= len(numbers):
        return values
    middle = median(numbers)
    return [number > middle for number in numbers]


def _is_telling(values: Sequence[Hashable]) -> bool:
    return 1 < len(set(values)) < len(values)


def strongest(cells: Sequence[Cell]) -> Lead | None:
    """The suspect that the answers follow most closely, of those that they follow beyond chance (Bonferroni)."""
    tests: dict[Hashable, tuple[Suspect, str, Association]] = {}
    for (suspect, level), association in associations(cells).items():
        # The same test counts once.
        tests.setdefault((suspect.cause, *association.tables), (suspect, level, association))
    by_cause = Counter(suspect.cause for suspect, *_ in tests.values())
    for suspect, level, association in sorted(tests.values(), key=lambda test: -test[2].excess):
        correction = len(by_cause) * by_cause[suspect.cause]
        p_value = association.p_value(FALSE_ALARMS / correction) * correction
        if p_value <= FALSE_ALARMS:
            return Lead(suspect, level, association, p_value)
    return None


def between_runs(cells: Sequence[Cell]) -> Lead | None:
    """The last suspect, as any other says more: a vendor may change a model and report nothing.

    The embedded engine cannot, and sampled runs may differ by their seeds.
    """
    shared = [cell for cell in cells if len({call.trace for call in cell}) > 1]
    opaque = [cell for cell in shared if not cell[0].setting.is_embedded and not cell[0].setting.temperature]
    for cell in opaque:
        for call in cell:
            call.clues = call.clues | {_THE_RUN: Clue(call.trace)}
    lead = strongest(opaque)
    return lead if lead and lead.suspect == _THE_RUN else None


def split_by(suspect: Suspect, cells: Sequence[Cell]) -> list[Cell]:
    """With this suspect held still, another is named only for what it adds."""
    splits = (grouped(cell, lambda call: call.clues.get(suspect)) for cell in cells)
    return [part for split in splits for part in split.values() if len(part) > 1]
