"""The package's messages as a notebook says them: a keyword for each flag, and a mistake in one line."""

import re
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from IPython import get_ipython

from harness.display import Block, Shown, Table, printable
from harness.errors import InputError, RunStopped
from harness.options import OPTIONS

_RUN_ABOVE = "Run the cells above (Run > Run All Above Selected Cell), then this one again."
# A word after a flag is its value if it is quoted, a placeholder, a number, or has a mark that prose would not.
_FLAG = re.compile(r"""(?<![\w-])--([a-z][a-z-]*)(?: ("[^"]*"|[A-Z]+\b|\d+(?:\.\d+)?\b|\w+[:.][\w:./-]*\w))?""")
_COMMAND = re.compile(r"driftlab (\w+) (--[a-z-]+ [\w:./-]*\w)")
_ASIDE = re.compile(r" \((?:in Python: \w+=[^()]*|\w+= in Python)\)")
_NOTHING_SAVED = re.compile(r" 0 of \d+ calls are saved\..*")
_BY_STATUS = {
    "unauthorized": "Check your key, and Key variable under the model's name.",
    "not_found": "Check the model's Name and Server.",
    "unreachable": "Start the server, or check its address under Server.",
}


def as_keywords(message: str) -> str:
    message = _COMMAND.sub(r"harness.\1(\2)", _ASIDE.sub("", message))
    return _FLAG.sub(_keyword, message)


def _keyword(flag: re.Match[str]) -> str:
    name, value = flag[1].replace("-", "_"), flag[2]
    if name == "json":
        return flag[0].replace("--json", ".to_dict()")
    if name not in OPTIONS:
        return flag[0]
    if OPTIONS[name].value is bool:
        return flag[0].replace(f"--{flag[1]}", f"{name}=True")
    if not value or value.isupper():
        return f"{name}={value}" if value else f"`{name}=`"
    is_literal = value.startswith('"') or OPTIONS[name].value in (int, float)
    return f"{name}={value}" if is_literal else f'{name}="{value}"'


@dataclass(frozen=True, repr=False)
class _Reworded(Shown):
    result: Shown

    def blocks(self) -> list[Block]:
        return list(map(reworded_block, self.result.blocks()))


def reworded(result: Shown) -> Shown:
    """A result that draws itself is left alone."""
    if type(result)._repr_html_ is not Shown._repr_html_:
        return result
    return _Reworded(result)


def reworded_block(block: Block) -> Block:
    """Of a table, only the reasons: other cells may quote a model."""
    if isinstance(block, str):
        return as_keywords(block)
    rows = [list(map(_reworded_cell, block.header, row)) for row in block.rows]
    return Table(block.header, rows)


def _reworded_cell(column: str, cell: object) -> object:
    return as_keywords(cell) if column in ("reason", "why") and isinstance(cell, str) else cell


def install() -> None:
    """Outside IPython, this does nothing."""
    shell = get_ipython()
    if shell is None:
        return
    formatters = shell.display_formatter.formatters
    formatters["text/html"].for_type(Shown, lambda result: reworded(result)._repr_html_())
    formatters["text/plain"].for_type(Shown, lambda result, printer, _: printer.text(repr(reworded(result))))
    shell.set_custom_exc((InputError, RunStopped, NameError, KeyboardInterrupt), _show_one_line)


def advice_on(failure: str) -> list[str]:
    """What to do about a call that failed, if the message names a kind of failure that the learner can mend."""
    return [advice for status, advice in _BY_STATUS.items() if f"{status}. " in failure]


def one_line(error: BaseException) -> str:
    """What went wrong, and what to do about it here."""
    message = printable(as_keywords(str(error)))
    if isinstance(error, NameError):
        return f"{message}. {_RUN_ABOVE} If that does not help, check the spelling."
    if isinstance(error, KeyboardInterrupt):
        return f"Stopped. {message}"
    if isinstance(error, RunStopped):
        return " ".join([*advice_on(message), *_NOTHING_SAVED.sub("", message).split()])
    return message


def _show_one_line(shell: Any, kind: type, error: BaseException, _: TracebackType, **__: Any) -> list[str]:
    message = one_line(error)
    shell._showtraceback(kind, message, [message])
    return [message]
