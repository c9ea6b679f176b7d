"""Carry prompts/, data/ and the labs in the wheel, where harness.paths.resource finds them."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        # Only the notebooks of labs/: running them leaves a learner's traces and signing keys beside them.
        for path in (root / "prompts", root / "data", *sorted(root.glob("labs/[0-9][0-9]_*.ipynb"))):
            build_data["force_include"][str(path)] = f"harness/_bundled/{path.relative_to(root).as_posix()}"
