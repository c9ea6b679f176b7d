"""From a public function's signature to its flags, and from flags and a config file to its keywords."""

import argparse
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NoReturn

from harness.errors import InputError, at, refuse_repeats, unknown
from harness.options import OPTIONS, SERVER_OPTIONS, Option

Keywords = dict[str, Any]
_REQUIRED = inspect.Parameter.empty
_SECOND_MODELS = ("judge", "paraphraser")  # each has flags of its own for its server
_MAY_BE_EMPTY = ("resend", "required", "cover")
SWITCHED_OFF_TOO = ("flash_attention", "prompt_cache", "preamble", "fictional")


@dataclass(frozen=True)
class Command:
    purpose: str
    function: str
    # Calls the function with the keywords, shows the result, and gives the exit code.
    main: Callable[[Callable[..., Any], Keywords, Callable[[Any], None]], int]
    positionals: Mapping[str, Option] = field(default_factory=dict)
    forwarded: Collection[str] = ()  # what the function takes as **options
    own: Mapping[str, Option] = field(default_factory=dict)  # options that mean something particular here
    needs: Sequence[str] = ()  # flags without which the command would do nothing, though the function would

    def defaults(self) -> Keywords:
        parameters = inspect.signature(pkgutil.resolve_name(self.function)).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        return defaults | dict.fromkeys(self.needs, _REQUIRED)


class Parser(argparse.ArgumentParser):
    """Reports a mistake as one InputError."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra:
            flag = extra[0].partition("=")[0]  # without its value, which could be a key
            near = get_close_matches(flag, self._option_string_actions, n=1)
            self.error(f"unknown argument {flag}. Did you mean {near[0]}?" if near else f"unknown argument {flag}")
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def flags_of(command: Command) -> Iterator[tuple[str, Option, Any]]:
    """Each flag's name, declaration and default."""
    defaults = command.defaults()
    for name in dict.fromkeys([*defaults, *command.forwarded, *command.own]):
        option = command.own.get(name) or OPTIONS.get(name)
        if option and name not in command.positionals:
            yield name, option, defaults.get(name)
            if name in _SECOND_MODELS:
                for setting in SERVER_OPTIONS:
                    yield f"{name}_{setting}", OPTIONS[setting]._replace(help=f"the {name}'s {_flag(setting)}"), None


def parser_for(name: str, command: Command) -> Parser:
    parser = Parser(prog=f"driftlab {name}", description=command.purpose, allow_abbrev=False)
    parser.argument_default = argparse.SUPPRESS  # so that defaults live in the public function alone
    for positional, option in command.positionals.items():
        count: Any = "+" if option.many else None
        if command.defaults().get(positional, _REQUIRED) is None:
            count = "?"
        parser.add_argument(positional, nargs=count, metavar=str(option.value), help=option.help)
    for keyword, option, default in flags_of(command):
        parser.add_argument(_flag(keyword), help=help_of(option, default), **_how_to_parse(keyword, option))
    parser.add_argument("--config", metavar="FILE", help="take flags from this TOML file's table for the command")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def help_of(option: Option, default: Any) -> str:
    if default is _REQUIRED:
        return f"{option.help} (required)"
    is_worth_saying = type(default) in (int, float, str) and default != "" and "default" not in option.help
    return f"{option.help} (default {default})" if is_worth_saying else option.help


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _how_to_parse(keyword: str, option: Option) -> Keywords:
    if option.value is bool:
        return {"action": argparse.BooleanOptionalAction if keyword in SWITCHED_OFF_TOO else "store_true"}
    how: Keywords = {"metavar": option.value}
    if not isinstance(option.value, str):
        how = {"type": option.value, "metavar": "N"}
    if option.many:
        how |= {"nargs": "*" if keyword in _MAY_BE_EMPTY else "+", "action": "extend"}
    return how


def keywords_for(name: str, command: Command, arguments: Sequence[str], commands: Collection[str]) -> Keywords:
    """What the user gave. Flags win over the config file."""
    parser = parser_for(name, command)
    given = vars(parser.parse_args(arguments))
    if "config" in given:
        given = _configured(given.pop("config"), name, command, commands) | given
    for keyword, _, default in flags_of(command):
        if default is _REQUIRED and keyword not in given:
            parser.error(f"the following arguments are required: {_flag(keyword)}")
    if given.get("resume") and given.get("overwrite"):
        parser.error("choose one of --resume and --overwrite")
    for role in _SECOND_MODELS:
        place = {setting: given.pop(f"{role}_{setting}") for setting in SERVER_OPTIONS if f"{role}_{setting}" in given}
        if place:
            given[f"{role}_options"] = place
    return given


def _configured(file: str, name: str, command: Command, commands: Collection[str]) -> Keywords:
    import tomllib

    from harness.tables import read_text

    text = read_text(file)
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    with at(file):
        tables = _by_command(content, commands)
        options = {keyword: option for keyword, option, _ in flags_of(command)}
        values = tables.get(name, {})
        if name == "report":  # it applies the gate, so the two must not disagree
            values = {key: value for key, value in tables.get("gate", {}).items() if key in options} | values
        return {key: _checked(key, value, options, name) for key, value in values.items()}


def _by_command(content: Mapping[str, Any], commands: Collection[str]) -> dict[str, Keywords]:
    """[probes.run] is the table of "probes run"."""
    tables: dict[str, Any] = {}
    for name, table in content.items():
        if is_group(name, commands) and isinstance(table, dict):
            tables |= {f"{name} {action}": its_own for action, its_own in table.items()}
        else:
            tables[name] = table
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"Put {name} under the table of its command, such as [run] or [gate].")
        if name not in commands:
            raise unknown("table", name, commands)
        keywords = [key.replace("-", "_") for key in table]
        refuse_repeats(f"option of [{name}]", keywords)
        tables[name] = dict(zip(keywords, table.values(), strict=True))
    return tables


def is_group(word: str, commands: Collection[str]) -> bool:
    return any(name.startswith(f"{word} ") for name in commands)


def _checked(key: str, value: Any, options: Mapping[str, Option], table: str) -> Any:
    import msgspec

    if key not in options:
        raise unknown(f"option of [{table}]", key, options)
    option = options[key]
    kind: Any = str if isinstance(option.value, str) else option.value
    if option.many:
        kind = list[kind]
        value = value if isinstance(value, list) else [value]
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{key}: {error}.") from None
