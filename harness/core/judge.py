"""The second reader: any model, asked one closed question at a time about what the rules could not read."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from msgspec import Struct

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.plugins import plugin
from harness.errors import InputError

T = TypeVar("T")
YES, NO = "yes", "no"
NAME_A_JUDGE = "A model named with --judge can read it."


class Question(Struct, frozen=True):
    kind: str  # its name in prompts/judge/questions.toml
    texts: tuple[tuple[str, str], ...]  # what is to be judged, by name
    choices: tuple[str, ...] = (YES, NO)


class Judgement(Struct, frozen=True):
    """A question with its request and reply, so that nothing has to be asked again to verify a result."""

    question: Question
    answer: str | None  # one of the choices; None if the judge was unsure, failed or gave something else
    chance: float | None  # of the first choice: from logprobs, or else 1 or 0 by the reply
    model: str
    recorded: bool
    request: dict[str, Any]
    reply: str
    error: str | None = None


class Judge:
    """On its own it asks no model, and answers only from the judgements that it is given."""

    name = ""

    def __init__(self, stored: Iterable[Judgement] = ()) -> None:
        self.known = {judgement.question: judgement for judgement in stored}
        self.asked: dict[Question, None] = {}

    def judgement(self, kind: str, choices: Iterable[str] = (YES, NO), **texts: str) -> Judgement | None:
        if not (self.name or self.known):
            return None
        question = Question(kind, tuple(texts.items()), tuple(choices))
        self.asked[question] = None
        return self.known.get(question)

    def ask(self, kind: str, choices: Iterable[str] = (YES, NO), **texts: str) -> str | None:
        """One of the choices, or None. Inside `settle`, that is also the answer until the question has been sent."""
        judgement = self.judgement(kind, choices, **texts)
        return judgement.answer if judgement else None

    def settle(self, work: Callable[[], T]) -> T:
        """Do the work, send what it asked, and do it again until nothing new is asked. It must have no side effects."""
        while True:
            self.asked = {}
            result = work()
            new = [question for question in self.asked if question not in self.known]
            if not (new and self.name):
                return result
            self.known |= dict(zip(new, self.send(new), strict=True))

    def send(self, questions: list[Question]) -> list[Judgement]:
        raise NotImplementedError

    def used(self) -> list[Judgement]:
        """Those behind the work that was last settled, to be stored with its result."""
        return [self.known[question] for question in self.asked if question in self.known]

    def decide(self, unread: Check, kind: str, passes_on: str = YES, **texts: str) -> Check:
        """Put a yes-or-no question in place of a check that the rules could not assess."""
        judgement = self.judgement(kind, **texts)
        if judgement is None or judgement.answer is None:
            return Check(
                unread.name, NOT_ASSESSED, f"{unread.reason} {why_open(judgement)}", unread.evidence, unread.rule
            )
        reason = f"{unread.reason} The judge, {judgement.model}, says {judgement.answer}."
        return Check(
            unread.name, PASSED if judgement.answer == passes_on else FAILED, reason, unread.evidence, unread.rule
        )

    @property
    def advice(self) -> str:
        """What to say of something that is still unread."""
        return "The judge could not tell either." if self.name or self.known else NAME_A_JUDGE


NO_JUDGE = Judge()


def why_open(judgement: Judgement | None) -> str:
    if judgement is None:
        return NAME_A_JUDGE
    return f"The judge failed: {judgement.error}" if judgement.error else "The judge is unsure."


def choose_judge(choice: Any, options: Mapping[str, Any] | None = None, stored: Iterable[Judgement] = ()) -> Judge:
    """The model that was named, or that DRIFTLAB_JUDGE names. What it has already answered is not asked again."""
    choice = os.environ.get("DRIFTLAB_JUDGE") if choice is None else choice
    if not choice and options:
        raise InputError("There are options for a judge, but no judge. Name it with --judge.")
    return plugin("judge")(choice, dict(options or {}), stored) if choice else Judge()
