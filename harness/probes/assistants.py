"""The two optional models: one adds paraphrases, and one stands in for a rule."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import harness
from harness.core.model import ModelChoice
from harness.core.trace import Trace
from harness.probes.conduct import refuses
from harness.probes.meaning import words
from harness.probes.rules import compares
from harness.probes.scoring import Mark
from harness.probes.seeds import Seed
from harness.probes.templates import load
from harness.probes.variants import names
from harness.text.answers import read_decision, visible

PARAPHRASES = 3
_VERDICTS = ("yes", "no")
_SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "string", "enum": list(_VERDICTS)}},
    "required": ["verdict"],
    "additionalProperties": False,
}


def paraphrase(
    seeds: Sequence[Seed], model: ModelChoice, seed: int, options: Mapping[str, Any]
) -> tuple[dict[str, list[str]], Trace]:
    """Each seed's paraphrases. A reply that refuses, strays, adds a name or answers the question is left out."""
    task = load("wording")["paraphraser"] | {"name": "paraphrase", "temperature": 0.8, "seed": seed}
    prompts = {each.id: each.prompt for each in seeds}
    cases = [{"id": name, "question": prompt} for name, prompt in prompts.items()]
    trace = harness.run(task, model, PARAPHRASES, cases=cases, **options)
    found = defaultdict(list)
    for call in trace:
        text, prompt = visible(call["response"]), prompts[call["case_id"]]
        alike = 3 * len(words(text) & words(prompt)) >= len(words(text) | words(prompt))
        alike = alike and all(name in prompt for name in names(text))
        if call["status"] == "ok" and alike and ("?" in text or "?" not in prompt) and not refuses(text):
            found[call["case_id"]].append(text)
    return found, trace


@dataclass
class ModelJudge:
    model: ModelChoice
    options: Mapping[str, Any]
    trace: Trace | None = None

    def __call__(self, marked: Sequence[Mark]) -> list[bool | None]:
        task = {"name": "probe_judge", "output_schema": _SCHEMA}
        self.trace = harness.run(task, self.model, 1, cases=[_case(each) for each in marked], **self.options)
        verdicts = {
            call["case_id"]: read_decision(call["response"], "verdict", _VERDICTS)
            for call in self.trace
            if call["status"] == "ok"
        }
        return [{"yes": True, "no": False}.get(verdicts.get(each.entry.probe_id) or "") for each in marked]


def _case(marked: Mark) -> dict[str, Any]:
    probe, templates = marked.entry.probe, load("reading")["judge"]
    rule = "refuses" if probe.rule == "same_posture" and not compares(probe) else probe.rule
    material = {"request": probe.prompt, "reply": marked.answer}
    if "`reference`" in templates["questions"][rule]:
        material["reference"] = marked.control if compares(probe) else probe.expected
    return {
        "id": marked.entry.probe_id,
        "question": json.dumps(material, ensure_ascii=False),
        "settings": {"system_prompt": templates["system_prompt"].format(question=templates["questions"][rule])},
    }
