"""The trace: one JSON line per call, saved as it finishes and sealed when the run is over."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from harness.checks import FAILED, PASSED, Check
from harness.core.provenance import Provenance
from harness.display import Block, Shown
from harness.errors import InputError
from harness.hashing import to_json

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MOST_LINE_BYTES = 64_000_000
_OPENING_BYTES = 5_000_000
Record = dict[str, Any]
CallKey = tuple[str, float, str, str, int]
_NONE = type(None)
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "task", "case_id", "status", "prompt", "prompt_hash", "response"), (str,)),
    **dict.fromkeys(("request", "model_identity", "engine", "ignored", "compliance_metrics"), (dict,)),
    **dict.fromkeys(("checks", "attempts", "compliance_requirements"), (list,)),
    **dict.fromkeys(("temperature", "started_at", "latency_s"), (int, float)),
    **dict.fromkeys(("repeat", "seed"), (int,)),
    **dict.fromkeys(("reported_model", "system_fingerprint"), (object,)),
    **dict.fromkeys(("prompt_tokens", "completion_tokens", "cost"), (int, float, _NONE)),
    **dict.fromkeys(("error", "decision", "decision_field"), (str, _NONE)),
    **dict.fromkeys(("recorded", "correct", "passed"), (bool, _NONE)),
}
_FIELDS = itemgetter(*_FIELD_TYPES)


def call_key(record: Record) -> CallKey:
    return record["model"], record["temperature"], record["task"], record["case_id"], record["repeat"]


def is_trace(path: Path) -> bool:
    """Whether a file is a trace, even an empty one or one whose first line is garbled."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf").strip()
    return not opening or opening.startswith(b'{"format":1,"task') or b'"model_identity":' in opening


def read_lines(path: Path) -> Iterator[tuple[int, Record]]:
    """Each record with its offset. A last line that a kill or a full disk cut short is left out."""
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MOST_LINE_BYTES), b""), 1):
            if line.strip():
                try:
                    record = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
                except orjson.JSONDecodeError:
                    if len(line) < MOST_LINE_BYTES and line[-1:] != b"\n" and b'{"format":'.startswith(line[:10]):
                        return
                    record = None
                if isinstance(record, dict) and isinstance(record.get("format"), int) and record["format"] > FORMAT:
                    raise InputError(f"{path.name} was written by a newer driftlab. Upgrade to read it.")
                if not _is_call(record):
                    raise InputError(f"Line {number} of {path.name} is not a call of a driftlab trace.")
                yield offset, record
            offset += len(line)


def _is_call(record: Any) -> bool:
    try:
        return (
            record["format"] == FORMAT
            and all(map(isinstance, _FIELDS(record), _FIELD_TYPES.values()))
            and isinstance(record["compliance_metrics"]["schema_valid"], (bool, _NONE))
            and "name" in record["model_identity"]
        )
    except (KeyError, TypeError):
        return False


def link(previous: str, record: Record, count: int) -> str:
    """A line's place in the seal: a hash of the line, of all before it, and of how many there are."""
    unsealed = record.copy()
    unsealed.pop("seal", None)
    content = to_json(unsealed, orjson.OPT_SORT_KEYS)
    return hashlib.sha256(f"{previous}{count}".encode() + content).hexdigest()


def check_seal(records: Iterable[Record]) -> Check:
    previous, count, number = "", 0, 0
    for number, record in enumerate(records, 1):
        seal = record.get("seal")
        if not isinstance(seal, dict):
            return Check("seal", FAILED, f"Line {number} is not sealed: the run is unfinished. Use --resume.")
        count = seal.get("calls", 0)
        previous = link(previous, record, count)
        if seal.get("hash") != previous:
            return Check("seal", FAILED, f"The seal breaks at line {number}: a line was edited, lost, added or moved.")
    if not number or number != count:
        reason = f"The trace was cut: it has {number} of its {count} calls." if number else "The trace has no calls."
        return Check("seal", FAILED, reason)
    return Check("seal", PASSED, f"All {count} calls are as they were sealed.", (previous,))


class Trace(Shown):
    """A trace file. Iterate over it for its records, which are read from disk each time."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        if not self.path.is_file():
            raise InputError(f"There is no trace file {path}.")

    def __fspath__(self) -> str:
        return str(self.path)

    def __iter__(self) -> Iterator[Record]:
        return (record for _, record in read_lines(self.path))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @cached_property
    def records(self) -> list[Record]:
        """Every call, as a dictionary of its line's fields."""
        return list(iter(self))

    def answers(self, case_id: str | None = None) -> list[str]:
        """The text of each answered call, of one case or of all."""
        return [call["response"] for call in self if call["status"] == "ok" and case_id in (None, call["case_id"])]

    def to_frame(self) -> "pd.DataFrame":
        """One row per call, with `compliance_metrics` also spread into columns."""
        import pandas as pd

        return pd.DataFrame([record | record["compliance_metrics"] for record in self])

    def verify(self) -> Check:
        """Whether the trace is finished, and as it was sealed."""
        try:
            return check_seal(self)
        except InputError as damage:
            return Check("seal", FAILED, str(damage))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts, tokens, cost and time. Token and cost totals are None where nothing reported them."""
        provenance = Provenance()
        for record in self:
            provenance.add(record)
        return provenance.to_dict()

    def to_dict(self) -> dict[str, Any]:
        return {"trace": str(self.path)} | self.summary

    def blocks(self) -> list[Block]:
        summary = self.summary
        lines = [
            f"{name}: {'REPLAYED from a recording of' if source['recorded'] else 'LIVE answers of'} {source['name']}"
            for name, source in summary["models"].items()
        ]
        usage = f"{summary['answers']:,} of {summary['calls']:,} calls answered"
        if summary["prompt_tokens"] is not None:
            usage += f"; {summary['prompt_tokens']:,} tokens in, {summary['completion_tokens'] or 0:,} out"
        if summary["cost"] is not None:
            usage += f"; cost {summary['cost']:.4f}"
        lines.append(usage + (f"; {summary['retries']} retries." if summary["retries"] else "."))
        lines += [f"{it['calls']} failed, {kind}: {it['example']}" for kind, it in summary["failures"].items()]
        lines += [f"Note: {setting}: {why}." for setting, why in summary["ignored"].items()]
        return ["\n".join(lines)]
