"""Multiple-choice questions that explain their answers. The questions are data, in prompts/quizzes/."""

import json
from html import escape
from typing import Any

import ipywidgets as widgets

from harness.notebook.memory import keep, recall
from harness.notebook.showing import BAD, GOOD, Panel, text_box
from harness.paths import resource


def quiz(lab: str) -> widgets.Widget:
    """The quiz of a lab, such as "01"."""
    questions = json.loads(resource("prompts", "quizzes", f"{lab}.json").read_bytes())
    return Panel("A quiz", [_question(number, question) for number, question in enumerate(questions, 1)])


def _question(number: int, question: dict[str, Any]) -> widgets.Widget:
    options = question["options"]
    choices = widgets.RadioButtons(options=[option["text"] for option in options], value=None, layout={"width": "auto"})
    feedback = widgets.HTML()

    def explain(_: object) -> None:
        option = options[choices.index]
        verdict, edge = ("Correct", GOOD) if option.get("right") else ("Not quite", BAD)
        feedback.value = text_box(f"<b>{verdict}.</b> {escape(option['why'])}", edge)

    # By their words, so that a choice cannot pass to another question or answer when the quiz is edited.
    earlier = recall("quizzes").get(question["question"])
    choices.observe(explain, "index")
    choices.value = earlier if earlier in choices.options else None
    choices.observe(lambda _: keep("quizzes", question["question"], choices.value), "value")
    heading = widgets.HTML(text_box(f"<b>{number}. {escape(question['question'])}</b>"))
    return widgets.VBox([heading, choices, feedback], layout={"margin": "0 0 1em 0"})
