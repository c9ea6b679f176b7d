"""Column names: their keys, their aliases and the ones that must be there."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from harness.display import listed, shortened
from harness.errors import InputError

_GAPS = re.compile(r"[\s\-\u2010-\u2013]+")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")


class MissingColumn(InputError):
    """The table could be read, but lacks a required column."""


def column_key(header: object) -> str:
    """The key that a column gets in a row: "Case ID" and "case-id" are both `case_id`."""
    name = _INVISIBLE.sub("", str(header)).strip().casefold()
    return _GAPS.sub("_", unicodedata.normalize("NFC", name))


@dataclass(frozen=True)
class WantedColumns:
    """The columns that a caller needs, and the other names they go by."""

    required: Sequence[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    def keys(self, headers: Iterable[object]) -> list[str]:
        """An alias applies only when the file lacks our own name; of two aliases, the first listed wins."""
        keys = [column_key(header) for header in headers]
        for other, ours in self.aliases.items():
            if other in keys and ours not in keys:
                keys = [ours if key == other else key for key in keys]
        return keys

    def found(self, headers: Iterable[object]) -> int:
        return len(set(self.required).intersection(self.keys(headers)))

    def check(self, keys: Collection[str], where: object) -> None:
        missing = [name for name in self.required if name not in keys]
        if not missing:
            return
        spare = [key for key in keys if key not in self.required]
        hints = [
            f" Did you mean {name!r} for {near!r}?" for name in missing for near in get_close_matches(name, spare, n=1)
        ]
        raise MissingColumn(
            f"{where} has no column {' or '.join(map(repr, missing))}.{''.join(hints)} "
            f"Its columns are: {listed((shortened(key, 40) for key in keys), 30)}. Rename or add the column."
        )


def check_distinct(headers: Sequence[str], keys: Sequence[str], where: object) -> None:
    first: dict[str, int] = {}
    for position, key in enumerate(keys):
        if first.setdefault(key, position) != position:
            raise InputError(
                f"{where}: the columns {headers[first[key]]!r} and {headers[position]!r} are duplicates "
                "(case, spaces and hyphens do not count). Rename or remove one."
            )
