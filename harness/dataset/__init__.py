"""Versioned test sets in plain files: add a version, check its quality, promote it to golden, read the log."""

from harness.dataset.lifecycle import STORE, NotPromoted, add, check, load, log, path, promote
from harness.dataset.quality import Quality
from harness.dataset.results import Log, Promotion
from harness.dataset.store import Version

__all__ = [
    "STORE",
    "Log",
    "NotPromoted",
    "Promotion",
    "Quality",
    "Version",
    "add",
    "check",
    "load",
    "log",
    "path",
    "promote",
]
