"""The `driftlab` command: a thin skin on the public functions. `commands` lists them."""

import atexit
import gc
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness.cli.commands import COMMANDS, say
from harness.cli.parsing import is_group, keywords_for
from harness.display import printable_json
from harness.errors import InputError, RunStopped, unknown


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin while numpy loads
    gc.set_threshold(50_000)  # calls make few cycles, and looking for them every 700 objects costs a tenth of a run
    atexit.register(gc.freeze)  # nor is it worth looking for them on the way out
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        return _fail(str(error), 2)
    except RunStopped as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt as error:
        return _fail(f"Interrupted. {error}", 130)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"driftlab {version('driftlab')}")
        return 0
    group, rest = "", arguments
    if arguments and is_group(arguments[0], COMMANDS):
        group, rest = f"{arguments[0]} ", arguments[1:]
        if rest[:1] == ["--json"]:  # as in `dataset --json log`
            rest = [*rest[1:], "--json"]
    if not rest or rest[0] in ("-h", "--help"):
        print(_usage(group))
        return 0 if rest else 2
    name = group + rest[0]
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = COMMANDS[name]
    options = keywords_for(name, command, rest[1:], COMMANDS)
    show = partial(_show, as_json=options.pop("json", False))
    return command.main(pkgutil.resolve_name(command.function), options, show)


def _usage(group: str) -> str:
    listing = "\n".join(f"  {name:<17}{one.purpose}" for name, one in COMMANDS.items() if name.startswith(group))
    more = "Each takes --json and --help. See also driftlab --version."
    return f"usage: driftlab COMMAND [options]\n\n{listing}\n\n{more}"


def _show(result: Any, as_json: bool) -> None:
    if as_json:
        result = printable_json({"path": str(result)} if isinstance(result, Path) else result.to_dict())
    print(result, flush=True)


def _fail(message: str, code: int) -> int:
    say(message)
    return code
