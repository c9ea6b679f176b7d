"""The packs of one baseline in a folder: their order, their chain and their picture.

A pack is large, so its signature is checked once. What it states then goes, with the SHA-256 of its file, into an index
that is signed too. A file with any other hash is checked afresh, and an index that does not verify is made again.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature

from harness.checks import FAILED, PASSED, Check
from harness.core.call import OK, SPOILT
from harness.display import counted
from harness.errors import InputError
from harness.hashing import file_sha256
from harness.packs import signing
from harness.packs.measures import LANES
from harness.packs.pooling import WINDOWS, Marks
from harness.paths import replacing

_SIGNATURE_BYTES = 64
_MOST_PLOTTED = 60
# Shape as well as colour, for readers who cannot tell the colours apart.
_MARKS = {"PASS": ("o", "#009E73"), "WATCH": ("^", "#E69F00"), "ALERT": ("X", "#D55E00")}


class Link(msgspec.Struct, kw_only=True):
    """What one pack of the chain states, and how to know its file again."""

    name: str
    sha256: str
    modified: int
    signer: str
    id: str
    predecessor: str
    number: int
    created: datetime
    verdict: str
    lanes: dict[str, str]
    complete: bool
    outage: bool
    tallies: dict[str, dict[str, str]] = {}

    @property
    def notable(self) -> str:
        """The lanes that gave a WATCH or an ALERT its verdict."""
        lanes = ", ".join(lane for lane, verdict in self.lanes.items() if verdict == self.verdict != "PASS")
        return lanes if self.complete else f"{lanes} (incomplete)"

    def to_dict(self) -> dict[str, Any]:
        names = {"pack": self.name, "id": self.id, "number": self.number, "created": self.created.isoformat()}
        return {"verdict": self.verdict, "lanes": self.lanes, "complete": self.complete} | names


@dataclass(frozen=True)
class History:
    folder: Path
    baseline_id: str
    entries: list[Link]  # oldest first
    damaged: list[str]

    @classmethod
    def of(cls, folder: Path, baseline_id: str, keys: signing.Keys, hash_all: bool = False) -> "History":
        """Only with `hash_all` is an edit sure to show in the `chain`. Either way, no edited claim is believed."""
        index = folder / f".{prefix(baseline_id)}index"
        known = _read_index(index, keys)
        links, damaged = {}, []
        for path in sorted(folder.glob("*.[jJ][sS][oO][nN]")):
            if not _names_baseline(path, baseline_id):
                continue
            link = _link(path, known.get(path.name), hash_all)
            if link and link.signer in keys.trusted:
                links[path.name] = link
            else:
                damaged.append(path.name)
        if links != known:
            _write_index(index, keys, links)
        distinct = {link.id: link for link in links.values()}
        return cls(folder, baseline_id, sorted(distinct.values(), key=lambda link: link.number), damaged)

    @property
    def last(self) -> Link | None:
        return self.entries[-1] if self.entries else None

    def tallies(self) -> dict[str, list[Marks]]:
        """By lane, those of the latest packs. An ALERT starts its lane afresh, so that a mended fault is let go."""
        earlier: dict[str, list[Marks]] = {}
        for entry in self.entries[-2 * WINDOWS[-1] :]:
            for lane, tally in entry.tallies.items():
                earlier[lane] = [] if entry.lanes[lane] == "ALERT" else [*earlier.get(lane, ()), tally]
        return earlier

    def next_path(self) -> Path:
        numbers = count(self.last.number + 1 if self.last else 1)
        paths = (self.folder / f"{prefix(self.baseline_id)}{number:05}.json" for number in numbers)
        return next(path for path in paths if not path.exists())

    def chain(self) -> Check:
        if breaks := tuple(self._breaks()):
            reason = "The history is broken. Restore the packs, or start a new folder."
            return Check("history", FAILED, reason, breaks[:10])
        return Check("history", PASSED, f"The chain of {counted(len(self.entries), 'signed pack')} is unbroken.")

    def _breaks(self) -> Iterator[str]:
        yield from (f"{name} was edited, or signed by another key" for name in self.damaged)
        before = self.baseline_id
        for entry in self.entries:
            if entry.predecessor != before:
                yield f"the predecessor of {entry.name} is missing, or has two successors"
            before = entry.id

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        shown = self.entries[-_MOST_PLOTTED:]
        lanes = [lane for lane in LANES if lane in shown[-1].lanes]
        figure = Figure(figsize=(7.5, 3.2), dpi=110, layout="constrained")
        ax = figure.subplots()
        for verdict, (marker, colour) in _MARKS.items():
            spots = [(e.number, row) for e in shown for row, lane in enumerate(lanes) if e.lanes[lane] == verdict]
            size = 90 if len(shown) < 25 else 35
            ax.scatter([x for x, _ in spots], [y for _, y in spots], size, colour, marker=marker, label=verdict)
        for index, entry in enumerate(entry for entry in shown if not entry.complete):
            label = None if index else "incomplete"
            ax.axvspan(entry.number - 0.5, entry.number + 0.5, color="#DDD", zorder=0, label=label)
        ax.set_yticks(range(len(lanes)), lanes)
        ax.set(xlim=(shown[0].number - 0.5, shown[-1].number + 0.5), ylim=(len(lanes) - 0.5, -0.5), xlabel="pack")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        first, last = shown[0].created.date(), shown[-1].created.date()
        ax.set_title("Verdicts by lane" if first == last else f"Verdicts by lane, {first} to {last}", loc="left")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        with replacing(path) as scratch:
            figure.savefig(scratch, format="png")


def _link(path: Path, known: Link | None, hash_all: bool) -> Link | None:
    """None unless the pack is as it was signed."""
    modified = path.stat().st_mtime_ns
    if known and known.modified == modified and not hash_all:
        return known
    sha256 = file_sha256(path)
    if known and known.sha256 == sha256:
        return msgspec.structs.replace(known, modified=modified)
    with suppress(InputError, LookupError, TypeError, msgspec.ValidationError):
        content = signing.read(path)
        file = {"name": path.name, "sha256": sha256, "modified": modified}
        signature = {"signer": signing.signer(content), "id": content["signature"]["id"]}
        outage = any(call["status"] not in (OK, *SPOILT) for call in content["calls"])
        return msgspec.convert(content | file | signature | {"outage": outage}, Link)  # no signer, no Link
    return None


def _read_index(path: Path, keys: signing.Keys) -> dict[str, Link]:
    try:
        signed = path.read_bytes()
        signature, body = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
        keys.private.public_key().verify(signature, body)
        return msgspec.msgpack.decode(body, type=dict[str, Link])
    except (OSError, InvalidSignature, msgspec.DecodeError):
        return {}


def _write_index(path: Path, keys: signing.Keys, links: dict[str, Link]) -> None:
    body = msgspec.msgpack.encode(links)
    with suppress(OSError), replacing(path) as scratch:  # it only saves time
        scratch.write_bytes(keys.private.sign(body) + body)


def prefix(baseline_id: str) -> str:
    return f"pack-{baseline_id[:8]}-"


def _names_baseline(path: Path, baseline_id: str) -> bool:
    """A look at the top of the file, since the folder may hold large ones of other kinds."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        top = file.read(1000)
    is_pack = b'"kind": "pack"' in top and baseline_id.encode() in top
    return is_pack or path.name.startswith(prefix(baseline_id))
