"""The one setting that takes a lab from recordings to a live model."""

import os
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import NamedTuple

import ipywidgets as widgets
from IPython import get_ipython

from harness.core.model import Model
from harness.errors import InputError
from harness.models.choose import KINDS, choose_model
from harness.models.weights import BUILT_IN, converted_path
from harness.notebook.memory import keep, recall
from harness.notebook.showing import BAD, WIDE, Panel, text_box
from harness.notebook.wording import one_line

SETTING = "DRIFTLAB_MODEL"
_AS_RECORDED, _OTHER = "live", "other"


class Choice(NamedTuple):
    """A model as the learner typed it."""

    name: str = ""
    address: str = ""
    key_variable: str = ""

    def model(self) -> str | Model:
        if "://" in self.name:
            raise InputError("Put the address under Server, and what that server calls its model under Name.")
        if not self.name:
            raise InputError("Type the model's name under Name, or choose Recordings.")
        if not self.address and self.name.partition(":")[0].lower() not in KINDS:
            raise InputError("Start Name with its provider, as in openai:NAME or ollama:NAME, or fill in Server.")
        if self.key_variable and not os.environ.get(self.key_variable):
            raise InputError(
                "Key variable takes the name of an environment variable that holds the key, and that one is not set. "
                'Run `import getpass, os; os.environ["MY_KEY"] = getpass.getpass()` in a cell, and type MY_KEY there.'
            )
        if not (self.address or self.key_variable):
            return self.name
        return choose_model(self.name, base_url=self.address or None, api_key_env=self.key_variable or None)

    def without_secrets(self) -> "Choice":
        """A key may have been pasted into an address, or in place of its variable's name."""
        from harness.models.connection import checked_url  # the HTTP client is slow to load

        try:
            address = checked_url(self.address)
        except InputError:
            address = ""
        key_variable = self.key_variable if self.key_variable in os.environ else ""
        is_whole = "://" not in self.name and bool(address) == bool(self.address)
        # With no name, what is left is refused, and cannot send prompts to the wrong place.
        return Choice(self.name if is_whole else "", address, key_variable)


class ModelFields(widgets.VBox):
    """Boxes in which to type a Choice."""

    def __init__(self, choice: Choice, changed: Callable[[], None]) -> None:
        hints = {
            "Name": "ollama:NAME, openai:NAME, or what your server calls its model",
            "Server": "optional, such as http://localhost:8000/v1",
            "Key variable": "optional: the environment variable that holds the key, never the key",
        }
        boxes = [
            widgets.Text(value, description=label, placeholder=hint, continuous_update=False, **WIDE)
            for value, (label, hint) in zip(choice, hints.items(), strict=True)
        ]
        for box in boxes:
            box.observe(lambda _: changed(), "value")
        super().__init__(boxes)

    @property
    def choice(self) -> Choice:
        return Choice(*(box.value.strip() for box in self.children))


_typed: dict[str, Choice] = {}  # by notebook, as only what holds no secret is kept on disk


def model(recording: str, live: bool = False, swap: bool = True) -> str | Model:
    """The model that a cell should use: the named recording, unless the learner or the cell has chosen to go live.

    With `swap=False`, no other model takes its place: it is replayed, or runs live as itself.
    """
    chosen, is_typed = _chosen()
    is_replay = chosen.name.startswith("recorded:") or not (chosen.name or is_typed)
    if chosen.name == _AS_RECORDED or (live and is_replay):
        return f"local:{recording}" if recording in BUILT_IN else f"recorded:{recording}"
    return chosen.model() if swap and (chosen.name or is_typed) else f"recorded:{recording}"


def picker(*sizes: str) -> widgets.Widget:
    """A menu of models, in a lab that uses these built-in ones. Cells that are run after a change follow it."""
    chosen, is_typed = _chosen()
    if [chosen.name] == [f"local:{size}" for size in sizes] and not is_typed:
        chosen = Choice(_AS_RECORDED)  # the same choice, which the menu lists once
    recorded = f"Live: as recorded, on {', '.join(sizes)}" if sizes else "Live: the models that were recorded"
    options = {"Recordings (instant, offline)": "", recorded + _download(*sizes): _AS_RECORDED}
    options |= {f"Live: on {size}{_download(size)}": f"local:{size}" for size in BUILT_IN if (size,) != sizes}
    options["Live: another model, or a server's address"] = _OTHER
    is_typed = is_typed or chosen.name not in options.values()
    menu = widgets.Dropdown(options=options, value=_OTHER if is_typed else chosen.name, description="Model", **WIDE)
    status = widgets.HTML()

    def draw() -> None:
        fields.layout.display = None if menu.value == _OTHER else "none"
        status.value = _status(menu.value, fields.choice)

    def apply(_: object = None) -> None:
        _typed[_notebook()] = fields.choice
        typed = fields.choice.without_secrets()
        keep("models", _notebook(), {"menu": menu.value, "typed": typed, "default": os.environ.get(SETTING, "")})
        draw()

    fields = ModelFields(chosen if is_typed else _last_typed(), apply)
    menu.observe(apply, "value")
    draw()
    return Panel("A menu of models", [menu, fields, status])


def _notebook() -> str:
    """Its file's name, as JupyterLab or VS Code gives it. Under other programs, a folder's labs share one choice."""
    variables = getattr(get_ipython(), "user_ns", {})
    return Path(os.environ.get("JPY_SESSION_NAME") or variables.get("__vsc_ipynb_file__", "")).name


def _last_typed() -> Choice:
    kept = recall("models").get(_notebook(), {})
    return _typed.get(_notebook()) or Choice(*kept.get("typed", ()))


def _chosen() -> tuple[Choice, bool]:
    """The choice, and whether it was typed. DRIFTLAB_MODEL overrules one that was made before it was set."""
    default = os.environ.get(SETTING, "")
    kept = recall("models").get(_notebook(), {})
    if kept.get("default") != default:
        return Choice(default.strip()), False
    return (_last_typed(), True) if kept["menu"] == _OTHER else (Choice(kept["menu"]), False)


def _status(menu: str, typed: Choice) -> str:
    name = typed.name if menu == _OTHER else menu
    if menu == _OTHER:
        try:
            typed.model()
        except InputError as mistake:
            return text_box(f"<b>Not yet:</b> {escape(one_line(mistake))}", BAD)
    if not name or name.startswith("recorded:"):
        return text_box("Cells replay answers that real models gave earlier.")
    status = "Cells that you run from now on call a real model, so they take longer and their numbers will differ."
    if menu == _OTHER and not name.startswith("local"):
        status += " A hosted model is sent the prompts, and may charge."
    return text_box(status, BAD)


def _download(*sizes: str) -> str:
    missing = [BUILT_IN[size].download_size for size in sizes if not converted_path(size).exists()]
    return f" (downloads {' + '.join(missing)})" if missing else ""
