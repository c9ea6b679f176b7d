"""The guided suite builder: a form over `harness.packs.Draft`."""

import os
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from harness.display import Shown, counted, listed
from harness.errors import InputError, RunStopped
from harness.notebook.picker import model
from harness.notebook.showing import BAD, WIDE, Panel, text_box
from harness.packs.building import Draft
from harness.probes.attributes import ATTRIBUTES
from harness.tables import cell_list, column_key

_STEPS = ("1. Columns", "2. Expected values", "3. Fairness slots", "4. Try and save")
_SENT = "Only the columns that the prompt names in braces are sent. There are"


class SuiteBuilder(Panel):
    """Takes a spreadsheet to a suite. `.draft` always holds the choices on show."""

    def __init__(self, table: str | os.PathLike[str], output: str | os.PathLike[str] = "suite.json", **choices: Any):
        self.draft = Draft.from_table(table, **choices)
        self.summary, self.outcome, self.saved = _view(), _view(), set[Path]()
        self.fields: dict[str, widgets.Widget] = {}
        steps = [self._columns(), self._expected(), self._fairness(), self._finish(str(output))]
        tabs = widgets.Tab(list(map(widgets.VBox, steps)), titles=_STEPS)
        super().__init__("A form that builds a suite", [tabs, self.summary])
        self._choose()

    def _field(self, name: str, widget: widgets.Widget, read: Callable[[Any], Any] = lambda value: value) -> Any:
        widget.observe(lambda change: self._choose(**{name: read(change["new"])}), "value")
        self.fields[name] = widget
        return widget

    def _menu(self, description: str, column: str | None) -> widgets.Dropdown:
        options = [("(none)", ""), *((name, name) for name in self.draft.columns)]
        return widgets.Dropdown(options=options, value=column_key(column or ""), description=description, **WIDE)

    def _columns(self) -> list[widgets.Widget]:
        draft = self.draft
        columns = (f"{{{column}}}" for column in draft.columns)
        return [
            _view(text_box(escape(f"{counted(len(draft.rows), 'row')}. {_SENT}: {listed(columns, 30)}."))),
            self._field("id_column", self._menu("Case id", draft.id_column)),
            self._field("factors_column", self._menu("Reasons on record", draft.factors_column)),
            self._field("instructions", widgets.Textarea(draft.instructions, description="Instructions", **WIDE)),
            self._field("template", widgets.Textarea(draft.template, description="Prompt", rows=5, **WIDE)),
        ]

    def _expected(self) -> list[widgets.Widget]:
        draft = self.draft
        labels = widgets.Text("; ".join(draft.labels), description="Possible decisions", **WIDE)
        labels.placeholder = "approve; decline (default: the expected values)"
        self.case = widgets.Dropdown(description="Case", **WIDE)
        self.answer = widgets.Dropdown(description="Its expected value", **WIDE)
        self.case.observe(lambda _: self._choose(), "value")
        self.answer.observe(self._set_answer, "value")
        self.drawing = False
        return [
            self._field("expected_column", self._menu("Expected values", draft.expected_column)),
            self._field("labels", labels, cell_list),
            widgets.Label("To fill in or correct one case:"),
            self.case,
            self.answer,
        ]

    def _fairness(self) -> list[widgets.Widget]:
        self.slots = {name: self._menu(name.replace("_", " "), self.draft.slots.get(name)) for name in ATTRIBUTES}
        for menu in self.slots.values():
            menu.observe(lambda _: self._choose(slots={n: m.value for n, m in self.slots.items() if m.value}), "value")
        bases = widgets.BoundedIntText(self.draft.bases, min=1, max=500, description="Cases to vary", **WIDE)
        advice = widgets.Label("Say which column holds each attribute. Each is changed alone, to look for a flip.")
        return [advice, *self.slots.values(), self._field("bases", bases)]

    def _finish(self, output: str) -> list[widgets.Widget]:
        self.model = widgets.Text(description="Model", **WIDE)
        self.model.placeholder = "local:1.7b, ollama:NAME, ... (default: the lab's choice)"
        self.output = widgets.Text(output, description="File", **WIDE)
        self.try_button = widgets.Button(description="Try three cases")
        self.save_button = widgets.Button(description="Save", button_style="primary")
        self.try_button.on_click(lambda _: _show(self.outcome, self._try))
        self.save_button.on_click(lambda _: _show(self.outcome, self._save))
        return [self.model, self.output, widgets.HBox([self.try_button, self.save_button]), self.outcome]

    def _try(self) -> Shown:
        return self.draft.try_out(self.model.value.strip() or model("1.7b"))

    def _save(self) -> str:
        path = Path(self.output.value.strip()).expanduser()
        if path.suffix.lower() != ".json":
            raise InputError("Name a file that ends in .json, such as suite.json.")
        if path.exists() and path.resolve() not in self.saved:
            raise InputError(f"{path} exists, and this form did not write it. Choose another name.")
        self.saved.add(self.draft.save(path, overwrite=True).resolve())
        return f'Saved. Next: driftlab baseline --suite "{path}" --model {self.model.value.strip() or "MODEL"}'

    def _set_answer(self, change: Any) -> None:
        if not self.drawing:
            self._choose(expected={**self.draft.expected, self.case.value: change["new"]})

    def _choose(self, **choices: Any) -> None:
        if self.drawing:
            return
        # Corrections are kept by case id, so they cannot outlive the column of ids.
        self.draft = self.draft.choose(**choices, **({"expected": {}} if "id_column" in choices else {}))
        self.outcome.value = ""  # a trial or a "Saved" was of the earlier choices
        self.drawing = True
        try:
            valid = _show(self.summary, self._redraw)
        finally:
            self.drawing = False
        self.try_button.disabled = self.save_button.disabled = not valid

    def _redraw(self) -> Shown:
        right = self.draft.right_answers()
        if self.case.options != tuple(right):
            self.case.options = tuple(right)
            self.case.index = 0
        current = right[self.case.value]
        self.answer.options = [
            (label or "(none)", label) for label in dict.fromkeys(["", *self.draft.decisions(), current])
        ]
        self.answer.value = current
        return self.draft.suite()


def _view(html: str = "") -> widgets.HTML:
    """With this class, JupyterLab styles its tables as it does a cell's output."""
    return widgets.HTML(html).add_class("jp-RenderedHTMLCommon")


def _show(view: widgets.HTML, make: Callable[[], Shown | str]) -> bool:
    view.value = "Working..."
    try:
        made = make()
    except (InputError, RunStopped, OSError) as error:
        view.value = text_box(f"<b>Not yet:</b> {escape(str(error))}", BAD)
        return False
    view.value = made._repr_html_() if isinstance(made, Shown) else text_box(escape(made))
    return True
