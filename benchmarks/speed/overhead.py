"""What the harness itself costs, beside its peers and two bare loops, on the same work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.speed import contenders
from benchmarks.speed.contenders import Work
from benchmarks.speed.server import Tally, serving
from benchmarks.speed.usage import DRIFTLAB, Usage, measure
from harness.display import Block, Table

Contender = Callable[[Work], list[str]]
_LIGHT = "driftlab, light route"
_ROUTES: dict[str, Contender] = {
    _LIGHT: contenders.driftlab,
    "driftlab, openai route": partial(contenders.driftlab, route="openai"),
}
_LOOPS: dict[str, Contender] = {
    "bare aiohttp loop": partial(contenders.bare, "aiohttp"),
    "bare openai loop": partial(contenders.bare, "openai"),
}
_PEERS: dict[str, Contender] = {"promptfoo": contenders.promptfoo, "Inspect": contenders.inspect}
_SLOW_ANSWER, _SLOW_CONCURRENCY = 0.2, 64
ROUNDS = 3
_HEAVY = ("pandas", "matplotlib", "xllamacpp", "openai", "numpy")


@dataclass(frozen=True)
class Entry:
    calls: int
    refused: list[str]
    figures: tuple[float, ...]


def compare(folder: Path, cases: int, with_peers: bool) -> Iterator[Block]:
    everyone = _ROUTES | _LOOPS | (_PEERS if with_peers else {})
    with serving() as server:
        work = Work(folder, server, cases, repeats=16, concurrency=16)
        # They take turns, so that a busy minute does not fall on one of them alone.
        rounds = [{name: _enter(contender, work) for name, contender in everyone.items()} for _ in range(ROUNDS)]
    entries = {name: _median([one[name] for one in rounds]) for name in everyone}
    ours = entries[_LIGHT].figures
    rows = [
        [name, f"{entry.calls:,}", *map(_beside, entry.figures, ours, (".2f", ".0f", ".2f", ".2f"))]
        for name, entry in entries.items()
    ]
    yield f"{work.calls:,} calls, {work.concurrency} at once, answered at once; medians of {ROUNDS} rounds."
    yield "In brackets: times the light route's."
    yield Table(["", "Calls received", "CPU s", "Peak MB", "One call, wall s", "One call, CPU s"], rows)
    for name, entry in entries.items():
        if entry.refused:
            yield f"{name} also tried, and was refused: {', '.join(sorted(set(entry.refused)))}."
    yield from _throughput(work)
    yield _help(folder)


def _beside(figure: float, ours: float, style: str) -> str:
    return f"{figure:{style}} ({figure / ours:.2f}x)"


def _enter(contender: Contender, work: Work) -> Entry:
    single, _ = perform(contender, replace(work, cases=1, repeats=1))  # first, so that the long run compiles no code
    usage, tally = perform(contender, work)
    return Entry(tally.calls, tally.refused, (usage.cpu, usage.peak, single.wall, single.cpu))


def _median(entries: list[Entry]) -> Entry:
    figures = zip(*(entry.figures for entry in entries), strict=True)
    return replace(entries[0], figures=tuple(map(median, figures)))


def perform(contender: Contender, work: Work) -> tuple[Usage, Tally]:
    command = contender(work)
    usage = measure(command, work.folder, work.variables()).checked()
    tally = work.server.take_tally()
    if tally.calls != work.calls:
        raise RuntimeError(f"{tally.calls} of {work.calls} calls arrived from {command}:\n{usage.output[-3000:]}")
    return usage, tally


def _throughput(work: Work) -> Iterator[Block]:
    rows = []
    with serving(_SLOW_ANSWER) as server:
        slow = replace(work, server=server, concurrency=_SLOW_CONCURRENCY)
        ideal = -(-slow.calls // _SLOW_CONCURRENCY) * _SLOW_ANSWER
        for name, contender in (_ROUTES | {"bare aiohttp loop": _LOOPS["bare aiohttp loop"]}).items():
            usage, tally = perform(contender, slow)
            rows.append([name, f"{ideal / (tally.last_answer - tally.first_call):.1%}", f"{ideal / usage.wall:.1%}"])
    yield f"Share of the ideal {ideal:.1f} s, with answers that take {_SLOW_ANSWER:g} s, {_SLOW_CONCURRENCY} at once."
    yield Table(["", "First call to last answer", "Whole process"], rows)


def _help(folder: Path) -> str:
    usage = measure([*DRIFTLAB, "--help"], folder, {"PYTHONPROFILEIMPORTTIME": "1"}).checked()
    imported = {line.rpartition("|")[2].strip() for line in usage.output.splitlines()}
    heavy = ", ".join(imported.intersection(_HEAVY)) or "none"
    return f"driftlab --help: {usage.cpu:.2f} s of CPU. Of {', '.join(_HEAVY)}, it imports {heavy}."
