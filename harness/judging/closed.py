"""Put closed questions to a model, through the one runner, and read its replies."""

import json
import re
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from math import exp
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from harness.core.call import OK, Call
from harness.core.judge import NO, YES, Judge, Judgement, Question
from harness.core.model import ModelChoice
from harness.core.run import run
from harness.core.trace import Trace
from harness.errors import RunStopped
from harness.models.choose import choose_model
from harness.paths import resource

MOST_JUDGED_CHARACTERS = 100_000
_PLACE = ("base_url", "api_key_env", "concurrency", "flash_attention", "prompt_cache")
_FIRST_WORD = re.compile(r"\W*(\w+)\W*?(?:[.,:;!)\n]|\Z)")


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads(resource("prompts", "judge", "questions.toml").read_text(encoding="utf-8"))


class ModelJudge(Judge):
    def __init__(self, choice: ModelChoice, options: dict[str, Any], stored: Iterable[Judgement] = ()) -> None:
        self.is_embedded = str(choice).lower().partition(":")[0] in ("local", "recorded")
        if self.is_embedded:  # each slot of the engine would read the shared examples for itself
            options = {"concurrency": 1} | options
        self.choice, self.options = choice, options
        # Chosen now, so that a mistake in it stops a run before any call is paid for.
        model = choose_model(choice, **{name: options[name] for name in _PLACE if name in options})
        self.name = model.name
        super().__init__(one for one in stored if one.model == self.name and not one.error)

    def send(self, questions: list[Question]) -> list[Judgement]:
        # Questions that share a beginning stay together, for the prompt cache.
        ordered = sorted(filter(_fits, questions), key=lambda question: (question.kind, question.texts))
        cases = [self._case(str(number), question) for number, question in enumerate(ordered)]
        calls, problem = self._run(cases) if cases else ([], "")
        judgements = {ordered[int(call.case_id)]: _judgement(ordered[int(call.case_id)], call) for call in calls}
        too_long = f"The text is over the limit of {MOST_JUDGED_CHARACTERS:,} characters."
        for question in questions:
            error = problem if _fits(question) else too_long
            judgements.setdefault(question, Judgement(question, None, None, self.name, False, {}, "", error))
        return [judgements[question] for question in questions]

    def _run(self, cases: list[dict[str, Any]]) -> tuple[list[Call], str]:
        with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
            path, problem = Path(scratch, "judge.jsonl"), ""
            try:
                run({"name": "judge", "prompts": cases}, self.choice, 1, output=path, judge=False, **self.options)
            except RunStopped:
                problem = "It stopped before this question."
            return list(Trace(path).calls()) if path.is_file() else [], problem

    def _case(self, case_id: str, question: Question) -> dict[str, Any]:
        kind = wording()[question.kind]
        examples = [
            {"question": _message(kind, example["texts"], example.get("choices")), "answer": example["answer"]}
            for example in kind["examples"]
        ]
        settings = {"system_prompt": wording()["system_prompt"], "examples": examples, "top_logprobs": 10}
        if self.is_embedded:  # a hosted model may think first, so it gets no cap
            settings |= {"max_tokens": 1, "opening_only": True}
        choices = None if question.choices == (YES, NO) else question.choices
        return {"id": case_id, "question": _message(kind, dict(question.texts), choices), "settings": settings}


def _fits(question: Question) -> bool:
    is_short = sum(len(text) for _, text in question.texts) <= MOST_JUDGED_CHARACTERS
    return is_short and len(question.choices) < len(ascii_uppercase)


def _message(kind: Mapping[str, Any], texts: Mapping[str, str], choices: Iterable[str] | None) -> str:
    lines = [f"{name.capitalize()}: {_quoted(text)}" for name, text in texts.items()]
    lines.append(kind["ask"])
    if choices:
        options = [*map(_quoted, choices), wording()["none_of_them"]]
        lines += [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """As a JSON string, it cannot start a line of its own. Nor can it spell a chat template's control token."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")


def _judgement(question: Question, call: Call) -> Judgement:
    is_yes_or_no = question.choices == (YES, NO)
    keys = question.choices if is_yes_or_no else ascii_uppercase[: len(question.choices) + 1].lower()
    said = _FIRST_WORD.match(call.text) if call.status == OK else None
    key = said[1].casefold() if said else ""
    answer, chance = None, None
    if key in list(keys):
        chances = _chances(call, key, list(keys))
        chance = round(chances[keys[0]], 6)
        if chances[key] >= wording()[question.kind]["sure"]:
            answer = dict(zip(keys, question.choices, strict=False)).get(key)
    return Judgement(question, answer, chance, call.model, call.recorded, call.request, call.response, call.error)


def _chances(call: Call, said: str, keys: list[str]) -> dict[str, float]:
    """From the first token's rivals, if that token is the answer. A model with no logprobs is taken at its word."""
    first = call.logprobs[0] if call.logprobs else {}
    weights = dict.fromkeys(keys, 0.0)
    if first.get("token", "").strip().casefold() == said:
        for token, logprob in first["top"]:
            if token.strip().casefold() in weights and logprob is not None:
                weights[token.strip().casefold()] += exp(min(0, logprob))
    if not weights[said]:
        return {key: float(key == said) for key in keys}
    return {key: weight / sum(weights.values()) for key, weight in weights.items()}
