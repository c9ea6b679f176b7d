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
from harness.notebook.showing import BAD, TYPED, WIDE, Panel, not_yet, text_box

SETTING = "DRIFTLAB_MODEL"
_AS_RECORDED, _OTHER, _PAUSED = "live", "other", "paused"
_ON_THE_MENU = ("", _AS_RECORDED, *(f"local:{size}" for size in BUILT_IN))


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
            widgets.Text(value, description=label, placeholder=hint, **TYPED)
            for value, (label, hint) in zip(choice, hints.items(), strict=True)
        ]
        for box in boxes:
            box.observe(lambda _: changed(), "value")
        super().__init__(boxes)

    @property
    def choice(self) -> Choice:
        return Choice(*(box.value.strip() for box in self.children))


_typed: dict[str, Choice] = {}  # by notebook, once its picker has been used in this kernel


def model(recording: str, live: bool = False, swap: bool = True) -> str | Model:
    """The model that a cell should use: the named recording, unless the learner or the cell has chosen to go live.

    With `swap=False`, no other model takes its place: it is replayed, or runs live as itself.
    """
    menu, typed = _chosen()
    if live and menu == _PAUSED:
        raise InputError(f"This cell calls a live model. {_paused(typed)}")
    is_replay = menu in ("", _PAUSED) or _name(menu, typed).startswith("recorded:")
    if menu == _AS_RECORDED or (live and is_replay):
        return f"local:{recording}" if recording in BUILT_IN else f"recorded:{recording}"
    if menu in ("", _PAUSED) or not swap:
        return f"recorded:{recording}"
    return typed.model() if menu == _OTHER else menu


def picker(*sizes: str) -> widgets.Widget:
    """A menu of models, in a lab that uses these built-in ones. Cells that are run after a change follow it."""
    chosen, typed = _chosen()
    if [chosen] == [f"local:{size}" for size in sizes]:
        chosen = _AS_RECORDED  # the same choice, which the menu lists once
    recorded = f"Live: as recorded, on {', '.join(sizes)}" if sizes else "Live: the models that were recorded"
    options = {"Recordings (instant, offline)": "", recorded + _download(*sizes): _AS_RECORDED}
    options |= {f"Live: on {size}{_download(size)}": f"local:{size}" for size in BUILT_IN if (size,) != sizes}
    options["Live: another model, or a server's address"] = _OTHER
    if chosen == _PAUSED:
        options["Recordings, until you go live again"] = _PAUSED
    menu = widgets.Dropdown(options=options, value=chosen, description="Model", **WIDE)
    status = widgets.HTML()

    def draw() -> None:
        fields.layout.display = None if menu.value in (_OTHER, _PAUSED) else "none"
        status.value = _status(menu.value, fields.choice)

    def apply(_: object = None) -> None:
        _typed[_notebook()] = fields.choice
        harmless = fields.choice.without_secrets()
        keep("models", _notebook(), {"menu": menu.value, "typed": harmless, "default": os.environ.get(SETTING, "")})
        draw()

    fields = ModelFields(typed, apply)
    menu.observe(apply, "value")
    draw()
    return Panel("A menu of models", [menu, fields, status])


def _notebook() -> str:
    """Its file's name, as JupyterLab or VS Code gives it. Under other programs, a folder's labs share one choice."""
    variables = getattr(get_ipython(), "user_ns", {})
    return Path(os.environ.get("JPY_SESSION_NAME") or variables.get("__vsc_ipynb_file__", "")).name


def _chosen() -> tuple[str, Choice]:
    """The menu's value, and what is in the boxes. DRIFTLAB_MODEL overrules a choice that was made before it was set.

    A typed model may charge, so a new kernel does not call it until it is chosen again.
    """
    default = os.environ.get(SETTING, "")
    kept = recall("models").get(_notebook(), {})
    typed = _typed.get(_notebook()) or Choice(*kept.get("typed", ()))
    if kept.get("default") != default:
        name = default.strip()
        return (name, typed) if name in _ON_THE_MENU else (_OTHER, Choice(name))
    is_from_earlier = kept["menu"] not in _ON_THE_MENU and _notebook() not in _typed
    return _PAUSED if is_from_earlier else kept["menu"], typed


def _name(menu: str, typed: Choice) -> str:
    return typed.name if menu == _OTHER else menu


def _paused(typed: Choice) -> str:
    last = typed.name or "another model"
    return f"This lab last called {last}, which may charge. To call it again, choose Live: another model in the picker."


def _status(menu: str, typed: Choice) -> str:
    replayed = "Cells replay answers that real models gave earlier."
    if menu == _PAUSED:
        return text_box(f"{replayed} {escape(_paused(typed))}", BAD)
    if menu == _OTHER:
        try:
            typed.model()
        except InputError as mistake:
            return not_yet(mistake)
    name = _name(menu, typed)
    if not name or name.startswith("recorded:"):
        return text_box(replayed)
    status = "Cells that you run from now on call a real model, so they take longer and their numbers will differ."
    if menu == _OTHER and not name.startswith("local"):
        status += " A hosted model is sent the prompts, and may charge."
    return text_box(status, BAD)


def _download(*sizes: str) -> str:
    missing = [BUILT_IN[size].download_size for size in sizes if not converted_path(size).exists()]
    return f" (downloads {' + '.join(missing)})" if missing else ""
