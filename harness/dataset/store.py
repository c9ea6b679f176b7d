"""One dataset's folder: its versions, its rules, its check results and its log of promotions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.display import Block, Shown, Table
from harness.errors import InputError, refuse_newer, unknown
from harness.hashing import ascii_digest
from harness.paths import replacing
from harness.tables import read_table, read_text

FORMAT = 1
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\Z)[a-z0-9][a-z0-9_-]{0,63}")
_VERSION_FILE = re.compile(r"v([0-9]{1,9})\.json")


@dataclass(frozen=True)
class Rules:
    """What one dataset asks of its versions, beyond what every test set needs."""

    min_rows: int = 10
    required: Sequence[str] = ()
    cover: Sequence[str] = ()
    fictional: bool = False


@dataclass(frozen=True, repr=False)
class Version(Shown):
    """Rows that no longer change, and where they came from. `path` is their file, which `--cases` takes."""

    name: str
    number: int
    size: int
    sha256: str
    added: str
    source: str | None
    parent: str | None
    generator: str | None
    seed: int | None
    run: str | None
    path: Path = field(compare=False)

    @property
    def ref(self) -> str:
        return f"{self.name}@v{self.number}"

    @property
    def lineage(self) -> dict[str, Any]:
        known = {key: getattr(self, key) for key in ("source", "parent", "generator", "seed", "run")}
        return {key: value for key, value in known.items() if value is not None}

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Refused if their file was edited. The hash is of content, so a checkout's line ends are no edit."""
        if not self.path.exists():
            raise InputError(f"{self.ref} is stale: {self.path} is missing. Restore it, or add the rows again.")
        rows = read_table(self.path)
        if ascii_digest(rows) != self.sha256:
            raise InputError(f"{self.ref} is stale: {self.path} was edited. Restore it, or add it as a new version.")
        return rows

    @property
    def is_intact(self) -> bool:
        try:
            return bool(self.rows)
        except InputError:
            return False

    def to_dict(self) -> dict[str, Any]:
        return {"ref": self.ref, **vars(self), "path": str(self.path)}

    def blocks(self) -> list[Block]:
        facts = {"version": self.ref, "rows": self.size, "sha256": self.sha256[:12], **self.lineage}
        return [Table(list(facts), [list(facts.values())])]


def names(store: Path) -> list[str]:
    return sorted({file.parent.name for file in store.glob("*/v*.json") if _NAME.fullmatch(file.parent.name)})


@dataclass(frozen=True)
class Folder:
    store: Path
    name: str

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} cannot name a dataset. Use up to 64 lower-case letters, digits, _ and -, "
                "as in loan-seeds, and not a name that Windows reserves, such as con."
            )

    @classmethod
    def existing(cls, store: Path, name: str) -> "Folder":
        known = names(store)
        if not known:
            raise InputError(f"There are no datasets in {store}. Add one with `driftlab dataset add NAME FILE`.")
        if name not in known:
            raise unknown("dataset", name, known)
        return cls(store, name)

    def file(self, name: str) -> Path:
        return self.store / self.name / name

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            self.file(".lock").parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.file(".lock"), timeout=300):
                yield
        except OSError as error:
            raise InputError(f"Cannot write to {self.store / self.name}: {error}. Choose another store.") from None

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        with replacing(self.file(name)) as scratch:
            sealed = {"format": FORMAT, **content, "seal": ascii_digest(content)}
            scratch.write_text(json.dumps(sealed, indent=2) + "\n", encoding="utf-8")

    def read(self, name: str) -> dict[str, Any] | None:
        """What `write` stored, or None. A file that was changed by other means is refused."""
        path = self.file(name)
        if not path.exists():
            return None
        try:
            content = json.loads(read_text(path))
            version, seal = content.pop("format"), content.pop("seal", None)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{path} is damaged. Restore it from a copy.") from None
        refuse_newer(version, FORMAT, str(path))
        if version != FORMAT or seal != ascii_digest(content):
            raise InputError(f"{path} was edited, and only driftlab may write it. Restore it from a copy.")
        return content

    def numbers(self) -> list[int]:
        found = (_VERSION_FILE.fullmatch(file.name) for file in self.file("").glob("v*.json"))
        return sorted(int(match[1]) for match in found if match)

    def version(self, number: int) -> Version:
        content = self.read(f"v{number}.json")
        if content is None:
            raise unknown("version", f"{self.name}@v{number}", (f"{self.name}@v{known}" for known in self.numbers()))
        return Version(self.name, number, **content, path=self.file(f"v{number}.jsonl"))

    def rules(self) -> Rules:
        return Rules(**self.read("rules.json") or {})

    def promotions(self) -> list[dict[str, Any]]:
        """The audit log, oldest first."""
        return (self.read("promotions.json") or {"promotions": []})["promotions"]
