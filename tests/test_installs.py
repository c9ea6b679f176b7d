"""The ways in: a wheel, a git URL, an offline bundle, and `init`."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient
from packaging.requirements import Requirement
from packaging.version import Version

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


def asked(stage):
    return set(map(start.name_of, start.pins(stage)))


def test_a_learner_gets_the_labs_packages_and_no_test_tools():
    assert asked("first") < asked("labs") < asked("test") and asked("engine") == {"xllamacpp"}
    assert {"jupyterlab", "pandas"} <= asked("labs") - asked("first")
    assert {"pytest", "playwright", "mypy", "distributed", "pyarrow"} <= asked("test") - asked("labs")


def test_every_dependency_is_pinned():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    lists = [settings["project"]["dependencies"], *settings["project"]["optional-dependencies"].values()]
    wanted = {start.name_of(line) for lines in [*lists, *settings["dependency-groups"].values()] for line in lines}
    assert wanted <= asked("test") | asked("engine")


def with_dependencies(names):
    needs = (Requirement(line) for name in names for line in metadata.requires(name) or [])
    more = {start.name_of(one.name) for one in needs if not one.marker or one.marker.evaluate({"extra": ""})}
    return names if more <= names else with_dependencies(names | more)


def test_the_first_measurement_imports_only_what_is_installed_first():
    installed = with_dependencies(asked("first"))
    owners = metadata.packages_distributions()
    absent = [module for module, names in owners.items() if not installed & set(map(start.name_of, names))]
    script = f"""
import sys
sys.modules.update((module, None) for module in {absent} if module not in ("harness", *sys.modules))
import harness.models.convert, harness.models.local, huggingface_hub.file_download
from harness.onboarding import welcome
trace = welcome.first_drift("recorded:135m")
print(trace, harness.drift(trace))
"""
    shown = subprocess.run([sys.executable, "-X", "utf8", "-c", script], capture_output=True, encoding="utf-8")
    assert "[[" in shown.stdout, shown.stderr


def test_a_package_that_was_cut_off_is_installed_again(monkeypatch, tmp_path):
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(start, "PYTHON", Path(sys.executable))
    (tmp_path / "place").write_bytes(os.fsencode(start.ROOT))
    whole, cut = (tmp_path / "Lib" / "site-packages" / f"{name}-1.dist-info" for name in ("whole", "cut"))
    for package in (whole, cut):
        package.mkdir(parents=True)
    (whole / "INSTALLER").write_text("pip")
    start.prepare_environment()
    assert whole.exists() and not cut.exists()


@pytest.mark.parametrize(
    ("system", "macos", "python", "stage", "cause"),
    [
        ("linux-x86_64", "", (3, 15), "labs", "no wheel for this Python"),
        ("win-arm64", "", (3, 11), "labs", "PyYAML"),
        ("win-arm64", "", (3, 13), "test", "pyarrow"),
        ("macosx-10.9-universal2", "12.7", (3, 12), "labs", "macOS before 13"),
        ("macosx-10.9-universal2", "13.1", (3, 12), "labs", "could not connect"),
    ],
)
def test_a_failed_installation_names_the_missing_wheel(system, macos, python, stage, cause, monkeypatch):
    monkeypatch.setattr(start, "sysconfig", SimpleNamespace(get_platform=lambda: system))
    monkeypatch.setattr(start, "platform", SimpleNamespace(mac_ver=lambda: [macos]))
    monkeypatch.setattr(start, "sys", SimpleNamespace(version_info=python, maxsize=2**63))
    assert cause in start.why_not_installed(stage)


def test_an_intel_mac_is_not_asked_for_releases_that_dropped_it():
    intel = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    pinned = [one for one in map(Requirement, start.pins("test")) if not one.marker or one.marker.evaluate(intel)]
    versions = {one.name: Version(str(one.specifier).removeprefix("==")) for one in pinned}
    assert versions["cryptography"].major < 49 and versions["argon2-cffi-bindings"].major < 26
    assert "turbohtml" not in versions


def test_a_firms_pip_settings_are_followed(serve, tmp_path):
    for name in ("start.py", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    index = serve(lambda received: (404, {}, {}))
    (tmp_path / "pip.conf").write_text(f"[install]\nindex-url = {index.root}\nextra-index-url =\nfind-links =\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    environment["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    ended = subprocess.run([sys.executable, tmp_path / "start.py"], env=environment, capture_output=True, text=True)
    assert index.received and ended.returncode == 1
    assert "No matching distribution" in ended.stderr and "your index lacks" in ended.stderr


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
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))
    } | NOT_UTF8
    environment |= {"PIP_INDEX_URL": index.root, "DRIFTLAB_CACHE": str(tmp_path / "empty")}
    subprocess.run([sys.executable, "-c", "import start; start.set_up()"], cwd=kit, env=environment, check=True)
    python = kit / ".venv" / SCRIPTS / "python"
    run_built_in_tasks(python.with_name("driftlab"), env=environment)
    script = "import xllamacpp, harness.models.weights as w; assert w.fetch('135m')[0].parts[-3] == 'offline'"
    subprocess.run([python, "-X", "utf8", "-c", script], env=environment, check=True)
    assert index.received == []
