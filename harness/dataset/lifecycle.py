"""Adding, checking and promoting versions. A reference is `name` (the latest), `name@v2` or `name@golden`."""

import getpass
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from harness.core.trace import Trace, is_trace
from harness.dataset.from_trace import cases_from
from harness.dataset.quality import Quality, assess
from harness.dataset.results import Log, Promotion
from harness.dataset.store import Folder, Version, names
from harness.errors import InputError, unknown
from harness.hashing import ascii_digest
from harness.options import check_ranges
from harness.paths import Source
from harness.tables import cell_text, column_key, read_table, write_table

STORE = "datasets"


class NotPromoted(InputError):
    """The version's checks do not allow it to be golden."""


def add(
    name: str,
    source: Source | Iterable[Mapping[str, Any]],
    *,
    failing: bool = False,
    changed: bool = False,
    since: str | date | None = None,
    parent: str | Version | None = None,
    generator: str | None = None,
    seed: int | None = None,
    run: str | None = None,
    store: str | Path = STORE,
) -> Version:
    """Store a table file, rows or a DataFrame as the next version. Adding the same thing again gives the same version.

    A trace gives one case for each distinct prompt, with personal data masked: of all its calls, or of those that are
    `failing` or `changed`, from the date `since` on. `parent` may be in another dataset, and defaults
    to the version before.
    """
    folder = Folder(Path(store), name)
    file = Path(source) if isinstance(source, str | PathLike) else None
    if file and is_trace(file) and file.stat().st_size:
        seal = Trace(file).require_seal("be added")
        source = cases_from(Trace(file), failing, changed, since)
        generator = generator or _choice_of_calls(failing, changed, since)
        run = run or seal
    elif failing or changed or since:
        raise InputError("--failing, --changed and --since choose the calls of a trace. Ingest a log first.")
    rows = _rows(source)
    made = {
        "sha256": ascii_digest(rows),
        "generator": generator,
        "seed": seed,
        "run": None if run is None else str(run),
    }
    parent = load(parent, store=store).ref if parent else None
    with folder.locked():
        numbers = folder.numbers()
        latest = folder.version(numbers[-1]) if numbers else None
        alike = latest and all(getattr(latest, key) == value for key, value in made.items())
        if latest and alike and parent in (None, latest.parent) and latest.is_intact:
            return latest
        # A number that the audit log has seen is never used again, even if its files were deleted.
        promoted = [int(entry["ref"].partition("@v")[2]) for entry in folder.promotions()]
        number = max([0, *numbers, *promoted]) + 1
        write_table(folder.file(f"v{number}.jsonl"), rows)
        origin = {
            "size": len(rows),
            "added": _now(),
            "source": file.name if file else None,
            "parent": parent or (latest.ref if latest else None),
        }
        folder.write(f"v{number}.json", made | origin)  # Written last: until then the version does not exist.
        return folder.version(number)


def _choice_of_calls(failing: bool, changed: bool, since: str | date | None) -> str:
    kinds = [kind for kind, is_chosen in {"failing": failing, "changed": changed}.items() if is_chosen]
    calls = f"{' or '.join(kinds) or 'all'} calls"
    return f"{calls} since {since}" if since else calls


def load(ref: str | Version, *, store: str | Path = STORE) -> Version:
    """A version, for its `rows` or its `path`. One whose file was edited is refused."""
    _, version = _find(ref, store)
    _ = version.rows  # reading them checks their hash
    return version


def path(ref: str | Version, *, store: str | Path = STORE) -> Path:
    """The file of an unedited version, to give as `cases` or as seeds."""
    return load(ref, store=store).path


def check(
    ref: str | Version,
    *,
    min_rows: int | None = None,
    required: Sequence[str] | None = None,
    cover: Sequence[str] | None = None,
    fictional: bool | None = None,
    store: str | Path = STORE,
) -> Quality:
    """Run and record the quality checks. Rules given here stay with the dataset, and make earlier results stale.

    `cover` lists columns of classes, or values that must occur, as in `expected_risk=HIGH`. `fictional` says that
    card, IBAN and Social Security numbers are invented, which turns their failure into a warning.
    """
    folder, version = _find(ref, store)
    check_ranges(min_rows=min_rows)
    given = {"min_rows": min_rows, "required": _columns(required), "cover": _columns(cover), "fictional": fictional}
    with folder.locked():
        changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        rules = replace(folder.rules(), **changes)
        report = assess(version, rules)
        folder.write("rules.json", asdict(rules))
        folder.write(f"v{version.number}.check.json", report.to_dict() | {"at": _now()})
    return report


