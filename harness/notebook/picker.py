"""The one setting that takes a lab from recordings to a live model."""

import os
from html import escape

import ipywidgets as widgets

from harness.models.weights import BUILT_IN, converted_path

SETTING = "DRIFTLAB_MODEL"


def model(recording: str) -> str:
    """The model that a cell should use: the named recording, unless the learner has chosen to go live."""
    chosen = os.environ.get(SETTING, "").strip()
    if chosen == "live":
        return f"local:{recording}" if recording in BUILT_IN else f"recorded:{recording}"
    return chosen or f"recorded:{recording}"


def picker() -> widgets.Widget:
    """A menu for DRIFTLAB_MODEL. Cells that are run after a change use the new choice."""
    current = os.environ.get(SETTING, "").strip()
    options = {"Recordings (instant, offline)": "", "Live: the models that were recorded": "live"}
    options |= {f"Live: local:{size}{_download(size)}": f"local:{size}" for size in BUILT_IN}
    options["Live: another model"] = "other"
    listed = current in options.values()
    menu = widgets.Dropdown(options=options, value=current if listed else "other", description="Model")
    menu.layout.width = "32em"
    other = widgets.Text("" if listed else current, placeholder="ollama:NAME, openai:NAME, ...", description="Name")
    status = widgets.HTML()

    def apply(_: object = None) -> None:
        other.layout.display = None if menu.value == "other" else "none"
        os.environ[SETTING] = chosen = other.value.strip() if menu.value == "other" else menu.value
        status.value = escape(
            "Cells that you run from now on call a real model, so they take longer and their numbers will differ."
            if chosen
            else "Cells replay answers that real models gave earlier."
        )

    menu.observe(apply, "value")
    other.observe(apply, "value")
    apply()
    return widgets.VBox([menu, other, status])


def _download(size: str) -> str:
    return "" if converted_path(size).exists() else f" (downloads {BUILT_IN[size][2]})"
