"""Execute the solutions, and generate the labs from them.

python -m tools.labs [NN ...]                    execute these solutions (default: all) and write their labs
python -m tools.labs --record [NN ...]           the same, first making any missing recording on the real model
python -m tools.labs --record --fresh [NN ...]   make their recordings again, and write every lab that uses one
"""

import argparse
import copy
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from harness.hashing import digest
from harness.notebook.showing import frame_id
from tools import recorder

ROOT = Path(__file__).resolve().parent.parent
SOLUTIONS, LABS = ROOT / "solutions", ROOT / "labs"
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION(?:: (.*?))?\n.*?^ *# END SOLUTION$", re.MULTILINE | re.DOTALL)
_PANEL = re.compile(r"\[(.+): run this cell to see it]")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def lab_of(solution: NotebookNode) -> NotebookNode:
    """The solution without outputs, and with each marked answer swapped for the stub named on its marker."""
    lab = copy.deepcopy(solution)
    for cell in lab.cells:
        if cell.cell_type == "code":
            cell.source = _SOLUTION.sub(
                lambda match: f"{match[1]}{match[2] or 'return ...'}  # your answer", cell.source
            )
            cell.source = cell.source.removeprefix("# NBVAL_IGNORE_OUTPUT\n")
            cell.outputs, cell.execution_count = [], None
    lab.metadata["generated"] = _fingerprint(lab)
    return lab


def _stand_ins(solution: NotebookNode) -> dict[str, Any]:
    """What JupyterLab draws for each widget of a notebook that was saved and reopened. See `Panel`."""
    html = {"model_name": "HTMLModel", "model_module": "@jupyter-widgets/controls", "model_module_version": "2.0.0"}
    states = {}
    for cell in solution.cells:
        for output in cell.get("outputs", ()):
            text = output.get("data", {}).get("text/plain", "")
            if panel := _PANEL.fullmatch(text):
                advice = f"<i>{panel[1]}: run the cells above and this one to bring it back as you left it.</i>"
                states[frame_id(cell.id, text)] = html | {"state": {"value": advice, "layout": None, "style": None}}
    return {"application/vnd.jupyter.widget-state+json": {"version_major": 2, "version_minor": 0, "state": states}}


def _fingerprint(lab: NotebookNode) -> str:
    return digest([[cell.source, cell.get("outputs")] for cell in lab.cells])[:16]


def write_lab(solution: NotebookNode, path: Path) -> None:
    """A lab that someone has worked in is moved to labs/work/ first."""
    if path.exists() and (old := nbformat.read(path, 4)).metadata.get("generated") != _fingerprint(old):
        kept = path.parent / "work" / f"{path.stem}-{_fingerprint(old)}.ipynb"
        kept.parent.mkdir(exist_ok=True)
        path.replace(kept)
        print(f"{path.name} was edited, and is kept as {kept}")
    nbformat.write(lab_of(solution), path)


def execute(solution: NotebookNode, record: bool) -> set[Path]:
    """Fill in the solution's outputs, and return the recordings that it used."""
    from nbclient import NotebookClient

    setup = nbformat.v4.new_code_cell(f"__import__('tools.recorder').recorder.install(record={record})")
    solution.cells.insert(0, setup)
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        environment = os.environ | {"PYTHONPATH": str(ROOT), "DRIFTLAB_MODEL": "", "DRIFTLAB_HOME": folder}
        log = Path(folder, ".used")
        log.touch()
        environment["DRIFTLAB_USED_RECORDINGS"] = str(log)
        if not record:  # so that no output shows which models this computer has
            environment["DRIFTLAB_CACHE"] = folder
        NotebookClient(solution, timeout=None, resources=resources, record_timing=False, coalesce_streams=True).execute(
            env=environment
        )
        used = set(map(Path, log.read_text("utf-8").splitlines()))
    del solution.cells[0]
    solution.metadata = nbformat.from_dict(_METADATA | {"widgets": _stand_ins(solution)})
    for number, cell in enumerate((cell for cell in solution.cells if cell.cell_type == "code"), 1):
        cell.execution_count = number
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = number
            # A widget is dead without its kernel, so its reference would only show as an error.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return used


def record(path: Path) -> set[Path]:
    """Make the recordings that a solution lacks, and return all that it uses."""
    started = time.monotonic()
    used = execute(nbformat.read(path, 4), record=True)
    print(f"{path.name}: has its recordings after {time.monotonic() - started:.1f} s", flush=True)
    return used


def record_again(stale: set[Path], solutions: list[Path]) -> list[Path]:
    """Replace these recordings, and return the solutions that use the new ones."""
    others = recorder.recordings() - stale
    with recorder.replacing(stale):
        return [path for path in solutions if record(path) - others]


def write(path: Path) -> set[Path]:
    """Replay a solution, write it and its lab, and return the recordings that it uses."""
    solution, started = nbformat.read(path, 4), time.monotonic()
    used = execute(solution, record=False)
    nbformat.write(solution, path)
    write_lab(solution, LABS / path.name)
    print(f"{path.name}: {time.monotonic() - started:.1f} s", flush=True)
    return used


def main() -> None:
    solutions = {path.name[:2]: path for path in sorted(SOLUTIONS.glob("*.ipynb"))}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("numbers", nargs="*")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--fresh", action="store_true")
    parser.add_argument("--model", nargs="+", choices=recorder.SOURCES, help="with --fresh: only these models")
    args = parser.parse_args()
    if unknown := set(args.numbers) - solutions.keys():
        parser.error(f"there is no lab {min(unknown)}; choose from {', '.join(solutions)}")
    if args.fresh and not args.record:
        parser.error("--fresh goes with --record")
    if args.model and not args.fresh:
        parser.error("--model goes with --fresh")

    chosen = [solutions[number] for number in args.numbers or solutions]
    if args.fresh:
        stale = {file for path in chosen for file in record(path)} if args.numbers else recorder.recordings()
        stale = {file for file in stale if file.parent.name in (args.model or recorder.SOURCES)}
        if not stale:
            parser.error("these labs use no recording of these models")
        chosen = record_again(stale, list(solutions.values()))
    elif args.record:
        for path in chosen:
            record(path)
    used = {file for path in chosen for file in write(path)}
    if len(chosen) == len(solutions):
        for unused in sorted(recorder.recordings() - used):
            print(f"No lab uses {unused}")


if __name__ == "__main__":
    main()
