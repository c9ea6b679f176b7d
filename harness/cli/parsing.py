"""From a public function's signature to its flags, and from flags and a config file to its keywords."""

import argparse
import inspect
import pkgutil
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NoReturn

from harness.errors import InputError, unknown
from harness.options import OPTIONS, SERVER_OPTIONS, Option

Keywords = dict[str, Any]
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
    parameters = inspect.signature(pkgutil.resolve_name(command.function)).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    defaults |= dict.fromkeys(command.needs, inspect.Parameter.empty)
    for name in dict.fromkeys([*parameters, *command.forwarded, *command.own]):
        option = command.own.get(name) or OPTIONS.get(name)
        if option and name not in command.positionals:
            yield name, option, defaults.get(name)
            if name in ("judge", "paraphraser"):
                for setting in SERVER_OPTIONS:
                    yield f"{name}_{setting}", OPTIONS[setting]._replace(help=f"the {name}'s {_flag(setting)}"), None


def parser_for(name: str, command: Command) -> Parser:
    parser = Parser(prog=f"driftlab {name}", description=command.purpose, allow_abbrev=False)
    parser.argument_default = argparse.SUPPRESS  # so that defaults live in the public function alone
    parameters = inspect.signature(pkgutil.resolve_name(command.function)).parameters
    for positional, option in command.positionals.items():
        is_optional = positional in parameters and parameters[positional].default is None
        count: Any = "+" if option.many else "?" if is_optional else None
        parser.add_argument(positional, nargs=count, metavar=str(option.value), help=option.help)
    for keyword, option, default in flags_of(command):
        parser.add_argument(_flag(keyword), help=help_of(option, default), **_how_to_parse(keyword, option))
    parser.add_argument("--config", metavar="FILE", help="take flags from this TOML file's table for the command")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def help_of(option: Option, default: Any) -> str:
    if default is inspect.Parameter.empty:
        return f"{option.help} (required)"
    is_worth_saying = type(default) in (int, float, str) and default != "" and "default" not in option.help
    return f"{option.help} (default {default})" if is_worth_saying else option.help


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _how_to_parse(keyword: str, option: Option) -> Keywords:
    if option.value is bool:
        return {"action": argparse.BooleanOptionalAction if keyword in SWITCHED_OFF_TOO else "store_true"}
    how: Keywords = (
        {"metavar": option.value} if isinstance(option.value, str) else {"type": option.value, "metavar": "N"}
    )
    return how | {"nargs": "*" if keyword in _MAY_BE_EMPTY else "+", "action": "extend"} if option.many else how


def keywords_for(name: str, command: Command, arguments: Sequence[str], commands: Collection[str]) -> Keywords:
    """What the user gave. Flags win over the config file."""
    parser = parser_for(name, command)
    given = vars(parser.parse_args(arguments))
    if "config" in given:
        given = _configured(given.pop("config"), name, command, commands) | given
    for keyword, _, default in flags_of(command):
        if default is inspect.Parameter.empty and keyword not in given:
            parser.error(f"the following arguments are required: {_flag(keyword)}")
    if given.get("resume") and given.get("overwrite"):
        parser.error("choose one of --resume and --overwrite")
    for role in ("judge", "paraphraser"):
        place = {setting: given.pop(f"{role}_{setting}") for setting in SERVER_OPTIONS if f"{role}_{setting}" in given}
        if place:
            given[f"{role}_options"] = place
    return given


def _configured(file: str, name: str, command: Command, commands: Collection[str]) -> Keywords:
    from harness.tables import read_text

    try:
        tables = tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    tables = dict(_flattened(tables))
    for table in tables.keys() - set(commands):
        raise unknown(f"table in {file}", table, commands)
    options = {keyword: option for keyword, option, _ in flags_of(command)}
    values = tables.get(name, {})
    if name == "report":  # it applies the gate, so the two must not disagree
        values = {key: value for key, value in tables.get("gate", {}).items() if key in options} | values
    for key in values.keys() - options.keys():
        raise unknown(f"option of [{name}] in {file}", key, options)
    return {key: _checked(f"{file}: {key}", value, options[key]) for key, value in values.items()}


def _flattened(tables: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Keywords]]:
    """Each table by its command: [probes.run] is "probes run"."""
    values = {key.replace("-", "_"): value for key, value in tables.items() if not isinstance(value, dict)}
    if values and not parent:
        raise InputError(f"Put {next(iter(values))} under the table of its command, such as [run] or [gate].")
    if values:
        yield parent, values
    for key, table in tables.items():
        if isinstance(table, dict):
            yield from _flattened(table, f"{parent} {key}".strip())


def _checked(where: str, value: Any, option: Option) -> Any:
    import msgspec

    kind: Any = str if isinstance(option.value, str) else option.value
    try:
        if option.many:
            return msgspec.convert(value if isinstance(value, list) else [value], list[kind])
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}.") from None
