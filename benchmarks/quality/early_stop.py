"""The calls that --stop-early saves on the recorded summary task, and whether any verdict changes."""

import asyncio
import tempfile
from pathlib import Path
from typing import Any

import harness

GATES: dict[str, dict[str, Any]] = {
    "default gate": {},
    "accuracy not judged": {"min_accuracy": 0},
    "75% identity and facts": {"min_accuracy": 0, "min_identity": 0.75, "min_facts": 0.75},
}


def measure(data: Path) -> dict[str, str]:
    full = harness.run("summary", "recorded:135m")
    answers = {(call["prompt"], call["repeat"]): call["response"] for call in full}

    async def replay(prompt: str, repeat: int) -> str:
        await asyncio.sleep(0.02)  # so that calls overlap, as live ones do
        return answers[prompt, repeat]

    def verdicts(trace: harness.Trace, thresholds: dict[str, Any]) -> list[bool]:
        return [case.result.passed for case in harness.gate(trace, allow_recorded=True, **thresholds).cases]

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        options = {"output": Path(folder, "early.jsonl"), "overwrite": True, "progress": False}
        for name, thresholds in GATES.items():
            for concurrency in (1, 8):
                early = harness.run("summary", replay, concurrency=concurrency, stop_early=thresholds, **options)
                same = verdicts(early, thresholds) == verdicts(full, thresholds)
                figures[f"{name}, concurrency {concurrency}"] = (
                    f"{len(early)} of {len(full)} calls; verdicts {'the same' if same else 'DIFFER'}"
                )
    return figures
