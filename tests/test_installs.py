"""The ways in: a wheel, a git URL, an offline bundle, and `init`."""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import harness
import start
from tools import bundle
from tools.labs import ROOT, write_lab

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
BUILT_IN_TASKS = {"summary": "135m", "rag": "1.7b", "sql": "1.7b", "credit_risk": "1.7b"}
NOT_UTF8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def run_built_in_tasks(*driftlab, **options):
    for task, size in BUILT_IN_TASKS.items():
        command = f"run --task {task} --model recorded:{size} --repeats 1 --output {task}.jsonl"
        subprocess.run([*driftlab, *command.split()], check=True, **options)
    subprocess.run([*driftlab, "report", "summary.jsonl", "--output", "report.pdf"], check=True, **options)


def test_the_wheel_runs_tasks_and_labs_outside_the_checkout(tmp_path):
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    bundle.copy_kit(checkout)
    (checkout / "labs" / "private.key").write_text("left by a learner")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=checkout, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "private" in name]
    installed = tmp_path / "site packag\u00e9s"
    zipfile.ZipFile(wheel).extractall(installed)
    environment = os.environ | {"PYTHONPATH": str(installed)}
    run_built_in_tasks(sys.executable, "-m", "harness", env=environment)

    subprocess.run([sys.executable, "-m", "harness", "init", "my course"], env=environment, check=True)
    labs = Path("my course", "labs")
    assert {lab.name for lab in labs.iterdir()} == {lab.name for lab in ROOT.glob("solutions/[0-9]*.ipynb")}
    assert (labs / "../docs/models.md").is_file()
    lab = nbformat.read(labs / "04_text_to_sql.ipynb", 4)
    lab.cells.append(nbformat.v4.new_code_cell(f"assert harness.resource().is_relative_to({str(installed)!a})"))
    NotebookClient(lab, resources={"metadata": {"path": str(labs)}}).execute(env=environment)


def test_init_never_replaces_a_learners_notebook():
    harness.init("mine")
    Path("mine/labs/01_measure_drift.ipynb").write_text("my work")
    Path("mine/labs/02_find_the_cause.ipynb").unlink()
    assert harness.init("mine").written == ["labs/02_find_the_cause.ipynb"]
    assert Path("mine/labs/01_measure_drift.ipynb").read_text() == "my work"


def test_generating_a_lab_again_keeps_a_learners_edits():
    solution, path = nbformat.read(next(ROOT.glob("solutions/01_*.ipynb")), 4), Path("lab.ipynb")
    write_lab(solution, path)
    write_lab(solution, path)
    assert not Path("work").exists()
    path.write_bytes(path.read_bytes().replace(b"return ...", b"return 'mine'"))
    write_lab(solution, path)
    (kept,) = Path("work").iterdir()
    assert b"'mine'" in kept.read_bytes() and b"'mine'" not in path.read_bytes()


def test_a_learners_edits_do_not_fail_the_linters(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for folder, expected in (("labs", 0), ("tests/labs", 1)):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "mine.py").write_text("x=undefined")
        linters = [[sys.executable, "-m", *check] for check in start.CHECKS if check[0] == "ruff"]
        assert [subprocess.run(linter, cwd=tmp_path).returncode for linter in linters] == [expected] * 2


def test_a_bundle_holds_each_systems_own_packages():
    windows, macos = ({one.name for one in bundle.needed_on(system, "3.12.0")} for system in ("windows", "macos"))
    assert "pywinpty" in windows - macos and {"appnope", "pexpect"} <= macos - windows
    assert {"xllamacpp", "hatchling", "editables", "jupyterlab"} <= windows & macos


def test_a_bundle_replaces_nothing(tmp_path):
    with pytest.raises(harness.InputError, match="exists"):
        bundle.bundle(tmp_path, [], [], [])


def test_the_dev_container_runs_the_set_up_command():
    container = json.loads((ROOT / ".devcontainer" / "devcontainer.json").read_bytes())
    assert container["postCreateCommand"].startswith("python start.py")
    assert container["image"].removeprefix("python:")[:4] in bundle.PYTHONS


def test_a_git_url_installs_without_jupyter_or_the_engine(slow_installs, tmp_path):
    venv.create(tmp_path, with_pip=True)
    python, driftlab = tmp_path / SCRIPTS / "python", tmp_path / SCRIPTS / "driftlab"
    pip = [python, "-m", "pip"]
    source = f"git+{ROOT.as_uri()}"
    subprocess.run([*pip, "install", "-q", "--no-compile", "-c", ROOT / "requirements.txt", source], check=True)
    listing = subprocess.run([*pip, "list", "--format=json"], capture_output=True, check=True).stdout
    assert not {package["name"] for package in json.loads(listing)} & {"jupyterlab", "ipywidgets", "xllamacpp"}
    run_built_in_tasks(driftlab)
    assert subprocess.run([driftlab, "gate", "summary.jsonl"]).returncode == 1
    refusal = subprocess.run([driftlab, "run", "--task", "summary"], capture_output=True, text=True)
    assert refusal.returncode == 2 and "`local` extra" in refusal.stderr


def test_a_bundle_installs_with_no_index_in_an_awkward_folder(slow_installs, serve, tmp_path):
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
    bundle.bundle(tmp_path / "made", ["135m"], [system], ["{}.{}".format(*sys.version_info)])
    kit = (tmp_path / "made").rename(tmp_path / "Atelier d\u00e9rive")
    index = serve(lambda received: (404, {}, {}))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | NOT_UTF8
    environment |= {"PIP_INDEX_URL": index.root, "DRIFTLAB_CACHE": str(tmp_path / "empty")}
    subprocess.run([sys.executable, "-c", "import start; start.set_up()"], cwd=kit, env=environment, check=True)
    python = kit / ".venv" / SCRIPTS / "python"
    run_built_in_tasks(python.with_name("driftlab"), env=environment)
    script = "import xllamacpp, harness.models.weights as w; assert w.fetch('135m')[0].parts[-3] == 'offline'"
    subprocess.run([python, "-X", "utf8", "-c", script], env=environment, check=True)
    assert index.received == []
