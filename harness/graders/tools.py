"""Scorers of the path: which tools were called, and whether each call was sound."""

from collections.abc import Iterator, Mapping
from itertools import chain

from harness.checks import FAILED, PASSED, Check
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.scoring import Scorer
from harness.display import first_few, quote
from harness.errors import InputError, unknown

KEYS = ("must_call", "must_not_call", "in_order")


def tools_rule(wanted: object) -> Scorer:
    if not isinstance(wanted, Mapping) or not any(wanted.values()):
        raise InputError(f'`tools` must look like {{"must_call": ["check_sanctions"]}}, not {wanted!r:.80}.')
    for key, names in wanted.items():
        if key not in KEYS:
            raise unknown("key of `tools`", key, KEYS)
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise InputError(f"`tools`: {key} must be a list of names in quotes, not {names!r:.80}.")

    def score(case: Case, call: Call, _: Judge) -> list[Check]:
        path = (" > ".join(call.path or ["no tool"]),)
        faults = list(_faults(wanted, call))
        return [Check("tools", FAILED if faults else PASSED, " ".join(faults) or "The tools were as expected.", path)]

    return Scorer(score, uses_reading=False)


def _faults(wanted: Mapping[str, list[str]], call: Call) -> Iterator[str]:
    """A call that went wrong does not count as made, but does count as tried."""
    made = [tool.name for tool in call.all_tool_calls if not tool.error]
    yield from (f"It did not call {name}." for name in wanted.get("must_call", ()) if name not in made)
    yield from (f"It called {name}." for name in wanted.get("must_not_call", ()) if name in (call.path or ()))
    rest = iter(made)
    if not all(name in rest for name in wanted.get("in_order", ())):
        yield f"It did not call {', then '.join(wanted['in_order'])}."


def check_names(case: Case) -> None:
    """A mistyped name in must_not_call would always pass."""
    known = [tool.name for tool in case.tools]
    for name in chain.from_iterable(case.expected.get("tools", {}).values()):
        if known and name not in known:
            raise unknown("tool", name, known)


def sound_calls(_: Case, call: Call, judge: Judge) -> list[Check]:
    """An unknown tool, bad arguments or a tool's exception is never a pass, whatever was answered after it."""
    faults = [quote(f"{tool.name}: {tool.error}") for tool in call.all_tool_calls if tool.error]
    if faults:
        return [Check("tool_calls", FAILED, f"A tool call went wrong: {faults[0]}", tuple(first_few(faults[1:], 10)))]
    return [Check("tool_calls", PASSED, "Every tool call was sound.")] if call.path else []
