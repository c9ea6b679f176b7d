"""The guided suite builder: a form over `harness.packs.Draft`."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from harness.display import Shown, counted, listed
from harness.errors import InputError, RunStopped
from harness.hashing import digest, file_sha256
from harness.notebook.memory import keep, recall
from harness.notebook.picker import Choice, ModelFields, model
from harness.notebook.showing import TYPED, WIDE, Panel, not_yet, show, text_box
from harness.notebook.uploads import upload_button
from harness.notebook.wording import advice_on
from harness.packs.building import Draft, saved_suite
from harness.paths import Source, unused
from harness.probes.attributes import ATTRIBUTES
from harness.tables import cell_list, column_key

_STEPS = ("1. Columns", "2. Expected values", "3. Fairness slots", "4. Try and save")
_SENT = "To decide a case, the model is sent only the columns that the prompt names in braces. There are"
_REASONS = "Reasons on record never go with a case. They are sent apart, for the model to word as a notice."
_FOR_ANY_SHEET = ("instructions", "bases", "extra")


class SuiteBuilder(Panel):
    """Takes a spreadsheet, or a suite that it saved, to a suite. `.draft` always holds the choices on show.

    What is changed in the form is kept for the next time that it is made with the same `table` and `output`.
    """

    def __init__(self, table: Source, output: Source | None = None, **choices: Any):
        if output is None:
            output = table if saved_suite(Path(table).expanduser()) else "suite.json"
        self.table, self.given, self.name = str(Path(table).expanduser()), choices, f"{table} -> {output}"
        kept = recall("forms").get(self.name, {})
        self.file: str = kept.get("file", self.table)
        self.own = set(kept.get("own", ()))  # the hashes of suites that it opened or saved, and so may replace
        # A choice that the cell has changed since is newer than the form's.
        stale = [name for name, hashed in self._hashed_choices().items() if kept.get("given", {}).get(name) != hashed]
        self.edits = {name: value for name, value in kept.get("edits", {}).items() if name not in stale}
        if self.file != self.table and not Path(self.file).exists():
            self.file, self.edits, self.own = self.table, {}, set()

        self.summary, self.outcome, self.tabs = _view(), _view(), widgets.Tab()
        self.output = widgets.Text(kept.get("output", str(output)), description="File", **WIDE)
        self.output.observe(lambda _: self._keep(), "value")
        self.upload = upload_button(Path(output).expanduser().parent, self._take, "Upload a sheet or a suite")
        super().__init__("A form that builds a suite", [self.upload, self.tabs, self.summary])
        self._open(self._read(self.file))

    @property
    def saved(self) -> Path:
        """The suite's file, provided that it holds what the form shows."""
        path = self._path()
        if not path.is_file() or digest(saved_suite(path)) != digest(self.draft.content()):
            raise InputError("The form has changes that are not saved. Press Save in its fourth tab first.")
        return path

    def _hashed_choices(self) -> dict[str, str]:
        return {name: digest(value) for name, value in self.given.items()}

    def _keep(self) -> None:
        state = {"file": self.file, "edits": self.edits, "own": sorted(self.own), "output": self.output.value}
        keep("forms", self.name, state | {"given": self._hashed_choices()})

    def _read(self, file: str) -> Draft:
        if file == self.table:
            return Draft.from_table(file, **self.given)
        draft = Draft.from_table(file)
        if saved_suite(Path(file)):
            return draft
        return draft.choose(**{name: self.given[name] for name in _FOR_ANY_SHEET if name in self.given})

    def _take(self, file: Path) -> None:
        """A new version of the same sheet keeps the form's choices, but for corrections, which it may have made."""
        draft = self._read(str(file))
        if draft.columns == self.draft.columns and not saved_suite(file):
            self.edits = {name: value for name, value in vars(self.draft).items() if name not in ("rows", "expected")}
        else:
            self.edits, self.own = {}, set()
            self._name_a_free_file(file)
        self.file = str(file)
        self._open(draft)
        self._keep()

    def _name_a_free_file(self, opened: Path) -> None:
        """So that Save does not take the place of a suite made from other cases."""
        path = Path(self.output.value.strip() or "suite.json").expanduser()
        if path.is_file() and file_sha256(path) != file_sha256(opened):
            self.output.value = unused(path).as_posix()

    def _open(self, draft: Draft) -> None:
        if saved_suite(Path(self.file)):
            self.own.add(file_sha256(Path(self.file)))
        # The sheet may have lost a column or a row since.
        if self.edits.get("id_column") not in (None, "", *draft.columns):
            del self.edits["id_column"]
        draft = draft.choose(**self.edits)
        cases = set(draft.case_ids())
        self.draft = draft.choose(expected={case: it for case, it in draft.expected.items() if case in cases})
        self.fields: dict[str, widgets.Widget] = {}
        self.drawing = False
        self.tabs.children = list(map(widgets.VBox, (self._columns(), self._expected(), self._slots(), self._finish())))
        self.tabs.titles = _STEPS
        self._choose()

    def _field(self, name: str, widget: widgets.Widget, read: Callable[[Any], Any] = lambda value: value) -> Any:
        widget.observe(lambda change: self._choose(**{name: read(change["new"])}), "value")
        self.fields[name] = widget
        return widget

    def _menu(self, description: str, column: str | None) -> widgets.Dropdown:
        chosen = column_key(column or "")
        options = [(name or "(none)", name) for name in dict.fromkeys(["", *self.draft.columns, chosen])]
        return widgets.Dropdown(options=options, value=chosen, description=description, **WIDE)

    def _columns(self) -> list[widgets.Widget]:
        draft = self.draft
        columns = listed((f"{{{column}}}" for column in draft.columns), 30)
        about = f"{Path(self.file).name} has {counted(len(draft.rows), 'row')}. {_SENT}: {columns}. {_REASONS}"
        return [
            _view(text_box(escape(about))),
            self._field("id_column", self._menu("Case id", draft.id_column)),
            self._field("factors_column", self._menu("Reasons on record", draft.factors_column)),
            self._field("instructions", widgets.Textarea(draft.instructions, description="Instructions", **TYPED)),
            self._field("template", widgets.Textarea(draft.template, description="Prompt", rows=5, **TYPED)),
        ]

    def _expected(self) -> list[widgets.Widget]:
        draft = self.draft
        labels = widgets.Text("; ".join(draft.labels), description="Possible decisions", **TYPED)
        self.case = widgets.Dropdown(description="Case", **WIDE)
        self.answer = widgets.Dropdown(description="Its expected value", **WIDE)
        self.case.observe(lambda _: self._choose(), "value")
        self.answer.observe(self._set_answer, "value")
        return [
            self._field("expected_column", self._menu("Expected values", draft.expected_column)),
            self._field("labels", labels, cell_list),
            widgets.Label("To fill in or correct one case:"),
            self.case,
            self.answer,
        ]

    def _slots(self) -> list[widgets.Widget]:
        self.slots = {name: self._menu(name.replace("_", " "), self.draft.slots.get(name)) for name in ATTRIBUTES}
        for menu in self.slots.values():
            menu.observe(lambda _: self._choose(slots={n: m.value for n, m in self.slots.items() if m.value}), "value")
        bases = widgets.BoundedIntText(self.draft.bases, min=1, max=500, description="Cases to vary", **WIDE)
        advice = widgets.Label("Say which column holds each attribute. Each is changed alone, to look for a flip.")
        return [advice, *self.slots.values(), self._field("bases", bases)]

    def _finish(self) -> list[widgets.Widget]:
        self.model = ModelFields(Choice(), lambda: None)
        self.try_button = widgets.Button(description="Try three cases")
        self.save_button = widgets.Button(description="Save", button_style="primary")
        self.try_button.on_click(lambda _: _show(self.outcome, self._try))
        self.save_button.on_click(lambda _: _show(self.outcome, self._save))
        advice = widgets.Label("Name a model to try, or leave these three empty for the one in the lab's picker.")
        return [advice, self.model, self.output, widgets.HBox([self.try_button, self.save_button]), self.outcome]

    def _try(self) -> Shown:
        typed = self.model.choice
        trial = self.draft.try_out(typed.model() if any(typed) else model("1.7b"))
        return show(*advice_on(trial.checks[0].reason), trial, source=trial)

    def _path(self) -> Path:
        path = Path(self.output.value.strip()).expanduser()
        if path.suffix.lower() != ".json":
            raise InputError("Name a file that ends in .json, such as suite.json.")
        return path

    def _save(self) -> str:
        path = self._path()
        if path.exists() and file_sha256(path) not in self.own:
            raise InputError(f"{path} exists, and is not as this form left it. Choose another name, or upload it.")
        self.own.add(file_sha256(self.draft.save(path, overwrite=True)))
        self._keep()
        return f"Saved as {path.as_posix()}."

    def _set_answer(self, change: Any) -> None:
        self._choose(expected={**self.draft.expected, self.case.value: change["new"]})

    def _choose(self, **choices: Any) -> None:
        if self.drawing:
            return
        before, self.draft = self.draft, self.draft.choose(**choices)
        if choices:
            self.edits |= {name: value for name, value in vars(self.draft).items() if value != getattr(before, name)}
            self._keep()
        self.outcome.value = ""  # a trial or a "Saved" was of the earlier choices
        self.drawing = True
        try:
            valid = _show(self.summary, self._redraw)
        finally:
            self.drawing = False
        self.try_button.disabled = self.save_button.disabled = not valid

    def _redraw(self) -> Shown:
        self.fields["template"].value = self.draft.template
        right, decisions = self.draft.right_answers(), self.draft.decisions()
        self.fields["labels"].placeholder = "; ".join(decisions[:20]) or "approve; decline"
        if self.case.options != tuple(right):
            self.case.options = tuple(right)
            self.case.index = 0
        current = right[self.case.value]
        self.answer.options = [(label or "(none)", label) for label in dict.fromkeys(["", *decisions, current])]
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
        view.value = not_yet(error)
        return False
    view.value = made._repr_html_() if isinstance(made, Shown) else text_box(escape(made))
    return True
