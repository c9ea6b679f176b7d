"""Carry prompts/, data/, docs/ and the notebooks in the wheel, where harness.paths.resource finds them."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        # Only the notebooks: running them leaves a learner's traces and signing keys beside them.
        notebooks = [path for name in ("labs", "solutions") for path in sorted(root.glob(f"{name}/[0-9][0-9]_*.ipynb"))]
        for path in (root / "prompts", root / "data", root / "docs", *notebooks):
            build_data["force_include"][str(path)] = f"harness/_bundled/{path.relative_to(root).as_posix()}"
