"""The one way in which a judge is asked: through the runner, with judged text in quotes."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.core.call import Call
from harness.core.model import Model, ModelChoice
from harness.core.run import run
from harness.core.trace import Record, read_lines
from harness.errors import RunStopped, unknown
from harness.models.choose import choose_model
from harness.options import MODEL_OPTIONS, check_ranges, place_and_rest

_SAMPLING = ("temperature", "seed", "fixed_seed", "max_tokens", "top_p")
_OPTIONS = (*MODEL_OPTIONS, *_SAMPLING, "max_calls", "prices", "scheduler", "progress")


def check_options(options: Mapping[str, Any]) -> None:
    if mistyped := options.keys() - _OPTIONS:
        raise unknown("option of the judge", min(mistyped), _OPTIONS)
    check_ranges(**options)


class Asker:
    def __init__(self, choice: ModelChoice, options: Mapping[str, Any]) -> None:
        """Every mistake in the choice is found here, before a run pays for any call."""
        check_options(options)
        name = str(choice).strip().lower()
        self.is_embedded = name.partition(":")[0] in ("local", "recorded") and not options.get("base_url")
        is_users_trace = name.endswith(".jsonl")  # which replays only as it was run
        if self.is_embedded and not is_users_trace:
            options = {"concurrency": 1, **options}  # each slot of the engine would read the shared opening for itself
        if options.get("scheduler"):  # each worker makes the model from its name, with its own key
            self.model, self.options = Model(str(choice), {}), {**options, "model": choice}
        else:
            place, rest = place_and_rest(options)
            self.model = choose_model(choice, **place)
            self.options = {**rest, "model": self.model}

    def case(self, case_id: object, system_prompt: str, prompt: str, **settings: Any) -> Record:
        """For a model that takes only a prompt, the system prompt opens it."""
        turns = [{"role": "system", "content": system_prompt}, {"role": "user", "content": prompt}]
        _, ignored = self.model.delivered({"messages": turns})
        if "system_prompt" in ignored:
            prompt = f"{system_prompt}\n\n{prompt}".lstrip()
        else:
            settings["system_prompt"] = system_prompt
        return {"id": str(case_id), "question": prompt, "settings": settings}

    def ask(self, cases: list[Record], repeats: int = 1, output: Path | None = None, **saving: bool) -> Iterator[Call]:
        """The calls that were made, with any failure that stopped the rest. An interrupt is raised after them."""
        if not cases:
            return
        is_interrupted = False
        with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
            path = output or Path(scratch, "judge.jsonl")
            task = {"name": "judge", "prompts": cases}
            try:
                run(task, repeats=repeats, output=path, judge=False, **saving, **self.options)
            except RunStopped as stop:
                if isinstance(stop.__context__, OSError):
                    raise  # the disk failed, not the judge
            except KeyboardInterrupt:
                is_interrupted = True
            if path.is_file():
                yield from (line.call for line in read_lines(path))
        if is_interrupted:
            raise KeyboardInterrupt


def quoted(text: str, unsafe: re.Pattern[str]) -> str:
    """A JSON string with the `unsafe` characters escaped too: a server would obey a template's tag even in quotes."""
    return unsafe.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