def promote(
    ref: str | Version, *, force: bool = False, reason: str = "", by: str | None = None, store: str | Path = STORE
) -> Promotion:
    """Make a version golden, and log it. It must be PASS, or WARN with `force` and a `reason`."""
    folder, version = _find(ref, store)
    with folder.locked():
        report = _promotable(folder, version, accept_warnings=force and bool(reason.strip()))
        earlier = folder.promotions()
        entry = Promotion(
            ref=version.ref,
            sha256=version.sha256,
            verdict=report.verdict,
            forced=report.verdict == "WARN",
            reason=reason.strip(),
            warnings=report.faults,
            rules=asdict(report.rules),
            replaces=earlier[-1]["ref"] if earlier else None,
            by=by or _user(),
            at=_now(),
        )
        # The log is the only record of what is golden, so no promotion can miss it.
        folder.write("promotions.json", {"promotions": [*earlier, entry.to_dict()]})
    return entry


def log(name: str | None = None, *, store: str | Path = STORE) -> Log:
    """The versions and promotions of one dataset, or of all."""
    chosen = [name.partition("@")[0]] if name else names(Path(store))
    folders = [Folder.existing(Path(store), each) for each in chosen]
    versions = [(folder, folder.version(number)) for folder in folders for number in folder.numbers()]
    return Log(
        tuple(version for _, version in versions),
        {version.ref: _state(folder, version) for folder, version in versions},
        tuple(Promotion(**entry) for folder in folders for entry in folder.promotions()),
    )


def _find(ref: str | Version, store: str | Path) -> tuple[Folder, Version]:
    if isinstance(ref, Version):
        return _find(ref.ref, ref.path.parent.parent)
    name, _, which = ref.partition("@")
    folder = Folder.existing(Path(store), name)
    if which == "golden":
        promotions = folder.promotions()
        if not promotions:
            raise InputError(f"{name} has no golden version yet. Check and promote one.")
        _, version = _find(promotions[-1]["ref"], store)
        if version.sha256 != promotions[-1]["sha256"]:
            raise InputError(f"{version.ref} is not the version that was promoted. Restore its files.")
        return folder, version
    if which in ("", "latest"):
        return folder, folder.version(folder.numbers()[-1])
    if not re.fullmatch(r"v?[0-9]{1,9}", which):
        raise unknown("version", which, ["golden", "latest", *(f"v{number}" for number in folder.numbers())])
    return folder, folder.version(int(which.lstrip("v")))


def _promotable(folder: Folder, version: Version, accept_warnings: bool) -> Quality:
    """The version's checks, made again since a newer driftlab may have changed them. Raises NotPromoted."""
    state, rules = _state(folder, version), folder.rules()
    if state not in ("PASS", "WARN", "FAIL"):
        fix = "Add the file as a new version" if "edited" in state else f"Run `driftlab dataset check {version.ref}`"
        raise NotPromoted(f"{version.ref} cannot be promoted: its state is {state}. {fix} first.")
    report = assess(version, rules)
    faults = " ".join(report.faults)
    if report.verdict != state:
        raise NotPromoted(f"{version.ref} is stale: it was {state} and is now {report.verdict}. Check it again.")
    if state == "FAIL":
        raise NotPromoted(f"{version.ref} is FAIL, which cannot be forced. Add a mended version. {faults}")
    if state == "WARN" and not accept_warnings:
        raise NotPromoted(f"{version.ref} is WARN. Mend it, or promote it with force and a reason. {faults}")
    return report


def _state(folder: Folder, version: Version) -> str:
    if not version.is_intact:
        return "stale (edited)"
    checked = folder.read(f"v{version.number}.check.json")
    if checked is None or (checked["ref"], checked["sha256"]) != (version.ref, version.sha256):
        return "never checked"
    has_same_rules = ascii_digest(checked["rules"]) == ascii_digest(asdict(folder.rules()))
    return checked["verdict"] if has_same_rules else "stale (other rules)"


def _rows(source: Any) -> list[dict[str, Any]]:
    """Rows as they will read back from their file."""
    written = json.dumps(read_table(source), default=cell_text)
    return json.loads(written, parse_constant=lambda word: None if word == "NaN" else word)


def _columns(entries: Sequence[str] | None) -> list[str] | None:
    if entries is None:
        return None
    entries = [entries] if isinstance(entries, str) else entries
    parts = (entry.partition("=") for entry in entries)
    return sorted({column_key(name) + equals + value.strip() for name, equals, value in parts if name.strip()})


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
