"""Tells an answer that lacks the cells above it from one with a misspelt name."""

import builtins
import dis
import json
from collections.abc import Iterator
from symtable import symtable
from types import CodeType, FunctionType

from harness.paths import notebooks


def from_cells_not_run(answer: object, lab: str) -> list[str]:
    """The names that a learner's function needs, which the lab's cells define and this kernel lacks."""
    if not isinstance(answer, FunctionType):
        return []
    missing = set(_globals_used(answer.__code__)) - answer.__globals__.keys() - vars(builtins).keys()
    return sorted(missing.intersection(_defined_by(lab))) if missing else []


def _globals_used(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_used(instruction.argval)


def _defined_by(lab: str) -> Iterator[str]:
    for path in notebooks("solutions"):
        cells = json.loads(path.read_bytes())["cells"] if path.name.startswith(lab) else []
        for cell in cells:
            if cell["cell_type"] == "code":
                symbols = symtable("".join(cell["source"]), path.name, "exec").get_symbols()
                yield from (one.get_name() for one in symbols if one.is_assigned() or one.is_imported())
