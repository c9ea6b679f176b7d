"""The judge's other questions, on a few constructed and model-labelled texts each. It needs DRIFTLAB_JUDGE."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.quality._judged import named_judge, with_interval
from harness.core.judge import NO, YES, Judge


def outcome(judge: Judge, kind: str, example: dict[str, Any]) -> str:
    """An example with no answer is one that states none of its choices."""
    texts = {name: text for name, text in example.items() if name not in ("answer", "choices", "kind")}
    said = judge.ask(example.get("kind", kind), example.get("choices", (YES, NO)), **texts)
    if said == example.get("answer"):
        return "right"
    return "unread" if said is None else "wrong"


def measure(data: Path) -> dict[str, str]:
    judge = named_judge()
    if judge is None:
        return {"not measured": "set DRIFTLAB_JUDGE"}
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

    def shown(kind: str) -> str:
        counts = judge.settle(lambda: Counter(outcome(judge, kind, example) for example in groups[kind]))
        right = with_interval(counts["right"], counts.total())
        return f"right {right}, wrong {counts['wrong']}, unread {counts['unread']}; {judge.cost()}"

    return {kind: shown(kind) for kind in groups}
