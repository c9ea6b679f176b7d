"""`init`: the labs in a folder of the user's own."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.display import Block, Shown
from harness.paths import resource


@dataclass(frozen=True, repr=False)
class Workspace(Shown):
    folder: Path
    written: list[str]
    kept: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "written": self.written, "kept": self.kept}

    def blocks(self) -> list[Block]:
        kept = f", and left {len(self.kept)} that were there as they are" if self.kept else ""
        return [f'Wrote {len(self.written)} labs to {self.folder}{kept}. Open them with: jupyter lab "{self.folder}"']


def init(folder: str | os.PathLike[str]) -> Workspace:
    """Copy the labs into `folder`. A notebook that is already there is never replaced."""
    workspace = Workspace(Path(folder), [], [])
    workspace.folder.mkdir(parents=True, exist_ok=True)
    for lab in sorted(resource("labs").glob("[0-9][0-9]_*.ipynb")):
        if (target := workspace.folder / lab.name).exists():
            workspace.kept.append(lab.name)
        else:
            shutil.copyfile(lab, target)
            workspace.written.append(lab.name)
    return workspace
