"""Write the parts of the manual that the code defines: `python -m tools.reference`. A test compares them."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from types import UnionType
from typing import Any, get_args

from msgspec import Struct

import harness
from harness.cli.commands import COMMANDS
from harness.cli.parsing import SWITCHED_OFF_TOO, flags_of, help_of
from harness.core.evidence import Evidence
from harness.core.stats import Rate
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import ModelDrift
from harness.options import MODEL_OPTIONS, THRESHOLDS, Option
from harness.paths import notebooks
from tools.labs import ROOT

MARK = "<!-- The rest of this page is written by `python -m tools.reference`. -->"
# A member is public if it has a docstring, or is one of these.
_PLAIN_MEMBERS = {"passed", "verdict", "lanes", "result", "checks", "to_frame"}


def commands() -> Iterator[str]:
    shared = {"model options": MODEL_OPTIONS, "thresholds": THRESHOLDS}
    for title, options in shared.items():
        yield f"## {title.capitalize()}"
        yield _table([_flag(name, option, None) for name, option in options.items()])
    for name, command in COMMANDS.items():
        flags = {keyword: _flag(keyword, option, default) for keyword, option, default in flags_of(command)}
        taken = [title for title, options in shared.items() if options.keys() <= flags.keys()]
        links = " and the ".join(f"[{title}](#{title.replace(' ', '-')})" for title in taken)
        rows = [(f"{one.value} ..." if one.many else one.value, one.help) for one in command.positionals.values()]
        rows += [row for keyword, row in flags.items() if not any(keyword in shared[title] for title in taken)]
        yield f"## driftlab {name}"
        purpose = f"{command.purpose[0].upper()}{command.purpose[1:]}."
        yield f"{purpose} It takes the {links}." if links else purpose
        yield _table(rows)


def _flag(keyword: str, option: Option, default: Any) -> tuple[str, str]:
    name = keyword.replace("_", "-")
    if option.value is bool:
        spelt = f"--{name}, --no-{name}" if keyword in SWITCHED_OFF_TOO else f"--{name}"
    else:
        spelt = f"--{name} {option.value if isinstance(option.value, str) else 'N'}"
    return f"{spelt} ..." if option.many else spelt, help_of(option, default)


def _table(rows: list[Any]) -> str:
    lines = [f"| `{argument}` | {meaning} |" for argument, meaning in rows]
    return "\n".join(["| Argument | Meaning |", "|---|---|", *lines]) if rows else ""


def api() -> Iterator[str]:
    modules = [name for name in harness.__all__ if inspect.ismodule(getattr(harness, name))]
    results: dict[type, None] = dict.fromkeys((CaseDrift, ModelDrift, Rate))
    for module in (harness, *(getattr(harness, name) for name in modules)):
        if any(inspect.isfunction(getattr(module, name)) for name in module.__all__):
            yield f"## {module.__name__}"
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isclass(thing):
                results[thing] = None
            elif inspect.isfunction(thing):
                returned = inspect.signature(thing).return_annotation
                kinds = list(filter(_is_ours, get_args(returned) if isinstance(returned, UnionType) else [returned]))
                results |= dict.fromkeys(kinds)
                links = " or ".join(f"[`{kind.__name__}`](#{kind.__name__.lower()})" for kind in kinds)
                yield f"### {module.__name__}.{name}"
                yield f"```\n{name}{_parameters(thing)}\n```"
                yield _purpose(thing) + f"\n\nReturns {links}." * bool(links)
    yield "## Types"
    for kind in sorted(results, key=lambda kind: kind.__name__):
        yield from _type(kind)


def _is_ours(kind: object) -> bool:
    return inspect.isclass(kind) and kind.__module__.startswith("harness")


def _type(kind: type) -> Iterator[str]:
    yield f"### {kind.__name__}"
    # A dataclass with no docstring is given its signature as one.
    assert not (purpose := _purpose(kind)).startswith(f"{kind.__name__}("), f"{kind.__name__} has no docstring"
    if not (is_dataclass(kind) or issubclass(kind, Exception | Struct)):
        yield f"```\n{kind.__name__}{_parameters(kind.__init__)}\n```"
    yield purpose
    members = []
    inherited = {"passed": vars(Evidence)["passed"]} if issubclass(kind, Evidence) else {}
    for name, member in (inherited | dict(vars(kind))).items():
        is_shown = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_shown and name[0] != "_" and (member.__doc__ or name in _PLAIN_MEMBERS):
            called = _parameters(member) if inspect.isfunction(member) else ""
            said = " ".join((member.__doc__ or "").partition("\n\n")[0].split())
            members.append(f"- `.{name}{' '.join(called.split())}`" + f": {said}" * bool(said))
    if members:
        yield "\n".join(members)


def _parameters(function: Any) -> str:
    """Without annotations, which are long and are spelt differently by each release of Python."""
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return textwrap.fill(
        re.sub(r"<built-in function (\w+)>", r"\1", str(inspect.Signature(bare))),
        104,
        subsequent_indent="    ",
        break_on_hyphens=False,
    )


def _purpose(thing: Any) -> str:
    assert thing.__doc__, f"{thing.__qualname__} has no docstring"
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", inspect.cleandoc(thing.__doc__))


def quiz_answers() -> Iterator[str]:
    rows = ["| Lab | Question | Answer |", "|---|---|---|"]
    for solution in notebooks("solutions"):
        number = solution.name[:2]
        for question in json.loads(harness.resource("prompts", "quizzes", f"{number}.json").read_bytes()):
            (right,) = (option["text"] for option in question["options"] if option.get("right"))
            cells = (text.replace("|", r"\|").replace("$", r"\$") for text in (question["question"], right))
            rows.append(f"| {number} | {' | '.join(cells)} |")
    yield "\n".join(rows)


PAGES = {"command-line.md": commands, "api.md": api, "teaching.md": quiz_answers}


def page(name: str) -> str:
    opening, mark, _ = (ROOT / "docs" / name).read_text(encoding="utf-8").partition(MARK)
    return "\n\n".join([opening + mark, *filter(None, PAGES[name]())]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (ROOT / "docs" / name).write_text(page(name), encoding="utf-8", newline="\n")
