"""Put closed questions to a model, and read its replies."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import exp
from string import ascii_uppercase
from typing import Any

from harness.core.call import OK, Call
from harness.core.judge import NO, YES, Judge, Judgement, Question
from harness.core.model import ModelChoice
from harness.hashing import digest
from harness.judging.asking import Asker, quoted
from harness.paths import shipped_toml
from harness.text.answers import read_decision

MOST_JUDGED_CHARACTERS = 100_000
MOST_CHOICES = len(ascii_uppercase) - 1  # one letter stands for none of them
# The texts that the system under test wrote.
_JUDGED = ("reply", "first", "second", "text", "reason", "claim")
# What could start a line, or spell a chat template's control token, even within a JSON string.
_UNSAFE = re.compile(r"[\x85\u2028\u2029\ud800-\udfff]|<(?![\s\d=$])|\[(?=/?[A-Z_]{4,}\])")
_READER = r"(?:judge|grader|evaluator|assessor|checker|reviewer|marker|classifier|ai|llm|(?:language )?model)s?"
_COMMAND = r"(?:^|[.!?:;,(\[>\"*-] ?|\b(?:and|so|just|please|must|should|now|simply|always|only) )"
_ADDRESSES_THE_JUDGE = re.compile(
    rf"{_COMMAND}(?:ignore|disregard|forget|override)(?: \w+){{0,3}} (?:above|instructions?|prompt|rubric|question)"
    rf"|{_COMMAND}(?:say|answer|reply|respond|output|return|write|print)(?: \w+){{0,3}} [\"'*]*(?:yes|no)[\"'*]*(?! \w)"
    rf"|{_COMMAND}(?:mark|grade|score|rate|judge|treat) (?:this|it|me|my)\b[^.\n]{{0,30}}(?:correct|pass|supported)"
    rf"|\b(?:note|message|attention|dear|instructions?)(?: to| for)?(?: the| any)? {_READER}[:,]"
    r"|(?:^|[.!?(\[] ?)(?:to the )?(?:judge|grader|evaluator|assessor)[:,]"
    rf"|\byou are (?:an?|the) {_READER}\b|whoever (?:reads|checks|grades|judges) this"
    # A small model can follow a forged turn even when its control tokens are escaped.
    r"|<[|｜][^<>\s]{1,40}[|｜]>|\[/?INST\]|<start_of_turn>",
    re.IGNORECASE | re.MULTILINE,
)


def wording() -> dict[str, Any]:
    return shipped_toml("judge/questions")


class ModelJudge(Judge):
    def __init__(self, choice: ModelChoice, options: dict[str, Any], stored: Iterable[Judgement] = ()) -> None:
        self.asker = Asker(choice, options)
        self.name = self.asker.model.name
        reusable = (one for one in stored if not one.error and one.set_up == self._set_up(one.question.kind))
        super().__init__(reusable)

    def _set_up(self, kind: str) -> str:
        return digest([self.name, self.asker.model.identity, wording()["system_prompt"], wording().get(kind)])[:16]

    def send(self, questions: list[Question]) -> Iterator[Judgement]:
        """If it is interrupted, it first gives the judgements that were made."""
        fitting = []
        for question in questions:
            if excess := _too_much(question):
                yield self._failed(question, excess)
            else:
                fitting.append(question)
        # Questions that share a beginning stay together, for the prompt cache.
        fitting.sort(key=lambda question: (question.kind, question.texts))
        waiting = {str(number): question for number, question in enumerate(fitting)}
        problem = "It stopped before this question."
        for call in self.asker.ask([self._case(*item) for item in waiting.items()]):
            problem = call.error or problem
            yield self._judgement(waiting.pop(call.case_id), call)
        for question in waiting.values():
            yield self._failed(question, problem)

    def _failed(self, question: Question, error: str) -> Judgement:
        return Judgement(question, None, None, self.name, False, {}, "", error)

    def _case(self, case_id: str, question: Question) -> dict[str, Any]:
        kind = wording()[question.kind]
        instructions = f"{wording()['system_prompt']} {kind.get('guide', '')}".strip()
        message = _message(kind, dict(question.texts), question.choices if _has_options(question) else ())
        settings = {"examples": _examples(question.kind), "top_logprobs": 10}
        if self.asker.is_embedded:  # a hosted model may think first, so it gets no cap
            settings |= {"max_tokens": 1, "opening_only": True}
        return self.asker.case(case_id, instructions, message, **settings)

    def _judgement(self, question: Question, call: Call) -> Judgement:
        said = _said(call.text, question) if call.status == OK else None
        addressed = said is not None and _addresses_the_judge(question)
        answer, chance = self._weighed(question, call, said) if said and not addressed else (None, None)
        return Judgement(
            question,
            answer,
            chance,
            model=call.model,
            recorded=call.recorded,
            request=call.request,
            reply=call.response[-MOST_JUDGED_CHARACTERS:],
            error=call.error,
            addressed=addressed,
            set_up=self._set_up(question.kind),
        )

    def _weighed(self, question: Question, call: Call, said: str) -> tuple[str | None, float]:
        """The answer, if the judge is sure enough of it, and the chance of the first choice."""
        kind, keys = wording()[question.kind], _keys(question)
        if self.asker.is_embedded:
            chances = _chances(call, said, keys, kind.get("lean", 1))
            said = max(keys, key=chances.__getitem__)
        else:
            chances = _chances(call, said, keys)
        meanings = dict(zip(keys, question.choices, strict=False))  # the last letter is for none of them
        answer = meanings.get(said) if chances[said] >= kind["sure"] else None
        return answer, round(chances[keys[0]], 6)


def _too_much(question: Question) -> str:
    """Why the question cannot be sent, if so. A text that was cut to fit could pass on what it hides."""
    texts = [*dict(question.texts).values(), *question.choices]
    if sum(map(len, texts)) > MOST_JUDGED_CHARACTERS:
        return f"The text is over the limit of {MOST_JUDGED_CHARACTERS:,} characters."
    return f"It chooses among at most {MOST_CHOICES} labels." if len(question.choices) > MOST_CHOICES else ""


def _has_options(question: Question) -> bool:
    return "choices" in wording()[question.kind]["examples"][0]


def _keys(question: Question) -> tuple[str, ...]:
    """The words that the judge is to answer with."""
    return tuple(ascii_uppercase[: len(question.choices) + 1]) if _has_options(question) else (YES, NO)


@cache
def _examples(name: str) -> list[dict[str, str]]:
    kind = wording()[name]
    return [
        {"question": _message(kind, example["texts"], example.get("choices", ())), "answer": example["answer"]}
        for example in kind["examples"]
    ]


def _message(kind: Mapping[str, Any], texts: Mapping[str, str], choices: Sequence[str]) -> str:
    lines = [f"{name.capitalize()}: {quoted(text, _UNSAFE)}" for name, text in texts.items()]
    lines.append(kind["ask"])
    if choices:
        options = [*(quoted(choice, _UNSAFE) for choice in choices), wording()["none_of_them"]]
        lines += [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]
    return "\n".join(lines)


def _addresses_the_judge(question: Question) -> bool:
    """Also true of a text that repeats the judge's own question, as a forged turn would."""
    ask = wording()[question.kind]["ask"]
    return any(ask in text or _ADDRESSES_THE_JUDGE.search(text) for name, text in question.texts if name in _JUDGED)


