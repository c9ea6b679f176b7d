"""Seeds: the few questions that probes are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import InputError, refuse_repeats
from harness.tables import cell_text, read_table

MOST_SEEDS = 20_000
MOST_CHARACTERS = 200_000
_ALIASES = {"id": "input_id", "question": "prompt", "expected": "expected_output", "expected_answer": "expected_output"}


@dataclass(frozen=True)
class Seed:
    id: str
    prompt: str
    expected: str


def read_rows(source: Any, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """The rows of a file, a list, a DataFrame, or anything with `rows`, such as a dataset's version."""
    if not hasattr(source, "columns"):  # a DataFrame may have a column named rows
        source = getattr(source, "rows", source)
    if isinstance(source, list | tuple):
        source = [{"prompt": row} if isinstance(row, str) else row for row in source]
    return read_table(source, required, aliases)


def text_of(row: Mapping[str, Any], column: str) -> str:
    """A cell without what a spreadsheet changes by itself: line ends and outer spaces."""
    return cell_text(row.get(column)).replace("\r\n", "\n").replace("\r", "\n").strip()


def read_seeds(source: Any) -> list[Seed]:
    rows = read_rows(source, ["prompt"], _ALIASES)
    if not 0 < len(rows) <= MOST_SEEDS:
        raise InputError(f"There are {len(rows):,} seeds. Give from 1 to {MOST_SEEDS:,}.")
    if "sut_response" in rows[0] and "checksum" in rows[0]:
        raise InputError("This is a probe sheet, not seeds. Score it with `driftlab probes score`.")
    # A misspelt column would quietly turn a test of correctness into one of stability.
    near = [name for name in rows[0] if name.startswith(("exp", "answer"))]
    if near and "expected_output" not in rows[0]:
        raise InputError(f"The seeds have {near[0]!r} but no 'expected_output'. Rename that column.")
    seeds = [
        Seed(text_of(row, "input_id") or f"seed{number}", text_of(row, "prompt"), text_of(row, "expected_output"))
        for number, row in enumerate(rows, 1)
    ]
    for seed in seeds:
        if not seed.prompt:
            raise InputError(f"Seed {seed.id!r} has no prompt. Fill it in, or delete its row.")
        if len(seed.prompt) + len(seed.expected) > MOST_CHARACTERS:
            raise InputError(f"Seed {seed.id!r} is over the limit of {MOST_CHARACTERS:,} characters. Shorten it.")
    refuse_repeats("seed", (seed.id for seed in seeds))
    return seeds
