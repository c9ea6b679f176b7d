"""Every name that a release showed to its users keeps working. They are listed in names.toml."""

import inspect
import pkgutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

import harness
from harness.cli import main

NAMES = tomllib.loads((Path(__file__).parent / "names.toml").read_text(encoding="utf-8"))


def positional_names(function):
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.kind == one.POSITIONAL_OR_KEYWORD and one.name != "self"]


@cache
def classes():
    """The manual names most types without a module, so they may live anywhere."""
    found = pkgutil.walk_packages(harness.__path__, "harness.")
    modules = [import_module(module.name) for module in found if module.name != "harness.__main__"]
    return {kind for module in modules for kind in vars(module).values() if inspect.isclass(kind)}


def has_member(kind, member):
    name, is_method, parameters = member.removesuffix(")").partition("(")
    if not is_method:
        return hasattr(kind, name) or any(name in inspect.get_annotations(base) for base in kind.__mro__)
    wanted = parameters.split(", ") if parameters else []
    return hasattr(kind, name) and positional_names(getattr(kind, name))[: len(wanted)] == wanted


def test_the_imports_work_in_a_new_interpreter():
    script = "\n".join(NAMES["imports"])
    root = Path(harness.__file__).parent.parent
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", NAMES["attributes"])
def test_a_dotted_name_leads_somewhere(name):
    assert pkgutil.resolve_name(name) is not None


@pytest.mark.parametrize(("name", "parameters"), NAMES["parameters"].items())
def test_a_function_keeps_the_order_of_its_parameters(name, parameters):
    assert positional_names(pkgutil.resolve_name(name))[: len(parameters)] == parameters


@pytest.mark.parametrize(("name", "keywords"), NAMES["keywords"].items())
def test_a_function_keeps_its_keywords(name, keywords):
    assert inspect.signature(pkgutil.resolve_name(name)).bind_partial(**dict.fromkeys(keywords))


def test_run_takes_all_its_keywords_at_once():
    """A signature with `**options` would accept any name."""
    given = dict.fromkeys(NAMES["keywords"]["harness.run"])
    given |= dict.fromkeys(["balanced", "fixed_seed", "overwrite", "progress", "resume", "stop_early"], False)
    given |= {"flash_attention": True, "prompt_cache": True, "retries": 4, "timeout": 600, "dry_run": True}
    assert harness.run({"prompts": [{"question": "Why?"}]}, lambda prompt: "Because.", 2, **given).calls == 2


@pytest.mark.parametrize(("name", "members"), NAMES["members"].items())
def test_a_type_keeps_its_members(name, members):
    namesakes = [kind for kind in classes() if kind.__name__ == name]
    lacking = [[member for member in members if not has_member(kind, member)] for kind in namesakes]
    assert min(lacking, key=len, default=members) == []


@pytest.mark.parametrize(("command", "flags"), NAMES["flags"].items())
def test_a_command_keeps_its_flags(command, flags, capsys):
    with suppress(SystemExit):
        main([*command.split(), "--help"])
    assert set(flags) <= set(capsys.readouterr().out.replace(",", " ").split())
