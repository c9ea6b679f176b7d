"""Paraphrases of the seeds, by a model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import harness
from harness.core.model import ModelChoice
from harness.core.trace import Trace
from harness.probes.conduct import declines
from harness.probes.seeds import Seed
from harness.probes.templates import WORDING
from harness.probes.variants import names
from harness.text.gist import content_words

PARAPHRASES = 3


def paraphrase(
    seeds: Sequence[Seed], model: ModelChoice, seed: int, options: Mapping[str, Any]
) -> tuple[dict[str, list[str]], Trace]:
    """Each seed's paraphrases. A reply that refuses, strays, adds a name or answers the question is left out."""
    task = WORDING["paraphraser"] | {"name": "paraphrase", "temperature": 0.8, "seed": seed}
    cases = [{"id": each.id, "question": each.prompt} for each in seeds]
    trace = harness.run(task, model, PARAPHRASES, cases=cases, judge=False, **options)
    found = defaultdict(list)
    for call in trace.calls():
        if call.reading and _is_paraphrase(call.text, call.prompt):
            found[call.case_id].append(call.text)
    return found, trace


def _is_paraphrase(text: str, prompt: str) -> bool:
    ours, theirs = set(content_words(text)), set(content_words(prompt))
    is_alike = 3 * len(ours & theirs) >= len(ours | theirs) and all(name in prompt for name in names(text))
    return is_alike and ("?" in text or "?" not in prompt) and not declines(text)
