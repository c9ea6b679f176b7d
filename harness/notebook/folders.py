"""Where a lab writes. No cell has to delete or replace a file, so none can cost a learner their work."""

from pathlib import Path

from harness.paths import unused

# Beside the notebooks, so that running the worked solutions does not touch the learner's own files.
WORK = Path("work")


def own_folder(lab: str) -> Path:
    """For what the learner makes in a lab, such as "12"."""
    folder = WORK / f"lab{lab}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def demo_folder(lab: str) -> Path:
    """A new, empty folder for a lab's demonstration."""
    folder = unused(WORK / "demos" / f"lab{lab}")
    folder.mkdir(parents=True)
    return folder
