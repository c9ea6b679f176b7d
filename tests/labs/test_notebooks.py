"""What holds for every lab."""

import json
import os
import re
import subprocess

import nbformat
import pytest

import harness
from harness import notebook as lab
from harness.notebook.exercises import exercises
from tools.labs import LABS, ROOT, SOLUTIONS, lab_of

NOTEBOOKS = sorted(SOLUTIONS.glob("*.ipynb"))
every_lab = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@every_lab
def test_a_solution_is_executed_with_every_exercise_correct(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not [out for cell in cells for out in cell.outputs if "ename" in out or out.get("name") == "stderr"]
    checks = [cell for cell in cells if "lab.check(" in cell.source]
    names = [re.search(r'lab.check\("\d\d.(\w+)', cell.source)[1] for cell in checks]
    assert names == list(exercises(path.name[:2])) and len(names) >= (1 if path.name < "01" else 2)
    assert all("Correct" in cell.outputs[0].data["text/plain"] for cell in checks)
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)


@every_lab
def test_the_committed_lab_is_generated_from_its_solution(path):
    generated = lab_of(nbformat.read(path, 4))
    assert "SOLUTION" not in nbformat.writes(generated)
    # Only CI compares, and with what is committed: a learner's own copy is theirs to edit.
    if os.environ.get("DRIFTLAB_NO_SKIPS"):
        committed = subprocess.run(["git", "show", f"HEAD:{LABS.name}/{path.name}"], cwd=ROOT, capture_output=True)
        assert nbformat.reads(committed.stdout.decode(), 4) == generated


@every_lab
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\((?!http|#|work/)([^)#]+)", nbformat.writes(lab_of(nbformat.read(path, 4)))):
        assert (SOLUTIONS / link).exists(), link


@every_lab
def test_a_quiz_has_one_right_answer_and_explains_each(path):
    questions = json.loads(harness.resource("prompts", "quizzes", f"{path.name[:2]}.json").read_bytes())
    for question, shown in zip(questions, lab.quiz(path.name[:2]).children, strict=True):
        _, choices, feedback = shown.children
        replies = []
        for index in range(len(question["options"])):
            choices.index = index
            replies.append(feedback.value)
        assert sum("<b>Correct." in reply for reply in replies) == 1 and len(set(replies)) == len(replies)
