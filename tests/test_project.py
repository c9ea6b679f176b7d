"""The project as a whole: import direction and docs."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.cli import main
from harness.cli.commands import COMMANDS
from harness.cli.parsing import parser_for
from tools import reference

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [
    "errors paths hashing display checks options",
    "text tables",
    "core tasks models measuring graders compliance deterministic_retriever rag dataset gating"
    " judging probes packs reviewing reporting onboarding __init__",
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
            # All that is shown is masked, so the masker, which imports only `text.spans`, sits under `display`.
            is_the_masker = part == "display" and name.startswith("harness.text.pii.")
            if (upwards and not is_the_masker) or (package == "ipywidgets" and part != "notebook"):
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert wrong == []


def test_every_command_is_a_public_name():
    assert all(getattr(harness, name.split()[0]) for name in (*COMMANDS, *harness.__all__))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    if examples := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        Path("examples.py").write_text("\n".join(examples), encoding="utf-8")
        finished = subprocess.run([sys.executable, "examples.py"], capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if set(re.findall(r"--model (\w+)", block)) == {"recorded"}:
            for line in block.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == ("# exits 1" in line), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_that_a_page_shows_have_real_flags(page):
    """Most need a live model or the reader's own files, so they cannot be run."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    for line in re.findall(r"^driftlab (.*)", "".join(blocks).replace("\\\n", ""), re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        if name not in COMMANDS:
            name = f"{name} {arguments.pop(0)}"
        parser_for(name, COMMANDS[name]).parse_args(arguments)


@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == reference.page(name), "python -m tools.reference"
