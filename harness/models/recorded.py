"""Replay the answers of finished traces."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path

from harness.core.call import STEP_LIMIT, Call, Reply
from harness.core.model import DEFAULT_CONCURRENCY, CallError, Model, Request
from harness.core.rereading import seeds_served
from harness.core.trace import Trace, read_lines
from harness.errors import InputError, unknown
from harness.hashing import digest
from harness.paths import resource


class NotRecorded(InputError):
    """A request that the recording does not hold."""


def shipped_names() -> list[str]:
    return sorted(folder.name for folder in resource("data", "recordings").iterdir() if folder.is_dir())


class RecordedModel(Model):
    recorded = plays_episodes = True

    def __init__(self, which: str, engine: dict[str, bool], concurrency: int | None) -> None:
        if which.lower() in shipped_names():
            which = which.lower()
            self.files = sorted(resource("data", "recordings", which).glob("*.jsonl"))
        elif Path(which).is_file():
            self.files = [Path(which)]
        else:
            raise InputError(f"{unknown('recording', which, shipped_names())} Or name a finished trace file.")
        super().__init__(f"recorded:{Path(which).name}", {})
        self.engine = engine
        self.asked_concurrency = concurrency
        self.answers: dict[tuple[str, int], list[tuple[Path, Call]]] = {}
        sources = {}
        for file in self.files:
            stat = file.stat()
            for request_hash, call in _read(file.resolve(), stat.st_mtime_ns, stat.st_size):
                sources[call.model] = {"recorded_from": call.model} | call.model_identity
                self.answers.setdefault((request_hash, call.repeat), []).append((file, call))
        if len(sources) > 1:
            raise InputError(f"{which} holds answers of several models ({', '.join(sources)}); a recording needs one.")
        self.identity = next(iter(sources.values()), {})

    def find(self, request: Request, repeat: int) -> tuple[Path, Call] | None:
        """The recorded call with these settings. If no concurrency was asked for, the one nearest the default."""
        matches = [
            (file, call)
            for file, call in self.answers.get((_key(digest(request["messages"]), request), repeat), ())
            if call.engine in (self.engine, {}) and self.asked_concurrency in (None, call.concurrency)
        ]
        return min(matches, key=lambda match: abs(match[1].concurrency - DEFAULT_CONCURRENCY), default=None)

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        for label, request, repeat in calls:
            if not self.find(request, repeat):
                live = self.identity.get("recorded_from", "local")
                raise NotRecorded(
                    f"{self.name} has no answer to {label} as asked{self._what_differs(request, repeat)}. "
                    f"To ask a real model, pass {live} as the model, pick it in the lab, or set DRIFTLAB_MODEL={live}."
                )

    def _what_differs(self, request: Request, repeat: int) -> str:
        differences = []
        prompt_hash = digest(request["messages"])
        for _, call in chain.from_iterable(self.answers.values()):
            if call.prompt_hash == prompt_hash and call.repeat == 0:
                asked = request | (self.engine if call.engine else {}) | {"concurrency": self.asked_concurrency}
                had = call.request | {"messages": request["messages"]} | call.engine | {"concurrency": call.concurrency}
                names = [name for name in had | asked if name != "seed" or not repeat]
                names = [name for name in names if name != "concurrency" or self.asked_concurrency]
                differences.append(
                    [f"{name} {had.get(name)!s:.20}" for name in names if had.get(name) != asked.get(name)]
                )
        if not differences:
            return f": that prompt was never recorded (the recordings are {', '.join(shipped_names())})"
        nearest = min(differences, key=len)
        return f": the nearest has {', '.join(nearest)}" if nearest else f": it stops at --repeats {repeat}"

    async def answer(self, request: Request, repeat: int) -> Reply:
        found = self.find(request, repeat)
        if not found:  # how many votes an answer takes is not known beforehand
            raise CallError("not_found", f"The recording lacks vote {repeat}{self._what_differs(request, repeat)}.")
        _, call = found
        if not call.response and call.status not in ("empty", STEP_LIMIT) and not call.finish_reason:
            raise CallError("recorded_failure", f"{call.status}: {call.error}")
        return call


@lru_cache(maxsize=128)
def _read(file: Path, *version: int) -> list[tuple[str, Call]]:
    trace = Trace(file)
    if not (seal := trace.verify()).passed:
        raise InputError(f"{file.name} cannot serve as a recording. {seal.reason}")
    calls = (one for line in read_lines(file) for one in line.call.votes or [line.call])
    return [(_key(call.prompt_hash, request), call) for call in calls for request in _requests_served(call)]


def _requests_served(call: Call) -> list[Request]:
    if "seed" not in call.request:
        return [call.request]
    return [call.request | {"seed": seed} for seed in seeds_served(call)]


def _key(prompt_hash: str, request: Request) -> str:
    """The prompt goes by its hash, since a trace shows only the messages that were delivered."""
    return digest(request | {"messages": prompt_hash})
