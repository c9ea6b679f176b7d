"""Browse the answers to each case of a trace."""

import ipywidgets as widgets

from harness.core.evidence import source_paths
from harness.core.trace import Trace, is_trace
from harness.display import cell_html, counted, shortened
from harness.measuring.drift import Drift, drift
from harness.notebook.showing import Panel, caption_html, text_box
from harness.notebook.sources import caption
from harness.paths import Source

_MOST_SHOWN_CHARACTERS = 5000


def explorer(*traces: Source) -> widgets.Widget:
    """Pick a case, then any of its distinct answers to see beside the commonest, under what the model was asked."""
    figures = drift(*traces)
    cases = [case for case in figures.least_stable() if case.groups]
    if not cases:
        return widgets.HTML("There are no answers to show.")
    asked = {
        (call["case_id"], call["prompt_hash"]): (call["prompt"], call["expected_decision"])
        for path in filter(is_trace, source_paths(traces))
        for call in Trace(path)
    }
    options = []
    for number, case in enumerate(cases):
        which = f" ({case.key.model}, T={case.key.temperature})" if len(figures.models) > 1 else ""
        options.append((f"{case.key.case_id}{which}: {len(case.groups)} distinct", number))
    case_menu = widgets.Dropdown(options=options, description="Case")
    case_menu.layout.width = "auto"
    answer_menu = widgets.Dropdown(description="Answer")
    view = widgets.HTML()

    def show(_: object = None) -> None:
        case = cases[case_menu.value]
        prompt, expected = asked.get((case.key.case_id, case.key.prompt_hash), (None, None))
        answers = case.diff(answer_menu.value or 0)._repr_html_()
        source = caption_html(caption(Drift([case], [], 0, [])))
        view.value = _fact("Asked", prompt) + _fact("Expected decision", expected) + answers + source

    def list_answers(_: object = None) -> None:
        groups = cases[case_menu.value].groups
        answer_menu.options = [
            (f"{number + 1}: given {counted(count, 'time')}", number) for number, (_, count) in enumerate(groups)
        ]
        answer_menu.value = min(1, len(groups) - 1)
        show()

    case_menu.observe(list_answers, "value")
    answer_menu.observe(show, "value")
    list_answers()
    return Panel("A browser of answers", [widgets.HBox([case_menu, answer_menu]), view])


def _fact(label: str, text: str | None) -> str:
    if not text:
        return ""
    shown = cell_html(shortened(str(text), _MOST_SHOWN_CHARACTERS))
    return text_box(f'<div style="white-space:pre-wrap;margin:4px 0"><b>{label}:</b> {shown}</div>')
