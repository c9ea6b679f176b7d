"""Is it right, when all that is known is one expected output, as in a log or a probe's seed?"""

import re
from functools import lru_cache

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.agreement import DIFFERENT, SAME, agree
from harness.core.call import Call
from harness.core.case import Case
from harness.core.judge import Judge
from harness.core.scoring import Scorer, Scoring, read_call
from harness.errors import InputError
from harness.text.gist import with_rivals

_MOST_LABEL_WORDS = 3
_SENTENCE = re.compile(r"\w \w.*[.!]\Z")


def is_label(expected: str) -> bool:
    is_short = 0 < len(expected.split()) <= _MOST_LABEL_WORDS
    return is_short and not any(map(str.isdigit, expected)) and not _SENTENCE.search(expected)


@lru_cache(maxsize=4096)
def scoring_for(expected: str, question: str = "", labels: tuple[str, ...] = ()) -> Scoring:
    """`expected` is one of `labels`, a label of its own, a figure or a sentence. With none, answers are only read."""
    messages = [{"role": "user", "content": question}]
    label = next((one for one in labels if one.casefold() == expected.rstrip(".!").casefold()), None)
    if not expected:
        return Scoring.of(Case(messages=messages, labels=with_rivals(labels)))
    if label or is_label(expected):
        label = label or expected.rstrip(".!")
        return Scoring.of(Case(messages=messages, labels=with_rivals((*labels, label)), expected_decision=label))
    try:
        return Scoring.of(Case(messages=messages, expected={"number": expected}))
    except InputError:
        return Scoring.of(Case(messages=messages, expected={"reference": expected, "metric": "meaning"}))


def same_meaning(reference: str) -> Scorer:
    def score(case: Case, call: Call, judge: Judge) -> list[Check]:
        assert call.reading
        wanted = read_call(case, Call(response=reference, tool_calls=call.tool_calls, steps=call.steps))
        status, _, reason = agree(wanted, call.reading)
        if status == SAME:
            return [Check("reference", PASSED, "It says what the reference says.")]
        if status == DIFFERENT:
            return [Check("reference", FAILED, f"Against the reference, {reason}.")]
        unread = Check("reference", NOT_ASSESSED, f"Against the reference, {reason}.")
        return [judge.decide(unread, "right", question=case.question, reference=reference, reply=call.text)]

    return Scorer(score)
