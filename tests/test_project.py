"""The project as a whole: import direction and docs."""

import ast
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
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
    "errors paths hashing display checks options text tables",
    "core",
    "models graders compliance deterministic_retriever rag dataset tasks",
    "ingesting measuring gating explaining trending",
    "judging probes packs reviewing reporting onboarding __init__",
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
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("harness/**/*.py")}
    between_modules, between_parts = defaultdict(set), defaultdict(set)
    for module, path in modules.items():
        part = module.split(".")[1]
        for name in imports(path):
            package, other, *_ = *name.split("."), "__init__"
            assert package != "ipywidgets" or part == "notebook", f"{module} imports {name}"
            if package == "harness" and other in LAYER:
                assert LAYER[other] <= LAYER[part], f"{module} imports {name}"
                between_parts[part] |= {other} - {part} if LAYER[part] else set()
                between_modules[module] |= {name, name.rpartition(".")[0]} & modules.keys()
    for graph in (between_parts, between_modules):
        TopologicalSorter(graph).prepare()  # raises on a cycle, and names it


def test_every_command_is_a_public_name():
    assert all(getattr(harness, name.split()[0]) for name in (*COMMANDS, *harness.__all__))


def test_the_manual_stays_short():
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")]
    assert len(pages) <= 27
    assert sum(len(page.split()) for page in pages) <= 32_000


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_in_or_to_the_manual_leads_somewhere():
    links = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        links += [(link, page) for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8"))]
    for file in [*ROOT.glob("solutions/*.ipynb"), *ROOT.glob("harness/**/*.py"), ROOT / "start.py"]:
        named = re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
        links += [(link, ROOT / "README.md") for link in named]
    assert [link for link, page in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page):
    text = page.read_text(encoding="utf-8")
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


def test_the_architecture_pages_additions_work():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    additions = re.findall(r"^```py\n# ([\w/]+)\.py(?::.*?\n)(.*?)^```", text, re.MULTILINE | re.DOTALL)
    Path("log.jsonl").write_text('{"ticket": {"asked": "Fee?", "said": "None."}}\n')
    script = f"""
import importlib, harness
for module, code in {additions!r}:
    exec(code, vars(importlib.import_module(module.replace("/", "."))))
task = {{"expected": {{"ends_with": "Thanks."}}, "prompts": ["Fee?"]}}
for said in ("Thanks.", "Bye."):
    (call,) = harness.run(task, f"constant:{{said}}", repeats=1).calls()
    print(call.response, *(check.status for check in call.checks if check.name == "ends_with"))
harness.ingest("log.jsonl", output="trace.jsonl")
print(*(call.response for call in harness.Trace("trace.jsonl").calls()))
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.stdout.splitlines() == ["Thanks. passed", "Bye. failed", "None."], finished.stderr


@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == reference.page(name), "python -m tools.reference"
