"""The one setting that takes a lab from recordings to a live model."""

import os

import ipywidgets as widgets

from harness.models.weights import BUILT_IN, converted_path
from harness.notebook.showing import Panel, text_box

SETTING = "DRIFTLAB_MODEL"


def model(recording: str, live: bool = False) -> str:
    """The model that a cell should use: the named recording, unless the learner or the cell has chosen to go live."""
    chosen = os.environ.get(SETTING, "").strip()
    if live and (not chosen or chosen.startswith("recorded:")):
        chosen = "live"
    if chosen == "live":
        return f"local:{recording}" if recording in BUILT_IN else f"recorded:{recording}"
    return chosen or f"recorded:{recording}"


def picker(*sizes: str) -> widgets.Widget:
    """A menu for DRIFTLAB_MODEL, in a lab that uses these built-in models. Cells run after a change follow it."""
    current = os.environ.get(SETTING, "").strip()
    if [current] == [f"local:{size}" for size in sizes]:
        current = "live"  # the same choice, which the menu lists once
    recorded = f"Live: as recorded, on {' and '.join(sizes)}" if sizes else "Live: the models that were recorded"
    options = {"Recordings (instant, offline)": "", recorded + _download(*sizes): "live"}
    options |= {f"Live: all on {size}{_download(size)}": f"local:{size}" for size in BUILT_IN if (size,) != sizes}
    options["Live: another model"] = "other"
    listed = current in options.values()
    menu = widgets.Dropdown(options=options, value=current if listed else "other", description="Model")
    menu.layout.width = "40em"
    other = widgets.Text("" if listed else current, placeholder="ollama:NAME, openai:NAME, ...", description="Name")
    status = widgets.HTML()

    def apply(_: object = None) -> None:
        other.layout.display = None if menu.value == "other" else "none"
        os.environ[SETTING] = chosen = other.value.strip() if menu.value == "other" else menu.value
        status.value = text_box(_status(chosen, menu.value == "other"))

    menu.observe(apply, "value")
    other.observe(apply, "value")
    apply()
    return Panel("A menu of models", [menu, other, status])


def _status(chosen: str, typed: bool) -> str:
    if typed and not chosen:
        return "Type the model's name. Until then, cells replay recordings."
    if not chosen or chosen.startswith("recorded:"):
        return "Cells replay answers that real models gave earlier."
    sent = " A hosted model is sent the prompts, and may charge." * (typed and not chosen.startswith("local"))
    return f"Cells that you run from now on call a real model, so they take longer and their numbers will differ.{sent}"


def _download(*sizes: str) -> str:
    missing = [BUILT_IN[size].download_size for size in sizes if not converted_path(size).exists()]
    return f" (downloads {' and '.join(missing)})" if missing else ""
