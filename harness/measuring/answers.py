"""What the measures keep of each call, and the two ways in which they count."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from harness.checks import Check
from harness.core.call import OK, REFERRED, Call, Step
from harness.core.reading import RULES, Reading
from harness.core.stats import Rate, rate
from harness.text.facts import Facts, moved

UNREADABLE = ""
REFERRAL = "(referred)"  # in place of a decision. Like an unreadable one, it agrees with no other.
_NOTHING_SAID = Reading(RULES, "")


class Answer(NamedTuple):
    """What the measures keep of an answered call. Equal ones are shared, so a long trace takes little memory."""

    text: str | None  # None in a log of decisions alone
    reading: Reading
    checks: tuple[Check, ...]
    decision: str | None  # None unless one was due
    correct: bool | None
    schema_valid: bool | None
    passed: bool | None
    decision_field: str | None = None
    steps: tuple[str, ...] = ()  # of an episode: each tool call and each answer, in order
    referred: bool = False  # its votes had no majority


class Failure(NamedTuple):
    status: str
    error: str


def outcomes(call: Call) -> list[Answer | Failure]:
    """The call's answer or failure, after any answers that the model spoilt and that were asked for again."""
    spoilt = [
        Failure(attempt.status, f"{attempt.error} It was asked again, but still counts.") for attempt in call.spoilt
    ]
    if call.status == REFERRED:
        decision = REFERRAL if call.decision_field else None
        passed = False if any(one.checks for one in call.votes) else None
        return [*spoilt, Answer(None, _NOTHING_SAID, call.checks, decision, call.correct, None, passed, referred=True)]
    if call.status != OK or call.reading is None:
        return [*spoilt, Failure(call.status, call.error or "")]
    decision = (call.decision or UNREADABLE) if call.decision_field else None
    valid = call.compliance_metrics.get("schema_valid")
    text = "\n\n".join(call.answers) or None
    verdicts = (decision, call.correct, valid, call.passed)
    return [*spoilt, Answer(text, call.reading, call.checks, *verdicts, call.decision_field, _steps(call))]


def _steps(call: Call) -> tuple[str, ...]:
    if not (call.steps or call.tool_calls):
        return ()
    shown: list[str] = []
    answers = enumerate(call.answers, 1)
    for step in (*call.steps, Step(call.response, call.tool_calls, next_turn="")):
        shown += map(str, step.tool_calls)
        if step.next_turn is not None:
            shown.append(_answer_step(*next(answers)))
    return tuple(shown)


def _answer_step(turn: int, text: str | None) -> str:
    return f"answer to turn {turn}: {text}"


def episode_of(answer: Answer) -> tuple[str, ...]:
    """An answer that was given at once is an episode of one step."""
    return answer.steps or (_answer_step(1, answer.text),)


def first_parting(answers: Sequence[Answer]) -> tuple[int, Counter[str]] | None:
    answers = [answer for answer in answers if not answer.referred]
    if not any(answer.steps for answer in answers):
        return None
    for number, steps in enumerate(zip_longest(*map(episode_of, answers), fillvalue="nothing more"), 1):
        if len(set(steps)) > 1:
            return number, Counter(steps)
    return None


def figures_by_turn(reading: Reading) -> tuple[Facts, ...]:
    """Nothing, if no turn has a figure."""
    turns = tuple(Facts(turn.facts.figures, fields=turn.facts.fields) for turn in (*reading.turns, reading))
    return turns if any(turn.figures for turn in turns) else ()


def any_moved(turns: tuple[Facts, ...], reference: tuple[Facts, ...], materiality: float) -> bool:
    return any(moved(*pair, materiality) for pair in zip_longest(turns, reference, fillvalue=Facts()))


def agreement(values: Sequence[Hashable]) -> Rate | None:
    """One answer cannot agree or disagree, and unreadable decisions do not agree with each other."""
    readable = (count for value, count in Counter(values).items() if value not in (UNREADABLE, REFERRAL))
    return rate(max(readable, default=0), len(values)) if len(values) > 1 else None


def share(verdicts: list[bool | None]) -> Rate | None:
    return rate(verdicts.count(True), len(verdicts) - verdicts.count(None))
