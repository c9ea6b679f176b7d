"""What the measures keep of each call, and the two ways in which they count."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec import Struct, structs

from harness.checks import Check
from harness.core.call import OK, REFERRED, Call, Step
from harness.core.reading import NO_FACTS, RULES, Reading
from harness.core.stats import Rate, rate
from harness.hashing import to_json
from harness.text.facts import Facts, moved

UNREADABLE = ""
REFERRAL = "(referred)"  # in place of a decision. Like an unreadable one, it agrees with no other.
_NOTHING_SAID = Reading(RULES, "")
_RESULT_CHARACTERS = 1000
ToolResults = dict[tuple[str, ...], tuple[str, ...]]  # by an episode's steps: those of the first that took them
# Most repeats and many cases are equal in most of their parts, so one copy serves.
one_copy: Callable[[Any], Any] = lru_cache(maxsize=1024)(lambda value: value)


class Answer(Struct, frozen=True, cache_hash=True):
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


Outcome = Answer | Failure


def outcomes(call: Call) -> tuple[Outcome, ...]:
    """The call's answer or failure, after any answers that the model spoilt and that were asked for again."""
    spoilt = [Failure(one.status, f"{one.error} It was asked again, but still counts.") for one in call.spoilt]
    return (*spoilt, _outcome(call))


def _outcome(call: Call) -> Outcome:
    if call.status == REFERRED:
        decision = REFERRAL if call.decision_field else None
        passed = False if any(one.checks for one in call.votes) else None
        return Answer(None, _NOTHING_SAID, call.checks, decision, call.correct, None, passed, referred=True)
    if call.status != OK or call.reading is None:
        return Failure(call.status, call.error or "")
    text = "\n\n".join(call.answers) or None
    decision = (call.decision or UNREADABLE) if call.decision_field else None
    valid = call.compliance_metrics.get("schema_valid")
    reading = structs.replace(call.reading, quoted=NO_FACTS, added=None, echoed=())  # no measure looks at these
    checks, steps = one_copy(call.checks), _steps(call)
    return Answer(text, reading, checks, decision, call.correct, valid, call.passed, call.decision_field, steps)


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


def tool_results_of(call: Call) -> tuple[str, ...]:
    shown = []
    for tool in call.all_tool_calls:
        if tool.error:
            shown.append(f"{tool.name} failed: {tool.error[:_RESULT_CHARACTERS]}")
        elif tool.result is not None:
            text = tool.result if isinstance(tool.result, str) else to_json(tool.result).decode()
            shown.append(f"{tool.name} gave: {text[:_RESULT_CHARACTERS]}")
    return tuple(shown)


def _answer_step(turn: int, text: str | None) -> str:
    return f"answer to turn {turn}: {text}"


def first_parting(answers: Sequence[Answer]) -> tuple[int, Counter[str]] | None:
    answers = [answer for answer in answers if not answer.referred]
    if not any(answer.steps for answer in answers):
        return None
    # An answer that was given at once is an episode of one step.
    episodes = [answer.steps or (_answer_step(1, answer.text),) for answer in answers]
    for number, steps in enumerate(zip_longest(*episodes, fillvalue="nothing more"), 1):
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
    if len(values) < 2:
        return None
    readable = (count for value, count in Counter(values).items() if value not in (UNREADABLE, REFERRAL))
    return rate(max(readable, default=0), len(values))


def share(verdicts: list[bool | None]) -> Rate | None:
    return rate(verdicts.count(True), len(verdicts) - verdicts.count(None))
