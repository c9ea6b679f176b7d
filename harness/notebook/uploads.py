"""A button that brings a file from the learner's computer to the notebook."""

from collections.abc import Callable
from html import escape
from pathlib import Path, PureWindowsPath

import ipywidgets as widgets

from harness.errors import InputError
from harness.notebook.showing import Panel, not_yet, text_box
from harness.paths import numbered


def upload_button(folder: Path, take: Callable[[Path], object] | None = None, label: str = "Upload") -> widgets.Widget:
    """Puts the file in `folder`, replacing none, and gives its path to `take`."""
    button, status = widgets.FileUpload(description=label, layout={"width": "18em"}), widgets.HTML()

    def receive(_: object) -> None:
        for file in button.value:
            try:
                path = _store(folder / PureWindowsPath(file["name"]).name, bytes(file["content"]))
                if take:
                    take(path)
                status.value = text_box(f"Kept as {escape(path.as_posix())}.")
            except (InputError, OSError) as error:
                status.value = not_yet(error)

    button.observe(receive, "value")
    return Panel("An upload button", [button, status])


def _store(wanted: Path, content: bytes) -> Path:
    path = next(path for path in numbered(wanted) if not path.exists() or path.read_bytes() == content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)  # even if it is there already, so that it is the newest
    return path
