"""What commands share: argument errors, model flags and printing."""

import argparse
import sys
from difflib import get_close_matches
from typing import Any, NoReturn

from harness.display import printable, printable_json
from harness.errors import InputError
from harness.models import MODEL_OPTIONS


class Parser(argparse.ArgumentParser):
    """Takes --json, and reports a mistake as one InputError."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["allow_abbrev"] = False
        super().__init__(*args, **kwargs)
        self.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra:
            # Without its value, which could be a key.
            flag = extra[0].partition("=")[0]
            near = get_close_matches(flag, self._option_string_actions, n=1)
            self.error(f"unknown argument {flag}" + (f". Did you mean {near[0]}?" if near else ""))
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def add_model_options(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """--model and how to reach it. `model_options` gives all but --model as keywords of `run`."""
    group = parser.add_argument_group("model")
    many: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    group.add_argument("--model", **many, help="local, local:135m, recorded:135m, ollama:NAME, openai:NAME, ...")
    group.add_argument("--base-url", metavar="URL", help="any OpenAI-compatible server")
    group.add_argument("--api-key-env", metavar="NAME", help="the environment variable that holds its key")
    group.add_argument("--concurrency", type=int, help="calls at once (default 8)")
    for switch in ("--flash-attention", "--prompt-cache"):
        group.add_argument(switch, action=argparse.BooleanOptionalAction, help="embedded engine (default on)")
    group.add_argument("--rate", type=float, help="at most this many calls a minute")
    group.add_argument("--retries", type=int, help="tries after a passing failure (default 4)")
    group.add_argument("--timeout", type=float, help="seconds for one call (default 600)")


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in MODEL_OPTIONS if (value := getattr(args, name)) is not None}


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments that the user gave, so that defaults live in the public function alone."""
    return {name: value for name, value in vars(args).items() if value is not None and name != "json"}


def say(message: object) -> None:
    """One line on standard error, which leaves standard output to the result."""
    print(f"driftlab: {printable(message)}", file=sys.stderr)


def show(result: Any, args: argparse.Namespace) -> None:
    print(printable_json(result.to_dict()) if getattr(args, "json", False) else result)
