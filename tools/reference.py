"""Write the parts of the manual that the code defines: `python -m tools.reference`. A test compares them."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cached_property
from types import UnionType
from typing import Any, NamedTuple, get_args

from msgspec import Struct

import harness
from harness.cli.commands import COMMANDS
from harness.cli.parsing import SWITCHED_OFF_TOO, Command, flags_of, help_of
from harness.core.stats import Rate
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import ModelDrift
from harness.options import MODEL_OPTIONS, OPTIONS, SERVER_OPTIONS, THRESHOLDS, Option
from harness.paths import notebooks
from tools.labs import ROOT

MARK = "<!-- The rest of this page is written by `python -m tools.reference`. -->"
_PLAIN_MEMBERS = {"verdict", "lanes", "checks", "to_frame"}
_OF_EVERY_RESULT = {"passed", "result", "to_dict"}  # the page's opening explains these
_SECOND_MODELS = ("judge", "paraphraser")
# The page's opening explains these once: `--judge-base-url` is the judge's `--base-url`.
_OF_SECOND_MODELS = {f"{role}_{setting}" for role in _SECOND_MODELS for setting in SERVER_OPTIONS}
_GROUPS = {"model options": MODEL_OPTIONS, "thresholds": THRESHOLDS}


class Argument(NamedTuple):
    spelling: str
    meaning: str

    def __str__(self) -> str:
        return f"- `{self.spelling}`: {self.meaning}"


def commands() -> Iterator[str]:
    """A flag that means the same in several commands is described once, under the common flags."""
    own_flags = {name: _own_flags(command) for name, command in COMMANDS.items()}
    uses = Counter(flag for flags in own_flags.values() for flag in flags)
    common = sorted(flag for flag, count in uses.items() if count > 1 and _is_general(flag))

    for name, command in COMMANDS.items():
        yield f"## driftlab {name}"
        shared = [f"`{_name(flag)}`" for flag in own_flags[name] if flag in common]
        shared += [f"the [{title}](#{title.replace(' ', '-')})" for title in _groups(command)]
        purpose = f"{command.purpose[0].upper()}{command.purpose[1:]}."
        yield f"{purpose} It takes {', '.join(shared)}." if shared else purpose
        positionals = [Argument(_repeated(str(one.value), one), one.help) for one in command.positionals.values()]
        yield _lines([*positionals, *(flag for flag in own_flags[name] if flag not in common)])

    yield "## Common flags"
    yield _lines(common)
    for title, options in _GROUPS.items():
        yield f"## {title.capitalize()}"
        yield _lines(_flag(keyword, option, None) for keyword, option in options.items())


def _is_general(flag: Argument) -> bool:
    """Whether it has its usual meaning, and not one that a few commands give it."""
    usual = OPTIONS.get(_name(flag).removeprefix("--").replace("-", "_"))
    return usual is not None and flag.meaning.startswith(usual.help)


def _groups(command: Command) -> list[str]:
    keywords = {keyword for keyword, _, _ in flags_of(command)}
    return [title for title, options in _GROUPS.items() if options.keys() <= keywords]


def _own_flags(command: Command) -> list[Argument]:
    said_elsewhere = _OF_SECOND_MODELS.union(*(_GROUPS[title] for title in _groups(command)))
    return [_flag(*flag) for flag in flags_of(command) if flag[0] not in said_elsewhere]


def _flag(keyword: str, option: Option, default: Any) -> Argument:
    name = keyword.replace("_", "-")
    if keyword in SWITCHED_OFF_TOO:
        spelling = f"--{name}, --no-{name}"
    elif option.value is bool:
        spelling = f"--{name}"
    else:
        spelling = f"--{name} {option.value if isinstance(option.value, str) else 'N'}"
    return Argument(_repeated(spelling, option), help_of(option, default))


def _repeated(spelling: str, option: Option) -> str:
    return f"{spelling}..." if option.many else spelling


def _name(flag: Argument) -> str:
    return flag.spelling.split()[0].rstrip(",")


def _lines(items: Iterable[object]) -> str:
    return "\n".join(map(str, items))


def api() -> Iterator[str]:
    members = [getattr(harness, name) for name in harness.__all__]
    types: set[type] = {CaseDrift, ModelDrift, Rate}
    for module in (harness, *filter(inspect.ismodule, members)):
        public = {name: getattr(module, name) for name in module.__all__}
        functions = {name: thing for name, thing in public.items() if inspect.isfunction(thing)}
        types.update(filter(inspect.isclass, public.values()))
        if functions:
            yield f"## {module.__name__}"
        for name, function in functions.items():
            returned = _returned(function)
            types.update(returned)
            entry = f"**`{name}`**`{_parameters(function)}`"
            if returned:
                entry += " → " + " or ".join(f"`{kind.__name__}`" for kind in returned)
            yield f"{entry}\\\n{_purpose(function)}"
    yield "## Types"
    for kind in sorted(types, key=lambda kind: (kind.__name__, kind.__module__)):
        yield _type(kind)


def _returned(function: Any) -> list[type]:
    annotation = inspect.signature(function).return_annotation
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return [kind for kind in kinds if inspect.isclass(kind) and kind.__module__.startswith("harness")]


def _type(kind: type) -> str:
    purpose = _purpose(kind)
    # A dataclass with no docstring is given its signature as one.
    assert not purpose.startswith(f"{kind.__name__}("), f"{kind.__name__} has no docstring"
    entry = f"**`{kind.__name__}`**"
    if not (is_dataclass(kind) or issubclass(kind, Exception | Struct)):
        entry += f"`{_parameters(kind.__init__)}`"
    members = _lines(_members(kind))
    return f"{entry}: {purpose}\n\n{members}".rstrip()


def _members(kind: type) -> Iterator[str]:
    """A member is public if it has a docstring, or has one of the plain names."""
    for name, member in vars(kind).items():
        if name.startswith("_") or name in _OF_EVERY_RESULT:
            continue
        if inspect.isfunction(member):
            usage = f"- `.{name}{_parameters(member)}`"
        elif isinstance(member, property | cached_property):
            usage = f"- `.{name}`"
        else:
            continue
        if member.__doc__:
            yield f"{usage}: {_purpose(member)}"
        elif name in _PLAIN_MEMBERS:
            yield usage


def _parameters(function: Any) -> str:
    """Without annotations, which are long and are spelt differently by each release of Python."""
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return re.sub(r"<built-in function (\w+)>", r"\1", str(inspect.Signature(bare)))


def _purpose(thing: Any) -> str:
    """The docstring's first paragraph. `help()` has the rest."""
    assert thing.__doc__, f"{thing.__qualname__} has no docstring"
    paragraph = inspect.cleandoc(thing.__doc__).partition("\n\n")[0]
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", " ".join(paragraph.split()))


def quiz_answers() -> Iterator[str]:
    rows = ["| Lab | Question | Answer |", "|---|---|---|"]
    for solution in notebooks("solutions"):
        number = solution.name[:2]
        for question in json.loads(harness.resource("prompts", "quizzes", f"{number}.json").read_bytes()):
            (right,) = (option["text"] for option in question["options"] if option.get("right"))
            cells = (text.replace("|", r"\|").replace("$", r"\$") for text in (question["question"], right))
            rows.append(f"| {number} | {' | '.join(cells)} |")
    yield _lines(rows)


PAGES = {"command-line.md": commands, "api.md": api, "teaching.md": quiz_answers}


def page(name: str) -> str:
    opening, mark, _ = (ROOT / "docs" / name).read_text(encoding="utf-8").partition(MARK)
    return "\n\n".join([opening + mark, *filter(None, PAGES[name]())]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (ROOT / "docs" / name).write_text(page(name), encoding="utf-8", newline="\n")
