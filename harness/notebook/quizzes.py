"""Multiple-choice questions that explain their answers. The questions are data, in prompts/quizzes/."""

import json
from html import escape
from typing import Any

import ipywidgets as widgets

from harness.paths import resource


def quiz(lab: str) -> widgets.Widget:
    """The quiz of a lab, such as "01"."""
    questions = json.loads(resource("prompts", "quizzes", f"{lab}.json").read_bytes())
    return widgets.VBox([_question(number, question) for number, question in enumerate(questions, 1)])


def _question(number: int, question: dict[str, Any]) -> widgets.Widget:
    options = question["options"]
    choices = widgets.RadioButtons(options=[option["text"] for option in options], value=None, layout={"width": "auto"})
    feedback = widgets.HTML()

    def explain(_: object) -> None:
        option = options[choices.index]
        feedback.value = _text(f"<b>{'Correct' if option.get('right') else 'Not quite'}.</b> {escape(option['why'])}")

    choices.observe(explain, "index")
    return widgets.VBox([widgets.HTML(_text(f"<b>{number}. {escape(question['question'])}</b>")), choices, feedback])


def _text(html: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5">{html}</div>'