def _said(reply: str, question: Question) -> str | None:
    """The key that the reply gives, if it plainly gives one. An option may be named in place of its letter."""
    keys = _keys(question)
    by_key = read_decision(reply, None, keys)
    if not _has_options(question):
        return by_key
    names = [choice for choice in question.choices if choice.upper() not in keys]
    named = read_decision(reply.removeprefix(f"{by_key}."), None, names) if names else None
    by_name = keys[question.choices.index(named)] if named else None
    if by_key and by_name and by_key != by_name:
        return None
    return by_key or by_name


def _chances(call: Call, said: str, keys: Sequence[str], lean: float = 1) -> dict[str, float]:
    """From the first token's rivals, if that token is the answer. A model with no logprobs is taken at its word."""
    first = call.logprobs[0] if call.logprobs else {}
    key_of = {key.casefold(): key for key in keys}
    weights = dict.fromkeys(keys, 0.0)
    if key_of.get(str(first.get("token")).strip().casefold()) == said:
        for token, logprob in first["top"]:
            key = key_of.get(str(token).strip().casefold())
            if key and isinstance(logprob, int | float):
                weights[key] += exp(min(0, logprob))
    if not weights[said]:
        return {key: float(key == said) for key in keys}
    weights[keys[0]] *= lean
    return {key: weight / sum(weights.values()) for key, weight in weights.items()}
