"""What outlives a kernel: exercises done, quiz answers, chosen models and forms. All labs share one file."""

import json
from contextlib import suppress
from typing import Any

from filelock import FileLock

from harness.notebook.folders import WORK
from harness.paths import replacing

RECORD = WORK / "progress.json"
FORMAT = 1
_unsaved: dict[tuple[str, str], Any] = {}


def recall(section: str) -> dict[str, Any]:
    return _sections().get(section, {})


def keep(section: str, name: str, value: Any) -> None:
    _unsaved[section, name] = value
    with suppress(OSError):  # in a read-only folder, it lasts as long as the kernel
        WORK.mkdir(exist_ok=True)
        with FileLock(WORK / ".progress.lock"), replacing(RECORD) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT} | _sections(), indent=1), encoding="utf-8")
        _unsaved.clear()


def _sections() -> dict[str, Any]:
    try:
        sections = {name: kept for name, kept in json.loads(RECORD.read_bytes()).items() if isinstance(kept, dict)}
    except (OSError, ValueError, AttributeError):  # a damaged record must not stop a lab
        sections = {}
    for (section, name), value in _unsaved.items():
        sections.setdefault(section, {})[name] = value
    return sections
