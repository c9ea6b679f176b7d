"""The project as a whole: import direction, docs, and the wheel."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import harness

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [
    "errors paths hashing display checks",
    "text tables",
    "core models",
    "graders compliance deterministic_retriever rag edgar dataset",
    "gating running",
    "comparison judging probes packs reporting verification onboarding __init__",
    "cli notebook __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    wrong = []
    for path in (ROOT / "harness").rglob("*.py"):
        part = path.relative_to(ROOT / "harness").parts[0].removesuffix(".py")
        for name in imports(path):
            package, other, *_ = *name.split("."), "__init__"
            upwards = package == "harness" and LAYER.get(other, LAYER["__init__"]) > LAYER[part]
            if upwards or (package == "ipywidgets" and part != "notebook"):
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert wrong == []


def test_every_command_is_a_public_name():
    from harness.cli import COMMANDS

    assert all(getattr(harness, name) for name in (*COMMANDS, *harness.__all__))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    if examples := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        Path("examples.py").write_text("\n".join(examples), encoding="utf-8")
        finished = subprocess.run([sys.executable, "examples.py"], capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr


def test_the_wheel_works_outside_the_checkout(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "work", "traces", "filings"))
    (checkout / "labs" / "private.key").write_text("left by a learner")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=checkout, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "private" in name]
    installed = tmp_path / "site packag\u00e9s"
    zipfile.ZipFile(wheel).extractall(installed)
    script = f"""
import harness
from harness.cli import main
assert harness.resource("data").is_relative_to({str(installed)!a})
assert main(["init", "my labs"]) == 0
assert main("run --task summary --model recorded:135m --output t.jsonl".split()) == 0
assert main("report t.jsonl --output r.html".split()) == 0
for task, model in dict(summary="135m", rag="1.7b", sql="1.7b", credit_risk="1.7b").items():
    assert main(["run", "--task", task, "--model", "recorded:" + model, "--repeats", "1"]) == 0, task"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(installed)}, check=True)
    assert {lab.name for lab in Path("my labs").iterdir()} == {lab.name for lab in ROOT.glob("solutions/*.ipynb")}


def test_init_never_replaces_a_learners_notebook():
    harness.init("mine")
    Path("mine/01_measure_drift.ipynb").write_text("my work")
    assert harness.init("mine").written == []
    assert Path("mine/01_measure_drift.ipynb").read_text() == "my work"
