"""The `driftlab` command. Each command is a module here, loaded only when chosen, with two functions:

- `configure(parser)` adds its arguments;
- `main(args) -> int` calls the public function, prints the result with `common.show`, and gives the exit code.
"""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from harness.cli.common import Parser, say
from harness.errors import InputError, RunStopped, unknown

COMMANDS = {
    "run": "ask a model each case many times, and save every call in a trace",
    "regrade": "read and score a trace's answers again, asking no model",
    "drift": "drift figures of traces, or of logs made elsewhere",
    "gate": "pass or fail a trace, for CI",
    "compare": "set models or providers side by side",
    "report": "write an HTML or PDF report",
    "judge": "judge RAG answers, with an audit file",
    "probes": "probe robustness, safety and bias",
    "dataset": "keep versioned test sets",
    "baseline": "record and sign how a system answers a suite",
    "check": "run a baseline's suite again, into a signed evidence pack",
    "monitor": "add the next pack to a folder of history",
    "verify": "re-check a trace, an audit file or a signed pack",
    "filings": "download 10-Ks from EDGAR",
    "init": "lay out the labs in a folder",
    "doctor": "check that this computer is ready",
}


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin while numpy loads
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
    if not arguments or arguments[0] in ("-h", "--help"):
        listing = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
        print(f"usage: driftlab COMMAND [options]\n\n{listing}\n\nSee driftlab COMMAND --help, or driftlab --version.")
        return 0 if arguments else 2
    name = arguments[0]
    if name == "--version":
        from importlib.metadata import version

        print(f"driftlab {version('driftlab')}")
        return 0
    command, parser = load_command(name)
    return command.main(parser.parse_args(arguments[1:]))


def load_command(name: str) -> tuple[ModuleType, Parser]:
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = import_module(f"{__name__}.{name}")
    parser = Parser(prog=f"driftlab {name}", description=COMMANDS[name])
    command.configure(parser)
    return command, parser


def _fail(message: str, code: int) -> int:
    say(message)
    return code
