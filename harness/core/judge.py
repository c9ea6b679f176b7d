"""The second reader: any model, asked one closed question at a time about what the rules could not read."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from msgspec import Struct

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.plugins import plugin
from harness.errors import InputError

T = TypeVar("T")
YES, NO = "yes", "no"
_NAME_A_JUDGE = "A model named with --judge can read it."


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
    addressed: bool = False  # the judged text speaks to the judge, so its answer was set aside
    set_up: str = ""  # a digest of the model and the wording; a judgement is reused only while they are the same


class Judge:
    """On its own it asks no model, and answers only from the judgements that it is given."""

    name = ""

    def __init__(self, stored: Iterable[Judgement] = ()) -> None:
        self.known = {judgement.question: judgement for judgement in stored}
        self.asked: dict[Question, None] = {}
        self.latest: Judgement | None = None
        self.is_waiting = False  # whether a question has yet to be sent, so that the work will be done again

    @property
    def is_present(self) -> bool:
        """Whether there is a model to ask, or stored judgements to answer from."""
        return bool(self.name or self.known)

    def judgement(self, kind: str, choices: Iterable[str] = (YES, NO), **texts: str) -> Judgement | None:
        if not self.is_present:
            return None
        question = Question(kind, tuple(texts.items()), tuple(choices))
        self.asked[question] = None
        self.latest = self.known.get(question)
        self.is_waiting |= bool(self.name) and self.latest is None
        return self.latest

    def ask(self, kind: str, choices: Iterable[str] = (YES, NO), **texts: str) -> str | None:
        """One of the choices, or None. Inside `settle`, that is also the answer until the question has been sent."""
        judgement = self.judgement(kind, choices, **texts)
        return judgement.answer if judgement else None

    def settle(self, work: Callable[[], T]) -> T:
        """Do the work, send what it asked, and do it again until nothing new is asked. It must have no side effects."""
        while True:
            self.begin()
            result = work()
            if not self.is_waiting:
                return result
            for judgement in self.send([question for question in self.asked if question not in self.known]):
                self.known[judgement.question] = judgement

    def begin(self) -> None:
        """Start a new piece of work."""
        self.asked, self.latest, self.is_waiting = {}, None, False

    def send(self, questions: list[Question]) -> Iterable[Judgement]:
        """A judgement for each question, in any order."""
        raise NotImplementedError

    def used(self) -> list[Judgement]:
        """Those behind the work that was last settled, to be stored with its result."""
        return [self.known[question] for question in self.asked if question in self.known]

    def decide(self, unread: Check, kind: str, passes_on: str = YES, **texts: str) -> Check:
        """Put a yes-or-no question in place of a check that the rules could not assess."""
        judgement = self.judgement(kind, **texts)
        if judgement is None or judgement.answer is None:
            return replace(unread, status=NOT_ASSESSED, reason=f"{unread.reason} {_why_open(judgement)}")
        reason = f"{unread.reason} The judge, {judgement.model}, says {judgement.answer}."
        return replace(unread, status=PASSED if judgement.answer == passes_on else FAILED, reason=reason)

    @property
    def advice(self) -> str:
        """What to say of something that is still unread."""
        if self.latest and self.latest.answer is None:
            return _why_open(self.latest)
        return "The judge could not tell either." if self.is_present else _NAME_A_JUDGE


NO_JUDGE = Judge()


def _why_open(judgement: Judgement | None) -> str:
    if judgement is None:
        return _NAME_A_JUDGE
    if judgement.addressed:
        return "The text addresses the judge, so its answer does not count."
    if judgement.error:
        return f"The judge failed: {judgement.error}"
    return "The judge is unsure, or gave no plain answer."


def choose_judge(choice: Any, options: Mapping[str, Any] | None = None, stored: Iterable[Judgement] = ()) -> Judge:
    """The model that was named, or that DRIFTLAB_JUDGE names. What it has already answered is not asked again."""
    if isinstance(choice, Judge):
        return choice
    choice = os.environ.get("DRIFTLAB_JUDGE") if choice is None else choice
    if not choice and options:
        raise InputError("There are options for a judge, but no judge. Name it with --judge.")
    return plugin("judge")(choice, dict(options or {}), stored) if choice else Judge()


def check_rubrics(judge: Judge, expected: Iterable[Mapping[str, Any]]) -> None:
    """`expected` holds the rules of each case."""
    if not judge.name and any("rubric" in rules for rules in expected):
        raise InputError("A `rubric` is a question for a judge. Name one, such as --judge local:granite.")
