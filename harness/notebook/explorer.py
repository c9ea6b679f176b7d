"""Browse the answers to each case of a trace."""

import ipywidgets as widgets

from harness.core.drift import Source, drift


def explorer(*traces: Source) -> widgets.Widget:
    """Pick a case, then any of its distinct answers to see beside the commonest."""
    figures = drift(*traces)
    cases = [case for case in figures.least_stable() if case.groups]
    if not cases:
        return widgets.HTML("There are no answers to show.")
    several = len(figures.models) > 1
    labels = [
        f"{case.key.case_id}{f' ({case.key.model}, T={case.key.temperature})' * several}: {len(case.groups)} distinct"
        for case in cases
    ]
    case_menu = widgets.Dropdown(options=list(zip(labels, range(len(cases)), strict=True)), description="Case")
    answer_menu = widgets.Dropdown(description="Answer")
    view = widgets.HTML()

    def show(_: object = None) -> None:
        view.value = cases[case_menu.value].diff(answer_menu.value or 0)._repr_html_()

    def list_answers(_: object = None) -> None:
        groups = cases[case_menu.value].groups
        answer_menu.options = [
            (f"{number + 1}: given {count} times", number) for number, (_, count) in enumerate(groups)
        ]
        answer_menu.value = min(1, len(groups) - 1)
        show()

    case_menu.observe(list_answers, "value")
    answer_menu.observe(show, "value")
    list_answers()
    return widgets.VBox([widgets.HBox([case_menu, answer_menu]), view])
