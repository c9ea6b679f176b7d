"""Each lab in a plain kernel, as a learner who goes live on a loopback server and does the own-work step."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from scripted import error, fit_the_schema

import harness
from harness.tables import read_table, write_table
from tools.labs import SOLUTIONS

NAMES_A_SOURCE = re.compile(r"Sources?: |MIXED SOURCES|REPLAYED|LIVE|[Rr]eplayed|\blive\b|\bmine\b")
# The kernel sends what was printed in batches, so a bar can arrive in one message with the line after it.
PROGRESS_BAR = re.compile(r"\r[^\r\n]*\d%\|[^\r\n]*\] *|\r *")
# A figure is told by its caption, and nothing is fetched from EDGAR.
SET_UP = """
import types, matplotlib.pyplot as plt, harness
plt.show = lambda: print("Figure.", plt.gcf().get_supxlabel())
harness.filings = lambda *_, **__: types.SimpleNamespace(folder=harness.resource("data", "sec_filings"))
"""


class Learner:
    def __init__(self, client):
        self.client = client
        self.cells = [cell for cell in client.nb.cells if cell.cell_type == "code"]

    def run(self, code):
        """All that a cell shows, as text."""
        cell = nbformat.v4.new_code_cell(code)
        self.client.nb.cells = [cell]
        self.client.execute_cell(cell, 0)
        return text_of(cell)

    def run_all(self, start=0, stop=None):
        return [self.run(cell.source.replace("LIVE = False", "LIVE = True")) for cell in self.cells[start:stop]]

    def find(self, code):
        return next(number for number, cell in enumerate(self.cells) if code in cell.source)

    def pick(self, server):
        self.run(
            "menu, fields, _ = lab.picker().children\n"
            f"menu.value, fields.children[0].value, fields.children[1].value = 'other', 'mine', {server.url!r}"
        )


def text_of(cell):
    texts = []
    for output in cell.outputs:
        if output.output_type == "error":
            texts.append("Error: " + "\n".join(output.traceback))
        elif output.output_type == "stream":
            texts.append(PROGRESS_BAR.sub("", output.text))
        else:
            texts.append(output.data["text/plain"])
    return "".join(texts)


@contextmanager
def opened(number):
    (path,) = SOLUTIONS.glob(f"{number}_*.ipynb")
    client = NotebookClient(nbformat.read(path, 4), timeout=120, allow_errors=True, coalesce_streams=False)
    with client.setup_kernel(env=os.environ | {"DRIFTLAB_CACHE": "cache"}):
        learner = Learner(client)
        learner.run(SET_UP)
        yield learner


def files():
    kept = (path for folder in ("work", "traces") for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in kept if path.name != "progress.json"}


def mistakes(shown):
    """Errors that are more than one line of advice, and flags."""
    return [text for text in shown if re.search(r"Error: .*\n|(?<![\w-])--[a-z]{3}", text)]


@pytest.mark.parametrize("number", [path.name[:2] for path in sorted(SOLUTIONS.glob("*.ipynb"))])
def test_a_lab_runs_on_a_server_and_names_the_source_of_all_that_changes(number, serve):
    with opened(number) as learner:
        learner.run_all(stop=1)
        learner.pick(serve(fit_the_schema))
        shown = learner.run_all()
    assert mistakes(shown) == []
    unnamed = []
    for cell, text in zip(learner.cells, shown, strict=True):
        is_same = text.split() == text_of(cell).split() or "NBVAL_IGNORE_OUTPUT" in cell.source
        if not (is_same or text.startswith("Error: ") or NAMES_A_SOURCE.search(text)):
            unnamed.append((cell.source, text))
    assert unnamed == []
    assert any("LIVE mine" in text for text in shown)
    stops = [text for text in shown if "Error: " in text]
    # Lab 02 turns the engine's own knobs, and lab 12 signs only a suite that the learner has saved.
    assert not stops or number in ("02", "12")


@pytest.mark.parametrize(
    ("number", "switch_at", "chart"),
    [
        ("00", "rest = ", "plots.splits"),
        ("02", '"concurrency 1"', "def plot_id"),
        ("04", "likeliest = ", "plots.matrix"),
    ],
)
def test_a_chart_says_when_the_picker_was_switched_midway(number, switch_at, chart, serve):
    with opened(number) as learner:
        learner.run_all(stop=learner.find(switch_at))
        learner.pick(serve(fit_the_schema))
        *_, caption = learner.run_all(learner.find(switch_at), learner.find(chart) + 1)
    assert "MIXED SOURCES" in caption and "REPLAYED recorded:" in caption and "LIVE mine" in caption


def test_mistakes_take_one_line(serve):
    with opened("02") as learner:
        learner.run_all(stop=1)
        (skipped,) = learner.run_all(2, 3)
        learner.run_all(stop=2)
        learner.pick(serve(lambda _: error(401, "Incorrect API key")))
        (refused,) = learner.run_all(2, 3)
        learner.pick(serve(fit_the_schema))
        no_logprobs = learner.run(learner.cells[learner.find("top_logprobs")].source)
    assert "Run the cells above" in skipped and "Key variable" in refused and "no logprobs" in no_logprobs
    assert mistakes([skipped, refused, no_logprobs]) == []


def test_lab_12_keeps_what_was_signed_and_alerts_on_a_changed_system(serve):
    server = serve(fit_the_schema)
    with opened("12") as learner:
        learner.run_all(stop=learner.find("SuiteBuilder(sheet") + 1)
        learner.run_all(learner.find("def lanes"), learner.find("def lanes") + 1)
        learner.pick(server)
        own_work = learner.find("LIVE = False"), learner.find("lab.quiz")
        unsaved, _ = learner.run_all(*own_work)
        learner.run("form.fields['instructions'].value = 'Mine.'; form.save_button.click()")
        _, checked = learner.run_all(*own_work)
    assert "Press Save" in unsaved and "Pack 1: PASS" in checked
    assert any(b"Mine." in received.raw for received in server.received)
    made = {path: content for path, content in files().items() if path.suffix in (".json", ".key", ".pub")}
    assert {"baseline.json", "my.key", "my_suite.json"} < {path.name for path in made}

    server.script = lambda received: fit_the_schema(received).replace("approve", "decline")
    with opened("12") as learner:
        calls = len(server.received)
        assert "choose Live" in learner.run_all()[own_work[1] - 1] and len(server.received) == calls
        learner.pick(server)
        for number in (2, 3):
            shown = learner.run_all()
            assert f"Pack {number}: ALERT" in shown[own_work[1] - 1] and mistakes(shown) == []
        assert learner.run("form.draft.instructions") == "'Mine.'"
    assert made.items() <= files().items()


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_lab_11s_sheet_scores_the_same_after_libreoffice(kind, libreoffice):
    seeds = read_table(harness.resource("data", "probes", "questions.csv"))[:3]
    harness.probes.export("perturbation_robustness", seeds, "sheet.xlsx")
    rows = read_table(libreoffice("sheet.xlsx", "xlsx", "opened"))
    replies = [row["expected_output"] if number % 5 else "It is $999." for number, row in enumerate(rows, 1)]
    filled = [row | {"sut_response": reply} for row, reply in zip(rows, replies, strict=True)]
    write_table("filled.xlsx", filled)
    returned = harness.probes.score(libreoffice("filled.xlsx", kind, "returned"))
    assert 0 < returned.score == harness.probes.score(filled).score < 1
    assert [row.sut_response for row in returned.rows] == replies
