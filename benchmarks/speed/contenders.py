"""One piece of work, as each tool is told to do it. Each function writes its input files and gives the command."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.speed import peers
from benchmarks.speed.samples import question
from benchmarks.speed.server import Server
from benchmarks.speed.usage import DRIFTLAB, module

_TERM = "because"  # the one grader: every answer must contain this
_INSPECT_TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


@task
def work():
    return Task(dataset=json_dataset("samples.json"), solver=generate(), scorer=includes())
"""


@dataclass(frozen=True)
class Work:
    folder: Path
    server: Server
    cases: int
    repeats: int
    concurrency: int

    @property
    def calls(self) -> int:
        return self.cases * self.repeats

    @property
    def questions(self) -> list[str]:
        return [question(number) for number in range(self.cases)]

    def write(self, name: str, content: Any) -> None:
        (self.folder / name).write_text(json.dumps(content), encoding="utf-8")

    def variables(self) -> dict[str, str]:
        """promptfoo sends one event even with telemetry off, so our server is also the proxy, and refuses it."""
        proxy = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), self.server.address)
        proxy["no_proxy"] = "127.0.0.1"
        switched_off = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
        return (
            proxy
            | {name.upper(): value for name, value in proxy.items()}
            | {f"PROMPTFOO_DISABLE_{feature}": "1" for feature in switched_off}
            | {"PROMPTFOO_CONFIG_DIR": str(self.folder / "promptfoo"), "XDG_DATA_HOME": str(self.folder / "data")}
            | {"LOOPBACK_API_KEY": "none", "LOOPBACK_BASE_URL": self.server.url}
            | {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": self.server.url}
        )


def driftlab(work: Work, route: str = "light") -> list[str]:
    """A server given by address takes the light route, and a hosted provider the `openai` package."""
    prompts = [{"question": text} for text in work.questions]
    work.write("task.json", {"work": {"expected": {"must_contain": [_TERM]}, "prompts": prompts}})
    model = "openai:stand-in" if route == "openai" else f"stand-in --base-url {work.server.url}"
    options = f"run --task task.json --model {model} --output trace.jsonl --overwrite"
    return [*DRIFTLAB, *f"{options} --repeats {work.repeats} --concurrency {work.concurrency}".split()]


def bare(client: str, work: Work) -> list[str]:
    work.write("questions.json", work.questions)
    return module("bare", client, work.server.url, work.repeats, work.concurrency)


def promptfoo(work: Work) -> list[str]:
    settings = {"apiBaseUrl": work.server.url, "apiKey": "none", "temperature": 0}
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": "openai:chat:stand-in", "config": settings}],
        "defaultTest": {"assert": [{"type": "contains", "value": _TERM}]},
        "tests": [{"vars": {"question": text}} for text in work.questions],
    }
    work.write("promptfoo.json", config)
    options = "eval --config promptfoo.json --no-cache --no-share --no-table --no-progress-bar"
    return [*peers.promptfoo(), *f"{options} --repeat {work.repeats} --max-concurrency {work.concurrency}".split()]


def inspect(work: Work) -> list[str]:
    work.write("samples.json", [{"input": text, "target": _TERM} for text in work.questions])
    (work.folder / "work.py").write_text(_INSPECT_TASK, encoding="utf-8")
    options = "eval work.py --model openai-api/loopback/stand-in --temperature 0 --display none"
    return [*peers.inspect(), *f"{options} --epochs {work.repeats} --max-connections {work.concurrency}".split()]
