"""What the labs show and ask: widgets, plots and self-checks. Labs use it as `from harness import notebook as lab`."""

from harness.notebook import plots, wording
from harness.notebook.explorer import explorer
from harness.notebook.folders import demo_folder, own_folder
from harness.notebook.picker import model, picker
from harness.notebook.quizzes import quiz
from harness.notebook.scoreboard import progress
from harness.notebook.selfcheck import check
from harness.notebook.showing import show, source

__all__ = [
    "check",
    "demo_folder",
    "explorer",
    "model",
    "own_folder",
    "picker",
    "plots",
    "progress",
    "quiz",
    "show",
    "source",
]

wording.install()
