"""`init`: the labs in a folder of the user's own."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.display import Block, Shown, counted
from harness.paths import notebooks, replacing, resource


@dataclass(frozen=True, repr=False)
class Workspace(Shown):
    """The files that were `written` to `folder`, and those that were there and are `kept`."""

    folder: Path
    written: list[str]
    kept: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "written": self.written, "kept": self.kept}

    def blocks(self) -> list[Block]:
        kept = f", and left {len(self.kept)} that were there as they are" if self.kept else ""
        return [
            f"Wrote {counted(len(self.written), 'file')} to labs/, solutions/ and docs/ in {self.folder}{kept}.\n"
            f'Open labs/00_set_up.ipynb in: jupyter lab "{self.folder}"'
        ]


def init(folder: str | os.PathLike[str]) -> Workspace:
    """Copy the labs into `folder`, with the solutions and the manual that they link to. No file is ever replaced."""
    workspace = Workspace(Path(folder).expanduser(), [], [])
    for source in (*notebooks("labs"), *notebooks("solutions"), *sorted(resource("docs").glob("*.*"))):
        name = source.relative_to(resource()).as_posix()
        if (target := workspace.folder / name).exists():
            workspace.kept.append(name)
        else:
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
            workspace.written.append(name)
    return workspace
